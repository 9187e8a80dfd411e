"""Smooth quantile normalization: each class's mean at each rank, and how far to trust it."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from bigex.kernels import Array
from bigex.kernels.moments import MOMENTS, Moments
from bigex.kernels.ranks import rank_into, stretch
from bigex.kernels.reductions import Reduction
from bigex.kernels.values import refuse_infinite

#: The running median spans this share of the ranks.
WINDOW = 0.05
#: Below this sum of squares, the samples agree at a rank.
_AGREEING = 1e-6


class Sums(NamedTuple):
    """Of sorted samples. ``totals`` has a row for each class, which ends in its count."""

    totals: Array
    mean: Array
    squares: Array


class Quantiles(NamedTuple):
    """At each rank: each class's mean, that of all, and the share of variance within classes."""

    of_classes: Array
    overall: Array
    rough_weights: Array


def rank_and_sum(band: Array, classes: Array, n_classes: int) -> tuple[Array, Sums]:
    totals, spread = np.zeros((n_classes, band.shape[1] + 1)), np.zeros((2, band.shape[1]))
    return rank_into(band, classes, totals, spread), Sums(totals, *spread)


def sum_sorted(band: Array, classes: Array, n_classes: int) -> Sums:
    return rank_and_sum(band, classes, n_classes)[1]


def while_sorting(summarize: Any, n_classes: int, dtype: np.dtype[Any]) -> Reduction:
    """``Quantiles`` from whole samples, which each band adds to the sums of every class."""
    summing = Reduction(summarize, _combine, 8 * (n_classes + 2), whole_samples=True)
    return summing.then(partial(_from_sums, dtype), dtype.itemsize * n_classes + 16)


def once_sorted(n_classes: int, dtype: np.dtype[Any]) -> Reduction:
    """The same from ``sorted_rows``, whose ranks can be taken a few at a time."""
    finish = partial(_from_moments, dtype)
    return MOMENTS.by_group(n_classes).then(finish, dtype.itemsize * n_classes + 16)


def sorted_rows(band: Array) -> Array:
    """Each row in order. One with gaps is stretched to the full length.

    >>> sorted_rows(np.array([[3.0, 1.0, 2.0], [8.0, np.nan, 4.0]]))
    array([[1., 2., 3.],
           [4., 6., 8.]])
    """
    refuse_infinite(band)
    ordered = np.sort(band)
    for row in np.flatnonzero(np.isnan(ordered[:, -1]) & ~np.isnan(ordered[:, 0])):
        stretch(ordered[row], int(np.count_nonzero(~np.isnan(ordered[row]))))
    return ordered


def smoothed(rough: Array) -> Array:
    """The running median, whose ends repeat the nearest full window."""
    from scipy.ndimage import median_filter

    half = int(WINDOW * len(rough)) // 2
    return np.pad(median_filter(rough, 2 * half + 1)[half : len(rough) - half], half, "edge")


def _combine(a: Sums, b: Sums) -> Sums:
    n_a, n_b = a.totals[:, -1].sum(), b.totals[:, -1].sum()
    gap, share = b.mean - a.mean, n_b / max(n_a + n_b, 1)
    squares = a.squares + b.squares + gap * gap * (n_a * share)
    return Sums(a.totals + b.totals, a.mean + gap * share, squares)


def _from_sums(dtype: np.dtype[Any], sums: Sums) -> Quantiles:
    sizes = sums.totals[:, -1:]
    with np.errstate(invalid="ignore"):
        means = sums.totals[:, :-1] / sizes
    between = _between(sizes, means, sums.mean)
    return Quantiles(means.astype(dtype, copy=False), sums.mean, _rough(between, sums.squares))


def _from_moments(dtype: np.dtype[Any], moments: Moments) -> Quantiles:
    means, overall = moments.mean, moments.total.sum(0) / np.maximum(moments.n.sum(0), 1)
    between = _between(moments.n, means, overall)
    rough = _rough(between, between + moments.squares.sum(0))
    return Quantiles(means.astype(dtype, copy=False), overall, rough)


def _between(sizes: Array, means: Array, overall: Array) -> Array:
    return np.asarray(sum(n * (mean - overall) ** 2 for n, mean in zip(sizes, means, strict=True)))


def _rough(between: Array, total: Array) -> Array:
    return np.where(total < _AGREEING, 1, 1 - between / np.maximum(total, _AGREEING))
