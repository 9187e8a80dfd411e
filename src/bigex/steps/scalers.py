"""Steps that put every gene on one scale, as scikit-learn's scalers of the same names do."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bigex.errors import BigexError
from bigex.kernels.values import rescale
from bigex.steps.base import Role, Transformer
from bigex.steps.labelled import Labelled


class StandardScaler(Transformer):
    """Give each gene the mean 0 and the variance 1. One pass.

    A gene that is constant up to rounding is centred and not scaled. The fitted attributes are
    ``mean_``, ``var_``, ``scale_`` and ``n_samples_seen_``.

    >>> StandardScaler().fit_transform([[1, 5], [3, 5]])
    array([[-1.,  0.],
           [ 1.,  0.]])
    """

    fitted_dims = {"mean_": ("gene",), "scale_": ("gene",)}
    roles = (Role.RESCALES_GENES,)

    def __init__(self, *, with_mean: bool = True, with_std: bool = True) -> None:
        self.with_mean = with_mean
        self.with_std = with_std

    def check(self) -> None:
        self._need_flag("with_mean")
        self._need_flag("with_std")

    def _fit(self, data: Labelled, y: Any) -> None:
        moments, unit = data.moments, np.ones(self.n_features_in_)
        if moments.overflowed.any():  # measure those genes again, in a unit that their squares fit
            unit[moments.overflowed] = 2.0**600
            shrunk = data.map(rescale, shift=np.zeros_like(unit), factor=1 / unit, base=0.0)
            moments = replace(data, values=shrunk).moments
        mean, variance, seen = moments.mean, moments.variance(), moments.n.astype(np.int64)
        with np.errstate(over="ignore"):
            self.mean_, self.var_ = mean * unit, variance * unit * unit
        self.n_samples_seen_ = seen if np.ptp(seen) else int(seen[0])
        rounding = moments.n * np.finfo(np.float64).eps
        varies = variance > rounding * variance + (rounding * mean) ** 2
        self.scale_ = np.where(varies & self.with_std, np.sqrt(variance) * unit, 1.0)

    def _transform(self, data: Labelled) -> Any:
        return _rescaled(data, self.mean_ * self.with_mean, 1 / self.scale_, 0)


class MinMaxScaler(Transformer):
    """Map each gene's training range onto ``feature_range``. One pass.

    The fitted attributes are ``data_min_``, ``data_max_``, ``data_range_``, ``scale_``, ``min_``
    and ``n_samples_seen_``.

    >>> MinMaxScaler().fit_transform([[1, 5], [3, 5]])
    array([[0., 0.],
           [1., 0.]])
    """

    fitted_dims = {"data_min_": ("gene",), "scale_": ("gene",)}
    roles = (Role.RESCALES_GENES,)
    list_arguments = ("feature_range",)

    def __init__(self, feature_range: tuple[float, float] = (0, 1)) -> None:
        self.feature_range = feature_range

    def check(self) -> None:
        ends = np.asarray(self.feature_range)
        if ends.shape != (2,) or ends.dtype.kind not in "iuf" or not ends[0] < ends[1]:
            raise BigexError(f"feature_range must be (low, high), not {self.feature_range!r}.")

    def _fit(self, data: Labelled, y: Any) -> None:
        moments, (low, high) = data.moments, self.feature_range
        extremes = np.where(moments.n > 0, [moments.low, moments.high], np.nan)
        self.data_min_, self.data_max_ = extremes
        self.data_range_, self.n_samples_seen_ = self.data_max_ - self.data_min_, len(data.values)
        varies = self.data_range_ >= 10 * np.finfo(data.values.dtype).eps
        self.scale_ = (high - low) / np.where(varies, self.data_range_, 1.0)
        self.min_ = low - self.data_min_ * self.scale_

    def _transform(self, data: Labelled) -> Any:
        return _rescaled(data, self.data_min_, self.scale_, self.feature_range[0])


def _rescaled(data: Labelled, shift: NDArray[Any], factor: NDArray[Any], base: float) -> Any:
    shift = np.where(np.isnan(shift), 0, shift)  # a gene with no training value must not make NaNs
    return data.wrap(data.map(rescale, shift=shift, factor=factor, base=float(base)))
