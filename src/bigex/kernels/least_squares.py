"""Weighted least squares for each gene of a block, on the samples where it has a value.

One factor is absorbed. Its part of X'WX is diagonal, so its levels are taken out as weighted
means, and only the other columns are solved for. Hundreds of donors then cost little.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from bigex.kernels import Array
from bigex.kernels.jit import kernel
from bigex.kernels.values import refuse_infinite

#: A column repeats earlier ones if they leave less than this share of its sum of squares.
REPEATS = 1e-11
#: A contrast cannot be estimated if more than this share of it lies outside the design.
OUTSIDE = 1e-6


class Normal(NamedTuple):
    """The solved normal equations, with genes on the first axis, or one entry that all share.

    ``totals`` is each level's weight, and ``centres`` has the columns' means in each level.
    ``swept`` has the inverse of the centred X'WX in the ``used`` columns, and beside it how the
    others follow from those.
    """

    totals: Array
    centres: Array
    swept: Array
    used: Array

    @property
    def inverse(self) -> Array:
        if self.used.all():
            return self.swept
        return np.asarray(self.swept * (self.used[:, :, None] & self.used[:, None, :]))

    @property
    def rank(self) -> Array:
        return np.asarray(np.count_nonzero(self.totals, axis=1) + self.used.sum(axis=1))

    def variances(self, contrasts: Array) -> Array:
        """c'Vc, of shape (genes, contrasts). NaN where a gene's design cannot estimate one."""
        of_levels, free = self._split(contrasts)
        variances = np.einsum("gcp,gcp->gc", free @ self.inverse, free)
        variances += _reciprocal(self.totals) @ (of_levels**2).T
        if not (self.used.all() and self.totals.all()):
            implied = (free * self.used[:, None]) @ self.swept
            outside = (abs(free - implied) * ~self.used[:, None]).sum(axis=2)
            outside += (self.totals == 0) @ abs(of_levels).T
            variances[outside > OUTSIDE * abs(contrasts).max(axis=1)] = np.nan
        return np.asarray(variances)

    def covariances(self, contrasts: Array) -> Array:
        """C'VC, of shape (genes, contrasts, contrasts)."""
        of_levels, free = self._split(contrasts)
        between = (of_levels * _reciprocal(self.totals)[:, None]) @ of_levels.T
        return np.asarray(between + free @ self.inverse @ free.mT)

    def _split(self, contrasts: Array) -> tuple[Array, Array]:
        """The weights of the levels, and those of the columns once the levels are taken out."""
        of_levels, of_columns = np.split(contrasts, [self.totals.shape[1]], axis=1)
        if of_levels.any():
            return of_levels, of_columns - of_levels @ self.centres
        return of_levels, np.broadcast_to(of_columns, (len(self.totals), *of_columns.shape))


@dataclass(frozen=True)
class Layout:
    """A design matrix, whose coefficients are in the order of these three sparse or dense parts.

    ``levels`` has a column for each level of the absorbed factor, and one 1 in each row.
    ``indicators`` has the columns of other factors, and ``measurements`` the rest.
    """

    levels: Any
    indicators: Any
    measurements: Array

    def __reduce__(self) -> tuple[Any, ...]:
        """What is derived from the parts is far larger than they are, and does not travel."""
        return Layout, (self.levels, self.indicators, self.measurements)

    @property
    def n_columns(self) -> int:
        """How many are not absorbed."""
        return int(self.indicators.shape[1] + self.measurements.shape[1])

    @property
    def bytes_per_gene(self) -> int:
        """The size of the largest array that fitting makes."""
        n_samples, n_levels = self.levels.shape
        return int(8 * (n_samples + (n_levels + self.n_columns) * self.n_columns))

    @cached_property
    def columns(self) -> Array:
        return np.hstack([self.indicators.toarray(), self.measurements])

    @cached_property
    def unweighted(self) -> Normal:
        return self.normal(np.ones((self.levels.shape[0], 1)))

    def normal(self, weights: Array) -> Normal:
        """Solve the normal equations for each column of ``weights``."""
        n_genes, n_levels, first = weights.shape[1], self.levels.shape[1], self.indicators.shape[1]
        totals = (self.levels.T @ weights).T
        shape = (n_genes, n_levels + first, self.n_columns)
        crossed = np.ascontiguousarray((self._pairs @ weights).T).reshape(shape)
        gram = np.empty((n_genes, self.n_columns, self.n_columns))
        gram[:, :first] = crossed[:, n_levels:]
        gram[:, first:, :first] = crossed[:, n_levels:, first:].mT
        rows = np.ascontiguousarray(self.measurements.T)
        for at, row in enumerate(rows, start=first):
            gram[:, at, at:] = gram[:, at:, at] = ((rows[at - first :] * row) @ weights).T
        sizes = np.diagonal(gram, axis1=1, axis2=2).copy()
        centres = crossed[:, :n_levels] * _reciprocal(totals)[:, :, None]
        gram -= centres.mT @ crossed[:, :n_levels]
        return Normal(totals, centres, gram, _sweep(gram, sizes))

    @cached_property
    def _pairs(self) -> Any:
        """A row for the product of each level or indicator with each column."""
        left, width = sparse.hstack([self.levels, self.indicators]).tocoo(), self.n_columns
        right = sparse.csr_array(self.columns)[left.row].tocoo()
        places = left.col[right.row].astype(np.int64) * width + right.col, left.row[right.row]
        products = left.data[right.row] * right.data
        return sparse.csr_array((products, places), (left.shape[1] * width, left.shape[0]))


