"""The class labels that supervised steps learn from and are scored against."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils import column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from bigex.errors import BigexError, name_some
from bigex.steps.annotations import per_sample
from bigex.steps.factors import Factor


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
    return float(np.average(factor.codes(predicted) == truth, weights=weights))


def weights_of(X: Any, sample_weight: Any) -> NDArray[Any] | None:
    return None if sample_weight is None else per_sample(X, sample_weight, "weight")


def class_codes(X: Any, y: Any) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """The sorted classes, and each sample's position among them."""
    if y is None:
        raise BigexError("This step requires y to be passed, but the target y is None.")
    labels = per_sample(X, y)
    try:
        labels = column_or_1d(labels, warn=True)
        if labels.dtype.kind not in "biuU":
            check_classification_targets(labels)
    except (TypeError, ValueError) as error:
        raise BigexError(f"The labels cannot serve as classes. {error}") from error
    factor = Factor.fit(labels)
    return factor.levels, factor.codes(labels)
