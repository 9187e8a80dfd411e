"""Turning a block of samples × genes into whole genes that lie side by side in memory."""

import numpy as np

from bigex.kernels import Array
from bigex.kernels.jit import kernel
from bigex.kernels.tiles import transpose_into

#: This many rows are read side by side, so that each line of the result is written once.
_STRIP = 16
#: Fewer bytes than this are not worth compiling a kernel for.
LEAST_TILED = 2**21


def contiguous(block: Array) -> Array:
    """``np.ascontiguousarray``, which is slow on a transposed view, as a DataFrame's values are."""
    is_large = block.nbytes >= LEAST_TILED and block.dtype in (np.float32, np.float64)
    if block.flags.c_contiguous or not (is_large and block.ndim == 2):
        return np.ascontiguousarray(block)
    transpose_into(result := np.empty(block.shape, block.dtype), block.T)
    return result


def transposed(block: Array) -> Array:
    """``block.T``, C-contiguous. It is a view if the block already lies that way."""
    return contiguous(block.T)


@kernel
def transposed_rows(block: Array, rows: Array) -> Array:
    """``block[rows].T``, as a new C-contiguous array."""
    result = np.empty((block.shape[1], len(rows)), block.dtype)
    for start in range(0, len(rows), _STRIP):
        strip = rows[start : start + _STRIP]
        for column in range(block.shape[1]):
            for i in range(len(strip)):
                result[column, np.uintp(start + i)] = block[np.uintp(strip[i]), column]
    return result


@kernel
def scatter(
    dense: Array, starts: Array, stops: Array, columns: Array, values: Array, first: int, step: int
) -> None:
    """Put sparse rows in zeros, which stand for every ``step``-th column from ``first`` on.

    Each row's entries run from its start to its stop, in the order of their ``columns``.
    """
    end = first + dense.shape[1] * step
    for row in range(len(dense)):
        own = columns[starts[row] : stops[row]]
        begin = np.searchsorted(own, first)
        own, held = own[begin : np.searchsorted(own, end)], values[starts[row] + begin :]
        for i in range(len(own)):
            if step == 1:
                dense[row, np.uintp(own[i] - first)] += held[i]
            elif np.uint32(own[i] - first) % np.uint32(step) == 0:
                dense[row, (own[i] - first) // step] += held[i]
