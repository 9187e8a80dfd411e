"""Differential expression."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bigex.report.plots.canvas import SMALL, axes_for, plain, text_width
from bigex.report.styles import GREY
from bigex.report.volcanoes import Volcano, one_comparison

#: The height of a gene's name, as a share of the axes.
NAME_HEIGHT = 0.042


def volcano(
    table: pd.DataFrame,
    *,
    case: Any = None,
    alpha: float = 0.05,
    top: int = 10,
    names: str | None = None,
    ax: Any = None,
) -> Any:
    """Draw each gene's significance against its fold change.

    Parameters
    ----------
    table
        A result of ``differential_expression``.
    case
        The class to draw, if the table has each against the rest.
    alpha
        Genes with an adjusted p-value below this are coloured.
    top
        How many of those to name, from the smallest p-value.
    names
        The column that names the genes. By default it is one of symbols, and else the index.

    Examples
    --------
    >>> import bigex as bx
    >>> X = bx.Log2().transform(bx.simulate(200, 500, random_state=0))
    >>> len(volcano(bx.differential_expression(X, "family", case="Brain"), top=4).texts)
    4
    """
    drawn = Volcano.of(one_comparison(table, case), alpha, names)
    change, height = drawn.change, drawn.height
    ax = axes_for(ax, (7, 5))[0, 0]
    area = np.clip(700 / np.sqrt(len(change)), 4, 24)
    how = {"s": area, "linewidths": 0, "alpha": 0.7, "rasterized": len(change) > 5000}
    for name, colour, genes in drawn.kinds:
        label = f"{plain(name)}: {genes.sum():,}"
        ax.scatter(change[genes], height[genes], color=colour, label=label, **how)
    low, high = min(change.min(), 0), max(change.max(), 0)
    if drawn.underflowed.any():
        ax.hlines(height.max(), low, high, GREY, ":", label="p = 0", zorder=0)

    named = drawn.top(top)
    texts = np.array([plain(name) for name in drawn.names[named]])
    inches = ax.bbox.width / ax.figure.dpi
    left, right = (
        min((text_width(list(texts[side])) + 0.3) / inches, 0.3) if side.any() else 0.02
        for side in (change[named] < 0, change[named] >= 0)
    )
    width = (high - low or 1) / (1 - left - right)
    ax.set_xlim(low - left * width, low + (1 - left) * width)
    ax.set_ylim(0, 1.05 * (height.max() or 1))
    _name_genes(ax, texts.tolist(), change[named], height[named], (left - 0.02, 1.02 - right))
    ax.set(xlabel=drawn.x_title(plain), ylabel="−log10 p")
    above = {"loc": "lower center", "bbox_to_anchor": (0.5, 1), "frameon": False}
    fits = text_width([name for name, *_ in drawn.kinds]) < inches / 5
    above["ncols"] = 4 if fits else 1
    title = f"genes at an adjusted p below {alpha:g}"
    scale = np.sqrt(30 / area)
    ax.legend(title=title, fontsize=SMALL, title_fontsize=SMALL, markerscale=scale, **above)
    return ax


def _name_genes(
    ax: Any, names: list[str], x: NDArray[Any], y: NDArray[Any], edges: tuple[float, float]
) -> None:
    """Stack the names in the margin on each gene's own side, where none covers another."""
    line = {"arrowstyle": "-", "color": GREY, "lw": 0.6, "shrinkA": 1, "shrinkB": 2}
    for right in (False, True):
        genes = [gene for gene in np.argsort(-y, kind="stable") if (x[gene] >= 0) == right]
        level = 1 + NAME_HEIGHT / 2
        for place, gene in enumerate(genes):
            room_below = NAME_HEIGHT * (len(genes) - place)
            level = min(level - NAME_HEIGHT, max(y[gene] / ax.get_ylim()[1], room_below))
            ax.annotate(
                names[gene],
                (x[gene], y[gene]),
                (edges[right], level),
                textcoords="axes fraction",
                size=SMALL,
                ha="left" if right else "right",
                va="center",
                arrowprops=line | {"relpos": (0 if right else 1, 0.5)},
            )
