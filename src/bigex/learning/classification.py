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
from bigex.errors import BigexError
from bigex.learning import leaks
from bigex.learning.defaults import default_recipe
from bigex.learning.evaluation import Classification, Evaluation, Regression
from bigex.learning.fitting import Stage, fit_model, fit_stages, measured
from bigex.learning.genes import leading_genes
from bigex.learning.labels import default_folds, labelled_samples, splitter_for
from bigex.learning.recipes import Recipe, step_name
from bigex.learning.search import search
from bigex.learning.splitter import Fold, Splitter
from bigex.learning.verdicts import MOST_SCORES, Verdicts, ask
from bigex.progress import doing, hushed, say, track
from bigex.stats.scale import decide_scale
from bigex.steps.familiarity import Familiarity
from bigex.steps.labelled import samples_first, take_samples

TEST_SIZE = 0.3


@dataclass(frozen=True)
class Trial:
    """What one fold predicts: with all the steps, and with only the first few if asked."""

    verdicts: Verdicts
    after_stages: list[NDArray[Any] | None]
    search: pd.DataFrame | None


def classify(
    X: xr.DataArray,
    label: str,
    recipe: Recipe | None = None,
    *,
    test_size: float | None = None,
    cv: int | None = None,
    groups: str | None = "auto",
    kind: str | None = None,
    scale: str | None = None,
    seed: int = 0,
    by_stage: bool = False,
) -> Any:
    """Fit a recipe and score it on samples that it has not seen.

    Gives a ``Classification``, or for a measurement a ``Regression``.

    Parameters
    ----------
    label
        The coordinate to predict. Samples with none are left out and counted.
    recipe
        By default, the steps that suit the matrix's scale, and then the linear model.
    test_size
        The share or number of samples to hold out, stratified by the label.
    cv
        Cross-validate in this many folds instead, and then fit the model on all the samples.
        Every fold refits every step, and makes its own search. With neither, a small cohort has
        5 folds, and a large one holds out 30%.
    groups
        A coordinate, such as the donor, no value of which is on both sides of any split.
        ``"auto"`` keeps subjects together where they share their label, and ``"none"`` does not.
    kind, scale
        Override what the label and the matrix are found to be.
    by_stage
        Also score the model on the input and after each step.

    Examples
    --------
    >>> import bigex as bx
    >>> result = classify(bx.simulate(200, 500, random_state=0), "family", test_size=0.3)
    >>> len(result.predictions), result.accuracy > 0.9 > result.baseline
    (60, True)
    """
    check_budget()
    X = samples_first(X)
    kind = kind or (recipe.kind if recipe else None)
    labelled, y, is_measured = labelled_samples(X, label, kind)
    splitter, subjects = splitter_for(labelled, label, y, is_measured, groups, seed)
    scale = decide_scale(X, scale)
    recipe = recipe or default_recipe(X, scale)
    leaks.refuse_batches_of_label(batches := leaks.batches_of(recipe, labelled), label, y)
    recipe = recipe.predicting(label, is_measured)
    leaks.refuse_stand_ins(recipe, labelled, label, y)
    recipe.check(X, scale)
    together = None if splitter.groups is None or subjects is None else subjects.name
    splitter = leaks.with_whole_batches(splitter, batches)
    labelled = labelled.copy(deep=False, data=collect_if_small(labelled.data))

    if cv is None and test_size is None:
        cv = default_folds(splitter)
    folds = [splitter.hold_out(test_size or TEST_SIZE)] if cv is None else splitter.folds(cv)
    tested = np.concatenate([held_out for _, held_out in folds])
    kept = _scored_in_full(splitter, tested)
    if cv is None:
        train, test = (take_samples(labelled, rows) for rows in folds[0])
        own = splitter.take(folds[0][0])
        stages, table = _fit(recipe, train, own)
        with measured() as testing:
            trials = [_try(stages, None, (train, own), (test, y[tested], kept[tested]), by_stage)]
    else:
        train, test, own = labelled, None, splitter
        with measured() as testing:
            trials = _cross_validate(recipe, labelled, splitter, folds, kept, by_stage)
        stages, table = _fit(recipe, train, splitter)
    if not hasattr(final := stages[-1].step, "familiarity_"):
        classes = None if is_measured else own.labels
        final.familiarity_ = Familiarity().fit(stages[-1].features.data, classes, own.groups)

    order = tested.argsort()
    predictions = pd.concat([trial.verdicts.table for trial in trials])
    predictions = predictions.filter(["predicted", "probability"])
    predictions = predictions.set_axis(labelled[labelled.dims[0]].to_index()[tested])
    predictions.insert(0, "label", y[tested])
    if cv is not None:
        predictions["fold"] = np.repeat(range(1, len(folds) + 1), [len(f[1]) for f in folds])
    searches = {n: t.search for n, t in enumerate(trials, start=1) if t.search is not None}
    result: type[Evaluation] = Regression if is_measured else Classification
    return result(
        X=X,
        label=label,
        scale=scale,
        groups=together,
        subjects=subjects.name if subjects else None,
        tested_subjects=None if subjects is None else subjects.codes[tested[order]],
        seed=seed,
        recipe=recipe,
        n_unlabelled=len(X) - len(labelled),
        train=train,
        test=test,
        stages=stages,
        testing=testing,
        predictions=predictions.iloc[order],
        guesses=np.concatenate([splitter.guesses(*fold) for fold in folds])[order],
        genes=leading_genes(stages, train, label, own.labels),
        search=table,
        fold_searches=pd.concat(searches, names=["fold"]).reset_index(0) if searches else None,
        stage_scores=_stage_scores(trials, splitter.take(tested)) if by_stage else None,
        **({} if is_measured else _class_scores(trials, y[tested][kept[tested]])),
    )


