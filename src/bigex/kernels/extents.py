"""What shows that values are not logged, in a form that can share another reduction's pass."""

import operator
from typing import Any

import numpy as np

from bigex.kernels import Array
from bigex.kernels.jit import kernel
from bigex.kernels.reductions import Reduction
from bigex.kernels.scales import LARGEST_LOGGED

#: Negative values that weigh this much against the positive ones are no array's background.
_CENTRED = 0.5


def extent_of(block: Array, *_per_sample: Any, **_shared: Any) -> Array:
    """For each gene: the sums of positive values, negative values, fractions and large values."""
    sums = np.zeros((4, block.shape[1]), block.dtype)
    _add_up(block, block.dtype.type(0), block.dtype.type(LARGEST_LOGGED), *sums)
    return sums


def unlogged_kind(extent: Array) -> str | None:
    """What a matrix holds, unless that is log values or centred ones, such as z-scores.

    >>> [unlogged_kind(extent_of(np.array([[7.0, x]]))) for x in (3, 3.5, 60.5)]
    ['counts', None, 'linear values, such as TPM']
    """
    positive, negative, fractions, large = extent.sum(axis=1, dtype=float)
    if positive and not negative and not fractions:
        return "counts"
    return "linear values, such as TPM" if large and negative < _CENTRED * positive else None


@kernel
def _add_up(
    block: Array, zero: float, largest: float, up: Array, down: Array, parts: Array, large: Array
) -> None:
    for row in range(len(block)):
        for column in range(block.shape[1]):
            value = block[row, column]
            part = value - np.floor(value)
            up[column] += value if value > zero else zero
            down[column] -= value if value < zero else zero
            parts[column] += part if part > zero else zero
            large[column] += value if value > largest else zero


EXTENT = Reduction(extent_of, operator.add, 32)
