"""The ranks within several sets of columns that mostly agree, from one ranking of them all.

Leaving a few columns out moves each rank down by the number of those that were below it.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from bigex.kernels import Array
from bigex.kernels.jit import kernel
from bigex.kernels.ranks import add_stretched, code_dtype, rank_rows


def rank_for_sets(band: Array, trains: Array, left_out: Sequence[Array]) -> tuple[Array, Array]:
    """The codes of the whole band, and for each set the sum that ``rank_rows`` would give.

    Set i has the rows that column i of ``trains`` marks, and lacks the columns ``left_out[i]``.
    Its sum is row i of the result, padded with zeros.
    """
    codes, ordered = rank_rows(band)[0], np.sort(band)
    totals = np.zeros((len(left_out), band.shape[1] + 1))
    for total, train, columns in zip(totals, trains.T, left_out, strict=True):
        own = total[: len(total) - len(columns)]
        _add_remaining(ordered, np.flatnonzero(train), np.sort(band[:, columns]), own)
    return codes, totals


def narrow_codes(codes: Array, kept: NDArray[np.uint32], left_out: Array) -> Array:
    """The codes that ranking only the columns ``kept`` would give.

    >>> narrow_codes(np.uint16([[6, 3, 3, 0]]), np.uint32([0, 1]), np.array([2, 3]))
    array([[2, 0]], dtype=uint16)
    """
    result = np.empty((len(codes), len(kept)), code_dtype(len(kept)))
    _narrow(codes, kept, np.sort(np.take(codes, left_out, axis=1)), result)
    return result


@kernel
def _add_remaining(ordered: Array, rows: Array, removed: Array, total: Array) -> None:
    """Add each of the sorted ``rows`` without its ``removed`` values. NaN sorts last in both."""
    remaining = np.empty(ordered.shape[1])
    for row in rows:
        values = ordered[row, : np.searchsorted(ordered[row], np.inf)]
        start = n = 0
        for i in range(removed.shape[1] + 1):
            last = i == removed.shape[1] or np.isnan(removed[row, i])
            rest = values[start:]
            run = len(rest) if last else np.searchsorted(rest, removed[row, i])
            into = remaining[n:]
            for j in range(run):
                into[j] = rest[j]
            start, n = start + run + 1, n + run
            if last:
                break
        add_stretched(remaining[:n], total)


@kernel
def _narrow(codes: Array, kept: Array, removed: Array, out: Array) -> None:
    table = np.empty(2 * codes.shape[1], out.dtype)
    missing = len(table) - 1
    for row in range(len(codes)):
        # A code falls by 2 for each removed value below it, and by 1 for each in its own tie.
        start = 0
        for i in range(removed.shape[1] + 1):
            stop = removed[row, i] + 1 if i < removed.shape[1] else len(table)
            run = table[start:stop]
            for j in range(len(run)):
                run[j] = start + j - 2 * i
            start = stop
        for code in removed[row]:
            table[code] -= 1
        table[missing] = 2 * len(kept) - 1
        code, result = codes[row], out[row]
        for position in range(len(kept)):
            result[position] = table[code[kept[position]]]
