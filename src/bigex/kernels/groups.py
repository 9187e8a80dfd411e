"""The sum, count, mean, variance and median of each column within groups of rows, skipping NaN.

Each kernel takes a block in any memory order, and each row's group from 0, or -1 to leave it out.
"""

import operator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from bigex.kernels import Array
from bigex.kernels.jit import kernel
from bigex.kernels.moments import MOMENTS, Moments, class_moments
from bigex.kernels.reductions import Reduction, each_array, members_of
from bigex.kernels.transposing import transposed, transposed_rows
from bigex.kernels.values import refuse_infinite


class Totals(NamedTuple):
    total: Array
    n: Array


def group_totals(block: Array, codes: Array, n_groups: int) -> Totals:
    """Float64 sums, and the number of values in each.

    >>> group_totals(np.array([[1.0], [np.nan], [5.0]]), np.array([0, 1, 0]), 2).total.ravel()
    array([6., 0.])
    """
    shape = n_groups, block.shape[1]
    totals = Totals(np.empty(shape), np.empty(shape, np.int32))
    _add_up(_by_rows(block), *members_of(codes, n_groups), *totals)
    return totals


def group_medians(block: Array, codes: Array, n_groups: int) -> Array:
    """Groups of one size are sorted in one call, since genes have thousands of small groups."""
    order, starts = members_of(codes, n_groups)
    sizes, medians = np.diff(starts), np.full((n_groups, block.shape[1]), np.nan, block.dtype)
    for size in np.unique(sizes[sizes > 0]):
        groups = np.flatnonzero(sizes == size)
        rows = order[starts[groups, None] + np.arange(size)].ravel()
        values = transposed_rows(block, rows).reshape(-1, size)
        values.sort()
        medians[groups] = _middles(values).reshape(-1, len(groups)).T
    return medians


def pool(block: Array, codes: Array, add_up: bool) -> Array:
    """Each group's mean, or its sum, in which a missing value counts as the mean of the others."""
    refuse_infinite(block)
    (total, n), sizes = group_totals(block, codes, codes.max() + 1), np.bincount(codes)[:, None]
    return np.asarray(total * ((sizes if add_up else 1) / np.where(n > 0, n, np.nan)))


def _group_moments(block: Array, codes: Array, n_groups: int) -> Moments:
    return class_moments(np.ascontiguousarray(_by_rows(block)), codes, n_groups)


def _by_rows(block: Array) -> Array:
    return block if block.strides[1] == block.itemsize else transposed(block.T)


def _mean(totals: Totals) -> Any:
    with np.errstate(invalid="ignore"):
        return totals.total / totals.n


_TOTALS = Reduction(group_totals, partial(each_array, np.add), 12, grouped=group_totals)
#: These are for ``by_group`` only.
STATISTICS = {
    "mean": _TOTALS.then(_mean, 8),
    "sum": _TOTALS.then(operator.attrgetter("total"), 8),
    "median": Reduction(group_medians, None, 8, grouped=group_medians),
    "var": replace(MOMENTS, grouped=_group_moments).then(operator.methodcaller("variance", 1), 8),
    "count": _TOTALS.then(operator.attrgetter("n"), 4),
}


@kernel
def _add_up(block: Array, order: Array, starts: Array, totals: Array, counts: Array) -> None:
    """Values are taken to be present, which is quicker, until a sum shows that one is not."""
    zeros, has_gaps = np.zeros(block.shape[1], block.dtype), False
    for group in range(len(totals)):
        rows, total, count = order[starts[group] : starts[group + 1]], totals[group], counts[group]
        if has_gaps or not _add_complete(block, rows, zeros, total):
            has_gaps = True
            _add_present(block, rows, total, count)
        else:
            count[:] = len(rows)


@kernel
def _add_complete(block: Array, rows: Array, zeros: Array, total: Array) -> bool:
    """Four rows at a time spare loads and stores. A row that lies together is not copied."""
    total[:] = 0
    for i in range(0, len(rows), 4):
        a = np.ascontiguousarray(block[rows[i]])
        b = np.ascontiguousarray(block[rows[i + 1]]) if i + 1 < len(rows) else zeros
        c = np.ascontiguousarray(block[rows[i + 2]]) if i + 2 < len(rows) else zeros
        d = np.ascontiguousarray(block[rows[i + 3]]) if i + 3 < len(rows) else zeros
        for j in range(len(total)):
            total[j] += (np.float64(a[j]) + b[j]) + (np.float64(c[j]) + d[j])
    gaps = 0
    for j in range(len(total)):
        gaps += np.isnan(total[j])
    return not gaps


@kernel
def _add_present(block: Array, rows: Array, total: Array, count: Array) -> None:
    total[:], count[:] = 0, 0
    for row in rows:
        values = np.ascontiguousarray(block[row])
        for j in range(len(total)):
            total[j] += 0.0 if np.isnan(values[j]) else values[j]
            count[j] += not np.isnan(values[j])


@kernel
def _middles(ordered: Array) -> Array:
    """The median of each sorted row, whose NaNs are at its end."""
    result = np.empty(len(ordered), ordered.dtype)
    for row in range(len(ordered)):
        n = ordered.shape[1]
        while n > 1 and np.isnan(ordered[row, n - 1]):
            n -= 1
        result[row] = 0.5 * ordered[row, (n - 1) // 2] + 0.5 * ordered[row, n // 2]
    return result
