"""The report of a comparison."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from bigex.kernels import Array
from bigex.progress import doing
from bigex.report.curves import spread
from bigex.report.drawing import LETTER, NAME_HEIGHT, Axis, Chart, fill
from bigex.report.styles import COLOURS, MOST_CLASSES
from bigex.report.volcanoes import Volcano, gene_names, one_comparison
from bigex.stats.differential import METHODS, Analysis
from bigex.stats.limma import Trend
from bigex.stats.scale import HOLDS
from bigex.stats.tables import LEVEL, summarize

BINS, TOP_GENES, NAMED_GENES, CURVE_POINTS = 20, 20, 8, 200
#: The widest margin for genes' names, in percent of the frame.
MARGIN = 32


def render(result: Analysis, store: str, recipe: str | None, command: str) -> bytes:
    """The page for ``result``, which ``command`` made from ``store``."""
    table, summary = result.table, summarize(result.table, result.question)
    with doing("Drawing the report"):
        tests, trend = list(_tests(result)), result.trend and _trend(result.trend)
    return fill(
        "comparison.html",
        level=LEVEL,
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
    )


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
            "underflowed": (p == 0).any(),
            "genes": _top_genes(table),
        }


def _histogram(p: Array) -> Chart:
    counts, edges = np.histogram(p, BINS, (0, 1))
    chart = Chart("P-values", Axis("p-value", 0, 1), Axis("genes", 0, 1.05 * max(counts.max(), 1)))
    for count, ends in zip(counts, pairwise(edges), strict=True):
        chart.bar(ends, count, f"{count:,} genes")
    return chart.line((0, 1), [len(p) / BINS] * 2, "dashed")


def _trend(trend: Trend) -> Chart:
    genes, curve = (xy[:, np.isfinite(xy).all(axis=0)] for xy in (trend.genes, trend.curve))
    y = Axis("√ standard deviation", 0, 1.05 * max(genes[1].max(), curve[1].max()))
    across, up = curve[:, spread(curve.shape[1], CURVE_POINTS)]
    chart = Chart("Spread against level", Axis.around(trend.level, genes[0]), y)
    return chart.dots(genes[0], genes[1], "#8b939e").curve(across, up, COLOURS[3])


def _volcano(drawn: Volcano) -> Chart:
    change, height, top = drawn.change, drawn.height, drawn.top(NAMED_GENES)
    sides = [top[change[top] < 0], top[change[top] >= 0]]
    longest = (max(map(len, map(str, drawn.names[side])), default=0) for side in sides)
    left, right = (min(3 + round(LETTER * letters), MARGIN) for letters in longest)
    low, high = min(change.min(), 0), max(change.max(), 0)
    unit = (high - low or 1) / (100 - left - right)
    x = Axis(drawn.x_title(), low - left * unit, low + (100 - left) * unit)
    chart = Chart("Volcano", x, Axis("−log10 p", 0, 1.05 * (height.max() or 1)))
    chart.keys = [(f"{name}: {genes.sum():,}", colour, "o") for name, colour, genes in drawn.kinds]
    for _, colour, genes in (drawn.kinds[at] for at in (1, 0, 2)):
        chart.dots(change[genes], height[genes], colour)
    for side, edge in zip(sides, (left - 1, 101 - right), strict=True):
        level = 0.0
        for place, gene in enumerate(side):
            own = round(100 - chart.y.percent(height[gene]), 2)
            level = max(level + NAME_HEIGHT, min(own, 100 - NAME_HEIGHT * (len(side) - place)))
            chart.name(drawn.names[gene], change[gene], height[gene], (edge, level))
    return chart


def _top_genes(table: pd.DataFrame) -> list[dict[str, Any]]:
    """P-values that underflowed are ordered as the volcano orders them."""
    size = -table.get("log2_fold_change", table["statistic"]).abs()
    named = table.assign(name=gene_names(table), id=table.index, size=size)
    best = named.dropna(subset="p_value").sort_values(["p_value", "size"]).head(TOP_GENES)
    return list(best.to_dict("records"))
