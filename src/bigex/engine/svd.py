"""The leading singular values of a tall matrix, by passes over its bands."""

import operator
from typing import Any, NamedTuple

import numpy as np

from bigex.engine import budget
from bigex.engine.bands import Matrix, fold
from bigex.kernels import Array
from bigex.kernels.projections import gram_product, join_triangles, triangle

#: The bound on each squared value's relative error, at which iteration stops.
TOLERANCE = 1e-5
#: Vectors carried beyond those asked for. The gap to the last of them sets the pace.
SPARE = 14
MOST_PASSES = 200
#: The basis restarts at this many blocks, or at fewer if the budget is short.
MOST_BLOCKS, LEAST_BLOCKS = 16, 4
#: The ratios of largest to smallest squared value that products can resolve in each precision.
RESOLVED_IN_FLOAT32, RESOLVED_IN_FLOAT64 = 1e3, 1e9
#: A full SVD takes this many times the memory of its square matrix.
SVD_COPIES = 10


class Tall(NamedTuple):
    """``matrix`` less the outer product of two float64 vectors. It is read often, so stage it."""

    matrix: Matrix
    left: Array
    right: Array

    def fold(self, function: Any, combine: Any, **shared: Any) -> Any:
        return fold(function, combine, self.matrix, self.left, right=self.right, **shared)


class Spectrum(NamedTuple):
    """Singular values, right singular vectors as columns, and the error bound if it was missed."""

    values: Array
    vectors: Array
    shortfall: float = 0.0


def leading_spectrum(tall: Tall, k: int) -> Spectrum:
    """The ``k`` largest singular values."""
    width, block = len(tall.right), 8 * -(-(k + SPARE) // 8)
    if width > LEAST_BLOCKS * block:
        return _by_krylov(tall, k, block, np.dtype(tall.matrix.dtype))
    return _by_qr(tall, k, None)


def _by_qr(tall: Tall, k: int, basis: Array | None) -> Spectrum:
    """One pass, as accurate as a full SVD within the span of ``basis``."""
    if basis is None and not isinstance(tall.matrix, np.ndarray):
        budget.concurrency(budget.SMALLEST_BAND, shared_bytes=SVD_COPIES * 8 * len(tall.right) ** 2)
    _, values, vectors = np.linalg.svd(tall.fold(triangle, join_triangles, basis=basis))
    return Spectrum(values[:k], vectors[:k].T if basis is None else basis @ vectors[:k].T)


def _by_krylov(tall: Tall, k: int, block: int, precision: np.dtype[Any]) -> Spectrum:
    """Block Lanczos on tallᵀ·tall, with full reorthogonalization and thick restarts."""
    width = len(tall.right)
    size = block * min(width // block, _affordable_blocks(tall.matrix, 8 * width * block))
    basis, projected = np.empty((size, width)), np.zeros((size, size))
    outside, used = np.random.default_rng(0).standard_normal((block, width)), 0
    squares, mixes, error = np.empty(0), np.empty((0, 0)), np.inf

    for _ in range(MOST_PASSES):
        outside = _orthonormal(outside, basis[:used])
        if used == size:
            used = size // block // 2 * block
            basis[:used] = mixes[:, :used].T @ basis
            projected[:used, :used] = np.diag(squares[:used])
        basis[used : used + block], used = outside, used + block
        outside = outside.astype(precision, copy=False)
        outside = tall.fold(gram_product, operator.add, vectors=outside).astype(np.float64)
        projected[used - block : used, :used] = overlap = outside @ basis[:used].T
        outside -= overlap @ basis[:used]
        squares, mixes = (part[..., ::-1] for part in np.linalg.eigh(projected[:used, :used]))

        if precision == np.float32 and squares[0] > RESOLVED_IN_FLOAT32 * squares[k - 1]:
            if used > 2 * block:  # before that, the small values have yet to be found
                del basis
                return _by_krylov(tall, k, block, np.dtype(np.float64))
        elif (error := _error_bound(squares, mixes[-block:, :k], outside)) <= TOLERANCE:
            break

    if squares[0] >= RESOLVED_IN_FLOAT64 * squares[k - 1]:
        return _by_qr(tall, k, np.vstack([basis[:used], _orthonormal(outside, basis[:used])]).T)
    vectors = basis[:used].T @ mixes[:, :k]
    return Spectrum(np.sqrt(squares[:k]), vectors, 0.0 if error <= TOLERANCE else error)


def _error_bound(squares: Array, last_mixes: Array, outside: Array) -> float:
    """The worst relative error: a residual squared over its gap to the rest of the spectrum."""
    block, k = last_mixes.shape
    if len(squares) == block:
        return np.inf
    residuals = np.abs(((outside @ outside.T) @ last_mixes * last_mixes).sum(0))
    noise = 100 * np.finfo(float).eps * squares[0] + np.finfo(float).tiny
    gaps = np.maximum(squares[:k] - squares[block - 1], np.sqrt(residuals) + noise)
    return float((residuals / gaps / np.maximum(squares[:k], noise / TOLERANCE)).max())


def _affordable_blocks(tall: Matrix, block_bytes: int) -> int:
    if isinstance(tall, np.ndarray):
        return MOST_BLOCKS
    working = 6  # blocks beside the basis: products, and temporaries of the orthogonalization
    budget.concurrency(budget.SMALLEST_BAND, shared_bytes=(LEAST_BLOCKS + working) * block_bytes)
    return min(MOST_BLOCKS, max(LEAST_BLOCKS, budget.room() // 2 // block_bytes - working))


def _orthonormal(rows: Array, basis: Array) -> Array:
    """Orthonormal rows at right angles to ``basis``, that span ``rows`` as far as they have rank.

    Whitening twice through the small Gram matrix is as good as QR here, and several times quicker.
    """
    squares, mixes = np.linalg.eigh(rows @ rows.T)
    if squares[0] > 1e-12 * squares[-1]:
        rows = (mixes / np.sqrt(squares)).T @ rows
        rows -= rows @ basis.T @ basis
        squares, mixes = np.linalg.eigh(rows @ rows.T)
        if squares[0] > 0.1:
            return np.asarray((mixes / np.sqrt(squares)).T @ rows)
    for _ in range(3):
        rows = np.linalg.qr((rows - rows @ basis.T @ basis).T)[0].T
    return rows
