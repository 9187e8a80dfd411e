"""What the numbers in a column look like, alone and beside others."""

from collections.abc import Callable
from statistics import median

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Numbers = NDArray[np.float64]

#: With fewer rows, a pattern may well be chance.
MANY_ROWS = 8
_MOST_IN_RUNS = 60


def present(numbers: Numbers) -> Numbers:
    return numbers[np.isfinite(numbers)]


def fractions(numbers: Numbers) -> float:
    """The share that is not whole, of the numbers other than zero. NaN if there are none."""
    some = present(numbers)
    some = some[some != 0]
    return float(np.mean(some != np.round(some))) if len(some) else np.nan


def are_counts(numbers: Numbers) -> bool:
    return fractions(numbers) == 0 and bool(present(numbers).min() >= 0)


def size(numbers: Numbers) -> float:
    """The usual magnitude of the numbers other than zero."""
    some = np.abs(present(numbers))
    return float(np.median(some[some > 0])) if some.any() else np.nan


def lie_in_unit_range(numbers: Numbers) -> bool:
    some = present(numbers)
    return fractions(some) > 0 and some.min() >= 0 and some.max() <= 1


def look_like_p_values(numbers: Numbers) -> bool:
    """Spread from 0 to 1, or reaching tiny values. A shallow sample's values crowd near 0."""
    if not lie_in_unit_range(numbers):
        return False
    some = present(numbers)
    positive = some[some > 0]
    is_sorted = len(some) >= MANY_ROWS and bool((np.diff(some) >= 0).all())
    is_spread = size(some) > 0.15 or (len(some) < MANY_ROWS and some.max() > 0.3)
    return is_spread or is_sorted or bool(positive.min() < 1e-8 * positive.max())


def correlation(column: Numbers, others: Numbers) -> float:
    """The rank correlation of a column with the mean rank of others. Zero if it has none."""
    typical = pd.DataFrame(others).rank(pct=True).mean(axis=1)
    return float(np.nan_to_num(pd.DataFrame({0: column, 1: typical}).corr("spearman").iloc[0, 1]))


def tracks(column: Numbers, others: Numbers) -> bool:
    """Whether a column rises and falls with others, as samples do from gene to gene."""
    n_rows = len(present(column))
    return n_rows > 2 and correlation(column, others) > np.clip(3 / np.sqrt(n_rows), 0.4, 0.95)


def summary_of(column: Numbers, before: Numbers, after: Numbers) -> str | None:
    """Which summary of other columns this one is, to its last digit, if any."""
    rows = np.isfinite(column)
    column, before, after = column[rows], before[rows], after[rows]
    is_long = len(np.unique(column)) >= MANY_ROWS
    if len(np.unique(column[column != 0])) < 3:
        return None
    digits = next((d for d in range(7) if np.allclose(column, column.round(d), 2e-7, 0)), 7)
    slack = 0.51 * 10.0**-digits if digits or is_long else 0
    if np.ptp(column) < 20 * slack:
        return None
    groups = [before, after]
    if is_long:
        groups += [np.hstack(groups), *_runs(before), *_runs(after)]
    names = list(_SUMMARIES)[: 5 if is_long else 4 if digits else 2]  # whole ones match by chance
    limits, probe = slack + 1e-4 * np.abs(column), int(np.argmax(np.abs(column)))
    with np.errstate(all="ignore"):
        for group in groups:
            # One row rules out nearly every group, and costs far less than all of them.
            row = present(group[probe]).tolist()
            for name in names if len(row) > 1 else ():
                if abs(_SUMMARIES[name](row) - column[probe]) <= limits[probe]:
                    rows_of = (present(cells).tolist() for cells in group)
                    found = [_SUMMARIES[name](r) if len(r) > 1 else np.nan for r in rows_of]
                    misses = np.abs(column - found) > limits
                    is_copy = (group == column[:, None]).all(axis=0).any()
                    if not misses.any() and not is_copy and np.isfinite(found).mean() > 0.5:
                        return name
    return None


def _variance(row: list[float]) -> float:
    mean = sum(row) / len(row)
    return sum((value - mean) * (value - mean) for value in row) / (len(row) - 1)


_SUMMARIES: dict[str, Callable[[list[float]], float]] = {
    "sum": sum,
    "mean": lambda row: sum(row) / len(row),
    "variance": _variance,
    "standard deviation": lambda row: _variance(row) ** 0.5,
    "median": median,
}


def _runs(numbers: Numbers) -> list[Numbers]:
    """The runs of neighbouring columns that may be one group, or all samples but no strangers."""
    width = numbers.shape[1]
    spans = {(start, width - cut) for start in range(3) for cut in range(3) if width > start + cut}
    if width <= _MOST_IN_RUNS:
        spans |= {(start, start + n) for n in range(2, 13) for start in range(width - n + 1)}
    return [numbers[:, start:stop] for start, stop in sorted(spans)]
