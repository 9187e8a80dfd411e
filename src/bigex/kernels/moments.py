"""The count, sum, spread and range of each column, skipping NaN, in a form that adds up."""

from operator import attrgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bigex.errors import BigexError
from bigex.kernels import Array
from bigex.kernels.jit import kernel
from bigex.kernels.reductions import Reduction, members_of
from bigex.kernels.values import refuse_infinite

#: The accumulators of this many columns stay in the fastest cache.
_TILE = 512
#: The squares of larger values cannot be added up in float64.
LARGEST = 1e145


class Moments(NamedTuple):
    """Float64 statistics. ``squares`` is the sum of squared deviations from the mean."""

    n: Array
    total: Array
    squares: Array
    low: Array
    high: Array

    @property
    def mean(self) -> Array:
        """NaN for a column with no value, and exact for a constant one."""
        with np.errstate(invalid="ignore"):
            return np.minimum(np.maximum(self.total / self.n, self.low), self.high)

    @property
    def overflowed(self) -> Array:
        """The columns whose sums are beyond float64."""
        return np.asarray(np.maximum(self.high, -self.low) > LARGEST)

    def variance(self, ddof: int = 0) -> Array:
        if self.overflowed.any():
            raise BigexError(
                f"A gene has a value beyond ±{LARGEST:g}, which is too large to have a variance. "
                "Log, clip or standardize the values first."
            )
        return self.squares / np.where(self.n > ddof, self.n - ddof, np.nan)


def moments_of(band: Array) -> Moments:
    """The moments of each column.

    >>> moments_of(np.array([[1.0, 5.0], [3.0, np.nan]])).variance()
    array([1., 0.])
    """
    return Moments(*(field[0] for field in class_moments(band, np.zeros(len(band), np.intp), 1)))


def class_moments(band: Array, codes: Array, n_groups: int) -> Moments:
    """The moments of each column, with a row for each class. The code -1 leaves a sample out."""
    result = np.empty((len(Moments._fields), n_groups, band.shape[1]))
    _accumulate_each(band, *members_of(codes, n_groups), result)
    moments = Moments(*result)
    if moments.low.min() == -np.inf or moments.high.max() == np.inf:
        refuse_infinite(band)
    return moments


def combine(a: Moments, b: Moments) -> Moments:
    """The moments of two sets of rows together, by Chan's formula, which does not cancel."""
    n, both = a.n + b.n, a.n * b.n
    with np.errstate(over="ignore"):  # ``variance`` refuses such columns
        between = np.where(both > 0, (a.mean - b.mean) ** 2 * (both / np.maximum(n, 1)), 0)
    low, high = np.minimum(a.low, b.low), np.maximum(a.high, b.high)
    return Moments(n, a.total + b.total, a.squares + b.squares + between, low, high)


MOMENTS = Reduction(moments_of, combine, 8 * len(Moments._fields), grouped=class_moments)
MEANS = MOMENTS.then(attrgetter("mean"), 8)


@kernel
def _accumulate_each(band: Array, order: NDArray[np.intp], starts: Array, result: Array) -> None:
    for group in range(len(starts) - 1):
        _accumulate(band, order[starts[group] : starts[group + 1]], result[:, group])


@kernel
def _accumulate(band: Array, rows: NDArray[np.intp], result: Array) -> None:
    """Sums are taken about each column's first value, so that squares lose almost nothing."""
    origin, total, squares = np.empty(_TILE), np.empty(_TILE), np.empty(_TILE)
    gaps, blank = np.empty(_TILE, np.int32), np.empty(_TILE, band.dtype)
    low, high = np.empty(_TILE, band.dtype), np.empty(_TILE, band.dtype)
    blank[:] = np.nan
    for start in range(0, band.shape[1], _TILE):
        width = min(_TILE, band.shape[1] - start)
        for j in range(width):
            origin[j], total[j], squares[j], gaps[j], low[j], high[j] = 0, 0, 0, 0, np.inf, -np.inf
            for row in rows:
                if not np.isnan(band[row, start + j]):
                    origin[j] = band[row, start + j]
                    break
        # Four rows at a time spare the accumulators most of their loads and stores.
        for i in range(0, len(rows), 4):
            a = band[rows[i], start : start + width]
            b = band[rows[i + 1], start : start + width] if i + 1 < len(rows) else blank
            c = band[rows[i + 2], start : start + width] if i + 2 < len(rows) else blank
            d = band[rows[i + 3], start : start + width] if i + 3 < len(rows) else blank
            for j in range(width):
                least, most, missing = low[j], high[j], gaps[j]
                for value in (a[j], b[j], c[j], d[j]):
                    least = value if value < least else least
                    most = value if value > most else most
                    missing += np.isnan(value)
                low[j], high[j], gaps[j] = least, most, missing
            for j in range(width):
                sum_, sum_of_squares, first = total[j], squares[j], origin[j]
                for value in (a[j], b[j], c[j], d[j]):
                    deviation = 0.0 if np.isnan(value) else value - first
                    sum_ += deviation
                    sum_of_squares += deviation * deviation
                total[j], squares[j] = sum_, sum_of_squares
        for j in range(width):
            n = len(rows) + -len(rows) % 4 - gaps[j]
            result[0, start + j] = n
            result[1, start + j] = total[j] + n * origin[j]
            result[2, start + j] = max(squares[j] - total[j] * total[j] / max(n, 1), 0.0)
            result[3, start + j] = low[j]
            result[4, start + j] = high[j]
