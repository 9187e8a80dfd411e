"""Steps that change each value on its own."""

from typing import Any

import numpy as np

from bigex.engine.bands import map_bands
from bigex.kernels.values import fill_missing, log2
from bigex.progress import say
from bigex.steps.base import Role, Transformer
from bigex.steps.filters import GeneFilter
from bigex.steps.labelled import Labelled


class Log2(Transformer):
    """log2(x + ``pseudocount``). A value at or below ``-pseudocount`` is an error. No pass.

    >>> Log2().transform([[0, 1, 7]])
    array([[0., 1., 3.]])
    """

    roles = (Role.LOGS,)
    _stateless = True

    def __init__(self, pseudocount: float = 1) -> None:
        self.pseudocount = pseudocount

    def check(self) -> None:
        self._need_number("pseudocount")

    def _transform(self, data: Labelled) -> Any:
        return data.wrap(data.map(log2, pseudocount=self.pseudocount))


class Clip(Transformer):
    """Raise values to ``min`` and lower them to ``max``. Either may be None. No pass.

    >>> Clip(20, 16000).transform([[-5, 100, 20000]])
    array([[   20.,   100., 16000.]])
    """

    _stateless = True

    def __init__(self, min: float | None = None, max: float | None = None) -> None:
        self.min = min
        self.max = max

    def check(self) -> None:
        self._need_range()

    def _transform(self, data: Labelled) -> Any:
        low, high = (None if end is None else float(end) for end in (self.min, self.max))
        return data.wrap(map_bands(np.clip, data.values, min=low, max=high))


class MeanImputer(GeneFilter):
    """Fill each missing value with its gene's training mean, ``statistics_``. One pass.

    A gene with no training value has no mean and is dropped, as scikit-learn's imputer does.

    >>> MeanImputer().fit_transform([[1, 4], [np.nan, 6]])
    array([[1., 4.],
           [1., 6.]])
    """

    fitted_dims = {"statistics_": ("gene",)}

    def _fit(self, data: Labelled, y: Any) -> None:
        self.statistics_ = data.moments.mean
        self._keep(~np.isnan(self.statistics_), self.statistics_, "means", data)
        if empty := np.count_nonzero(~self.support_):
            say(f"MeanImputer drops {empty:,} genes that have no value in any training sample.")

    def _transform(self, data: Labelled) -> Any:
        if not self.support_.all():
            data = data.select(self.get_support(indices=True))
        return data.wrap(map_bands(fill_missing, data.values, fill=self.statistics_[self.support_]))
