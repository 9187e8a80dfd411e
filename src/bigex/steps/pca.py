"""Principal component analysis."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from bigex.engine.bands import map_bands
from bigex.engine.genes import stage_transposed
from bigex.engine.graphs import Matrix
from bigex.engine.reductions import stage_and_reduce
from bigex.engine.staging import stage
from bigex.engine.svd import first_precision, left_vectors, right_vectors, route
from bigex.engine.tall import Tall, gram_and_moments
from bigex.errors import BigexError
from bigex.kernels import Array
from bigex.kernels.grams import Gram
from bigex.kernels.moments import MOMENTS
from bigex.kernels.projections import COMPLETE_MOMENTS, complete, project, with_moments
from bigex.kernels.values import rescale
from bigex.steps.base import Transformer
from bigex.steps.ids import Ids
from bigex.steps.labelled import Labelled

#: The ratio of the mean's square to the total variance that costs a product two bits.
SMALL_MEAN = 15


class PCA(Transformer):
    """Project samples onto the ``n_components`` directions of most variance.

    Each explained variance is within 1e-5, relative, of a full SVD's, or else ``fit`` raises.
    Signs are scikit-learn's, and so are the fitted attributes: ``components_``,
    ``explained_variance_``, ``explained_variance_ratio_``, ``singular_values_``, ``mean_``,
    ``noise_variance_``, ``n_components_`` and ``n_samples_``.

    ``fit`` reads a tall lazy matrix of few genes once, or again if the variances span more than
    1,000-fold. It works on a staged copy of any other. Scores have the dims
    ``("sample", "component")``, with the ids ``PC1``, ``PC2`` and so on.

    >>> PCA(1).fit_transform([[0, 0], [3, 4], [6, 8]]).round(9) + 0
    array([[-5.],
           [ 0.],
           [ 5.]])
    """

    fitted_dims = {"mean_": ("gene",), "components_": ("component", "gene")}
    _takes_missing = False

    def __init__(self, n_components: int) -> None:
        self.n_components = n_components

    def get_feature_names_out(self, input_features: Any = None) -> Ids:
        """The ids of the components."""
        check_is_fitted(self, "components_")
        return np.array([f"PC{i + 1}" for i in range(self.n_components_)], dtype=object)

    def check(self) -> None:
        self._need_number("n_components", 1, whole=True)

    def _fit(self, data: Labelled, y: Any) -> None:
        (n, d), k, dtype = data.values.shape, self.n_components, data.values.dtype
        if k > min(n, d) or n == 1:
            raise BigexError(
                f"{n:,} sample(s) of {d:,} feature(s) cannot give {k:,} principal components. "
                "Ask for fewer."
            )
        transposed, by_gram = route(data.values, k)
        x, mean, total, grams = _first_pass(data, k, transposed, by_gram)
        x, rest, factor = _prepared(x, mean, total)
        if transposed:
            x = stage_transposed(x, "F") if by_gram else stage(stage_transposed(x)).matrix
            values, axes = left_vectors(Tall(x, rest, np.ones(n)), k)
        else:
            values, axes = right_vectors(Tall(x, np.ones(n), rest), k, grams if factor == 1 else [])

        self.components_ = axes.astype(dtype, copy=False)
        for component in self.components_:
            component *= np.sign(component[np.abs(component).argmax()])
        self.mean_, self.n_components_, self.n_samples_ = mean, k, n
        self.singular_values_ = values / factor
        self.explained_variance_ = self.singular_values_**2 / (n - 1)
        self.explained_variance_ratio_ = self.explained_variance_ / (total or 1)
        left = max(total - self.explained_variance_.sum(), 0)
        self.noise_variance_ = float(left / (min(n, d) - k)) if k < min(n, d) else 0.0

    def _transform(self, data: Labelled) -> Any:
        scores = data.map(project, width=self.n_components_, mean=self.mean_, axes=self.components_)
        return data.wrap_features(scores, "component", self.get_feature_names_out())


def _first_pass(
    data: Labelled, k: int, transposed: bool, by_gram: bool
) -> tuple[Matrix, Array, float, list[Gram]]:
    """The matrix, its mean and its total variance. A lazy one that keeps its rows is also staged
    on the way, or gives its Gram matrix.
    """
    x = data.values
    if transposed or isinstance(x, np.ndarray):
        moments = data.reduce(COMPLETE_MOMENTS)
    elif by_gram:
        gram, mean, total = gram_and_moments(data.map(complete), first_precision(x, k))
        return x, mean, total, [gram]
    else:
        both = replace(MOMENTS, summarize=with_moments)
        x, moments = stage_and_reduce(both, data.map(complete), dtype=x.dtype)
    return x, moments.mean, moments.variance(ddof=1).sum(), []


def _prepared(x: Matrix, mean: Array, total: float) -> tuple[Matrix, Array, float]:
    """The matrix to work on, the mean that it still has, and the factor that it was scaled by.

    A mean left in costs the products digits, so only a small one is.
    """
    # Scaled to a variance near 1, by a power of 2, squares neither overflow nor underflow.
    factor = 1.0 if 1e-9 < total < 1e18 or not total else 2.0 ** -round(np.log2(total) / 2)
    if factor == 1 and mean @ mean <= SMALL_MEAN * total:
        return x, mean, factor
    centred = map_bands(rescale, x, shift=mean, factor=np.full_like(mean, factor), base=0.0)
    return centred, np.zeros_like(mean), factor
