"""How well a classifier's probabilities rank the samples, and whether they mean what they say."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from bigex.errors import BigexError, name_some
from bigex.learning.scores import calibration_bins, roc_curves
from bigex.matching import as_text
from bigex.report.plots.canvas import SMALL, add_legend, axes_for, legend_size
from bigex.report.plots.predictions import draw_diagonal
from bigex.report.styles import COLOURS, GREY, MOST_NAMED_CURVES
from bigex.steps.annotations import per_sample
from bigex.steps.factors import Factor


def roc(labels: Any, scores: Any, classes: Any = None, *, ax: Any = None) -> Any:
    """Draw the ROC curve of each class against the rest, and name the worst with their AUC.

    ``scores`` is what ``predict_proba`` or ``decision_function`` gives. Its columns are those of a
    DataFrame, or else ``classes``, such as ``model.classes_``, or else the sorted labels. One score
    for each sample speaks for the second of two classes.

    >>> ax = roc(["ill", "well", "ill", "well"], [0.1, 0.4, 0.5, 0.8])
    >>> ax.get_legend().get_texts()[0].get_text()
    'well (0.750)'
    """
    truth, table = _by_class(labels, scores, classes)
    if not (curves := sorted(roc_curves(truth, table), key=lambda curve: curve[3])):
        raise BigexError("A ROC curve needs samples of two classes, and these are all of one.")
    names = [f"{as_text(name)} ({area:.3f})" for name, *_, area in curves[:MOST_NAMED_CURVES]]
    if others := len(curves) - len(names):
        names.append(f"{others:,} more (from {curves[len(names)][3]:.3f})")
    axes = axes_for(ax, (4.2 + legend_size(names)[0], 4))
    ax, marks = axes[0, 0], []
    for place, (_, false, true, _) in enumerate(curves):
        named = place < MOST_NAMED_CURVES
        how = {"color": COLOURS[place], "zorder": 3} if named else {"color": GREY, "lw": 0.8}
        marks += ax.plot(false, true, **how)
    draw_diagonal(ax, 0, 1)
    ax.set(xlabel="false positive rate", ylabel="true positive rate")
    mean = np.mean([area for *_, area in curves])
    add_legend(axes, marks[: len(names)], names, f"AUC, mean {mean:.3f}" if marks[1:] else "AUC")
    return ax


def calibration(labels: Any, probabilities: Any, classes: Any = None, *, ax: Any = None) -> Any:
    """Draw how often the most probable class was right, against its probability, by tenths.

    The arguments are as in ``roc``. Points below the diagonal are too sure. Each has its 95%
    interval and its number of samples.

    >>> ax = calibration(["ill", "well", "well", "well"], [0.15, 0.15, 0.85, 0.85])
    >>> ax.lines[0].get_xydata().round(2)
    array([[0.85, 0.75]])
    """
    truth, table = _by_class(labels, probabilities, classes)
    values = table.to_numpy()
    if values.min() < 0 or not np.allclose(values.sum(1), 1, atol=0.01):
        raise BigexError("These are not probabilities that sum to 1. Give predict_proba's result.")
    bins = calibration_bins(values.max(1), np.asarray(table.columns[values.argmax(1)] == truth))
    ax = axes_for(ax, (4.4, 4.2))[0, 0]
    x, y, low, high = bins[["probability", "accuracy", "low", "high"]].to_numpy().T
    ax.errorbar(x, y, (y - low, high - y), fmt="o", color=COLOURS[0], lw=1)
    for row in bins.itertuples():
        how = {"textcoords": "offset points", "ha": "center", "va": "top", "size": SMALL - 1}
        ax.annotate(f"{row.n:,}", (row.probability, row.low), (0, -4), **how)
    draw_diagonal(ax, 0, 1)
    ax.set(xlabel="probability of the predicted class", ylabel="share that was right")
    return ax


def _by_class(labels: Any, scores: Any, classes: Any) -> tuple[NDArray[Any], pd.DataFrame]:
    """The labels as the columns spell them, and a column of scores for each class."""
    like = labels.to_series() if isinstance(labels, xr.DataArray) else labels
    truth, values = per_sample(like, labels), per_sample(like, scores, "score")
    if classes is None:
        classes = scores.columns if isinstance(scores, pd.DataFrame) else np.unique(truth)
    if values.ndim == 1 and values.dtype.kind in "iuf":
        values = np.column_stack([1 - values, values])
    if values.dtype.kind not in "iuf" or values.shape[1:] != (len(classes),):
        raise BigexError(
            f"Expected a number for each sample and each of the {len(classes):,} classes, "
            f"{name_some(classes)}, but found {values.dtype} with the shape {np.shape(scores)}. "
            "Give predict_proba's result, and model.classes_ if the labels lack a class."
        )
    codes = Factor("label", names := np.asarray(classes, object)).codes(truth)
    if (codes < 0).all():
        raise BigexError(f"No label, such as {name_some(truth[:1])}, is in {name_some(names)}.")
    return np.append(names, [np.nan])[codes], pd.DataFrame(values, columns=names)
