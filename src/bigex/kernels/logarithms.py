"""Logarithms of raw counts, which their whole numbers give away, and the way back to those."""

import math
from typing import NamedTuple

import numpy as np

from bigex.kernels import Array

_BASES = {"log2": 2.0, "ln": math.e, "log10": 10.0}
#: A higher floor than this is where an array's intensities were clipped.
_LARGEST_OFFSET = 8
#: A count is judged if the rounding of its logarithm leaves it this sure.
_SURE_WITHIN = 0.05
#: Estimated counts are whole where no read is shared with another gene: in this share at least.
_WHOLE = 0.2
#: Normalized values that were rounded to a few digits are whole only above this.
_SMALL = 20
#: What float32 may have cost a logarithm.
_FLOAT32 = 2e-6


class Logarithm(NamedTuple):
    """How counts were logged. ``is_whole`` unless they are estimates, with fractions."""

    name: str
    offset: float
    is_whole: bool

    def __str__(self) -> str:
        return f"{self.name}(count + {self.offset:g})"


def counts_from(band: Array, logarithm: Logarithm) -> Array:
    counts = np.exp(band * np.float64(math.log(_BASES[logarithm.name]))) - logarithm.offset
    counts[counts < _SURE_WITHIN * logarithm.offset] = 0
    return (np.rint(counts) if logarithm.is_whole else counts).astype(band.dtype)


def log_totals(band: Array) -> Array:
    """The log2 of each row's sum, once unlogged."""
    with np.errstate(over="ignore", divide="ignore"):
        return np.asarray(np.log2(np.nansum(np.exp2(band, dtype=float), axis=1, keepdims=True)))


def find_logarithm(values: Array) -> Logarithm | None:
    """How a few samples' raw counts were logged, if that is what these are.

    >>> counts = np.arange(40.0).reshape(2, 20)
    >>> print(find_logarithm(np.log10(counts + 0.5)), find_logarithm(np.log2(counts * 1.13 + 1)))
    log10(count + 0.5) None
    """
    values = np.where(values < 100, values, np.nan).astype(float)
    levels, uses = np.unique(values[~np.isnan(values)], return_counts=True)
    if len(levels) < 4:
        return None
    large = levels[levels >= 1]
    digits = next((d for d in range(6) if (abs(large - large.round(d)) < _FLOAT32).all()), 6)
    is_zero = levels[0] < 0 or uses[0] > uses[1] + 3 * np.sqrt(uses[1])
    values[values == levels[0]] = np.nan  # zeros are whole at any depth
    for name, base in _BASES.items():
        floor, unlogged = float(f"{base ** levels[0]:.2g}"), base**values
        if is_zero and floor > _LARGEST_OFFSET:
            continue
        slack = unlogged * math.log(base) * (0.51 * 10.0**-digits + _FLOAT32)
        for offset in [floor] * bool(is_zero) + [1.0, 0.5]:
            if share := _share_whole(unlogged - offset, slack):
                return Logarithm(name, offset, share == 1)
    return None


def _share_whole(counts: Array, slack: Array) -> float:
    """The share of whole numbers, or 0 unless it is beyond chance and nearly every row has them."""
    is_judged = (counts > 0.5) & (slack < _SURE_WITHIN)
    is_whole = is_judged & (abs(counts - np.rint(counts)) <= slack)
    judged, whole = is_judged.sum(axis=1), is_whole.sum(axis=1)
    surplus = whole - 2 * slack.sum(axis=1, where=is_judged) - _WHOLE * judged
    is_clear = surplus.sum() > 2 * np.sqrt(judged.sum()) and (surplus >= 0).mean() > 0.75
    is_varied = len(np.unique(np.rint(counts[is_whole]))) > 2
    is_clear &= is_whole[counts < _SMALL].sum() >= _WHOLE * is_judged[counts < _SMALL].sum()
    return float(whole.sum() / judged.sum()) if is_clear and is_varied else 0
