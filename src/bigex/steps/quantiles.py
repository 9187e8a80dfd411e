"""Quantile normalization: of each sample to a target, and of each gene to the normal."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bigex.engine.bands import map_bands
from bigex.engine.reductions import stage_and_reduce
from bigex.errors import BigexError, naming
from bigex.kernels.quantiles import inverse_normal, look_up, normalize
from bigex.kernels.ranks import RANKS, SORTED_SUM, code_dtype
from bigex.steps.base import Role, Transformer
from bigex.steps.labelled import Labelled


class QuantileNormalizer(Transformer):
    """Give every sample the same distribution, as ``limma::normalizeQuantiles`` does.

    ``fit`` makes one pass. So does ``fit_transform``, which keeps the ranks, so that the steps
    after it read those and sort nothing. Missing values stay missing.

    Parameters
    ----------
    ties
        ``"midrank"`` gives tied values the target at their average rank, as limma does.
        ``"mean"`` gives them the mean of the target over their positions, as qnorm does.
    target
        The distribution to impose, of any length. By default it is the mean of the sorted
        training samples. Either way it is kept as ``target_``.

    Examples
    --------
    >>> QuantileNormalizer().fit_transform([[0, 0, 0, 4, 10], [2, 4, 12, 16, 30]])
    array([[ 2.,  2.,  2., 10., 20.],
           [ 1.,  2.,  6., 10., 20.]])
    """

    fitted_dims = {"target_": ("rank",)}
    roles = (Role.NORMALIZES_SAMPLES,)
    list_arguments = ("target",)

    def __init__(self, *, ties: str = "midrank", target: ArrayLike | None = None) -> None:
        self.ties = ties
        self.target = target

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Fit and normalize, sorting each sample once."""
        if self.target is not None:
            return self.fit(X).transform(X)
        with self._fitting(X) as data:
            codes, total = stage_and_reduce(
                replace(RANKS, summarize=partial(naming, RANKS.summarize)),
                data.values,
                data.samples,
                genes=data.gene_names,
                dtype=code_dtype(self.n_features_in_),
            )
            self.target_, dtype = _mean_sample(total), data.values.dtype
        return data.wrap(map_bands(look_up, codes, dtype=dtype, like=dtype, **self._mapping()))

    def check(self) -> None:
        self._need_choice("ties", "midrank", "mean")

    def _fit(self, data: Labelled, y: Any) -> None:
        if self.target is None:
            self.target_ = _mean_sample(data.reduce(SORTED_SUM))
            return
        target = np.asarray(self.target)
        numbers = target.ndim == 1 and target.size and target.dtype.kind in "iuf"
        if not (numbers and np.isfinite(target).all()):
            raise BigexError("The target must be a list of numbers, with none missing or infinite.")
        self.target_ = np.sort(target.astype(np.float64))

    def _transform(self, data: Labelled) -> Any:
        return data.wrap(data.map(normalize, **self._mapping()))

    def _mapping(self) -> dict[str, Any]:
        return {"target": self.target_, "mean_of_ties": self.ties == "mean"}


class InverseNormal(Transformer):
    """Replace each gene's values by the normal quantiles of their ranks, as GTEx does for eQTLs.

    A value becomes Φ⁻¹(r / (k + 1)), where r is its average rank among the k samples that have
    one. Missing values stay missing. The step learns nothing: it ranks among the samples that it
    is given, so an evaluated pipeline refuses it. A lazy matrix gives a lazy result, which goes
    through scratch in one pass.

    >>> InverseNormal().transform([[1, 5], [9, 5], [4, 0]]).round(2)
    array([[-0.67,  0.32],
           [ 0.67,  0.32],
           [ 0.  , -0.67]])
    """

    roles = (Role.USES_THE_COHORT,)
    _stateless = True

    def _transform(self, data: Labelled) -> Any:
        return data.wrap(data.map_genes(inverse_normal))


def _mean_sample(total: NDArray[Any]) -> NDArray[Any]:
    """The target, from the sum of the sorted samples followed by their number."""
    if not total[-1]:
        raise BigexError("Every value is missing, so there is no distribution to normalize to.")
    return np.asarray(total[:-1] / total[-1])
