"""The correlation of a few genes with each of a block's, over the samples that have both."""

from typing import NamedTuple

import numpy as np

from bigex.kernels import Array
from bigex.kernels.jit import kernel, summing_kernel
from bigex.kernels.ranks import rank_genes
from bigex.kernels.transposing import transposed
from bigex.kernels.values import refuse_infinite


class Genes(NamedTuple):
    """Whole genes in rows: their values or rank codes, and those centred and of length 1.

    A gene ``has_gaps`` if its sum is not finite.
    """

    values: Array
    units: Array
    has_gaps: Array


def prepared(block: Array, ranked: bool) -> Genes:
    if ranked:
        codes = rank_genes(block)
        values = codes.astype(np.float32 if codes.itemsize == 2 else np.float64)
        values[codes == 2 * len(block) - 1] = np.nan
    else:
        values = transposed(block)
    units = np.empty(values.shape)
    if (has_gaps := _to_units(values, units)).any():
        refuse_infinite(block)
    return Genes(values, units, has_gaps)


def correlations(block: Array, *, ranked: bool, **query: Array) -> Array:
    """Of shape (query genes, the block's genes). NaN where either is constant.

    >>> block = np.array([[1.0, 9.0, 2.0], [2.0, 4.0, 2.0], [4.0, 1.0, 2.0]])
    >>> correlations(block, ranked=True, **prepared(block[:, :1], True)._asdict()).round(3)
    array([[ 1., -1., nan]])
    """
    ours, theirs = Genes(**query), prepared(block, ranked)
    result: Array = ours.units @ theirs.units.T
    if ours.has_gaps.any() or theirs.has_gaps.any():
        pairs = np.argwhere(ours.has_gaps[:, None] | theirs.has_gaps)
        _over_shared_samples(ours.values, theirs.values, pairs, ranked, result)
    return np.clip(result, -1, 1, out=result)


@kernel
def _to_units(values: Array, units: Array) -> Array:
    has_gaps = np.empty(len(values), np.bool_)
    for row in range(len(values)):
        has_gaps[row] = _to_unit(values[row], units[row])
    return has_gaps


@summing_kernel
def _to_unit(values: Array, unit: Array) -> bool:
    """Gives whether any is not finite. Less the first value, a constant gene is exactly 0."""
    first, total, squares = np.float64(values[0]), 0.0, 0.0
    for i in range(len(values)):
        unit[i] = values[i] - first
        total += unit[i]
    mean = total / len(values)
    for i in range(len(values)):
        unit[i] -= mean
        squares += unit[i] * unit[i]
    factor = 1 / np.sqrt(squares) if 0 < squares < np.inf else np.nan
    for i in range(len(values)):
        unit[i] *= factor
    return not abs(total) < np.inf


@kernel
def _over_shared_samples(a: Array, b: Array, pairs: Array, ranked: bool, out: Array) -> None:
    shared, units = np.empty((2, a.shape[1])), np.empty((2, a.shape[1]))
    tally = np.empty(2 * a.shape[1])
    for pair in range(len(pairs)):
        x, y, n = a[pairs[pair, 0]], b[pairs[pair, 1]], 0
        for i in range(len(x)):
            shared[0, n], shared[1, n] = x[i], y[i]
            n += not (np.isnan(x[i]) or np.isnan(y[i]))
        for side in range(2 if n else 0):
            if ranked:
                _rank_again(shared[side, :n], tally)
            _to_unit(shared[side, :n], units[side, :n])
        out[pairs[pair, 0], pairs[pair, 1]] = _dot(units[0, :n], units[1, :n]) if n else np.nan


@kernel
def _rank_again(codes: Array, tally: Array) -> None:
    """Turn some of a gene's codes into ranks among themselves, by counting."""
    tally[:] = 0
    for code in codes:
        tally[np.uintp(code)] += 1
    below = 0.0
    for code in range(len(tally)):
        tally[code], below = below + tally[code] / 2, below + tally[code]
    for i in range(len(codes)):
        codes[i] = tally[np.uintp(codes[i])]


@summing_kernel
def _dot(x: Array, y: Array) -> float:
    total = 0.0
    for i in range(len(x)):
        total += x[i] * y[i]
    return total
