"""The report of ``bigex qc``."""

from dataclasses import replace

import numpy as np

from bigex.kernels import Array
from bigex.progress import doing
from bigex.report.curves import densities
from bigex.report.drawing import LETTER, LONGEST_NAME, NAME_HEIGHT, Axis, Chart, fill
from bigex.report.styles import (
    COLOURS,
    GREY,
    MOST_POINTS,
    Group,
    from_every_class,
    places_for_names,
)
from bigex.report.views import MOST_NAMED, View, view_of_components, view_of_sex, views_of_table
from bigex.stats.quality.columns import flagged
from bigex.stats.quality.findings import MOST_KEPT, NAMED, findings
from bigex.stats.quality.profiles import MOST_FITTED, at_random
from bigex.stats.quality.result import Quality
from bigex.stats.scale import HOLDS

MOST_CURVES, EVERY = 60, 3
#: Only the large chart tells apart more classes than this.
MOST_KEYS = 8
_FORMATS = {"library_size": ",.0f", "detected_genes": ",.0f", "correlation": ".3f"}


def render(result: Quality, store: str, command: str, options: str) -> bytes:
    """The page for ``result``. ``options`` make another command leave out the outliers."""
    table, skipped = result.table, dict[str, list[str]]()
    for name, why in result.skipped.items():
        skipped.setdefault(why, []).append(name)
    with doing("Drawing the report"):
        views = [*views_of_table(table, result.labels), *view_of_sex(result)]
        shown = np.zeros(len(table), bool)
        classes = result.labels if result.has_classes else np.zeros(len(table))
        shown[from_every_class(classes, MOST_POINTS)] = True
        for view in [*views, *(components := view_of_components(result))]:
            shown[view.ringed[:MOST_KEPT]] = True
        views = [
            own if len(own.groups()) <= MOST_KEYS else replace(own, labels=None) for own in views
        ]
        charts = [(_scatter(view, shown), view.note) for view in views]
        if result.sound.any():
            charts.insert(1, _densities(result))
    numbers = table.select_dtypes("number").astype(float).dropna(axis=1, how="all")
    return fill(
        "quality.html",
        result=result,
        findings=findings(result),
        named=NAMED,
        n_flagged=int(flagged(table).sum()),
        n_drawn=int(shown.sum()),
        charts_of_samples=charts,
        pca=_scatter(components[0], shown) if components else None,
        most_fitted=MOST_FITTED,
        measures={
            name: [format(at, _FORMATS.get(name, ".1%")) for at in column.quantile([0, 0.5, 1])]
            for name, column in numbers.items()
        },
        skipped=skipped,
        holds=HOLDS[result.scale],
        store=store,
        command=command,
        options=options,
    )


def _scatter(view: View, shown: Array) -> Chart:
    x, y, ids, ringed = view.x.to_numpy(), view.y.to_numpy(), view.x.index, view.ringed
    across, up = (Axis.around(own.name, own[view.is_drawn]) for own in (view.x, view.y))
    chart = Chart(view.title, across, up).points(x, y, ids, view.groups(shown))
    if len(ringed):
        chart.points(x, y, ids, [Group("flagged", GREY, "ring", ringed[:MOST_KEPT])])
    named = ringed[:MOST_NAMED]
    widths = [LETTER * min(len(name), LONGEST_NAME) for name in ids[named]]
    at = np.column_stack([across.percent(x), 100 - up.percent(y)])
    places = places_for_names(at[named], widths, NAME_HEIGHT, at[shown])
    for row, place in zip(named, places, strict=True):
        chart.name(ids[row], x[row], y[row], place)
    return chart


def _densities(result: Quality) -> tuple[Chart, str]:
    """Outliers lie on top. In a large cohort they are at most a quarter of the lines."""
    sound, is_outlier = np.flatnonzero(result.sound), result.table["outlier"].to_numpy()
    rows = np.union1d(
        sound[at_random(len(sound), MOST_CURVES)], sound[is_outlier[sound]][: MOST_CURVES // 3]
    )
    profiles = result.profiles
    levels = profiles.facts["level"].to_numpy()[rows, None] + profiles.panel.means.mean()
    curves = densities(profiles.centred(rows) + levels)
    title = "log value" if result.scale == "log" else "log2 value, at the median depth"
    x, y = Axis(title, *curves.grid[[0, -1]]), Axis("density", 0, 1.05 * curves.heights.max())
    chart = Chart("Densities", x, y)
    for at in np.argsort(is_outlier[rows], kind="stable"):
        colour = COLOURS[3] if is_outlier[rows[at]] else f"{COLOURS[0]}70"
        name = result.table.index[rows[at]]
        chart.curve(curves.grid[::EVERY], curves.heights[at, ::EVERY], colour, name)
    chart.keys = [("outlier", COLOURS[3], "s")] * bool(is_outlier[rows].any())
    which = "every sample" if len(rows) == len(sound) else f"each of {len(rows)} samples"
    return chart, f"The expressed genes of {which}. The lines should lie close together."
