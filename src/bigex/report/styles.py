"""A colour and a shape for each class, the same in plots and on the page."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bigex.matching import as_text
from bigex.report.curves import spread
from bigex.stats.quality.associations import Term

COLOURS = (
    *("#1f6fb4", "#f08018", "#2a9d3f", "#d62839", "#8e5fc2", "#17b8c8"),
    *("#8c5a3c", "#ec7fc4", "#b5b31c", "#1b2a6b", "#0b6b5b", "#8a1458"),
)
GREY = "#b4b8bd"
SHADES = ("#e3b81c", "#35b779", "#31688e", "#440154")
#: By matplotlib's names.
SHAPES = ("o", "^", "s", "P", "v")
STYLES = [(colour, shape) for shape, colour in product(SHAPES, COLOURS)]
#: The most classes that get a row and a column each.
MOST_CLASSES = 120
#: The ROC curves that get a colour and a name. The better ones are grey.
MOST_NAMED_CURVES = 6
#: The most samples that a page draws in one chart.
MOST_POINTS = 2_000


@dataclass(frozen=True)
class Group:
    """The samples that share an entry of a legend."""

    name: str
    colour: str
    shape: str
    rows: NDArray[np.intp]


def by_class(labels: Any) -> list[Group]:
    """Group samples by their label, in sorted order.

    Where the styles run out, the smallest classes share a grey group. So do samples with no label.

    >>> [(group.name, group.rows.tolist()) for group in by_class(["skin", None, "lung", "skin"])]
    [('lung', [2]), ('skin', [0, 3]), ('no value', [1])]
    """
    codes, names = pd.factorize(np.asarray(labels, dtype=object), sort=True)
    sizes = np.bincount(codes[codes >= 0], minlength=len(names))
    shown = np.sort(np.argsort(-sizes, kind="stable")[: len(STYLES)])
    groups = [
        Group(as_text(names[code]), *style, np.flatnonzero(codes == code))
        for code, style in zip(shown, STYLES, strict=False)
    ]
    rest = np.flatnonzero((codes >= 0) & ~np.isin(codes, shown))
    groups.append(Group(f"{len(names) - len(shown):,} more", GREY, "o", rest))
    groups.append(Group("no value", GREY, "s", np.flatnonzero(codes < 0)))
    return [group for group in groups if len(group.rows)]


def by_range(values: Any) -> list[Group]:
    """Group samples by the quarters of a measurement, from light to dark.

    >>> [group.name for group in by_range(np.arange(8.0))]
    ['0 to 1', '2 to 3', '4 to 5', '6 to 7']
    """
    known = np.isfinite(values)
    codes = np.where(known, np.quantile(values[known], [0.25, 0.5, 0.75]).searchsorted(values), -1)
    members = ((np.flatnonzero(codes == code), colour) for code, colour in enumerate(SHADES))
    return [
        Group(f"{values[rows].min():.4g} to {values[rows].max():.4g}", colour, "o", rows)
        for rows, colour in members
        if len(rows)
    ] + [Group("no value", GREY, "s", np.flatnonzero(~known))] * (not known.all())


def by_value(labels: pd.Series) -> list[Group]:
    """Group samples by their class, or by the quarters of a measurement."""
    if Term.of(labels).is_classes:
        return by_class(labels)
    return by_range(labels.to_numpy(float, na_value=np.nan))


def ungrouped(n_samples: int) -> list[Group]:
    return [Group("", COLOURS[0], "o", np.arange(n_samples))]


def from_every_class(labels: Any, most: int) -> NDArray[np.intp]:
    """Rows in the classes' own proportions, but with at least one of each if there is room."""
    codes = pd.factorize(np.asarray(labels, dtype=object), sort=True)[0]
    order = np.argsort(codes, kind="stable")
    firsts = np.unique(codes, return_index=True)[1][: most // 2]
    others = order[~np.isin(order, firsts)]
    return np.union1d(firsts, others[spread(len(others), most - len(firsts))])


def back_to_front(groups: list[Group]) -> list[Group]:
    """The order of drawing in which large or grey groups bury no small one."""
    return sorted(groups, key=lambda group: (group.colour != GREY, -len(group.rows)))


def shortened(name: object, longest: int) -> str:
    """A name on one line, without its middle if it is too long.

    >>> shortened("GTEX-OHPL-0008-SM-4E3I9", 12)
    'GTEX-…-4E3I9'
    """
    text, half = " ".join(str(name).split()), longest // 2
    return text if len(text) <= longest else f"{text[: half - 1]}…{text[-half:]}"


def places_for_names(
    points: NDArray[Any], widths: Sequence[float], height: float, crowd: NDArray[Any]
) -> list[tuple[float, float]]:
    """Where each point's name starts, on the side with more room, so that none covers another.

    A name moves a little to clear the ``crowd`` of other points. All is in percent of the frame.
    """
    places, taken = [], [(x - 1, x + 1, y) for x, y in points.tolist()]
    for (x, y), width in zip(points.tolist(), widths, strict=True):
        side = 1 if x < 50 else -1
        left, right = sorted([x + 4 * side, x + (4 + width) * side])
        beside = [level for start, end, level in taken if start < right and left < end]
        levels = np.arange(height / 2 + 1, 100 - height / 2, height / 4)
        covered = (abs(levels[:, None] - beside) < height).sum(1)
        others = crowd[(crowd[:, 0] > left - 1) & (crowd[:, 0] < right + 1), 1]
        hides = (abs(levels[:, None] - others) < 0.7 * height).any(1)
        cost = 1000 * covered + 4 * height * hides + abs(levels - y)
        level = round(float(levels[cost.argmin()]), 2)
        taken.append((left, right, level))
        places.append((round(x + 4 * side, 2), level))
    return places


def axis_name(component: str, share: float | None) -> str:
    """
    >>> axis_name("PC1", 0.1669)
    'PC1 (16.7% of variance)'
    """
    return component if share is None else f"{component} ({share:.1%} of variance)"
