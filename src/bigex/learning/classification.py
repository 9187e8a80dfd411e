"""Fitting a recipe and scoring it, on held-out samples or by cross-validation."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray
from sklearn.base import clone

from bigex.engine.bands import collect_if_small
from bigex.engine.budget import check_budget
from bigex.errors import BigexError, name_some
from bigex.learning.evaluation import Evaluation
from bigex.learning.fitting import Stage, fit_stages, measured
from bigex.learning.recipes import Recipe, step_name
from bigex.learning.search import search
from bigex.learning.splitter import Fold, Splitter
from bigex.progress import doing, say, track
from bigex.stats.groups import remark_on_spellings
from bigex.steps.annotations import per_sample
from bigex.steps.ids import Rows
from bigex.steps.labelled import coordinate, samples_first, take_samples


@dataclass(frozen=True)
class Trial:
    """What one fold predicts: with all the steps, and with only the first few if asked."""

    predicted: NDArray[Any]
    after_stages: list[NDArray[Any] | None]
    search: pd.DataFrame | None


def classify(
    X: xr.DataArray,
    label: str,
    recipe: Recipe,
    *,
    test_size: float = 0.3,
    cv: int | None = None,
    groups: str | None = None,
    seed: int = 0,
    by_stage: bool = False,
) -> Evaluation:
    """Fit a recipe and score it on samples that it has not seen.

    Parameters
    ----------
    label
        The coordinate to predict. Samples with none are left out and counted.
    test_size
        The share or number of samples to hold out, stratified by the label.
    cv
        Cross-validate in this many folds instead, and then fit the model on all the samples.
        Every fold refits every step, and makes its own search.
    groups
        A coordinate, such as the donor, no value of which is on both sides of any split.
    by_stage
        Also score the classifier on the input and after each step.

    Examples
    --------
    >>> import bigex as bx
    >>> from bigex.learning.recipes import load_recipe
    >>> result = classify(bx.simulate(200, 500, random_state=0), "family", load_recipe("log2"))
    >>> len(result.predictions), result.accuracy > 0.9 > result.baseline
    (60, True)
    """
    check_budget()
    X = samples_first(X)
    labelled, splitter = _labelled(X, label, groups, seed)
    labelled = labelled.copy(deep=False, data=collect_if_small(labelled.data))
    recipe.check(labelled)
    if cv is None:
        folds = [splitter.hold_out(test_size)]
        train, test = (take_samples(labelled, rows) for rows in folds[0])
        own = splitter.take(folds[0][0])
        stages, table = _fit(recipe, train, own)
        with measured() as testing:
            trials = [_try(stages, None, train, test, own.labels, by_stage)]
    else:
        folds, train, test = splitter.folds(cv), labelled, None
        with measured() as testing:
            trials = _cross_validate(recipe, labelled, splitter, folds, by_stage)
        stages, table = _fit(recipe, train, splitter)

    tested = np.concatenate([held_out for _, held_out in folds])
    truth = splitter.labels[tested]
    predictions = pd.DataFrame(
        {"label": truth, "predicted": np.concatenate([trial.predicted for trial in trials])},
        index=labelled[labelled.dims[0]].to_index()[tested],
    )
    if cv is not None:
        predictions["fold"] = np.repeat(range(1, len(folds) + 1), [len(f[1]) for f in folds])
    searches = {n: t.search for n, t in enumerate(trials, start=1) if t.search is not None}
    return Evaluation(
        X=X,
        label=label,
        groups=groups,
        seed=seed,
        recipe=recipe,
        n_unlabelled=len(X) - len(labelled),
        train=train,
        test=test,
        stages=stages,
        testing=testing,
        predictions=predictions.iloc[tested.argsort()],
        baseline=sum(_majority_hits(splitter.labels, *fold) for fold in folds) / len(tested),
        search=table,
        fold_searches=pd.concat(searches, names=["fold"]).reset_index(0) if searches else None,
        stage_accuracies=_stage_accuracies(trials, truth) if by_stage else None,
    )


def _cross_validate(
    recipe: Recipe, X: xr.DataArray, splitter: Splitter, folds: Sequence[Fold], by_stage: bool
) -> list[Trial]:
    trials = []
    with doing("Cross-validating"), track() as report:
        for fold in folds:
            (train, test), own = (take_samples(X, rows) for rows in fold), splitter.take(fold[0])
            trials.append(_try(*_fit(recipe, train, own), train, test, own.labels, by_stage))
            report(len(trials) / len(folds))
    return trials


def _labelled(
    X: xr.DataArray, label: str, groups: str | None, seed: int
) -> tuple[xr.DataArray, Splitter]:
    """The samples that have a label, and their splitter."""
    labels = coordinate(X, label).to_numpy()
    if groups == label:
        raise BigexError(
            f"With the label {label!r} as the groups, no tested class would be trained on. Group "
            "by something else, such as the donor."
        )
    known = np.flatnonzero(pd.notna(labels))
    if len(known) < len(X):
        say(f"Left out {len(X) - len(known):,} of {len(X):,} samples, which have no {label}.")
    labels = labels[known]
    if labels.dtype.kind == "f":  # whole numbers become floats when some are missing
        if not np.isfinite(labels).all() or (labels != labels.round()).any():
            raise BigexError(
                f"{label!r} holds measurements such as {labels[np.modf(labels)[0].argmax()]:g}, "
                "not classes. Choose a column of categories."
            )
        labels = labels.astype(np.int64)
    classes, counts = np.unique(labels, return_counts=True)
    if np.count_nonzero(counts > 1) < 2:
        raise BigexError(
            f"Classifying needs two classes of at least two samples, but {label!r} has "
            f"{len(classes):,} value(s) in {len(labels):,} samples. Choose another column."
        )
    remark_on_spellings(classes)
    if len(lone := classes[counts == 1]):
        say(f"A class of one sample cannot be both learned and tested: {name_some(lone)}.")
    X = X if len(known) == len(X) else take_samples(X, known)
    return X, Splitter(labels, None if groups is None else per_sample(X, groups, "group"), seed)


def _fit(recipe: Recipe, X: xr.DataArray, splitter: Splitter) -> tuple[list[Stage], Any]:
    found = search(recipe.levels, X, splitter)
    return fit_stages(found.steps, X, splitter.labels), found.table


def _try(stages: list[Stage], table: Any, train: Any, test: Any, y: Any, by_stage: bool) -> Trial:
    *steps, final = stages
    partial: list[NDArray[Any] | None] = []
    for stage in steps:
        if by_stage:
            partial.append(_predict_early(final.step, train, y, test, stage.name))
        train, test = stage.data, stage.step.transform(test)
    predicted = final.step.predict(test)
    return Trial(predicted, [*partial, predicted], table)


def _predict_early(classifier: Any, train: Any, y: Any, test: Any, before: str) -> Any:
    try:
        return clone(classifier).fit(train, y).predict(test)
    except BigexError as error:
        say(f"{step_name(classifier)} has no accuracy before {before}. {error}")
        return None


def _stage_accuracies(trials: list[Trial], truth: NDArray[Any]) -> list[float]:
    by_stage = zip(*(trial.after_stages for trial in trials), strict=True)
    return [
        np.nan if any(p is None for p in parts) else float(np.mean(np.concatenate(parts) == truth))
        for parts in by_stage
    ]


def _majority_hits(labels: NDArray[Any], train: Rows, test: Rows) -> int:
    classes, counts = np.unique(labels[train], return_counts=True)
    return int(np.count_nonzero(labels[test] == classes[counts.argmax()]))
