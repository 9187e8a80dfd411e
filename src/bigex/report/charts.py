"""The charts of a model's page: its input, and how good and how sure it is."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bigex.engine.bands import collect, take_rows
from bigex.engine.staging import stage
from bigex.errors import BigexError
from bigex.learning.evaluation import Classification, Evaluation, Regression
from bigex.learning.recipes import step_name
from bigex.learning.scores import calibration_bins
from bigex.report.curves import SAMPLES, densities, spread
from bigex.report.drawing import Axis, Chart
from bigex.report.styles import (
    COLOURS,
    GREY,
    MOST_CLASSES,
    MOST_NAMED_CURVES,
    MOST_POINTS,
    axis_name,
    by_class,
    by_range,
    from_every_class,
    ungrouped,
)
from bigex.steps.base import Role, roles_of
from bigex.steps.labelled import coordinate, take_samples, unwrap
from bigex.steps.pca import PCA

#: The PCA takes as many samples as make this many values, and at least so many.
PCA_VALUES, LEAST_POINTS = 25_000_000, 200
#: A ROC curve keeps one point in each cell of a grid with this many cells each way.
GRID = 200


def density_charts(result: Evaluation) -> list[Chart]:
    """A few training samples on either side of the last normalizing step, or else as input."""
    steps = [fitted.step for fitted in result.stages]
    last = max(
        (n for n, step in enumerate(steps) if Role.NORMALIZES_SAMPLES in roles_of(step)),
        default=None,
    )
    few = take_samples(result.train, spread(len(result.train), SAMPLES))
    few = few.copy(deep=False, data=collect(unwrap(few).values))
    sides = {"Input": few}
    if last is not None:
        for step in steps[:last]:
            few = step.transform(few)
        name = step_name(steps[last])
        sides = {f"Before {name}": few, f"After {name}": steps[last].transform(few)}

    curves = {title: densities(side.to_numpy()) for title, side in sides.items()}
    ends = np.array([side.grid[[0, -1]] for side in curves.values()])
    y = Axis("density", 0, 1.05 * max(side.heights.max() for side in curves.values()))
    charts = []
    for title, side in curves.items():
        charts.append(chart := Chart(title, Axis(side.scale, ends.min(), ends.max()), y))
        for sample, colour, row in zip(unwrap(few).samples, COLOURS, side.heights, strict=False):
            chart.curve(side.grid, row, colour, str(sample))
    return charts


def pca_chart(result: Evaluation) -> Chart:
    """Two principal components of what the model was given, for a bounded set of samples."""
    final = result.stages[-1]
    if final.n_genes == 1:
        raise BigexError("It has only one feature.")
    data = unwrap(final.features)
    labels: NDArray[Any] = coordinate(result.train, result.label).to_numpy()
    most = int(np.clip(PCA_VALUES // final.n_genes, LEAST_POINTS, MOST_POINTS))
    if isinstance(result, Regression):
        rows = spread(len(labels), most)
        groups = by_range(labels[rows].astype(float))
    else:
        rows = from_every_class(labels, most)
        groups = by_class(labels[rows])
    values = take_rows(data.values, rows)
    if not hasattr(final.step, "training_"):  # which has staged its input already
        values = stage(values).matrix

    model = PCA(2)
    across, up = scores = collect(model.fit_transform(values)).T
    x, y = (
        Axis.around(axis_name(f"PC{n + 1}", share), scores[n])
        for n, share in enumerate(model.explained_variance_ratio_)
    )
    chart = Chart("Principal components", x, y)
    return chart.points(across, up, np.asarray(data.samples)[rows], groups)


def roc_chart(result: Classification) -> Chart:
    """The worst classes lie on top, and only they have a colour and a key."""
    if not result.curves:
        raise BigexError("This model gives a class, and no score for it.")
    chart = Chart("ROC", Axis("false positive rate", 0, 1), Axis("true positive rate", 0, 1))
    chart.diagonal()
    worst = sorted(result.curves, key=lambda curve: curve[3])[:MOST_CLASSES]
    for place, (name, false, true, area) in reversed(list(enumerate(worst))):
        x, y = np.unique(np.round(GRID * np.column_stack([false, true])), axis=0).T / GRID
        colour = COLOURS[place] if place < MOST_NAMED_CURVES else GREY
        chart.curve(x, y, colour, f"{name}: AUC {area:.3f}")
        chart.keys[:0] = [(f"{name} {area:.3f}", colour, "s")] * (colour != GREY)
    return chart


def calibration_chart(result: Classification) -> Chart:
    if result.of_label is None:
        raise BigexError("This model gives no probabilities.")
    bins = calibration_bins(result.predictions["probability"].to_numpy(), result.right.to_numpy())
    x, y = Axis("probability of the predicted class", 0, 1), Axis("share that was right", 0, 1)
    chart, titles = Chart("Calibration", x, y).diagonal(), []
    for own in bins.itertuples():
        chart.line([own.probability] * 2, (own.low, own.high), "range")
        titles.append(f"{own.n:,} samples at {own.probability:.1%}: {own.accuracy:.1%} right")
    across, up = bins[["probability", "accuracy"]].to_numpy().T
    return chart.points(across, up, titles, ungrouped(len(bins)))


def regression_chart(result: Regression) -> Chart:
    shown = result.predictions.iloc[spread(len(result.predictions), MOST_POINTS)]
    x, y = (Axis.around(title, result.pairs) for title in (result.label, "predicted"))
    across, up = shown[["label", "predicted"]].to_numpy(float).T
    chart = Chart("Predictions", x, y).diagonal()
    return chart.points(across, up, shown.index, ungrouped(len(shown)))
