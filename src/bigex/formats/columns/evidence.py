"""What the numbers in a column look like, alone and beside others."""

from collections.abc import Callable
from itertools import chain

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Numbers = NDArray[np.float64]

#: With fewer rows, a pattern may well be chance.
MANY_ROWS = 8
#: With more, a pattern that is absent counts too.
AMPLE_ROWS = 40
_MOST_IN_RUNS = 40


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


def is_shallow(numbers: Numbers) -> bool:
    """Mostly zeros, and the rest too few to judge, or a few reads each times one factor."""
    some = numbers[numbers != 0]
    if 2 * len(some) >= len(numbers):
        return False
    return len(some) < MANY_ROWS or bool(some.min() > 1 and not (some % some.min()).any())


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
    is_spread = some.max() > 0.3 and (size(some) > 0.15 or len(some) < MANY_ROWS)
    return is_spread or bool(positive.min() < (1e-2 if is_sorted else 1e-8) * positive.max())


def correlation(column: Numbers, others: Numbers) -> float:
    """The rank correlation of a column with the mean rank of others. Zero if it has none."""
    typical = pd.DataFrame(others).rank(pct=True).mean(axis=1)
    return float(np.nan_to_num(pd.DataFrame({0: column, 1: typical}).corr("spearman").iloc[0, 1]))


def tracks(column: Numbers, others: Numbers) -> bool:
    """Whether a column rises and falls with others, as samples do from gene to gene."""
    n_rows = len(present(column))
    return n_rows > 2 and correlation(column, others) > np.clip(3 / np.sqrt(n_rows), 0.4, 0.95)


def is_unrelated(column: Numbers, others: Numbers) -> bool:
    """Whether a column surely ignores others, and not for lack of reads or by a swap of dyes."""
    own = present(column)
    is_filled = np.mean(own > own.min()) > 0.3
    return bool(is_filled and abs(correlation(column, others)) < 0.45 - 3 / np.sqrt(len(own)))


def agreement(numbers: Numbers) -> float:
    """The usual rank correlation between two of the columns. Zero if there are no two."""
    pairs = pd.DataFrame(numbers).corr("spearman").to_numpy()
    found = present(pairs[np.triu_indices_from(pairs, 1)])
    return float(np.median(found)) if len(found) else 0.0


def is_rescaled(column: Numbers, other: Numbers) -> bool:
    """Whether two columns put many values in one order, as no two samples do."""
    rows = np.isfinite(column + other)
    in_order = other[rows][np.lexsort((other[rows], column[rows]))]
    is_varied = len(np.unique(in_order)) > AMPLE_ROWS
    is_sorted = any((np.diff(other[rows]) * sign >= 0).all() for sign in (1, -1))
    return bool(is_varied and (np.diff(in_order) >= 0).all() and not is_sorted)


def summary_of(column: Numbers, before: Numbers, after: Numbers) -> str | None:
    """Which summary of other columns this one is, to its last digit, if any."""
    rows = np.isfinite(column)
    column, before, after = column[rows], before[rows], after[rows]
    is_long = len(np.unique(column)) >= MANY_ROWS
    if len(np.unique(column[column != 0])) < 3:
        return None
    digits = next((d for d in range(7) if np.allclose(column, column.round(d), 2e-7, 0)), 7)
    slack = 0.51 * 10.0**-digits if digits or is_long else 0
    groups = [before, after]
    # Where the last digit is much of the difference between samples, any of them may match.
    scatter = np.ptp(column) if is_long else size(np.diff(np.hstack(groups), axis=1))
    if scatter < 20 * slack:
        return None
    if is_long:
        groups += [np.hstack(groups), *_runs(before), *_runs(after)]
    names = list(_SUMMARIES)[: 6 if is_long else 4 if digits else 2]  # whole ones match by chance
    limits, probe = slack + 1e-4 * np.abs(column), int(np.argmax(np.abs(column)))

    def fits(name: str, group: Numbers, row: int) -> bool:
        cells = present(group[row])
        return len(cells) < 2 or bool(abs(_SUMMARIES[name](cells) - column[row]) <= limits[row])

    with np.errstate(all="ignore"):
        for group in groups:
            if len(present(group[probe])) < 2 or (group[probe] == column[probe]).all():
                continue
            for name in names:
                # The first row tried rules out nearly every group.
                if all(fits(name, group, row) for row in chain([probe], range(len(column)))):
                    is_copy = (group == column[:, None]).all(axis=0).any()
                    if not is_copy and (np.isfinite(group).sum(axis=1) > 1).mean() > 0.5:
                        return name
    return None


def _variance(cells: Numbers) -> float:
    deviations = cells - cells.sum() / len(cells)
    return float(deviations @ deviations) / (len(cells) - 1)


_SUMMARIES: dict[str, Callable[[Numbers], float]] = {
    "sum": np.add.reduce,
    "mean": lambda cells: cells.sum() / len(cells),
    "variance": _variance,
    "standard deviation": lambda cells: _variance(cells) ** 0.5,
    "median": lambda cells: np.sort(cells)[[(len(cells) - 1) // 2, len(cells) // 2]].sum() / 2,
    "maximum": np.max,
}


def _runs(numbers: Numbers) -> list[Numbers]:
    """The runs of neighbouring columns that may be one group, or all samples but no strangers."""
    width = numbers.shape[1]
    spans = {(start, width - cut) for start in range(3) for cut in range(3) if width > start + cut}
    if width <= _MOST_IN_RUNS:
        spans |= {(start, start + n) for n in range(2, 13) for start in range(width - n + 1)}
    return [numbers[:, start:stop] for start, stop in sorted(spans)]
