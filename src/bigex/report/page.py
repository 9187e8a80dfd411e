"""The report of ``bigex classify``: one HTML file, with no script and nothing to fetch."""

import math
import platform
from collections.abc import Callable
from importlib.metadata import version
from typing import Any

import jinja2
import numpy as np
import pandas as pd

from bigex import __version__
from bigex.errors import BigexError
from bigex.learning.evaluation import Classification, Evaluation, Regression
from bigex.progress import doing
from bigex.report.charts import density_panels, pca_scatter
from bigex.report.scores import calibration_panel, gene_lists, regression_panel, roc_panel
from bigex.report.styles import MOST_CLASSES, MOST_NAMED_CURVES, back_to_front
from bigex.stats.scale import HOLDS

LIBRARIES = ("numpy", "scipy", "numba", "pandas", "xarray", "dask", "zarr", "scikit-learn")
MOST_MISTAKES, MOST_CANDIDATES = 8, 15
#: Beyond this many classes, the rest are folded away.
MOST_OPEN = 12


def environment() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("bigex.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {
        "count": "{:,}".format,
        "percent": "{:.1%}".format,
        "mebibytes": lambda size: f"{size / 2**20:,.0f} MiB",
        "back_to_front": back_to_front,
    }
    templates.tests["nan"] = math.isnan
    return templates


def versions() -> dict[str, str]:
    own = {"bigex": __version__, "Python": platform.python_version()}
    return own | {name: version(name) for name in LIBRARIES}


def render(result: Classification | Regression, store: str, command: str) -> bytes:
    """The page for ``result``, which ``command`` made from ``store``."""
    with doing("Drawing the report"):
        panels, scatter = _or_reason(density_panels, result), _or_reason(pca_scatter, result)
    if isinstance(result, Regression):
        name, own = "regression.html", {"fit": regression_panel(result)}
    else:
        name, own = "classification.html", _of_classes(result)
    template = environment().get_template(name)
    page = template.render(
        result=result,
        store=store,
        command=command,
        holds=HOLDS[result.scale],
        tested=result.tested,
        by_subject=f", by {result.subjects}" if result.subjects else "",
        genes=gene_lists(result),
        panels=panels,
        scatter=scatter,
        candidates=_best_candidates(result),
        most_open=MOST_OPEN,
        versions=versions(),
        **own,
    )
    return page.encode(errors="backslashreplace")


def _of_classes(result: Classification) -> dict[str, Any]:
    classes = result.per_class.sort_values("accuracy", kind="stable")
    return {
        "roc": _or_reason(roc_panel, result),
        "most_named": MOST_NAMED_CURVES,
        "calibration": _or_reason(calibration_panel, result),
        "classes": list(classes.itertuples()),
        "confusion": _confusion_rows(result) if len(classes) <= MOST_CLASSES else None,
        "mistakes": _mistakes(result),
    }


def _or_reason(figure: Callable[[Any], Any], result: Evaluation) -> Any:
    """A figure, or why there is none. Data that cannot be drawn must not cost the results."""
    try:
        return figure(result)
    except BigexError as error:
        return str(error)


def _confusion_rows(result: Classification) -> list[tuple[Any, list[tuple[int, float]]]]:
    """Each class, with the count and the share of its samples that went to every class."""
    table = result.confusion
    counts = table.to_numpy()
    shares = counts / np.maximum(counts.sum(1, keepdims=True), 1)
    return [
        (name, list(zip(row.tolist(), share.tolist(), strict=True)))
        for name, row, share in zip(table.index, counts, shares, strict=True)
    ]


def _mistakes(result: Classification) -> list[tuple[tuple[Any, Any], int]]:
    wrong = result.predictions[~result.right].groupby(["label", "predicted"]).size()
    return list(wrong.nlargest(MOST_MISTAKES).items())


def _best_candidates(result: Evaluation) -> list[dict[str, Any]]:
    if result.search is None:
        return []
    ranked = result.search.sort_values(["chosen", result.measure], ascending=False, kind="stable")
    best = ranked.head(MOST_CANDIDATES)
    scores = [result.measure, f"{result.measure}_std", "chosen"]
    settings = best.drop(columns=scores).apply(_describe, axis=1)
    return list(best.assign(settings=settings).to_dict("records"))


def _describe(settings: pd.Series) -> str:
    """A candidate on one line. A classifier's description already has its own arguments."""
    settings = settings.dropna()
    own = settings.get("classifier", "").partition("(")[0] + "."
    return ", ".join(
        value if name == "classifier" else f"{name}={value}"
        for name, value in settings.items()
        if not name.startswith(own)
    )
