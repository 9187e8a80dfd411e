"""The scores of a search over parameters."""

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from bigex.errors import BigexError, suggest
from bigex.report.plots.canvas import SMALL, add_legend, axes_for, legend_size, plain, text_width
from bigex.report.styles import by_class

#: Beyond this many lines, their error bars would hide them.
MOST_WITH_ERRORS = 3
#: The values tried become the ticks, unless two are closer than this share of the axis.
LEAST_GAP = 0.05


def search(
    results: Any, parameter: str | None = None, *, by: str | None = None, ax: Any = None
) -> Any:
    """Draw the cross-validated score against a parameter, and ring the best candidate.

    Each point is the best candidate with that value, and its bar is the standard deviation of the
    folds. A search's best score flatters it, so quote a score from samples that it has not seen.

    Parameters
    ----------
    results
        A fitted search such as ``GridSearchCV``, its ``cv_results_``, or the table ``search.tsv``.
    parameter
        By default, the one with the most values. The step's name may be left off, as in ``"C"``.
    by
        A second parameter, with a line for each of its values.

    Examples
    --------
    >>> table = pd.DataFrame({"SVC.C": [0.1, 1], "accuracy": [0.8, 0.9], "accuracy_std": 0.02})
    >>> search(table, "C").get_xlabel()
    'SVC.C'
    """
    settings, scores, errors, measure = _candidates(results)
    across = (
        settings.map(str).nunique().idxmax() if parameter is None else _find(parameter, settings)
    )
    by = None if by is None else _find(by, settings)
    tried = settings[across].notna() & scores.notna()
    if not tried.any():
        raise BigexError(f"No candidate with a value for {across} has a score.")
    settings, scores, errors = settings[tried], scores[tried], errors[tried]
    values = _comparable(settings[across])
    numeric = values.dtype.kind != "O"
    ticks = np.unique(values) if numeric else values.unique()
    x = values if numeric else values.map({name: place for place, name in enumerate(ticks)})

    lines = by_class(np.zeros(len(x)) if by is None else _comparable(settings[by]))
    names = [] if by is None else [line.name for line in lines]
    slanted = not numeric and text_width(list(ticks)) * len(ticks) > 5
    width, height = legend_size(names)
    size = 6.4 + width, max(height, 3.8) + slanted * 0.5 * text_width(list(ticks))
    axes = axes_for(ax, size)
    ax, marks = axes[0, 0], []
    for line in lines:
        best = scores.iloc[line.rows].groupby(x).idxmax()
        bars = errors[best] if len(lines) <= MOST_WITH_ERRORS else None
        how = {"color": line.colour, "marker": line.shape, "ms": 4, "ls": "-" if numeric else ""}
        marks.append(ax.errorbar(x[best], scores[best], bars, elinewidth=0.6, **how)[0])
    ax.plot(x[scores.idxmax()], scores.max(), "o", ms=12, mfc="none", mec="black")

    if not numeric:
        slant = {"rotation": 30, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
        ax.set_xticks(range(len(ticks)), map(plain, ticks), size=SMALL, **slant)
        ax.set_xlim(-0.5, len(ticks) - 0.5)
    else:
        _mark_numbers(ax, ticks)
    ax.set(xlabel=plain(across), ylabel=f"cross-validated {measure}")
    if names:
        add_legend(axes, marks, names, by)
    return ax


def _mark_numbers(ax: Any, values: Any) -> None:
    logarithmic = 0 < 50 * values[0] <= values[-1]
    ax.set_xscale("log" if logarithmic else "linear")
    places = np.log(values) if logarithmic else values
    if (np.diff(places) >= LEAST_GAP * np.ptp(places)).all():
        ax.set_xticks(values, [f"{value:g}" for value in values])
        ax.set_xticks([], minor=True)


def _candidates(results: Any) -> tuple[pd.DataFrame, pd.Series, pd.Series, str]:
    """Each candidate's settings, mean score and deviation, and what the score is called."""
    results = getattr(results, "cv_results_", results)
    table = pd.DataFrame(results if isinstance(results, dict | pd.DataFrame) else None)
    table = table.reset_index(drop=True)
    if {"params", "mean_test_score", "std_test_score"} <= set(table):
        given = [{k: "None" if v is None else v for k, v in row.items()} for row in table["params"]]
        return pd.DataFrame(given), table["mean_test_score"], table["std_test_score"], "score"
    for measure in ("accuracy", "r2"):
        if set(scores := [measure, f"{measure}_std"]) <= set(table):
            table = table[table["fold"] == "all"] if "fold" in table else table
            settings = table.drop(columns=[*scores, "chosen", "fold"], errors="ignore")
            return settings, table[measure], table[scores[1]], measure
    raise BigexError(
        "Expected a fitted search with one score, its cv_results_, or search.tsv as a DataFrame, "
        f"but found no scores in this {type(results).__name__}."
    )


def _find(name: str, settings: pd.DataFrame) -> str:
    short = {full: full.replace("__", ".").rpartition(".")[2] for full in settings}
    matches = [name] if name in short else [full for full in short if short[full] == name]
    if len(matches) > 1:
        raise BigexError(f"{name!r} may mean {' or '.join(map(repr, matches))}. Name one in full.")
    if not matches:
        hint = suggest(name, dict.fromkeys([*short.values(), *short]))
        raise BigexError(f"The search has no parameter {name!r}. {hint}")
    return str(matches[0])


def _comparable(values: pd.Series) -> pd.Series:
    """Numbers if all are numbers, and otherwise text."""
    if all(isinstance(value, Real) and not isinstance(value, bool) for value in values):
        return values.astype(float)
    return values.map(str, na_action="ignore").astype(object)
