"""How the samples of a scatter plot get their colours and their shapes."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import Normalize
from numpy.typing import NDArray

from bigex.errors import BigexError
from bigex.report.plots.canvas import INK, dot_style
from bigex.report.styles import COLOURS, GREY, SHAPES, Group, back_to_front, by_class, ungrouped
from bigex.stats.quality.checks import labels_of
from bigex.steps.labelled import Labelled


@dataclass(frozen=True)
class Colouring:
    """Groups with a style each, or else values on a colour scale. ``shapes`` overrides theirs."""

    groups: list[Group]
    shapes: list[Group]
    values: NDArray[Any] | None = None

    @classmethod
    def of(cls, data: Labelled, color: Any, shape: Any) -> Self:
        shapes = [] if shape is None else _shapes(by_class(labels_of(data, shape)))
        if color is None:
            return cls(ungrouped(len(data.values)), shapes)
        values = labels_of(data, color)
        if values.dtype.kind in "iuf" and values.nunique() > len(COLOURS):
            return cls(ungrouped(len(values)), shapes, values.to_numpy(float, na_value=np.nan))
        if shapes and values.nunique() > len(COLOURS):
            raise BigexError(
                f"{values.nunique():,} classes need shapes as well as the {len(COLOURS)} colours. "
                "Leave out shape, or colour by fewer classes."
            )
        return cls(by_class(values), shapes)

    def scatter(self, ax: Any, points: NDArray[Any], panels: int = 1) -> Any:
        how = dot_style(len(points), panels)
        how |= {"depthshade": False} if ax.name == "3d" else {"snap": False}
        if self.values is not None:
            scale = Normalize(np.nanmin(self.values), np.nanmax(self.values))
            shades = colormaps["viridis"].with_extremes(bad=GREY)
            how |= {"cmap": shades, "norm": scale, "plotnonfinite": True}
        for group in back_to_front(self.groups):
            for shaped in self.shapes or [group]:
                rows = np.intersect1d(group.rows, shaped.rows)
                paint = {"color": group.colour} if self.values is None else {"c": self.values[rows]}
                drawn = ax.scatter(*points[rows].T, marker=shaped.shape, **paint, **how)
        return drawn


def _shapes(groups: list[Group]) -> list[Group]:
    """Samples with no value come last, and get a diamond."""
    if sum(group.colour != GREY for group in groups) > len(SHAPES):
        raise BigexError(f"shape takes up to {len(SHAPES)} classes. Give the others as color.")
    return [
        replace(group, colour=INK, shape="d" if group.colour == GREY else SHAPES[number])
        for number, group in enumerate(groups)
    ]
