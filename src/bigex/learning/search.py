"""Choosing among a recipe's candidates by cross-validation, fitting each common prefix once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray
from sklearn.base import clone

from bigex.engine.bands import collect_if_small
from bigex.errors import BigexError
from bigex.learning.fitting import fit_model
from bigex.learning.recipes import Choice
from bigex.learning.splitter import Splitter
from bigex.learning.verdicts import staged
from bigex.progress import doing, hushed, track
from bigex.steps.labelled import take_samples

Levels = Sequence[Sequence[Choice]]

SEARCH_FOLDS = 5


@dataclass(frozen=True)
class Search:
    """The best candidate's unfitted steps, and a table with a row for every candidate."""

    steps: list[Any]
    table: pd.DataFrame | None


def search(levels: Levels, X: xr.DataArray, splitter: Splitter) -> Search:
    """Find the candidate of the best mean score on folds of ``X``. The first wins a tie."""
    candidates = list(product(*levels))
    if len(candidates) == 1:
        return Search([choice.step for choice in candidates[0]], None)
    if splitter.most_folds < 2:
        raise BigexError(
            f"{len(X):,} training samples cannot be divided again to search the recipe's values: "
            "they are all in one group, or each in its own class. List one value for each argument."
        )

    folds, y = splitter.folds(min(SEARCH_FOLDS, splitter.most_folds)), splitter.labels
    scores = np.empty((len(folds), len(candidates)))
    with doing(f"Searching {len(candidates):,} candidates"), track() as report, hushed():
        for fold, (train, test) in enumerate(folds):
            sides = take_samples(X, train), take_samples(X, test)
            for candidate, predicted in enumerate(
                _predictions(levels, *sides, splitter.take(train))
            ):
                if splitter.measured:  # against the spread of all, as a fold may have one sample
                    scores[fold, candidate] = 1 - np.mean((predicted - y[test]) ** 2) / y.var()
                else:
                    scores[fold, candidate] = splitter.take(test).score(predicted)
                report((fold + (candidate + 1) / len(candidates)) / len(folds))

    best = int(scores.mean(0).round(12).argmax())
    settings = [{k: v for choice in row for k, v in choice.searched.items()} for row in candidates]
    measure = "r2" if splitter.measured else "accuracy"
    found = {measure: scores.mean(0), f"{measure}_std": scores.std(0)}
    table = pd.DataFrame(settings, dtype=object).assign(
        **found, chosen=np.arange(len(settings)) == best
    )
    return Search([choice.step for choice in candidates[best]], table)


def _predictions(levels: Levels, train: Any, test: Any, own: Splitter) -> Iterator[NDArray[Any]]:
    """What each candidate predicts, in the order of ``product``, by a walk down their tree."""
    choices, *rest = levels
    if len(choices) > 1:
        train, test = (
            staged(X.copy(deep=False, data=collect_if_small(X.data))) for X in (train, test)
        )
    for choice in choices:
        step = clone(choice.step)
        if rest:
            fitted = step.fit_transform(train, own.labels)
            yield from _predictions(rest, fitted, step.transform(test), own)
        else:
            yield fit_model(step, train, own).predict(test)
