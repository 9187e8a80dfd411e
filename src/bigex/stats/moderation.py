"""Empirical Bayes moderation: each gene's variance, drawn towards those of all the genes.

The variances are taken as scaled F variates, whose two parameters follow from the moments of
their logarithms (Smyth 2004).
"""

from typing import NamedTuple

import numpy as np
from scipy.special import digamma, polygamma

from bigex.kernels import Array

#: For the prior only, a variance counts as at least this share of the median.
FLOOR = 1e-5
#: From each of these numbers of genes on, the trend has one more basis function.
ENOUGH_GENES = (1, 3, 6, 30)


class Moderated(NamedTuple):
    variance: Array
    prior_variance: Array
    prior_freedom: float


def moderate(variance: Array, freedom: Array, mean: Array | None = None) -> Moderated:
    """With each gene's ``mean``, the prior follows a trend in it. Some gene must have freedom.

    >>> moderate(np.array([1.0, 1.2, 0.8]), np.full(3, 4))
    Moderated(variance=array([1., 1., 1.]), prior_variance=array([1., 1., 1.]), prior_freedom=inf)
    """
    known = freedom > 0
    if (n_known := np.count_nonzero(known)) == 1:
        return Moderated(variance, variance, 0.0)
    halves, places = np.unique(freedom[known] / 2, return_inverse=True)
    floored = np.maximum(variance[known], FLOOR * (np.median(variance[known]) or 1))
    logs = np.log(floored) + _bias(halves)[places]

    basis = np.ones((len(variance), 1)) if mean is None else _spline(mean, known)
    weights, _, rank, _ = np.linalg.lstsq(basis[known], logs)
    expected = basis @ weights
    excess = ((logs - expected[known]) ** 2).sum() / (n_known - rank)
    excess -= polygamma(1, halves)[places].mean()
    if excess <= 0:
        prior = np.exp(expected) if basis.shape[1] > 1 else np.full(len(variance), floored.mean())
        return Moderated(prior, prior, np.inf)
    prior_freedom = 2 * _inverse_trigamma(excess)
    prior = np.exp(expected - _bias(prior_freedom / 2))
    squares = np.where(known, freedom * variance, 0) + prior_freedom * prior
    return Moderated(squares / (freedom + prior_freedom), prior, prior_freedom)


def _bias(half: Array | float) -> Array:
    """How far the logarithm of a variance with twice this freedom falls short, on average."""
    return np.asarray(np.log(half) - digamma(half))


def _inverse_trigamma(value: float) -> float:
    """Trigamma is convex and falls, so Newton's method climbs to the root from below it."""
    root = max(1 / value, value**-0.5)
    for _ in range(100):
        root += (step := (value - polygamma(1, root)) / polygamma(2, root))
        if step < 1e-13 * root:
            break
    return float(root)


def _spline(mean: Array, known: Array) -> Array:
    """A basis of the natural cubic splines with knots at quantiles of the ``known`` means."""
    most = np.searchsorted(ENOUGH_GENES, np.count_nonzero(known), side="right")
    levels = np.linspace(0, 1, min(int(most), len(np.unique(mean[known]))))
    knots = np.unique(np.quantile(mean[known], levels))
    if len(knots) == 1:
        return np.ones((len(mean), 1))
    x, knots = ((values - knots[0]) / np.ptp(knots) for values in (mean, knots))
    cubes = np.maximum(x[:, None] - knots, 0) ** 3
    bends = (cubes[:, :-1] - cubes[:, -1:]) / (1 - knots[:-1])
    return np.column_stack([np.ones(len(x)), x, bends[:, :-1] - bends[:, -1:]])
