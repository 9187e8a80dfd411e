"""The report of ``bigex classify``."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from bigex.errors import BigexError
from bigex.learning.evaluation import Classification, Evaluation, Regression
from bigex.progress import doing
from bigex.report import charts
from bigex.report.drawing import fill
from bigex.report.styles import MOST_CLASSES
from bigex.report.volcanoes import gene_names
from bigex.stats.scale import HOLDS

MOST_MISTAKES, MOST_CANDIDATES = 8, 15
#: Beyond this many classes, the rest are folded away.
MOST_OPEN = 12
#: A class shows this many genes, or all its leading ones if there are no more than ``FEW_CLASSES``.
GENES_SHOWN, FEW_CLASSES = 8, 3


def render(result: Classification | Regression, store: str, command: str) -> bytes:
    """The page for ``result``, which ``command`` made from ``store``."""
    with doing("Drawing the report"):
        panels = _or_reason(charts.density_charts, result)
        scatter = _or_reason(charts.pca_chart, result)
    if isinstance(result, Regression):
        name, own = "regression.html", {"fit": charts.regression_chart(result)}
    else:
        name, own = "classification.html", _of_classes(result)
    return fill(
        name,
        result=result,
        store=store,
        command=command,
        holds=HOLDS[result.scale],
        tested=result.tested,
        by_subject=f", by {result.subjects}" if result.subjects else "",
        genes=_gene_lists(result),
        panels=panels,
        scatter=scatter,
        candidates=_best_candidates(result),
        most_open=MOST_OPEN,
        **own,
    )


def _of_classes(result: Classification) -> dict[str, Any]:
    classes = result.per_class.sort_values("accuracy", kind="stable")
    return {
        "roc": _or_reason(charts.roc_chart, result),
        "calibration": _or_reason(charts.calibration_chart, result),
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


def _gene_lists(result: Evaluation) -> list[tuple[Any, list[Any]]]:
    """Each class, with each gene's ``name``, id, ``weight``, and ``share`` of the largest."""
    genes = result.genes[result.genes["class"].isin(result.genes["class"].unique()[:MOST_CLASSES])]
    if genes["class"].nunique() > FEW_CLASSES:
        genes = genes[genes["rank"] <= GENES_SHOWN]
    sizes = genes["weight"].abs()
    shown = pd.DataFrame(
        {
            "name": gene_names(genes.set_index("gene")),
            "gene": genes["gene"],
            "weight": genes["weight"],
            "share": sizes / sizes.groupby(genes["class"]).transform("max"),
        }
    )
    lists: dict[Any, list[Any]] = {}
    for name, gene in zip(genes["class"], shown.itertuples(), strict=True):
        lists.setdefault(name, []).append(gene)
    return list(lists.items())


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
