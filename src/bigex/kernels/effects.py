"""The additive effects of annotations on each gene: fitting them, and taking them out.

Effects have a row for each class and each slope. A sample has one *place* among those rows for each
annotation, and a weight: 1 for its class, or its centred measurement.
"""

from typing import Any, NamedTuple

import numpy as np

from bigex.kernels import Array
from bigex.kernels.jit import kernel
from bigex.kernels.least_squares import Layout, least_squares


class Model(NamedTuple):
    """``picks`` turns fitted coefficients into effects. Each of ``classes`` is the first row of a
    class annotation, and its indicators.
    """

    layout: Layout
    picks: Any
    classes: list[tuple[int, Any]]


def fit_effects(block: Array, model: Model) -> tuple[Array, Array]:
    """The intercept and the effects. Those of the classes that have a gene's values sum to zero."""
    solution = least_squares(block, model.layout)
    effects = model.picks @ solution.coefficients
    intercept = np.zeros(block.shape[1]) if model.classes else solution.coefficients[0]
    is_complete = (solution.freedom + solution.normal.rank == len(block)).all()
    present = np.ones((len(block), 1)) if is_complete else ~np.isnan(block)
    for start, indicators in model.classes:
        own, seen = effects[start : start + indicators.shape[1]], indicators.T @ present > 0
        mean = (own * seen).sum(axis=0) / np.maximum(seen.sum(axis=0), 1)
        own[:], intercept = (own - mean) * seen, intercept + mean
    return intercept, effects


def fit_effects_as(block: Array, model: Model) -> tuple[Array, Array]:
    """The same, with effects in the block's type: hundreds of classes make them large."""
    intercept, effects = fit_effects(block, model)
    return intercept, effects.astype(block.dtype, copy=False)


def subtract(band: Array, places: Array, weights: Array, effects: Array, like: Any = None) -> Array:
    """Each sample less its effects.

    >>> subtract(np.array([[9.0]]), np.array([[1]]), np.array([[2.0]]), np.array([[0.0], [3.0]]))
    array([[3.]])
    """
    result = np.empty(band.shape, like or band.dtype)
    _subtract(band, places, weights, effects, result)
    return result


@kernel
def add_effects(places: Array, weights: Array, effects: Array, total: Array) -> None:
    """Add those of one sample to ``total``."""
    for term in range(len(places)):
        own, weight = effects[places[term]], weights[term]
        for gene in range(len(total)):
            total[gene] += weight * own[gene]


@kernel
def _subtract(band: Array, places: Array, weights: Array, effects: Array, out: Array) -> None:
    total = np.empty(band.shape[1])
    for row in range(len(band)):
        total[:] = 0
        add_effects(places[row], weights[row], effects, total)
        for gene in range(len(total)):
            out[row, gene] = band[row, gene] - total[gene]
