"""Choosing among a recipe's candidates by cross-validation, fitting each common prefix once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product, takewhile
from typing import Any

import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray
from sklearn.base import clone

from bigex.analysis.design import Design, Fold
from bigex.analysis.recipes import Choice
from bigex.analysis.splits import take_samples
from bigex.engine import budget
from bigex.engine.bands import collect
from bigex.engine.staging import stage
from bigex.errors import BigexError
from bigex.progress import doing, track
from bigex.steps.folds import Start, fit_together
from bigex.steps.ids import Rows

Levels = Sequence[Sequence[Choice]]

SEARCH_FOLDS = 5


@dataclass(frozen=True)
class Search:
    """The best candidate's unfitted steps, and a table with a row for every candidate."""

    steps: list[Any]
    table: pd.DataFrame | None


def search(levels: Levels, X: xr.DataArray, design: Design) -> Search:
    """Find the candidate of the best mean accuracy on folds of ``X``. The first wins a tie."""
    candidates = list(product(*levels))
    if len(candidates) == 1:
        return Search([choice.step for choice in candidates[0]], None)
    if design.most_folds < 2:
        raise BigexError(
            f"{len(X):,} training samples cannot be divided again to search the recipe's values: "
            "they are all in one group, or each in its own class. List one value for each argument."
        )

    folds, y = design.folds(min(SEARCH_FOLDS, design.most_folds)), design.labels
    scores = np.empty((len(folds), len(candidates)))
    with doing(f"Searching {len(candidates):,} candidates"), track() as report:
        for fold, start in enumerate(start_folds(levels, X, [train for train, _ in folds])):
            for candidate, predicted in enumerate(predict_fold(levels, start, y, folds[fold])):
                scores[fold, candidate] = np.mean(predicted == y[folds[fold][1]])
                report((fold + (candidate + 1) / len(candidates)) / len(folds))

    best = int(scores.mean(0).round(12).argmax())
    settings = [{k: v for choice in row for k, v in choice.searched.items()} for row in candidates]
    table = pd.DataFrame(settings, dtype=object).assign(
        accuracy=scores.mean(0), accuracy_std=scores.std(0), chosen=np.arange(len(settings)) == best
    )
    return Search([choice.step for choice in candidates[best]], table)


def start_folds(levels: Levels, X: xr.DataArray, trainings: Sequence[Rows]) -> Iterator[Start]:
    """Fit, on each set of rows, the first steps that all candidates have and the sets can share."""
    common = [choice.step for [choice] in takewhile(lambda level: len(level) == 1, levels[:-1])]
    return fit_together(common, X, trainings)


def predict_fold(
    levels: Levels, start: Start, y: NDArray[Any], fold: Fold
) -> Iterator[NDArray[Any]]:
    """What each candidate predicts of the fold's test samples."""
    train, test = (take_samples(start.X, rows) for rows in fold)
    return _predictions(levels[len(start.steps) :], train, test, y[fold[0]])


def loaded_if_small(X: xr.DataArray) -> xr.DataArray:
    """Graphs would cost more than the work, on a matrix that is no larger than a band."""
    small = X.nbytes <= budget.SMALLEST_BAND and budget.can_hold(X.nbytes)
    return X.copy(deep=False, data=collect(X.data)) if small else X


def _kept(X: xr.DataArray) -> xr.DataArray:
    """The same matrix, computed once for the several readers that follow."""
    X = loaded_if_small(X)
    return X.copy(deep=False, data=stage(X.data).matrix) if isinstance(X.data, da.Array) else X


def _predictions(levels: Levels, train: Any, test: Any, y: NDArray[Any]) -> Iterator[NDArray[Any]]:
    """What each candidate predicts, in the order of ``product``, by a walk down their tree."""
    choices, *rest = levels
    if len(choices) > 1:
        train, test = _kept(train), _kept(test)
    for choice in choices:
        step = clone(choice.step)
        if rest:
            yield from _predictions(rest, step.fit_transform(train, y), step.transform(test), y)
        else:
            yield step.fit(train, y).predict(test)
