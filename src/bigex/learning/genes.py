"""The genes that a fitted model leans on, for each class."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray
from sklearn.base import is_classifier

from bigex.learning.fitting import Stage
from bigex.steps.ids import annotations_along
from bigex.steps.labelled import take_samples, unwrap
from bigex.steps.pca import PCA
from bigex.steps.ridge import Targets
from bigex.steps.scalers import StandardScaler
from bigex.steps.targets import class_codes

LEADING = 20
#: In a matrix of more values, a class's mean comes from some of its samples, and at least these.
MOST_VALUES, LEAST_PER_CLASS = 2**24, 20


def leading_genes(stages: Sequence[Stage], train: xr.DataArray, label: str, y: Any) -> pd.DataFrame:
    """A row for each class and leading gene: its ``rank``, ``weight``, ``basis`` and annotations.

    A linear model's weight is its coefficient for a standard deviation of the gene, and the basis
    is ``model``. Other models have no weights, so the data's own contrast stands in: the
    ``difference`` of a class's mean from the rest's in standard deviations, or the ``correlation``
    with a measurement. A class leads with the genes that speak for it, and a measurement with any.
    """
    *steps, final = stages
    model, features = final.step, final.features
    own = getattr(model, "estimator_", model)
    weights, basis = getattr(own, "coef_", None), "model"
    classes = model.classes_ if is_classifier(model) else [label]
    if weights is not None:
        weights = np.atleast_2d(weights.toarray() if hasattr(weights, "toarray") else weights)
        weights = np.vstack([-weights, weights]) if len(classes) == 2 > len(weights) else weights
    # A support vector machine has a row for each pair of classes.
    if weights is None or (len(classes) > 2 and hasattr(own, "support_vectors_")):
        weights = None

    axes, units = None, np.ones(1)
    if [type(stage.step) for stage in steps[-2:]] == [PCA, StandardScaler]:
        units = steps.pop().step.scale_
    if steps and isinstance(steps[-1].step, PCA):
        axes = steps.pop().step.components_ / units[:, None]
        features = steps[-1].data if steps else train
    data = unwrap(features)
    last = steps[-1].step if steps else None
    is_standard = isinstance(last, StandardScaler) and last.with_std
    spreads = np.ones(data.values.shape[1]) if is_standard else np.sqrt(data.moments.variance())
    if weights is None:
        basis = "difference" if is_classifier(model) else "correlation"
        weights, axes = _contrasts(data, y, is_classifier(model)), None
        spreads = 1 / np.where(spreads > 0, spreads, np.inf)

    rows, most = [], min(LEADING, len(spreads))
    for name, own_weights in zip(classes, weights, strict=True):
        each = np.nan_to_num((own_weights if axes is None else own_weights @ axes) * spreads)
        size = each if is_classifier(model) else np.abs(each)
        top = np.flatnonzero((size > 0) & (size >= np.partition(size, -most)[-most]))
        top = top[np.argsort(-size[top], kind="stable")[:most]]
        rows += [(name, rank, at, each[at]) for rank, at in enumerate(top, start=1)]
    table = pd.DataFrame(rows, columns=["class", "rank", "gene", "weight"]).assign(basis=basis)
    return _annotated(table, features)


def _contrasts(data: Any, y: Any, by_class: bool) -> NDArray[np.float64]:
    """Each class's mean less the rest's, or the covariance with a standardized measurement."""
    n = len(y)
    if not by_class:
        return Targets(y).cross(data) / (n * (np.std(y) or 1))
    codes = class_codes(y, y)[1]
    shares = np.bincount(codes) / n
    most = max(MOST_VALUES // (data.values.shape[1] * len(shares)), LEAST_PER_CLASS)
    if data.values.size > MOST_VALUES:
        shuffled = pd.Series(codes).sample(frac=1, random_state=0)
        rows = np.sort(shuffled.groupby(shuffled).head(most).index)
        data, codes = unwrap(take_samples(data.values, rows)), codes[rows]
    sizes = np.bincount(codes)
    means = Targets(codes, sizes / len(codes)).cross(data)
    means /= sizes[:, None]
    means -= shares @ means
    means /= np.maximum(1 - shares, 1 / n)[:, None]
    return means


def _annotated(table: pd.DataFrame, features: xr.DataArray) -> pd.DataFrame:
    """Turn the genes' positions into ids, and add their annotations."""
    at, own = table["gene"].to_numpy(np.intp), annotations_along(features, 1)
    columns = {f"gene_{name}" if name in table else name: own[name][at] for name in own}
    return table.assign(gene=features[features.dims[1]].to_numpy()[at]).join(pd.DataFrame(columns))
