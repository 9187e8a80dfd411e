"""Transforms of one band, value by value. Each keeps its dtype, and works in float64 inside."""

import math
import operator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bigex.errors import BadValue, BigexError
from bigex.kernels import Array
from bigex.kernels.jit import kernel, summing_kernel
from bigex.kernels.reductions import Reduction

_SQRT_HALF_BITS = int(np.float32(math.sqrt(0.5)).view(np.int32))
_LEAST, _MOST = np.float32(1e-30), np.float32(1e30)


def log2(band: Array, pseudocount: float) -> Array:
    """log2(x + pseudocount).

    >>> log2(np.float32([[0, 7, np.nan]]), 1)
    array([[ 0.,  3., nan]], dtype=float32)
    """
    if band.dtype == np.float32:
        result = np.empty_like(band)
        if _log2_of_ordinary(band.ravel(), float(pseudocount), result.ravel()):
            return result
    shifted = np.add(band, pseudocount, dtype=np.float64)
    refuse(
        band,
        (shifted <= 0) | (shifted == np.inf),
        f"Log2 needs finite values above {-pseudocount or 0:g}. If the data is logged already, "
        "leave Log2 out, as the recipe 'logged' does; otherwise raise the pseudocount, or Clip.",
    )
    return np.log2(shifted, out=shifted).astype(band.dtype, copy=False)


def refuse(band: Array, bad: Array, advice: str) -> None:
    """Complain about the first value that ``bad`` marks, if there is one."""
    if bad.any():
        row, column = divmod(int(bad.argmax()), bad.shape[1])
        value = "missing (NaN)" if np.isnan(band[row, column]) else f"{band[row, column]:g}"
        raise BadValue(f"Gene '{{gene}}' is {value} in sample '{{sample}}'. {advice}", row, column)


def refuse_infinite(band: Array) -> None:
    refuse(band, np.isinf(band), "An infinity has no statistics. Clip it, or set it to NaN.")


def refuse_missing(band: Array, method: str) -> None:
    refuse_infinite(band)
    refuse(
        band,
        np.isnan(band),
        f"{method} needs every value. Put MeanImputer() before it to fill the gaps, or "
        "RangeFilter() to drop the genes that have any.",
    )


def refuse_overflow(band: Array, is_sound: Array) -> None:
    """Complain about a finite value whose result, or whose row's, is not."""
    kind = "float32. Give the values as float64" if band.itemsize == 4 else "a float. Clip it"
    refuse(band, np.isfinite(band) & ~is_sound, f"Its result is too large for {kind}.")


@kernel
def take_columns(band: Array, columns: NDArray[np.uint32]) -> Array:
    result = np.empty((len(band), len(columns)), band.dtype)
    for row in range(len(band)):
        for position, column in enumerate(columns):
            result[row, position] = band[row, column]
    return result


def rescale(band: Array, shift: Array, factor: Array, base: float) -> Array:
    """(x − shift) × factor + base, with a shift and a factor for each column."""
    result = np.empty_like(band)
    if _rescale(band, shift, factor, base, result):
        refuse_overflow(band, ~np.isinf(result))
    return result


@kernel
def _rescale(band: Array, shift: Array, factor: Array, base: float, out: Array) -> bool:
    """Gives whether any result is infinite."""
    infinite = False
    for row in range(len(band)):
        for column in range(band.shape[1]):
            out[row, column] = (band[row, column] - shift[column]) * factor[column] + base
            infinite |= abs(out[row, column]) == np.inf
    return infinite


@kernel
def count_reaching(band: Array, least: float) -> Array:
    counts = np.zeros(band.shape[1], np.int32)
    for row in range(len(band)):
        for column in range(band.shape[1]):
            counts[column] += band[row, column] >= least
    return counts


def fill_missing(band: Array, fill: Array) -> Array:
    return np.where(np.isnan(band), in_type_of(band.dtype, fill), band)


def in_type_of(dtype: np.dtype[Any], fitted: Array) -> Array:
    """Fitted values that become results, refused if the results' type cannot hold them."""
    if (largest := np.abs(fitted).max()) > np.finfo(dtype).max:
        raise BigexError(
            f"The step was fitted on values up to {largest:g}, which are too large for {dtype}. "
            "Give these values as float64."
        )
    return fitted.astype(dtype)


@summing_kernel
def _log2_of_ordinary(values: Array, pseudocount: float, out: Array) -> bool:
    """Right to 1e-10 before rounding, if it returns True: every value was positive and moderate.

    NumPy's log2 is scalar code on most processors, and adding in float32 would merge small values.
    """
    unusual = np.int32(0)
    for i in range(len(values)):
        value = values[i] + pseudocount
        single = np.float32(value)
        unusual = np.int32(unusual | (single < _LEAST) | (single > _MOST))
        exponent = np.int32(np.int32(np.float32(value).view(np.int32) - _SQRT_HALF_BITS) >> 23)
        power = np.int32((127 + exponent) << 23).view(np.float32)
        # With m = value / power and s = (m − 1)/(m + 1), ln m = 2(s + s³/3 + s⁵/5 + ...).
        s = (value - power) / (value + power)
        t = s * s
        series = 1 + t * (1 / 3 + t * (1 / 5 + t * (1 / 7 + t * (1 / 9 + t * (1 / 11)))))
        out[i] = exponent + s * series * (2 / math.log(2))
    return not unusual


REACHING = Reduction(count_reaching, operator.add, 4)
