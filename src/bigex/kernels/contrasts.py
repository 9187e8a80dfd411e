"""Tests of each class against all the others, gene by gene, skipping NaN.

``codes`` gives each sample's class, or -1 for one that is left out. Results have the shape
(fields, classes, genes).
"""

import functools
import math

import numpy as np
from scipy.special import ndtr, stdtr

from bigex.kernels import Array
from bigex.kernels.jit import kernel
from bigex.kernels.moments import Moments, class_moments, combine
from bigex.kernels.ranks import rank_rows
from bigex.kernels.transposing import transposed

#: With a group this small and no ties, a rank-sum test is exact, as SciPy's is.
LARGEST_EXACT = 8

#: The squares of a narrower spread underflow, and would make any difference look certain.
_NARROWEST = 1e-145
_NO_SAMPLES = np.array([0, 0, 0, np.inf, -np.inf])


def rest_of(classes: Moments) -> Moments:
    """For each class, the moments of the others together.

    Taking a class away from the whole would cancel. Here the rest is a class's partner in a
    pairing, combined with the rest of that pair.

    >>> rest_of(class_moments(np.array([[1.0], [2.0], [6.0]]), np.arange(3), 3)).mean.ravel()
    array([4. , 3.5, 1.5])
    """
    count = len(classes.n)
    if count == 2:
        return _pick(classes, slice(None, None, -1))
    if count % 2:
        padded = zip(classes, _NO_SAMPLES, strict=True)
        classes = Moments(*(np.insert(field, count, empty, axis=0) for field, empty in padded))
    pairs = combine(_pick(classes, slice(0, None, 2)), _pick(classes, slice(1, None, 2)))
    own = np.arange(count)
    return combine(_pick(classes, own ^ 1), _pick(rest_of(pairs), own // 2))


def welch_scores(classes: Moments) -> Array:
    """|t|, with a row for each class."""
    return np.asarray(np.abs(_welch(classes, rest_of(classes))[0]))


def welch_test(classes: Moments, tested: int) -> Array:
    """For the first ``tested`` classes: the mean, the mean of the rest, t, the two-sided p, the
    standard error, the degrees of freedom, and whether just one side is constant.
    """
    case, rest = _pick(classes, slice(tested)), _pick(rest_of(classes), slice(tested))
    t, error, freedom = _welch(case, rest)
    is_flat = (case.low == case.high) != (rest.low == rest.high)
    p = 2 * stdtr(freedom, -np.abs(t))
    return np.stack([case.mean, rest.mean, t, p, error, freedom, is_flat])


def wilcoxon_test(genes: Array, codes: Array, n_classes: int, tested: int) -> Array:
    """Both means, Mann and Whitney's U, and p, from columns that hold every sample."""
    classes = class_moments(genes, codes, n_classes)
    case, rest = _pick(classes, slice(tested)), _pick(rest_of(classes), slice(tested))
    kept = codes >= 0
    ranks, _ = rank_rows(transposed(genes if kept.all() else genes[kept]))
    n, pairs = case.n[0] + rest.n[0], case.n * rest.n
    sums, squares = _centred_rank_sums(ranks, n, codes[kept], n_classes)

    excess = np.where(pairs > 0, sums[:tested], np.nan)
    with np.errstate(divide="ignore", invalid="ignore"):
        p = 2 * ndtr((0.5 - np.abs(excess)) / np.sqrt(pairs * squares / (n * (n - 1))))
    fewer = np.minimum(case.n, rest.n)
    exact = (fewer > 0) & (fewer <= LARGEST_EXACT)
    exact &= _untied(ranks, np.asarray(exact.any(axis=0)))
    for small, product in set(zip(fewer[exact], pairs[exact], strict=True)):
        alike = exact & (fewer == small) & (pairs == product)
        lesser = (product / 2 - np.abs(excess[alike])).astype(np.intp)
        p[alike] = 2 * _lower_tail(int(small), int(product / small))[lesser]
    return np.stack([case.mean, rest.mean, pairs / 2 + excess, np.minimum(p, 1)])


def _pick(classes: Moments, rows: slice | Array) -> Moments:
    return Moments(*(field[rows] for field in classes))


def _welch(a: Moments, b: Moments) -> Array:
    """t, its standard error, and its freedom, which needs some spread on one side at least."""
    with np.errstate(divide="ignore", invalid="ignore"):
        own, other = a.variance(ddof=1) / a.n, b.variance(ddof=1) / b.n
        share = own / (own + other)
        freedom = 1 / (share**2 / (a.n - 1) + (1 - share) ** 2 / (b.n - 1))
        width = np.maximum(a.high - a.low, b.high - b.low)
        variance = np.where((width > 0) & (width < _NARROWEST), np.nan, own + other)
        error = np.sqrt(variance)
        return np.stack([(a.mean - b.mean) / error, error, freedom])


@functools.lru_cache(maxsize=16)
def _lower_tail(small: int, large: int) -> Array:
    """P(U ≤ u) up to the median, with no ties.

    The ways to reach each u are the coefficients of Π (1 − q^(large + i)) / (1 − q^i).

    >>> _lower_tail(2, 2) * 6
    array([1., 2., 4.])
    """
    ways = np.zeros(small * large // 2 + 1)
    ways[0] = 1
    for i in range(1, small + 1):
        ways[large + i :] -= ways[: -(large + i)]
        for start in range(i):
            ways[start::i] = ways[start::i].cumsum()
    return np.asarray(ways.cumsum() / float(math.comb(small + large, small)))


@kernel
def _untied(ranks: Array, wanted: Array) -> Array:
    """Which of the wanted genes have no tie. Among many samples, a sum of squares cannot tell."""
    untied, times = wanted.copy(), np.empty(2 * ranks.shape[1], np.int32)
    for gene in np.flatnonzero(wanted):
        times[:] = 0
        for rank in ranks[gene]:
            times[rank] += 1
        untied[gene] = times[:-1].max() == 1
    return untied


@kernel
def _centred_rank_sums(ranks: Array, n: Array, codes: Array, n_classes: int) -> tuple[Array, Array]:
    """Each class's sum of ranks about the mean rank, and the sum of all their squares."""
    sums, squares = np.zeros((len(ranks), n_classes), np.int64), np.empty(len(ranks))
    missing = 2 * ranks.shape[1] - 1
    for gene in range(len(ranks)):
        middle, total = int(n[gene]) - 1, 0.0
        for sample, code in enumerate(codes):
            twice = 0 if ranks[gene, sample] == missing else ranks[gene, sample] - middle
            sums[gene, np.uintp(code)] += twice
            total += twice * twice
        squares[gene] = total / 4
    return sums.T / 2, squares
