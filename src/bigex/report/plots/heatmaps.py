"""A heat map of genes, with trees and bars of annotations."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba_array
from matplotlib.patches import Patch
from matplotlib.transforms import ScaledTranslation, blended_transform_factory
from scipy.cluster import hierarchy

from bigex.errors import BigexError
from bigex.kernels import Array
from bigex.matching import as_text
from bigex.report.plots.canvas import SMALL, add_legend, axes_for, legend_size, plain, text_width
from bigex.report.plots.expression import log_values
from bigex.report.styles import COLOURS, GREY, SHADES, by_value, from_every_class
from bigex.stats.quality.checks import labels_of
from bigex.steps.labelled import unwrap

MOST_GENES, MOST_COLUMNS = 500, 1000
#: Beyond this many genes or columns, they get no names.
MOST_NAMED_GENES, MOST_NAMED_COLUMNS = 100, 60
#: The inches that a named row, an annotation's bar and a tree take.
ROW, BAR, TREE = 0.14, 0.15, 0.55
#: Standardized values beyond this get the last colour.
LARGEST = 3
_MANY_COLOURS = [colormaps[name](n) for name in ("tab20", "tab20b", "tab20c") for n in range(20)]


def heatmap(
    X: Any,
    genes: int | Sequence[Any] = 40,
    *,
    annotations: str | Sequence[str] = (),
    by: Any = None,
    samples: int = 200,
    cluster: bool | str = True,
    standardize: bool = True,
    scale: str | None = None,
    ax: Any = None,
) -> Any:
    """Draw genes against samples, clustered, under a bar for each annotation.

    Values are logged as ``gene`` logs them. Chosen genes take one pass, and a number of them two.

    Parameters
    ----------
    genes
        Ids or symbols, or how many of the most variable to take.
    annotations
        The coordinates to draw as bars.
    by
        Draw the mean of each of these classes in place of the samples.
    samples
        The most samples to draw. They come from every class of the first annotation.
    cluster
        Whether to order both axes by average linkage of Euclidean distances, or only ``"genes"``
        or ``"samples"``. Samples are otherwise sorted by their annotations.
    standardize
        Whether to draw each gene's z-score over the columns.

    Examples
    --------
    >>> import bigex as bx
    >>> X = bx.simulate(300, 500, random_state=0)
    >>> heatmap(X, 20, annotations="family").get_xlabel()
    '200 of 300 samples'
    """
    if cluster not in (True, False, "genes", "samples"):
        raise BigexError(f"cluster takes True, False, 'genes' or 'samples', not {cluster!r}.")
    names = [annotations] if isinstance(annotations, str) else list(annotations)
    data = unwrap(X, [*names, *[by] * isinstance(by, str)])
    n_samples, n_genes = len(data.values), np.size(genes) if np.ndim(genes) else genes
    _require("genes", 1 if isinstance(n_genes, str) else n_genes, MOST_GENES)
    genes = int(genes) if isinstance(genes, np.integer) else genes
    bars = pd.DataFrame({name: labels_of(data, name) for name in names}, range(n_samples))
    if by is None:
        _require("samples", min(samples, n_samples), MOST_COLUMNS)
        rows = from_every_class(bars.iloc[:, 0] if names else np.zeros(n_samples), samples)
        (frame, unit), bars = log_values(data, genes, scale, rows), bars.iloc[rows]
        title = f"{len(rows):,} of {n_samples:,} samples" if len(rows) < n_samples else "sample"
    else:
        labels = labels_of(data, by)
        _require("classes", labels.nunique(), MOST_COLUMNS)
        frame, unit = log_values(data, genes, scale)
        frame = frame.reset_index(drop=True).groupby(labels, observed=True).mean()
        classes = bars.groupby(labels, observed=True)
        bars = classes.first().where(classes.nunique() == 1)
        title = f"mean of each {labels.name or 'class'}"
    if standardize:
        frame, unit = (frame - frame.mean()) / frame.std().where(lambda own: own > 0, 1), "z-score"

    values, bars = frame.to_numpy(float).T, bars.reset_index(drop=True)
    down, gene_tree = _ordered(values, cluster in (True, "genes"))
    across, tree = _ordered(values.T, cluster in (True, "samples"))
    if tree is None and names:
        across = bars.sort_values(names, kind="stable").index.to_numpy()
    gene_names = list(frame.columns[down]) if len(down) <= MOST_NAMED_GENES else []
    columns = list(map(as_text, frame.index[across])) if len(across) <= MOST_NAMED_COLUMNS else []
    colours, marks, keys = _bars(bars.iloc[across])

    margin, (legend_width, legend_height) = text_width([*gene_names, *names]), legend_size(keys)
    width = np.clip(0.17 * len(across), 2.2, 8) if columns else 6.5
    height = max(ROW * len(down) if gene_names else 7, 1.5, legend_height)
    width += TREE + margin + max(legend_width, 1.3) + 0.5
    ax = axes_for(ax, (width, height + TREE + BAR * len(names) + text_width(columns) + 0.6))[0, 0]
    limit = min(np.fmax.reduce(abs(values), axis=None, initial=0), LARGEST) or 1
    how = {"vmin": -limit, "vmax": limit} if standardize else {}
    shades = colormaps["RdBu_r" if standardize else "viridis"].with_extremes(bad=GREY)
    image = ax.imshow(values[down][:, across], shades, aspect="auto", interpolation="none", **how)
    ax.set_xticks(range(len(columns)), map(plain, columns), rotation=90, size=SMALL)
    ax.set_yticks(range(len(gene_names)), map(plain, gene_names), size=SMALL)
    ax.set(xlabel=plain(title), ylabel="" if gene_names else f"{len(down):,} genes")
    _bare(ax)

    if names:
        strip = _bare(_beside(ax, "top", 0.05, BAR * len(names)))
        strip.imshow(colours, aspect="auto", interpolation="none")
        strip.hlines(np.arange(1, len(names)) - 0.5, -0.5, len(across) - 0.5, "white", lw=1.5)
        strip.set_yticks(range(len(names)), map(plain, names), size=SMALL)
        strip.set_xticks([])
    _draw_tree(ax, "top", tree, 0.08 + BAR * len(names))
    _draw_tree(ax, "left", gene_tree, 0.04)
    corner = ax.figure.dpi_scale_trans + ScaledTranslation(1, 1, ax.transAxes)
    left = margin + 0.25 + 0.2 * (not gene_names)
    key = ax.inset_axes((left + 0.08, 0.1, 1, 0.1), transform=corner)
    ax.figure.colorbar(image, key, orientation="horizontal").outline.set_linewidth(0.5)
    key.set_title(unit, size=SMALL, pad=3)
    key.tick_params(labelsize=SMALL, length=2, pad=1)
    if keys:
        legend = add_legend(np.array([[ax]]), marks, keys)
        legend.set_bbox_to_anchor((left, -0.15), corner)
        for text, mark in zip(legend.get_texts(), marks, strict=True):
            text.set_weight("normal" if mark.get_visible() else "bold")
    return ax


def _require(what: str, count: Any, most: int) -> None:
    if not 1 <= count <= most:
        raise BigexError(f"A heat map takes from 1 to {most:,} {what}, not {count:,}.")


def _ordered(values: Array, cluster: bool) -> tuple[Array, Any]:
    """The order of the rows, and their tree. A missing value counts as its column's mean."""
    if not cluster or len(values) < 2:
        return np.arange(len(values)), None
    frame = pd.DataFrame(values)
    links = hierarchy.linkage(frame.fillna(frame.mean()).fillna(0), "average")
    tree = hierarchy.dendrogram(links, no_plot=True)
    return np.array(tree["leaves"]), tree


