"""The labels that supervised steps learn from and are scored against, and their subjects."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.metrics import r2_score
from sklearn.utils import column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from bigex.errors import BigexError, name_some
from bigex.steps.annotations import per_sample
from bigex.steps.factors import Factor
from bigex.steps.ids import Rows
from bigex.steps.labelled import Labelled


class LabelsByIdMixin(ClassifierMixin):  # type: ignore[misc]
    """A classifier that is scored against labels given as ``fit`` takes them."""

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of samples whose class is predicted right."""
        truth, predicted = per_sample(X, y), self.predict(X)
        return accuracy(truth, predicted, self.classes_, weights_of(X, sample_weight))


def accuracy(labels: Any, predicted: NDArray[Any], classes: NDArray[Any], weights: Any) -> float:
    """Labels find their classes whether they come as numbers or as the text of those."""
    factor, labels = Factor("label", classes), column_or_1d(labels)
    truth = factor.codes(labels)
    if (truth < 0).all() and isinstance(labels[0], str) != isinstance(classes[0], str):
        raise BigexError(
            f"The labels, such as {name_some(labels[:1])}, are not of the same kind as the "
            f"model's classes, {name_some(classes)}. Give them as they were given to fit."
        )
    return float(np.average((truth >= 0) & (classes[truth] == predicted), weights=weights))


def r_squared(model: Any, X: Any, y: Any, sample_weight: Any) -> float:
    """A regressor's score against labels given as ``fit`` takes them."""
    truth, weights = per_sample(X, y), weights_of(X, sample_weight)
    return float(r2_score(truth, model.predict(X), sample_weight=weights))


def weights_of(X: Any, sample_weight: Any) -> NDArray[Any] | None:
    return None if sample_weight is None else per_sample(X, sample_weight, "weight")


def class_codes(X: Any, y: Any) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """The sorted classes, and each sample's position among them."""
    labels = _labels(X, y)
    try:
        labels = column_or_1d(labels, warn=True)
        if labels.dtype.kind not in "biuU":
            check_classification_targets(labels)
    except (TypeError, ValueError) as error:
        raise BigexError(f"The labels cannot serve as classes. {error}") from error
    factor = Factor.fit(labels)
    return factor.levels, factor.codes(labels)


def measurements(X: Any, y: Any) -> NDArray[np.float64]:
    """One finite number for each sample."""
    labels = _labels(X, y)
    try:
        numbers: NDArray[np.float64] = column_or_1d(labels, dtype=np.float64, warn=True)
    except (TypeError, ValueError) as error:
        raise BigexError(f"A regression needs one number for each sample. {error}") from error
    if not np.isfinite(numbers).all():
        raise BigexError("A label is infinite. Correct it, or leave its sample out.")
    return numbers


def subject_codes(data: Labelled, groups: Any) -> Rows:
    """Each sample's subject, from 0. Without two subjects to tell apart, each is its own."""
    if groups is not None:
        codes, subjects = pd.factorize(per_sample(data.original, groups, "group"))
        if len(subjects) > 1:
            return np.asarray(codes)
    return np.arange(len(data.values))


def draw_subjects(subjects: Rows, most: int) -> Rows:
    """Up to ``most`` rows, a subject after another in a fixed random order.

    If not all fit, no subject gives more than an eighth of them, so that several are drawn.
    """
    rng = np.random.default_rng(0)
    turns, order = rng.permutation(subjects.max() + 1)[subjects], rng.permutation(len(subjects))
    order = order[np.argsort(turns[order], kind="stable")]
    if len(order) > most:
        place = np.arange(len(order)) - np.searchsorted(turns[order], turns[order])
        order = order[place <= most // 8]
    return np.asarray(order[:most])


def _labels(X: Any, y: Any) -> NDArray[Any]:
    if y is None:
        raise BigexError("This step requires y to be passed, but the target y is None.")
    return per_sample(X, y)
