"""The class labels that supervised steps learn from and are scored against."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils import column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from bigex.errors import BigexError, name_some
from bigex.steps.annotations import per_sample
from bigex.steps.ids import as_text


class LabelsByIdMixin(ClassifierMixin):  # type: ignore[misc]
    """A classifier that is scored against labels given as ``fit`` takes them."""

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of samples whose class is predicted right."""
        truth, predicted = per_sample(X, y), self.predict(X)
        return accuracy(truth, predicted, self.classes_, weights_of(X, sample_weight))


def accuracy(labels: Any, predicted: NDArray[Any], classes: NDArray[Any], weights: Any) -> float:
    truth = like_classes(column_or_1d(labels), classes)
    return float(np.average(predicted == truth, weights=weights))


def weights_of(X: Any, sample_weight: Any) -> NDArray[Any] | None:
    return None if sample_weight is None else per_sample(X, sample_weight, "weight")


def like_classes(labels: NDArray[Any], classes: NDArray[Any]) -> NDArray[Any]:
    """Spell labels as the classes are, where one side has numbers and the other their text.

    >>> like_classes(np.array(["2", "1"]), np.array([1, 2]))
    array([2, 1], dtype=object)
    """
    if isinstance(labels[0], str) == isinstance(classes[0], str):
        return labels
    known, texts = dict(zip(map(as_text, classes), classes, strict=True)), map(as_text, labels)
    spelled = np.array([known.get(text, text) for text in texts], dtype=object)
    if not set(spelled) & set(classes):
        raise BigexError(
            f"The labels, such as {name_some(labels[:1])}, are not of the same kind as the "
            f"model's classes, {name_some(classes)}. Give them as they were given to fit."
        )
    return spelled


def class_codes(X: Any, y: Any) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """The sorted classes, and each sample's position among them."""
    if y is None:
        raise BigexError("This step requires y to be passed, but the target y is None.")
    labels = per_sample(X, y)
    try:
        labels = column_or_1d(labels, warn=True)
        if labels.dtype.kind not in "biuU":
            check_classification_targets(labels)
        return np.unique(labels, return_inverse=True)
    except (TypeError, ValueError) as error:
        raise BigexError(f"The labels cannot serve as classes. {error}") from error
