"""The report of a comparison: one HTML file, with no script and nothing to fetch."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bigex.kernels import Array
from bigex.progress import doing
from bigex.report.charts import Axis
from bigex.report.curves import spread
from bigex.report.page import environment, versions
from bigex.report.styles import MOST_CLASSES
from bigex.report.volcanoes import Volcano, gene_names, one_comparison
from bigex.stats.differential import METHODS, Analysis
from bigex.stats.limma import Trend
from bigex.stats.scale import HOLDS
from bigex.stats.tables import LEVEL, summarize

BINS, TOP_GENES, NAMED_GENES, CURVE_POINTS = 20, 20, 8, 200
#: Dots are placed on a grid of this many steps each way, and one is drawn in each place.
GRID = 250
#: The height of a gene's name, a letter's width and the widest margin, in percent of the frame.
NAME_HEIGHT, LETTER, MARGIN = 5, 2.2, 32


@dataclass(frozen=True)
class Panel:
    """A frame, and what a macro of the page draws in it."""

    x: Axis
    y: Axis
    marks: dict[str, Any]


def render(result: Analysis, store: str, recipe: str | None, command: str) -> bytes:
    """The page for ``result``, which ``command`` made from ``store``."""
    table, summary = result.table, summarize(result.table, result.question)
    with doing("Drawing the report"):
        tests, trend = list(_tests(result)), result.trend and _trend(result.trend)
    template = environment().get_template("comparison.html", globals={"grid": GRID, "level": LEVEL})
    page = template.render(
        result=result,
        facts=table.attrs,
        method=METHODS[table.attrs["method"]],
        holds=HOLDS[table.attrs["scale"]],
        n_tested=len(table) // len(summary),
        change_columns=[name for name in table if name.startswith("log2_fold_change")],
        summary=summary,
        trend=trend,
        tests=tests,
        store=store,
        recipe=recipe,
        command=command,
        versions=versions(),
    )
    return page.encode(errors="backslashreplace")


def _tests(result: Analysis) -> Iterator[dict[str, Any]]:
    question = result.question
    for at, title in enumerate(question.titles[:MOST_CLASSES]):
        table = result.table
        if question.kind == "each":
            table = one_comparison(table, question.cases[at])
        p = table["p_value"].dropna().to_numpy()
        is_drawn = len(p) and question.kind != "joint"
        yield {
            "title": title,
            "histogram": _histogram(p),
            "volcano": _volcano(Volcano.of(table, LEVEL)) if is_drawn else None,
            "genes": _top_genes(table),
        }


def _histogram(p: Array) -> Panel:
    counts = np.histogram(p, BINS, (0, 1))[0]
    y = Axis("genes", 0, 1.05 * max(counts.max(), 1))
    bars = list(zip(counts.tolist(), y.percent(counts), strict=True))
    return Panel(Axis("p-value", 0, 1), y, {"bars": bars, "even": y.percent(len(p) / BINS)})


def _trend(trend: Trend) -> Panel:
    genes, curve = (xy[:, np.isfinite(xy).all(axis=0)] for xy in (trend.genes, trend.curve))
    x = Axis.around(trend.level, genes[0])
    y = Axis("√ standard deviation", 0, 1.05 * max(genes[1].max(), curve[1].max()))
    across, up = curve[:, spread(curve.shape[1], CURVE_POINTS)]
    line = zip(x.percent(across), 100 - y.percent(up), strict=True)
    marks = {"dots": _dots(x, y, *genes), "line": " ".join(f"{a:g},{b:.4g}" for a, b in line)}
    return Panel(x, y, marks)


def _volcano(drawn: Volcano) -> Panel:
    change, height, top = drawn.change, drawn.height, drawn.top(NAMED_GENES)
    sides = [top[change[top] < 0], top[change[top] >= 0]]
    longest = (max(map(len, map(str, drawn.names[side])), default=0) for side in sides)
    left, right = (min(3 + round(LETTER * letters), MARGIN) for letters in longest)
    low, high = min(change.min(), 0), max(change.max(), 0)
    unit = (high - low or 1) / (100 - left - right)
    x = Axis(drawn.x_title(), low - left * unit, low + (100 - left) * unit)
    y = Axis("−log10 p", 0, 1.05 * (height.max() or 1))
    names = []
    for side, edge, anchor in zip(sides, (left - 1, 101 - right), ("end", "start"), strict=True):
        level = 0.0
        for place, gene in enumerate(side):
            point = x.percent(change[gene]), round(100 - y.percent(height[gene]), 2)
            level = max(level + NAME_HEIGHT, min(point[1], 100 - NAME_HEIGHT * (len(side) - place)))
            names.append((drawn.names[gene], point, (edge, level), anchor))
    kinds = [
        (name, colour, int(genes.sum()), _dots(x, y, change[genes], height[genes]))
        for name, colour, genes in drawn.kinds
    ]
    return Panel(x, y, {"kinds": kinds, "names": names, "underflowed": drawn.underflowed.any()})


def _dots(x: Axis, y: Axis, across: Array, up: Array) -> str:
    """A path of lines with no length, in a box of ``GRID`` by ``GRID``, which round caps show."""
    places = np.column_stack([x.percent(across), 100 - y.percent(up)]) * GRID / 100
    return "".join(f"M{a} {b}h0" for a, b in np.unique(places.round().astype(int), axis=0).tolist())


def _top_genes(table: pd.DataFrame) -> list[dict[str, Any]]:
    """P-values that underflowed are ordered as the volcano orders them."""
    size = -table.get("log2_fold_change", table["statistic"]).abs()
    named = table.assign(name=gene_names(table), id=table.index, size=size)
    best = named.dropna(subset="p_value").sort_values(["p_value", "size"]).head(TOP_GENES)
    return list(best.to_dict("records"))
