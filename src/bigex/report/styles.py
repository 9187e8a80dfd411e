"""A colour and a shape for each class, the same in plots and on the page."""

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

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
        Group(name_of(names[code]), *style, np.flatnonzero(codes == code))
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
    codes = np.searchsorted(np.quantile(values, [0.25, 0.5, 0.75]), values)
    members = ((np.flatnonzero(codes == code), colour) for code, colour in enumerate(SHADES))
    return [
        Group(f"{values[rows].min():.4g} to {values[rows].max():.4g}", colour, "o", rows)
        for rows, colour in members
        if len(rows)
    ]


def back_to_front(groups: list[Group]) -> list[Group]:
    """The order of drawing in which large or grey groups bury no small one."""
    return sorted(groups, key=lambda group: (group.colour != GREY, -len(group.rows)))


def name_of(value: object) -> str:
    """Whole numbers become floats when some are missing, and are named as they were written."""
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def axis_name(component: str, share: float | None) -> str:
    """
    >>> axis_name("PC1", 0.1669)
    'PC1 (16.7% of variance)'
    """
    return component if share is None else f"{component} ({share:.1%} of variance)"
