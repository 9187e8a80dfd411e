"""The page's figures of how good and how sure a model is, and its tables of genes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bigex.errors import BigexError
from bigex.learning.evaluation import Classification, Evaluation, Regression
from bigex.learning.scores import calibration_bins
from bigex.report.charts import MOST_POINTS, Axis, trace
from bigex.report.curves import spread
from bigex.report.styles import COLOURS, GREY, MOST_CLASSES, MOST_NAMED_CURVES
from bigex.report.volcanoes import gene_names

#: A ROC curve keeps one point in each cell of a grid with this many cells each way.
GRID = 200
#: A class shows this many genes, or all its leading ones if there are no more than ``FEW_CLASSES``.
GENES_SHOWN, FEW_CLASSES = 8, 3


@dataclass(frozen=True)
class Panel:
    """A frame with a diagonal. ``marks`` are what its macro draws."""

    x: Axis
    y: Axis
    marks: list[Any]


def roc_panel(result: Classification) -> Panel:
    """Each class's name, colour, AUC and points, the worst last. Only the worst have a colour."""
    if not result.curves:
        raise BigexError("This model gives a class, and no score for it.")
    x, y = Axis("false positive rate", 0, 1), Axis("true positive rate", 0, 1)
    worst = sorted(result.curves, key=lambda curve: curve[3])[:MOST_CLASSES]
    marks = []
    for place, (name, false, true, area) in enumerate(worst):
        points = np.unique(np.round(GRID * np.column_stack([false, true])), axis=0) / GRID
        colour = COLOURS[place] if place < MOST_NAMED_CURVES else GREY
        marks.append((name, colour, area, trace(x.percent(points[:, 0]), y.percent(points[:, 1]))))
    return Panel(x, y, marks[::-1])


def calibration_panel(result: Classification) -> Panel:
    if result.of_label is None:
        raise BigexError("This model gives no probabilities.")
    bins = calibration_bins(result.predictions["probability"].to_numpy(), result.right.to_numpy())
    x, y = Axis("probability of the predicted class", 0, 1), Axis("share that was right", 0, 1)
    return Panel(x, y, list(bins.itertuples()))


def regression_panel(result: Regression) -> Panel:
    """A bounded set of samples: each one's id, and its position from the left and from the top."""
    shown = result.predictions.iloc[spread(len(result.predictions), MOST_POINTS)]
    x, y = (Axis.around(title, result.pairs) for title in (result.label, "predicted"))
    left, top = x.percent(shown["label"]), (100 - y.percent(shown["predicted"])).round(2)
    return Panel(x, y, list(zip(shown.index, left, top, strict=True)))


def gene_lists(result: Evaluation) -> list[tuple[Any, list[Any]]]:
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
