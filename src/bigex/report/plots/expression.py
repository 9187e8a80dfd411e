"""The values of a few genes, and a plot of one by class."""

from typing import Any

import numpy as np
import pandas as pd

from bigex.engine.bands import collect
from bigex.errors import BigexError
from bigex.kernels import Array
from bigex.kernels.moments import MOMENTS
from bigex.kernels.values import refuse_infinite, take_columns
from bigex.matching import as_text
from bigex.report.plots.canvas import INK, LINE, SMALL, axes_for, dot_style, plain, text_width
from bigex.report.styles import COLOURS, GREY, MOST_CLASSES
from bigex.report.volcanoes import gene_names
from bigex.stats.quality.associations import Term
from bigex.stats.quality.checks import labels_of
from bigex.stats.scale import Scale, find_scale
from bigex.steps.gene_names import find_each, listed_genes
from bigex.steps.labelled import Labelled, take_samples, unwrap
from bigex.steps.tables import ids_of, table_of
from bigex.symbols import no_such_genes

UNITS: dict[Scale, str] = {"counts": "log2(CPM + 1)", "linear": "log2(value + 1)", "log": "value"}
#: A class of fewer samples gets a line at its median, and no box.
LEAST_FOR_A_BOX = 5


def gene(X: Any, gene: Any, by: Any = None, *, scale: str | None = None, ax: Any = None) -> Any:
    """Draw one gene in each class: every sample, over a box of the quartiles. It takes one pass.

    Counts are drawn as log2(CPM + 1), so pass every gene, and other values that are not logged as
    log2(x + 1).

    Parameters
    ----------
    gene
        An id or a symbol.
    by
        A coordinate's name, or a value for each sample. A measurement gives a scatter plot.

    Examples
    --------
    >>> import bigex as bx
    >>> X = bx.simulate(100, 500, random_state=0, counts=True)
    >>> gene(X, "SIMG00000000003.1", "family").get_title()
    'SIMG00000000003.1'
    """
    data = unwrap(X, [by] if isinstance(by, str) else ())
    labels = pd.Series("all", range(len(data.values))) if by is None else labels_of(data, by)
    if len(listed := listed_genes(gene)) > 1:
        raise BigexError(f"The plot takes one gene, not {len(listed):,}. heatmap takes several.")
    frame, unit = log_values(data, listed, scale)
    values, title = frame.iloc[:, 0].to_numpy(), plain(labels.name or "")
    if not Term.of(labels).is_classes:
        ax = axes_for(ax, (5, 4))[0, 0]
        x = labels.to_numpy(float, na_value=np.nan)
        ax.scatter(x, values, color=COLOURS[0], **dot_style(len(values)))
        ax.set(xlabel=title, ylabel=unit, title=plain(frame.columns[0]))
        return ax

    codes, levels = pd.factorize(labels, sort=True)
    if len(levels) > MOST_CLASSES:
        raise BigexError(
            f"There are {len(levels):,} classes, and the plot takes {MOST_CLASSES}. Select some."
        )
    names = [*map(as_text, levels), *["no value"] * bool((codes < 0).any())]
    parts = [values[(codes % len(names) == at) & ~np.isnan(values)] for at in range(len(names))]
    slot = max(text_width(names) + 0.2, 0.75)
    upright = slot * len(names) <= 6.5
    size = (1 + max(slot * len(names), 2), 3.8) if upright else (text_width(names) + 5.5, 0)
    ax = axes_for(ax, (size[0], size[1] or 1.1 + 1.25 * LINE * len(names)))[0, 0]
    for at, own in enumerate(parts):
        colour = COLOURS[at if len(levels) <= len(COLOURS) else 0] if at < len(levels) else GREY
        _draw_class(ax, at, own, colour, upright, len(values))
    across, along = (ax.xaxis, ax.yaxis) if upright else (ax.yaxis, ax.xaxis)
    gap = "\n" if upright else " "
    ticks = [
        f"{plain(name)}{gap}(n = {len(own):,})" for name, own in zip(names, parts, strict=True)
    ]
    across.set_ticks(range(len(names)), ticks, size=SMALL + upright)
    across.set_label_text(title)
    along.set_label_text(unit)
    ends = -0.6, len(names) - 0.4
    ax.set(title=plain(frame.columns[0]), **({"xlim": ends} if upright else {"ylim": ends[::-1]}))
    return ax


def log_values(
    data: Labelled, genes: Any, scale: str | None, rows: Array | None = None
) -> tuple[pd.DataFrame, str]:
    """Some genes, by symbol, and their unit. A number takes that many of the most variable."""
    found, table = find_scale(data.original, scale), table_of(data, "gene")
    data = data if rows is None else unwrap(take_samples(data.original, rows))
    if isinstance(genes, int):
        variance = unwrap(data.map(_logged, scale=found)).reduce(MOMENTS).variance()
        columns = np.sort(np.argsort(-np.nan_to_num(variance), kind="stable")[:genes])
    elif ((columns := find_each(table, names := listed_genes(genes))) < 0).any():
        raise no_such_genes(table, names[columns < 0])
    values = data.map(_logged, width=len(columns), scale=found, columns=columns.astype(np.uint32))
    frame = pd.DataFrame(collect(values), ids_of(data, "sample"), gene_names(table)[columns])
    return frame, UNITS[found]


def _logged(band: Array, scale: Scale, columns: Array | None = None) -> Array:
    refuse_infinite(band)
    values = band if columns is None else take_columns(band, columns)
    if scale == "counts":
        totals = np.nansum(band, 1, float, keepdims=True)
        values = values * (1e6 / np.where(totals > 0, totals, np.nan)).astype(band.dtype)
    return values if scale == "log" else np.log2(np.maximum(values, 0) + 1)


def _draw_class(ax: Any, at: int, values: Array, colour: str, upright: bool, n_dots: int) -> None:
    if not len(values):
        return
    has_box, ink = len(values) >= LEAST_FOR_A_BOX, {"color": INK, "lw": 0.8}
    ax.boxplot(
        values,
        positions=[at],
        widths=0.62,
        orientation="vertical" if upright else "horizontal",
        showbox=has_box,
        whiskerprops=ink | {"visible": has_box},
        boxprops=ink,
        medianprops=ink | {"lw": 1.6, "solid_capstyle": "butt"},
        showcaps=False,
        showfliers=False,
        manage_ticks=False,
    )
    # Multiples of the golden ratio fill the width evenly, and keep like values apart.
    offsets = at + 0.44 * ((values.argsort().argsort() * 0.618034 + 0.5) % 1 - 0.5)
    points = (offsets, values) if upright else (values, offsets)
    ax.scatter(*points, color=colour, **dot_style(n_dots, 3))