def _bars(bars: pd.DataFrame) -> tuple[list[Array], list[Patch], list[str]]:
    """Each bar's colours, and one legend in which a name heads its values."""
    colours, marks, keys, used = [], [], [], 0
    for name, labels in bars.items():
        groups, row = by_value(labels), np.zeros((len(labels), 4))
        palette = COLOURS if len(groups) <= len(COLOURS) else _MANY_COLOURS
        marks.append(Patch(visible=False))
        keys.append(name)
        for group in groups:
            colour: Any = group.colour
            if colour not in (GREY, *SHADES):  # bars side by side must not share a colour
                colour, used = palette[used % len(palette)], used + 1
            row[group.rows] = to_rgba_array(colour)
            marks.append(Patch(color=colour))
            keys.append(group.name)
        colours.append(row)
    return colours, marks, keys


def _bare(ax: Any) -> Any:
    ax.spines[:].set_visible(False)
    ax.yaxis.tick_right()
    ax.yaxis.set_label_position("right")
    ax.tick_params(length=0)
    return ax


def _beside(ax: Any, side: str, gap: float, inches: float) -> Any:
    """Axes along one side, whose thickness stays as the figure is resized."""
    from_corner = ax.figure.dpi_scale_trans + ScaledTranslation(0, 1, ax.transAxes)
    if side == "top":
        where = blended_transform_factory(ax.transAxes, from_corner)
        return ax.inset_axes((0, gap, 1, inches), transform=where)
    where = blended_transform_factory(from_corner, ax.transAxes)
    return ax.inset_axes((-gap - inches, 0, inches, 1), transform=where)


def _draw_tree(ax: Any, side: str, tree: Any, gap: float) -> None:
    if tree is None:
        return
    own, branches = _beside(ax, side, gap, TREE), np.dstack([tree["icoord"], tree["dcoord"]])
    ends = 10 * len(tree["leaves"]), 1.02 * branches[..., 1].max() or 1  # SciPy's units
    own.add_collection(
        LineCollection(list(branches[..., :: 1 if side == "top" else -1]), color="#39424e", lw=0.6)
    )
    own.axis((0, ends[0], 0, ends[1]) if side == "top" else (ends[1], 0, ends[0], 0))
    own.set_axis_off()
