"""What the pictures of a cohort's samples show, for the plot and for the page."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bigex.kernels import Array
from bigex.report.styles import COLOURS, Group, axis_name, by_value, ungrouped
from bigex.stats.quality.columns import flagged
from bigex.stats.quality.result import Quality
from bigex.stats.quality.sex import CALLS

MOST_NAMED = 8
ORDER = "sample, in the matrix's order"
#: Colours that the first few classes do not have.
_SEXES = {
    f"{source} {sex}": colour
    for source in ("recorded", "expressed")
    for sex, colour in zip(CALLS, COLOURS[4:], strict=False)
}


@dataclass(frozen=True)
class View:
    """Two named values for each sample. ``marked`` has those to point out, the worst first."""

    title: str
    x: pd.Series
    y: pd.Series
    labels: pd.Series | None
    marked: Array
    note: str = ""

    def groups(self, shown: Array | bool = True) -> list[Group]:
        """The samples to draw, among those ``shown``. A class looks the same in every view."""
        whole = ungrouped(len(self.x)) if self.labels is None else by_value(self.labels)
        whole = [replace(own, colour=_SEXES.get(own.name, own.colour)) for own in whole]
        drawn = self.is_drawn & shown
        return [replace(own, rows=rows) for own in whole if len(rows := own.rows[drawn[own.rows]])]

    @property
    def is_drawn(self) -> Array:
        return np.asarray(self.x.notna() & self.y.notna())

    @property
    def ringed(self) -> Array:
        return np.asarray(self.marked[self.is_drawn[self.marked]])


def views_of_table(table: pd.DataFrame, labels: pd.Series | None) -> list[View]:
    """Depth and correlation, as far as the table has them."""
    numbers, outliers = table.select_dtypes("number").astype(float), _worst(table, table["outlier"])
    views, y = [], (numbers["detected_genes"] / 1e3).rename("detected genes, thousands")
    if numbers["library_size"].notna().any():
        x = (numbers["library_size"] / 1e6).rename("library size, millions of reads")
        note = "Deeper libraries detect more genes. One far below the rest has little complexity."
        views.append(View("Depth", x, y, labels, outliers, note))
    elif numbers["top_genes_share"].notna().any():
        x = (100 * numbers["top_genes_share"]).rename("share of the top 50 genes, %")
        note = "The scale keeps no depth. A library that a few genes fill detects fewer."
        views.append(View("Complexity", x, y, labels, outliers, note))
    if numbers["correlation"].notna().any():
        y = numbers["correlation"].rename("mean correlation")
        note = "With the others of its class, or of the cohort. A dip in a run may be a batch."
        views.append(View("Correlation", _order(table), y, labels, outliers, note))
    return views


def view_of_sex(result: Quality) -> list[View]:
    table, scores = result.table, result.sex_scores
    if scores is None or table["sex"].isna().all():
        return []
    titles = {"xist": "XIST, log2 over the median gene", "y": "Y genes, log2 over the median gene"}
    known = scores.set_axis(table.index).dropna(axis=1, how="all").rename(columns=titles)
    x, y = [_order(table), *(column for _, column in known.items())][-2:]
    labels = ("expressed " + table["sex"].dropna()).reindex(table.index)
    if result.recorded_sex is not None:
        labels = ("recorded " + result.recorded_sex.dropna()).reindex(table.index)
    marked = _worst(table, table["sex_mismatch"].to_numpy(bool, na_value=False))
    note = "Females express XIST, and males the Y genes."
    return [View("Sex", x, y, labels.rename("sex"), marked, note)]


def view_of_components(result: Quality) -> list[View]:
    table, places = result.table, result.places
    if places is None or len(places.shares) < 2:
        return []
    x, y = (
        pd.Series(places.scores[:, n], table.index, float, axis_name(f"PC{n + 1}", share))
        for n, share in enumerate(places.shares[:2])
    )
    marked = _worst(table, flagged(table))
    return [View("Principal components", x.where(result.sound), y, result.labels, marked)]


def _order(table: pd.DataFrame) -> pd.Series:
    return pd.Series(np.arange(len(table)) + 1.0, table.index, name=ORDER)


def _worst(table: pd.DataFrame, chosen: Any) -> Array:
    rows = np.flatnonzero(chosen)
    return rows[np.lexsort((table["correlation"].iloc[rows], ~table["outlier"].iloc[rows]))]
