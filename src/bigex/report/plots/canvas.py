"""What the plots share: their axes, their legends, and text that stays text."""

from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.artist import Artist
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path
from numpy.typing import NDArray

from bigex.errors import BigexError
from bigex.report.styles import Group, places_for_names, shortened

LONGEST_NAME = 56
LEGEND_ROWS = 31
#: The font size of class and gene names in points, and the inches that a line of them takes.
SMALL, LINE = 8, 0.17
INK = "#1c2430"


def axes_for(
    ax: Any, size: tuple[float, float], shape: tuple[int, int] = (1, 1), **how: Any
) -> NDArray[Any]:
    """The user's axes, or those of a new figure of ``size`` inches, as an array of ``shape``."""
    if ax is None:
        _, axes = plt.subplots(*shape, figsize=size, layout="constrained", squeeze=False, **how)
        for panel in axes.flat:
            panel.spines[["top", "right"]].set_visible(False)
        return np.asarray(axes)
    if np.size(ax) != shape[0] * shape[1]:
        raise BigexError(
            f"This plot needs {shape[0]} × {shape[1]} axes, as from plt.subplots{shape}, but ax "
            f"has {np.size(ax)}."
        )
    return np.reshape(ax, shape)


def plain(name: object) -> str:
    r"""A name on one line of bounded length, which matplotlib will not read as mathematics.

    >>> print(plain("$x$"))
    \$x\$
    """
    return shortened(name, LONGEST_NAME).replace("$", r"\$")


def text_width(names: Sequence[object]) -> float:
    """How many inches the widest name takes."""
    measure, font = text_to_path.get_text_width_height_descent, FontProperties(size=SMALL)
    return max((measure(plain(name), font, ismath=False)[0] for name in names), default=0) / 72


def legend_size(names: Sequence[object]) -> tuple[float, float]:
    """About how many inches wide and high ``add_legend`` draws these names."""
    if not names:
        return 0, 0
    columns = _columns(len(names))
    return columns * (text_width(names) + 0.5), LINE * -(-len(names) // columns) + 0.9


def add_legend(
    axes: NDArray[Any], marks: Sequence[Artist], names: Sequence[object], title: object = None
) -> Any:
    """Put a legend to the right of the axes, where it hides no data."""
    how: dict[str, Any] = {
        "title": None if title is None else plain(title),
        "ncols": _columns(len(names)),
        "fontsize": SMALL,
        "title_fontsize": SMALL + 1,
        "alignment": "left",
        "frameon": False,
        "labelspacing": 0.4,
        "handletextpad": 0.4,
        "columnspacing": 1,
    }
    corner, labels = axes[0, -1], [plain(name) for name in names]
    # The layout would stretch one row of a grid for a panel's legend, and clip that of 3D axes.
    if len(axes) > 1 or (corner.name == "3d" and len(corner.figure.axes) == 1):
        return corner.figure.legend(marks, labels, loc="outside right upper", **how)
    margin = 1.12 if corner.name == "3d" else 1.01
    return corner.legend(marks, labels, loc="upper left", bbox_to_anchor=(margin, 1), **how)


def marks_of(groups: Sequence[Group]) -> list[Line2D]:
    return [Line2D([], [], ls="", marker=own.shape, c=own.colour, mew=0) for own in groups]


def dot_style(n_points: int, panels: int = 1) -> dict[str, Any]:
    """Dots shrink as they crowd, and many are kept in a vector file as one picture."""
    area = np.clip(900 / np.sqrt(n_points * panels), 2.5, 30)
    return {"s": area, "linewidths": 0, "alpha": 0.8, "rasterized": n_points > 5000}


def ring(ax: Any, points: NDArray[Any]) -> None:
    ax.scatter(*points.T, s=70, facecolors="none", edgecolors=INK, linewidths=0.8)


def name_points(ax: Any, crowd: NDArray[Any], rows: NDArray[Any], ids: Any) -> None:
    """Name some rows of ``crowd`` from close by, where no name covers another. Do it last."""
    ax.autoscale_view()
    if not len(rows):
        return
    ax.figure.draw_without_rendering()  # the layout decides how many inches the axes have
    inches, at = ax.bbox.size / ax.figure.dpi, 100 * ax.transLimits.transform(crowd)
    names, points = np.asarray(ids)[rows], crowd[rows]
    widths = [100 * text_width([name]) / inches[0] for name in names]
    places = places_for_names(at[rows], widths, 85 * LINE / inches[1], at)
    for name, point, left, (x, y) in zip(names, points, at[rows, 0], places, strict=True):
        line = {"arrowstyle": "-", "color": "#6b7480", "lw": 0.5, "shrinkA": 0, "shrinkB": 3}
        ax.annotate(
            plain(name),
            point,
            (x / 100, y / 100),
            textcoords="axes fraction",
            size=SMALL,
            ha="left" if x > left else "right",
            va="center",
            bbox={"fc": "white", "ec": "none", "alpha": 0.7, "pad": 0.3},
            arrowprops=line | {"relpos": (int(x < left), 0.5)},
            in_layout=False,
        )


def _columns(n_names: int) -> int:
    return -(-n_names // LEGEND_ROWS)
