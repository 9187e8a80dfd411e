"""Differential expression."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bigex.errors import BigexError, name_some
from bigex.report.plots.canvas import SMALL, axes_for, plain, text_width
from bigex.report.styles import COLOURS, GREY

NEEDED = ("log2_fold_change", "p_value", "p_adjusted")
#: The height of a gene's name, as a share of the axes.
NAME_HEIGHT = 0.042


def volcano(table: pd.DataFrame, *, alpha: float = 0.05, top: int = 10, ax: Any = None) -> Any:
    """Draw each gene's significance against its fold change.

    Parameters
    ----------
    table
        One comparison from ``differential_expression``. Genes are named by its index.
    alpha
        Genes with an adjusted p-value below this are coloured.
    top
        How many of those to name, from the smallest p-value.

    Examples
    --------
    >>> import bigex as bx
    >>> X = bx.Log2().transform(bx.simulate(200, 500, random_state=0))
    >>> len(volcano(bx.differential_expression(X, "family", case="Brain"), top=4).texts)
    4
    """
    change, p, adjusted = _columns(table)
    tested = np.isfinite(change) & np.isfinite(p)
    if not tested.any():
        raise BigexError("No gene has a p-value, so there is nothing to draw.")
    # A p-value that underflowed to 0 has no logarithm, and is drawn above all the others.
    underflowed = p == 0
    height = -np.log10(np.where(underflowed, 1, p))
    height[underflowed] = 1.05 * height[tested].max() + 1
    found = tested & (adjusted < alpha)

    ax = axes_for(ax, (7, 5))[0, 0]
    area = np.clip(700 / np.sqrt(tested.sum()), 4, 24)
    how = {"s": area, "linewidths": 0, "alpha": 0.7, "rasterized": tested.sum() > 5000}
    for name, colour, genes in [
        ("lower", COLOURS[0], found & (change < 0)),
        ("not significant", GREY, tested & ~found),
        ("higher", COLOURS[3], found & (change >= 0)),
    ]:
        label = f"{name}: {genes.sum():,}"
        ax.scatter(change[genes], height[genes], color=colour, label=label, **how)
    reach = 1.04 * (abs(change[tested]).max() or 1)
    if underflowed.any():
        ax.hlines(height[underflowed][0], -reach, reach, GREY, ":", label="p = 0", zorder=0)

    named = np.flatnonzero(found)[np.lexsort((-abs(change[found]), p[found]))[: max(top, 0)]]
    names = [plain(name) for name in table.index.get_level_values(-1)[named]]
    inches = ax.bbox.width / ax.figure.dpi
    margin = min((text_width(names) + 0.2) / inches, 0.3) if names else 0
    ax.set_xlim(-reach / (1 - 2 * margin), reach / (1 - 2 * margin))
    ax.set_ylim(0, 1.05 * (height[tested].max() or 1))
    _name_genes(ax, names, change[named], height[named], margin)
    ax.set(xlabel="log2 fold change, case minus control", ylabel="−log10 p")
    above = {"loc": "lower center", "bbox_to_anchor": (0.5, 1), "ncols": 4, "frameon": False}
    title = f"genes at an adjusted p below {alpha:g}"
    scale = np.sqrt(30 / area)
    ax.legend(title=title, fontsize=SMALL, title_fontsize=SMALL, markerscale=scale, **above)
    return ax


def _columns(table: Any) -> NDArray[np.float64]:
    if absent := [name for name in NEEDED if name not in getattr(table, "columns", ())]:
        raise BigexError(
            f"Expected a table from differential_expression, but found no {name_some(absent)}."
        )
    if "class" in table:  # as read from a file
        table = table.set_index(["class", table.index])
    if table.index.nlevels > 1 and len(classes := table.index.unique(0)) > 1:
        raise BigexError(
            f"The table compares {len(classes):,} classes: {name_some(classes)}. Select the rows "
            "of one, as in table.loc[name] if the class is in the index."
        )
    return np.asarray(table[list(NEEDED)].to_numpy(np.float64).T)


def _name_genes(ax: Any, names: list[str], x: NDArray[Any], y: NDArray[Any], margin: float) -> None:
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
                (1.01 - margin if right else margin - 0.01, level),
                textcoords="axes fraction",
                size=SMALL,
                ha="left" if right else "right",
                va="center",
                arrowprops=line | {"relpos": (0 if right else 1, 0.5)},
            )
