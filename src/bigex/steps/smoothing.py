"""Quantile normalization that keeps the differences between classes."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from bigex.engine.bands import map_bands
from bigex.engine.deferred import adds_up
from bigex.engine.reductions import stage_and_reduce
from bigex.errors import BigexError, name_some, naming
from bigex.kernels import smoothing
from bigex.kernels.quantiles import look_up, normalize
from bigex.kernels.ranks import code_dtype
from bigex.kernels.reductions import Reduction
from bigex.steps.annotations import complete_annotation
from bigex.steps.base import Role, Transformer
from bigex.steps.factors import Factor
from bigex.steps.ids import Rows
from bigex.steps.labelled import Labelled


class SmoothQuantileNormalizer(Transformer):
    """Normalize quantiles, but let classes differ where they truly do, as ``qsmooth`` does.

    At each rank, a class's target is a blend of its own mean and the mean of all samples. The more
    of the variance there lies between classes, the more its own mean counts. Tied values get the
    mean of the target over their ranks, and missing values stay missing. ``fit`` makes one pass.

    Parameters
    ----------
    by
        The sample annotation with the classes, such as the tissue. New samples need it too, so in
        an evaluated pipeline it cannot be the label.

    Attributes
    ----------
    classes_, targets_
        The classes, and the target of each, of shape (classes, ranks).
    weights_
        The weight of the mean of all samples at each rank. 1 is plain quantile normalization.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"A": [1, 3, 20, 22], "B": [2, 4, 10, 12], "tissue": list("xxyy")})
    >>> SmoothQuantileNormalizer("tissue").fit_transform(X).round(1)
          A     B
    0   2.2   3.1
    1   2.2   3.1
    2  20.9  10.8
    3  20.9  10.8
    """

    fitted_dims = {"classes_": ("class",), "targets_": ("class", "gene"), "weights_": ("gene",)}
    roles = (Role.NORMALIZES_SAMPLES,)
    annotation_arguments = ("by",)

    def __init__(self, by: str) -> None:
        self.by = by

    def check(self) -> None:
        if not isinstance(self.by, str):
            raise BigexError(f"by must name one sample annotation, not {self.by!r}.")

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Fit and normalize, sorting each sample once unless there are hundreds of classes."""
        with self._fitting(X) as data:
            classes, dtype = self._learn_classes(data), data.values.dtype
            ranking = self._summing(data, partial(naming, smoothing.rank_and_sum))
            if not adds_up(ranking, data.values):
                self._fit(data, y)
                return self._transform(data)
            codes, quantiles = stage_and_reduce(
                ranking,
                data.values,
                data.samples,
                classes,
                genes=data.gene_names,
                n_classes=len(self.classes_),
                dtype=code_dtype(self.n_features_in_),
            )
            self._blend(quantiles)
        mapping: dict[str, Any] = {"target": self.targets_, "mean_of_ties": True, "like": dtype}
        return data.wrap(map_bands(look_up, codes, classes, dtype=dtype, **mapping))

    def _fit(self, data: Labelled, y: Any) -> None:
        classes = self._learn_classes(data)
        if adds_up(summing := self._summing(data, smoothing.sum_sorted), data.values):
            self._blend(data.reduce(summing, classes, n_classes=len(self.classes_)))
        else:
            ordered = replace(data, values=data.map(smoothing.sorted_rows))
            by_rank = smoothing.once_sorted(len(self.classes_), data.values.dtype)
            self._blend(ordered.reduce(by_rank, classes))

    def _transform(self, data: Labelled) -> Any:
        classes = Factor(self.by, self.classes_).known_codes(complete_annotation(data, self.by))
        return data.wrap(data.map(normalize, classes, target=self.targets_, mean_of_ties=True))

    def _learn_classes(self, data: Labelled) -> Rows:
        factor = Factor.fit(values := complete_annotation(data, self.by))
        self.classes_ = factor.levels
        return factor.codes(values)

    def _summing(self, data: Labelled, summarize: Any) -> Reduction:
        return smoothing.while_sorting(summarize, len(self.classes_), data.values.dtype)

    def _blend(self, quantiles: smoothing.Quantiles) -> None:
        self.targets_, overall, rough = quantiles
        if len(empty := self.classes_[np.isnan(self.targets_[:, 0])]):
            raise BigexError(
                f"Every value is missing where {self.by} is {name_some(empty)}, so there is no "
                "distribution to normalize to. Leave those samples out."
            )
        self.weights_ = smoothing.smoothed(rough)
        for target in self.targets_:
            target += self.weights_ * (overall - target)
