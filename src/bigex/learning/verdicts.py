"""What a fitted model says of each sample, without a table of all samples by all classes."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import is_classifier

from bigex.engine.graphs import even_heights, spans
from bigex.engine.staging import stage
from bigex.steps.base import Step
from bigex.steps.blockwise import Blockwise
from bigex.steps.labelled import take_samples

#: The most scores, one for each sample and class, that are held at once.
MOST_SCORES = 2**21


@dataclass(frozen=True)
class Verdicts:
    """``table`` has ``predicted``, and for classes its ``probability``, the ``runner_up`` and the
    ``runner_up_probability``. Those that a model cannot give are missing.

    ``scores`` has the probabilities, or else the decision scores, of the samples that were asked
    for, by class. ``of_label`` is each sample's probability of its true class.
    """

    table: pd.DataFrame
    scores: pd.DataFrame | None = None
    of_label: NDArray[np.float64] | None = None


def ask(model: Any, X: Any, labels: Any = None, kept: Any = None) -> Verdicts:
    """Predict ``X``, the model's own input. ``kept`` marks the samples whose scores are wanted."""
    if not is_classifier(model):
        return Verdicts(pd.DataFrame({"predicted": model.predict(X)}))
    classes, is_sure = pd.Index(model.classes_), hasattr(model, "predict_proba")
    tables, wanted, of_label = [], [], []
    for rows, winners, scores in _in_runs(model, X):
        each, nothing = np.arange(len(winners)), np.full(len(winners), np.nan)
        table = {"predicted": model.classes_[winners], "probability": nothing}
        table |= {"runner_up": nothing, "runner_up_probability": nothing}
        if scores is not None:
            if kept is not None:
                wanted.append(scores[kept[rows]])
            if is_sure and labels is not None:
                truth = classes.get_indexer(labels[rows])
                of_label.append(np.where(truth < 0, np.nan, scores[each, truth]))
            best, scores[each, winners] = scores[each, winners], -np.inf
            second, chance = scores.argmax(1), scores.max(1)
            # A class with no vote at all is no nearer than any other.
            named = chance > (0 if is_sure else -np.inf)
            table["runner_up"] = np.where(named, model.classes_[second].astype(object), None)
            if is_sure:
                table |= {"probability": best, "runner_up_probability": chance.clip(0)}
        tables.append(pd.DataFrame(table))
    return Verdicts(
        pd.concat(tables, ignore_index=True),
        pd.DataFrame(np.concatenate(wanted), columns=classes) if wanted else None,
        np.concatenate(of_label) if of_label else None,
    )


def staged(X: Any) -> Any:
    """The same matrix, computed once for the several readers that follow."""
    return X.copy(deep=False, data=stage(X.data).matrix) if getattr(X, "chunks", None) else X


def _in_runs(model: Any, X: Any) -> Iterator[tuple[slice, NDArray[np.intp], Any]]:
    """Runs of rows, with the position of each one's class, and its score for every class."""
    # Another library's choice need not be its most probable class, so it is asked for both.
    foreign, k = isinstance(model, Blockwise) or not isinstance(model, Step), len(model.classes_)
    X = staged(X) if foreign and hasattr(X, "dims") else X
    runs = spans(even_heights(X.shape[0], MOST_SCORES // k))
    for rows in runs:
        part = X if len(runs) == 1 else take_samples(X, np.arange(rows.start, rows.stop))
        scores = _scores(model, part, k)
        if foreign or scores is None:
            yield rows, pd.Index(model.classes_).get_indexer(model.predict(part)), scores
        else:
            yield rows, scores.argmax(1), scores


def _scores(model: Any, X: Any, k: int) -> NDArray[np.float64] | None:
    if hasattr(model, "predict_proba"):
        return np.asarray(model.predict_proba(X), float)
    one_for_each_pair = "ovo" in map(str, model.get_params().values())
    if not hasattr(model, "decision_function") or one_for_each_pair:
        return None
    scores = np.asarray(model.decision_function(X), float)
    return np.outer(scores, [-1, 1]) if scores.ndim == 1 and k == 2 else scores