def _scored_in_full(splitter: Splitter, tested: NDArray[np.intp]) -> NDArray[np.bool_]:
    """Marks the samples whose scores for all the classes are kept: every one, if they are few."""
    n_classes = 1 if splitter.measured else len(set(splitter.labels))
    kept = np.zeros(len(splitter.labels), bool)
    kept[np.random.default_rng(0).permutation(tested)[: MOST_SCORES // n_classes]] = True
    return kept


def _cross_validate(
    recipe: Recipe,
    X: xr.DataArray,
    splitter: Splitter,
    folds: Sequence[Fold],
    kept: NDArray[np.bool_],
    by_stage: bool,
) -> list[Trial]:
    trials = []
    with doing("Cross-validating"), track() as report, hushed():
        for fitted, tested in folds:
            train = take_samples(X, fitted), splitter.take(fitted)
            test = take_samples(X, tested), splitter.labels[tested], kept[tested]
            trials.append(_try(*_fit(recipe, *train), train, test, by_stage))
            report(len(trials) / len(folds))
    return trials


def _fit(recipe: Recipe, X: xr.DataArray, splitter: Splitter) -> tuple[list[Stage], Any]:
    found = search(recipe.levels, X, splitter)
    return fit_stages(found.steps, X, splitter), found.table


def _try(stages: list[Stage], table: Any, training: Any, testing: Any, by_stage: bool) -> Trial:
    (*steps, final), (train, splitter), (test, labels, kept) = stages, training, testing
    partial: list[NDArray[Any] | None] = []
    for stage in steps:
        if by_stage:
            partial.append(_predict_early(final.step, train, splitter, test, stage.name))
        train, test = stage.data, stage.step.transform(test)
    verdicts = ask(final.step, test, labels, kept)
    return Trial(verdicts, [*partial, verdicts.table["predicted"].to_numpy()], table)


def _predict_early(model: Any, train: Any, splitter: Splitter, test: Any, before: str) -> Any:
    try:
        return fit_model(clone(model), train, splitter).predict(test)
    except BigexError as error:
        say(f"{step_name(model)} has no score before {before}. {error}")
        return None


def _stage_scores(trials: list[Trial], tested: Splitter) -> list[float]:
    by_stage = zip(*(trial.after_stages for trial in trials), strict=True)
    return [
        np.nan if any(p is None for p in parts) else tested.score(np.concatenate(parts))
        for parts in by_stage
    ]


def _class_scores(trials: list[Trial], labels: NDArray[Any]) -> dict[str, Any]:
    """What every fold's model could give. A search may choose another kind in each."""
    scores = [t.verdicts.scores for t in trials if t.verdicts.scores is not None]
    chances = [t.verdicts.of_label for t in trials if t.verdicts.of_label is not None]
    alike = len(scores) == len(trials) and len(chances) in (0, len(trials))
    return {
        "of_label": np.concatenate(chances) if len(chances) == len(trials) else None,
        "scores": pd.concat(scores).set_axis(labels).sort_index(axis=1) if alike else None,
    }
