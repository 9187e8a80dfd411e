"""The class labels that supervised steps learn from and are scored against."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils import column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from bigex.errors import BigexError
from bigex.steps.labelled import per_sample


class LabelsByIdMixin(ClassifierMixin):  # type: ignore[misc]
    """A classifier that is scored against labels given as ``fit`` takes them."""

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of samples whose class is predicted right."""
        truth = column_or_1d(per_sample(X, y))
        return float(np.average(self.predict(X) == truth, weights=sample_weight))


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
