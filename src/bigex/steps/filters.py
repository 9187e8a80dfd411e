"""Steps that keep some genes, judged by one statistic each."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from bigex.errors import BigexError
from bigex.kernels import Array
from bigex.kernels.values import REACHING
from bigex.steps.base import Transformer
from bigex.steps.ids import Ids
from bigex.steps.labelled import Labelled


class GeneFilter(Transformer):
    """A subclass's ``_fit`` works out a statistic and a comparison, and calls ``_keep``."""

    fitted_dims = {"support_": ("gene",)}
    support_: NDArray[np.bool_]

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Fit and select. A scaler or filter that follows reuses the moments that this one took."""
        return self._transform(self._learn(X, y))

    def get_support(self, indices: bool = False) -> Array:
        """Which genes are kept, as a mask or as positions."""
        check_is_fitted(self, "support_")
        return np.flatnonzero(self.support_) if indices else self.support_.copy()

    def get_feature_names_out(self, input_features: Any = None) -> Ids:
        """The ids of the genes that are kept."""
        return super().get_feature_names_out(input_features)[self.support_]

    def _keep(self, support: Array, statistic: Array, what: str, data: Labelled) -> None:
        if not support.any():
            known = statistic[np.isfinite(statistic)]
            found = f"run from {known.min():.6g} to {known.max():.6g}" if len(known) else "are NaN"
            raise BigexError(
                f"{self!r} would keep no gene: over {data.values.shape[0]:,} sample(s), the "
                f"{what} {found}. Loosen the filter."
            )
        self.support_ = support

    def _transform(self, data: Labelled) -> Any:
        kept = data.select(self.get_support(indices=True))
        return kept.wrap(kept.values)


class SumFilter(GeneFilter):
    """Keep the genes whose sum over the samples, ``sums_``, is above ``threshold``. One pass.

    >>> SumFilter(5).fit_transform([[1, 4], [2, 6]])
    array([[4.],
           [6.]])
    """

    def __init__(self, threshold: float) -> None:
        self.threshold = threshold

    def check(self) -> None:
        self._need_number("threshold")

    def _fit(self, data: Labelled, y: Any) -> None:
        self.sums_ = data.moments.total
        self._keep(self.sums_ > self.threshold, self.sums_, "sums", data)


class VarianceFilter(GeneFilter):
    """Keep the genes whose variance, ``variances_``, is above ``threshold``. One pass.

    The variance divides by n. With ``top``, at most that many of the most variable are kept, and
    a tie goes to the earlier gene.

    >>> VarianceFilter(top=1).fit([[1, 4, 0], [2, 6, 0]]).get_support()
    array([False,  True, False])
    """

    def __init__(self, threshold: float = 0, *, top: int | None = None) -> None:
        self.threshold = threshold
        self.top = top

    def check(self) -> None:
        self._need_number("threshold")
        if self.top is not None:
            self._need_number("top", 1, whole=True)

    def _fit(self, data: Labelled, y: Any) -> None:
        self.variances_ = data.moments.variance()
        support = self.variances_ > self.threshold
        if self.top is not None:
            support[np.argsort(-self.variances_, kind="stable")[self.top :]] = False
        self._keep(support, self.variances_, "variances", data)


class PrevalenceFilter(GeneFilter):
    """Keep the genes that reach ``min_value`` in at least ``min_fraction`` of the samples.

    The shares are ``fractions_``, of all the samples: a missing value does not reach. One pass.

    >>> PrevalenceFilter(1, 0.5).fit([[0, 1], [0.5, 0]]).get_support()
    array([False,  True])
    """

    def __init__(self, min_value: float, min_fraction: float) -> None:
        self.min_value = min_value
        self.min_fraction = min_fraction

    def check(self) -> None:
        self._need_number("min_value")
        self._need_number("min_fraction", 0, 1)

    def _fit(self, data: Labelled, y: Any) -> None:
        least = data.values.dtype.type(self.min_value)
        self.fractions_ = data.reduce(REACHING, least=least) / len(data.values)
        self._keep(self.fractions_ >= self.min_fraction, self.fractions_, "fractions", data)


class RangeFilter(GeneFilter):
    """Keep the genes whose values are all present, and from ``min`` to ``max``. One pass.

    >>> RangeFilter(min=1).fit([[0, 1, np.nan], [2, 3, 4]]).get_support()
    array([False,  True, False])
    """

    def __init__(self, min: float | None = None, max: float | None = None) -> None:
        self.min = min
        self.max = max

    def check(self) -> None:
        self._need_range()

    def _fit(self, data: Labelled, y: Any) -> None:
        moments = data.moments
        self.data_min_, self.data_max_ = moments.low, moments.high
        support = moments.n == len(data.values)
        # In the data's own precision, so that a stored 0.1 is inside a range that ends at 0.1.
        rounded = data.values.dtype.type
        if self.min is not None:
            support &= moments.low >= rounded(self.min)
        if self.max is not None:
            support &= moments.high <= rounded(self.max)
        extremes = np.stack([moments.low, moments.high])[:, moments.n == len(data.values)]
        self._keep(support, extremes, "values of the genes with none missing", data)


class FoldChangeFilter(GeneFilter):
    """Keep the genes whose max/min, ``fold_changes_``, is above ``threshold``. One pass.

    >>> FoldChangeFilter(2).fit([[10, 10], [20, 21]]).get_support()
    array([False,  True])
    """

    def __init__(self, threshold: float) -> None:
        self.threshold = threshold

    def check(self) -> None:
        self._need_number("threshold")

    def _fit(self, data: Labelled, y: Any) -> None:
        moments = data.moments
        if moments.low[lowest := moments.low.argmin()] <= 0:
            raise BigexError(
                f"A fold change needs positive values, but gene '{data.gene_names[lowest]}' falls "
                f"to {moments.low[lowest]:g}. Put Clip(min=...) or RangeFilter(min=...) first."
            )
        self.fold_changes_ = moments.high / np.where(moments.n > 0, moments.low, np.nan)
        self._keep(self.fold_changes_ > self.threshold, self.fold_changes_, "fold changes", data)
