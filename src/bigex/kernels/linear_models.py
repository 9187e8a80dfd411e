"""Each gene's linear model and its contrasts, from log values or from counts by voom."""

from typing import Any, NamedTuple

import numpy as np

from bigex.kernels import Array
from bigex.kernels.counts import MILLION
from bigex.kernels.depths import log_per_million
from bigex.kernels.jit import kernel
from bigex.kernels.least_squares import Layout, Solution, least_squares
from bigex.kernels.reductions import Reduction

#: Residuals this small beside the values are rounding errors: the gene is fitted exactly.
ROUNDING = 1e-13
#: voom finds its place on the trend through a table with this many entries.
_BINS = 1024


class Model(NamedTuple):
    """A design and the questions put to it.

    ``contrasts`` weigh the coefficients, and those at the positions ``joint`` are also tested
    together. ``classes`` has a sparse indicator for each class. ``sides``, of shape
    (2, contrasts, classes), is what a sample of each class weighs in the case and in the control.
    """

    layout: Layout
    contrasts: Array
    joint: Array
    classes: Any
    sides: Array


class Fit(NamedTuple):
    """Genes are on the last axis. ``errors`` and ``explained`` lack the gene's variance:
    t is ``estimates / (errors × √variance)``, and F is ``explained / variance``.
    """

    mean: Array
    variance: Array
    freedom: Array
    estimates: Array
    errors: Array
    explained: Array
    sides: Array


def fitting(kernel: Any, model: Model) -> Reduction:
    """One of the kernels below as a reduction. A level's mean needs the whole gene."""
    n_contrasts = len(model.contrasts)
    work = model.layout.bytes_per_gene + 8 * len(model.joint) * model.contrasts.shape[1]
    return Reduction(kernel, None, work, finished_bytes=32 * (1 + n_contrasts))


def fit_values(block: Array, model: Model, weights: Array | None = None) -> Fit:
    y = np.asarray(block, np.float64)
    solution = least_squares(y, model.layout, weights)
    sums, counts = _class_sums(y, model)
    with np.errstate(invalid="ignore", divide="ignore"):
        mean, sides = sums.sum(0) / counts.sum(0), (model.sides @ sums) / (model.sides @ counts)
    estimates = model.contrasts @ solution.coefficients
    errors = np.broadcast_to(solution.normal.variances(model.contrasts).T ** 0.5, estimates.shape)
    estimates[np.isnan(errors)] = np.nan
    explained = _explained(solution, model, estimates[model.joint].T)
    variance = _variance(solution, mean)
    return Fit(mean, variance, solution.freedom, estimates, errors.copy(), explained, sides)


def voom_scatter(counts: Array, sizes: Array, model: Model) -> Array:
    """What voom's trend is drawn through: each gene's mean log count and its root deviation."""
    y = _voom_values(counts, sizes)
    sums, n = _class_sums(y, model)
    with np.errstate(invalid="ignore"):
        mean = sums.sum(0) / n.sum(0)
    deviation = _variance(least_squares(y, model.layout), mean) ** 0.25
    is_counted = np.fmax.reduce(counts) > 0
    return np.stack([mean + _depths(sizes).mean(), np.where(is_counted, deviation, np.nan)])


def fit_counts(counts: Array, sizes: Array, model: Model, trend: Array) -> Fit:
    """Weigh each value by the ``trend`` at its fitted count. Weights are never kept."""
    y = _voom_values(counts, sizes)
    weights = least_squares(y, model.layout).fitted
    _weigh(weights, _depths(sizes), trend[0], trend[1], *_segments(*trend))
    return fit_values(y, model, weights)


def _voom_values(counts: Array, sizes: Array) -> Array:
    return log_per_million(counts, np.full(len(sizes), 0.5), sizes)


def _depths(sizes: Array) -> Array:
    """What turns log2 counts per million into log2 counts."""
    return np.asarray(np.log2((sizes + 1) / MILLION))


def _class_sums(y: Array, model: Model) -> tuple[Array, Array]:
    sums = model.classes.T @ y
    if not np.isnan(sums).any():
        return sums, np.bincount(model.classes.indices)[:, None]
    return model.classes.T @ np.nan_to_num(y), model.classes.T @ ~np.isnan(y)


def _variance(solution: Solution, mean: Array) -> Array:
    is_exact = solution.squares <= solution.normal.totals.sum(axis=1) * (ROUNDING * mean) ** 2
    freedom = np.where(solution.freedom > 0, solution.freedom, np.nan)
    return np.asarray(np.where(is_exact, 0, solution.squares) / freedom)


def _explained(solution: Solution, model: Model, estimates: Array) -> Array:
    """b'(C'VC)⁻¹b / r. A gene that cannot estimate every contrast has NaN."""
    if not (n_joint := len(model.joint)):
        return np.full(len(estimates), np.nan)
    covariances = solution.normal.covariances(model.contrasts[model.joint])
    covariances[np.isnan(estimates[: len(covariances)]).any(axis=1)] = np.eye(n_joint)
    solved = np.linalg.inv(covariances) @ estimates[:, :, None]
    return np.asarray((estimates * solved[:, :, 0]).sum(axis=1) / n_joint)


def _segments(x: Array, z: Array) -> tuple[Array, Array, Array]:
    """The segment of the curve in which each bin starts, and each segment's slope and end."""
    corners = np.searchsorted(x, np.linspace(x[0], x[-1], _BINS + 1), side="right") - 1
    return corners.astype(np.uint16), np.r_[np.diff(z) / np.diff(x), 0], np.r_[x[1:], np.inf]


@kernel
def _weigh(
    fitted: Array, depths: Array, x: Array, z: Array, corners: Array, slopes: Array, ends: Array
) -> None:
    """Replace each fitted value by the curve through ``x`` and ``z`` there, to the power −4."""
    low, high = x[0], x[-1]
    per_unit = _BINS / (high - low) if high > low else 0.0
    for row, depth in enumerate(depths):
        values = fitted[row]
        for gene in range(len(values)):
            at = min(max(values[gene] + depth, low), high)
            corner = np.uintp(corners[np.uintp((at - low) * per_unit)])
            while at > ends[corner]:
                corner += np.uintp(1)
            values[gene] = z[corner] + slopes[corner] * (at - x[corner])
        for gene in range(len(values)):
            square = values[gene] * values[gene]
            values[gene] = 1 / (square * square)
