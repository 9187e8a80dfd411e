"""How predictions compare with the labels."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.colors import PowerNorm
from matplotlib.ticker import PercentFormatter

from bigex.errors import BigexError, name_some
from bigex.learning.scores import r_squared
from bigex.matching import as_text
from bigex.report.plots.canvas import LINE, SMALL, axes_for, plain, text_width
from bigex.report.styles import COLOURS, GREY, MOST_CLASSES
from bigex.steps.annotations import per_sample
from bigex.steps.targets import measurements

#: Up to this many, empty cells show their zero.
FEW_CLASSES = 6


def confusion(labels: Any, predicted: Any, *, ax: Any = None) -> Any:
    """Draw how many samples of each class, in rows, were predicted as each, in columns.

    A cell's shade is its share of the row, so that small classes show as well as large ones.

    >>> ax = confusion(["lung", "lung", "skin"], ["lung", "skin", "skin"])
    >>> [text.get_text() for text in ax.texts]
    ['1', '1', '0', '1']
    """
    table = _confusions(labels, predicted)
    counts, n = table.to_numpy(), len(table)
    shares = counts / np.maximum(counts.sum(1, keepdims=True), 1)
    names = [plain(as_text(name)) for name in table.index]
    side = max(2.4, min(0.45 * n, 4.5), 0.21 * n)
    upright = text_width(names) < 0.9 * side / n
    margin = text_width(names) + 0.6
    ax = axes_for(ax, (side + margin + 1, side + (0.8 if upright else margin)))[0, 0]

    image = ax.imshow(shares, cmap="Blues", norm=PowerNorm(0.6, 0, 1), aspect="auto")
    cell = 72 * min(ax.bbox.size) / ax.figure.dpi / n
    for row, column in np.argwhere((counts > 0) | (n <= FEW_CLASSES)):
        size = min(cell / (0.64 * len(str(counts[row, column])) + 0.1), cell / 2, SMALL + 2)
        ink = "white" if shares[row, column] > 0.45 else "black"
        how = {"ha": "center", "va": "center_baseline", "in_layout": False}
        ax.text(column, row, counts[row, column], color=ink, size=size, **how)
    ax.set_xticks(range(n), names, size=SMALL, rotation=0 if upright else 90)
    ax.set_yticks(range(n), names, size=SMALL)
    lines = np.arange(n + 1) - 0.5
    ax.hlines(lines, -0.5, n - 0.5, "#dde3ea", lw=0.4)
    ax.vlines(lines, -0.5, n - 0.5, "#dde3ea", lw=0.4)
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)
    ax.set(xlabel="predicted", ylabel="label")
    how = {"shrink": min(1, 3 / side), "pad": 0.02, "format": PercentFormatter(1)}
    ax.figure.colorbar(image, ax=ax, label="share of the row", **how)
    return ax


def class_accuracy(labels: Any, predicted: Any, *, ax: Any = None) -> Any:
    """Draw the share of each class that was predicted right, with the worst class at the top.

    >>> ax = class_accuracy(["lung", "lung", "skin"], ["lung", "skin", "skin"])
    >>> [float(bar.get_width()) for bar in ax.patches]
    [0.5, 1.0]
    """
    table = _confusions(labels, predicted)
    classes = pd.DataFrame({"right": np.diag(table), "n": table.sum(axis=1)}).query("n > 0")
    classes = classes.assign(share=classes["right"] / classes["n"])
    classes = classes.sort_values("share", kind="stable")
    names, rows = [plain(as_text(name)) for name in classes.index], range(len(classes))
    overall = classes["right"].sum() / classes["n"].sum()

    ax = axes_for(ax, (5 + text_width(names), 1.4 + LINE * len(rows)))[0, 0]
    ax.barh(rows, classes["share"], height=0.72, color=COLOURS[0])
    ax.axvline(overall, color=COLOURS[1], lw=1.5)
    for row, (right, n) in enumerate(zip(classes["right"], classes["n"], strict=True)):
        ax.text(1.015, row, f"{right:,} of {n:,}", size=SMALL, va="center_baseline")
    ax.set_yticks(rows, names, size=SMALL)
    ax.tick_params(axis="y", length=0)
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.set(xlim=(0, 1), ylim=(len(rows) - 0.4, -0.6))
    ax.set_xlabel(f"accuracy (the line is all samples: {overall:.1%})")
    return ax


def regression(labels: Any, predicted: Any, *, ax: Any = None) -> Any:
    """Draw each sample's prediction against its measurement, with R² and the mean absolute error.

    >>> regression([20, 40, 60], [30, 40, 50]).get_title("left")
    'R² 0.750, mean absolute error 6.67'
    """
    like = labels.to_series() if isinstance(labels, xr.DataArray) else labels
    truth = measurements(like, labels)
    guesses = measurements(truth, per_sample(like, predicted, "prediction"))
    if not len(truth):
        raise BigexError("There are no samples to draw.")
    ax = axes_for(ax, (4.4, 4.4))[0, 0]
    ax.scatter(truth, guesses, s=14, color=COLOURS[0], alpha=0.6, linewidths=0)
    draw_diagonal(ax, min(truth.min(), guesses.min()), max(truth.max(), guesses.max()))
    error = np.abs(truth - guesses).mean()
    title = f"R² {r_squared(truth, guesses):.3f}, mean absolute error {error:.3g}"
    ax.set_title(title, loc="left", size=SMALL + 2)
    ax.set(xlabel=plain(getattr(labels, "name", None) or "label"), ylabel="predicted")
    return ax


def draw_diagonal(ax: Any, low: float, high: float) -> None:
    """Give both axes one range, with a line where they are equal."""
    margin = 0.04 * (high - low) or 1
    ends = low - margin, high + margin
    ax.plot(ends, ends, color=GREY, lw=1, ls="--", zorder=1)
    ax.set(xlim=ends, ylim=ends)


def _confusions(labels: Any, predicted: Any) -> pd.DataFrame:
    like = labels.to_series() if isinstance(labels, xr.DataArray) else labels
    truth, guesses = per_sample(like, labels), per_sample(like, predicted, "prediction")
    if truth.ndim != 1 or guesses.ndim != 1 or not len(truth):
        raise BigexError(
            f"Expected one label and one predicted class for each sample, but found the shapes "
            f"{truth.shape} and {guesses.shape}."
        )
    if isinstance(truth[0], str) != isinstance(guesses[0], str):
        raise BigexError(
            f"The labels, such as {name_some(truth[:1])}, and the predictions, such as "
            f"{name_some(guesses[:1])}, must both be text or both be numbers."
        )
    if (n := len(classes := sorted({*truth, *guesses}))) > MOST_CLASSES:
        raise BigexError(
            f"{n:,} classes cannot be read in one plot, which takes {MOST_CLASSES}. Select the "
            "samples of some classes, or merge classes."
        )
    return pd.crosstab(truth, guesses).reindex(index=classes, columns=classes, fill_value=0)