class Solution(NamedTuple):
    """Genes are on the last axis. A coefficient that repeats others is 0.

    ``squares`` is the weighted sum of squared residuals, and ``freedom`` its degrees of freedom.
    """

    coefficients: Array
    fitted: Array
    squares: Array
    freedom: Array
    normal: Normal


def least_squares(block: Array, layout: Layout, weights: Array | None = None) -> Solution:
    """Fit each column of samples × genes. A missing value has no weight, and still a fitted value.

    >>> layout = Layout(indicators_of(np.zeros(3, int), 1), sparse.csr_array((3, 0)), np.c_[:3.0])
    >>> least_squares(np.array([[1.0], [np.nan], [5.0]]), layout).coefficients.ravel()
    array([1., 2.])
    """
    y, n = np.asarray(block, np.float64), np.full(block.shape[1], len(block))
    sums = layout.levels.T @ (y if weights is None else y * weights)
    if not np.isfinite(sums).all():
        refuse_infinite(block)
        present = ~np.isnan(y)
        y, n = np.where(present, y, 0), present.sum(axis=0)
        weights = np.where(present, 1.0 if weights is None else weights, 0)
        sums = layout.levels.T @ (y * weights)
    normal = layout.unweighted if weights is None else layout.normal(weights)
    means, codes = sums * _reciprocal(normal.totals).T, layout.levels.indices

    slopes = np.empty((0, y.shape[1]))
    if layout.n_columns:
        crossed = layout.columns.T @ _centred(y, weights, means, codes)
        slopes = _each(normal.inverse, crossed)
        means = means - _each(normal.centres, slopes)
    means, fitted = np.ascontiguousarray(means), layout.columns @ slopes
    squares = _finish(y, weights, means, codes, fitted)
    return Solution(np.vstack([means, slopes]), fitted, squares, n - normal.rank, normal)


def indicators_of(codes: Array, n_levels: int) -> Any:
    """A sparse column for each level, with a 1 in its samples' rows."""
    rows = np.arange(len(codes) + 1)
    return sparse.csr_array((np.ones(len(codes)), codes, rows), (len(codes), n_levels))


def _each(matrices: Array, vectors: Array) -> Array:
    """Each gene's matrix, or the one that all share, times its column of ``vectors``."""
    if len(matrices) == 1:
        return np.asarray(matrices[0] @ vectors)
    return np.asarray((matrices @ np.ascontiguousarray(vectors.T)[:, :, None])[:, :, 0].T)


def _reciprocal(totals: Array) -> Array:
    return np.asarray(1 / np.where(totals > 0, totals, np.inf))


@kernel
def _centred(y: Array, weights: Array | None, means: Array, codes: Array) -> Array:
    result = np.empty(y.shape)
    for row, code in enumerate(codes):
        for gene in range(y.shape[1]):
            deviation = y[row, gene] - means[code, gene]
            result[row, gene] = deviation if weights is None else deviation * weights[row, gene]
    return result


@kernel
def _finish(y: Array, weights: Array | None, levels: Array, codes: Array, fitted: Array) -> Array:
    """Add the levels to ``fitted``, and give the weighted sums of squared residuals."""
    squares = np.zeros(y.shape[1])
    for row, code in enumerate(codes):
        for gene in range(y.shape[1]):
            fitted[row, gene] += levels[code, gene]
            square = (y[row, gene] - fitted[row, gene]) ** 2
            squares[gene] += square if weights is None else square * weights[row, gene]
    return squares


@kernel
def _sweep(grams: Array, sizes: Array) -> Array:
    """Invert in place by Gauss-Jordan elimination, passing over each column that repeats earlier
    ones. Gives which columns were used.
    """
    used, pivots = np.zeros(sizes.shape, np.bool_), np.empty(sizes.shape[1])
    for gene in range(len(grams)):
        gram = grams[gene]
        for at in range(len(gram)):
            if not gram[at, at] > REPEATS * sizes[gene, at]:
                continue
            used[gene, at], scale, gram[at, at] = True, 1 / gram[at, at], 1
            for column in range(len(gram)):
                pivots[column] = gram[at, column] * scale
            for row in range(len(gram)):
                factor, gram[row, at] = gram[row, at], 0
                for column in range(len(gram)):
                    gram[row, column] -= factor * pivots[column]
            for column in range(len(gram)):
                gram[at, column] = pivots[column]
    return used
