"""The leading singular values of a tall matrix, by passes over its bands.

A narrow matrix is factorized through its Gram matrix, and a wide one by block Lanczos iteration.
Both square the values, so each moves to a finer method when the values span more than it resolves.
"""

import operator
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import eigh

from bigex.engine import budget
from bigex.engine.bands import collect, map_bands
from bigex.engine.graphs import Matrix
from bigex.engine.reductions import reduce
from bigex.errors import BigexError
from bigex.kernels import Array
from bigex.kernels.projections import (
    gram,
    gram_product,
    inner_products,
    join_triangles,
    times,
    triangle,
)
from bigex.kernels.reductions import Reduction

#: The bound on each squared value's relative error, at which iteration stops.
TOLERANCE = 1e-5
#: Vectors carried beyond those asked for. The gap to the last of them sets the pace.
SPARE = 14
MOST_PASSES = 200
#: Random directions that measure the residuals. They miss one of 5 times the limit once in 10⁹.
PROBES = 16
#: The basis restarts at this many blocks, or at fewer if the budget is short.
MOST_BLOCKS, LEAST_BLOCKS = 16, 4
#: One Gram matrix costs less than iteration up to this many blocks, and this many columns.
GRAM_BLOCKS, WIDEST_GRAM = 32, 2048
#: The ratios of largest to smallest squared value that products can resolve in each precision.
RESOLVED: dict[Any, float] = {np.float32: 1e3, np.float64: 1e9}
#: A lazy matrix is transposed if it has this many genes for each sample.
WORTH_TRANSPOSING = 12
#: So is any wide one whose block of vectors would hold more values than this, and crowd the budget.
LARGEST_BLOCK = 2**22
#: Factorizing a square matrix takes this many times its memory.
SVD_COPIES = 10


class Tall(NamedTuple):
    """``matrix`` less the outer product of two float64 vectors. It is read often, so stage it."""

    matrix: Matrix
    left: Array
    right: Array

    def reduce(
        self, kernel: Any, combine: Any, bytes_per_column: int, *per_row: Any, **shared: Any
    ) -> Any:
        reduction = Reduction(kernel, combine, bytes_per_column, whole_samples=True)
        return reduce(reduction, self.matrix, self.left, *per_row, right=self.right, **shared)

    def times_gram(self, rows: Array, precision: Any) -> Array:
        """rows · tallᵀ · tall. One pass."""
        rows = rows.astype(precision, copy=False)
        product = self.reduce(gram_product, operator.add, len(rows) * rows.itemsize, vectors=rows)
        return np.asarray(product[:, :-1] - product[:, -1:] * self.right)


class Spectrum(NamedTuple):
    """Singular values, right singular vectors as columns, and the type that they were found in."""

    values: Array
    vectors: Array
    precision: Any


def right_vectors(tall: Tall, k: int) -> tuple[Array, Array]:
    """The ``k`` largest singular values and their vectors. Raises unless they pass a check."""
    spectrum = _solve(tall, k)
    _verify(spectrum, _images(tall, spectrum))
    return spectrum.values, spectrum.vectors


def left_vectors(tall: Tall, k: int) -> tuple[Array, Array]:
    """The same with the vectors of the long side, which the check makes anyway."""
    values, _, precision = spectrum = _solve(tall, k)
    _verify(spectrum, images := collect(_images(tall, spectrum)))
    images = images[:, :k]
    images /= np.where(values > 0, values, 1).astype(precision)
    # A direction with no variance is noise, and is only made unit and perpendicular to the rest.
    return values, np.linalg.qr(images)[0] if values[-1] <= 1e-7 * values[0] else images


def is_worth_transposing(x: Matrix, k: int) -> bool:
    """The work is less along the shorter side, but transposing a lazy matrix is a shuffle."""
    n, d = x.shape
    readily = isinstance(x, np.ndarray) or d * (k + SPARE) > LARGEST_BLOCK or _is_direct(n, k)
    return bool(d > n * (1 if readily else WORTH_TRANSPOSING))


def _is_direct(width: int, k: int) -> bool:
    """Whether one pass factorizes a matrix of this width."""
    return not _can_iterate(width, k) or width <= min(GRAM_BLOCKS * _block(k), WIDEST_GRAM)


def _solve(tall: Tall, k: int) -> Spectrum:
    width, own = len(tall.right), tall.matrix.dtype.type
    if not _is_direct(width, k):
        return _by_lanczos(tall, k, own)
    iterable = _can_iterate(width, k)
    for precision in dict.fromkeys([own if iterable else np.float64, np.float64]):
        spectrum = _by_gram(tall, k, precision)
        if _is_resolved(spectrum.values**2, precision):
            return spectrum
    return _by_lanczos(tall, k, np.float64) if iterable else _by_qr(tall, k, None)


def _block(k: int) -> int:
    return 8 * -(-(k + SPARE) // 8)


def _can_iterate(width: int, k: int) -> bool:
    """A full basis must leave room for one more block at right angles to it."""
    return width >= (LEAST_BLOCKS + 1) * _block(k)


def _is_resolved(squares: Array, precision: Any) -> bool:
    return bool(squares[0] < RESOLVED[precision] * squares[-1])


def _by_gram(tall: Tall, k: int, precision: Any) -> Spectrum:
    width = len(tall.right)
    product = tall.reduce(gram, operator.add, 8 * width, precision=precision)
    squares, vectors = eigh(product, subset_by_index=(width - k, width - 1))
    if len(squares) != k:  # LAPACK's bisection cannot cut through a run of equal values
        squares, vectors = (part[..., -k:] for part in eigh(product, overwrite_a=True))
    return Spectrum(np.sqrt(squares[::-1].clip(0)), vectors[:, ::-1], precision)


def _by_qr(tall: Tall, k: int, basis: Array | None) -> Spectrum:
    """One pass, as accurate as a full SVD within the span of ``basis``."""
    if basis is None:
        _check_room(tall, SVD_COPIES * 8 * len(tall.right) ** 2)
    side = len(tall.right) if basis is None else basis.shape[1]
    size = 8 * side**2 // len(tall.right)
    _, values, rows = np.linalg.svd(tall.reduce(triangle, join_triangles, size, basis=basis))
    return Spectrum(values[:k], rows[:k].T if basis is None else basis @ rows[:k].T, np.float64)


def _by_lanczos(tall: Tall, k: int, precision: Any) -> Spectrum:
    """Block Lanczos on tallᵀ·tall, with full reorthogonalization and thick restarts."""
    width, block = len(tall.right), _block(k)
    size = block * min(width // block - 1, _affordable_blocks(tall, 8 * width * block))
    basis, projected = np.empty((size, width)), np.zeros((size, size))
    residual, used = np.random.default_rng(0).standard_normal((block, width)), 0
    ritz_values, ritz_vectors = np.empty(0), np.empty((0, 0))

    for _ in range(MOST_PASSES):
        residual = _orthonormal(residual, basis[:used])
        if used == size:
            used = size // block // 2 * block
            basis[:used] = ritz_vectors[:, :used].T @ basis
            projected[:used, :used] = np.diag(ritz_values[:used])
        basis[used : used + block], used = residual, used + block
        residual = tall.times_gram(residual, precision)
        projected[used - block : used, :used] = overlap = residual @ basis[:used].T
        residual -= overlap @ basis[:used]
        ritz_values, ritz_vectors = (p[..., ::-1] for p in np.linalg.eigh(projected[:used, :used]))

        if precision == np.float32 and not _is_resolved(ritz_values[:k], precision):
            if used > 2 * block:  # before that, the small values have yet to be found
                del basis
                return _by_lanczos(tall, k, np.float64)
        elif _error_bound(ritz_values, ritz_vectors[-block:, :k], residual) <= TOLERANCE:
            break
    else:
        raise _unconverged(f"in {MOST_PASSES} passes")

    if not _is_resolved(ritz_values[:k], np.float64):
        return _by_qr(tall, k, np.vstack([basis[:used], _orthonormal(residual, basis[:used])]).T)
    return Spectrum(np.sqrt(ritz_values[:k]), basis[:used].T @ ritz_vectors[:, :k], precision)


def _images(tall: Tall, spectrum: Spectrum) -> Matrix:
    """``tall`` times the vectors, and times some random unit vectors at right angles to them."""
    width, k = spectrum.vectors.shape
    weights = spectrum.vectors
    if count := min(PROBES, width - k):
        probes = np.random.default_rng(1).standard_normal((count, width))
        weights = np.hstack([weights, _orthonormal(probes, weights.T).T])
    how = {"right": tall.right, "weights": weights.astype(spectrum.precision)}
    return map_bands(
        times, tall.matrix, tall.left, width=k + count, dtype=spectrum.precision, **how
    )


def _verify(spectrum: Spectrum, images: Matrix) -> None:
    """The images are made afresh. The probes' part of a residual tells its whole length."""
    (values, vectors, precision), (width, k) = spectrum, spectrum.vectors.shape
    inner = reduce(Reduction(inner_products, operator.add, 8 * k, whole_samples=True), images)
    among, beyond = inner[:k, :k] - np.diag(values**2), inner[k:, :k]
    lengths = np.sqrt((among**2).sum(0) + (beyond**2).sum(0) * (width - k) / max(len(beyond), 1))
    # A value's error is about the square of its vector's residual.
    allowed = 2 * TOLERANCE**0.5 * values**2 + 1000 * np.finfo(precision).eps * values[0] ** 2
    skew = np.abs(vectors.T @ vectors - np.eye(k)).max()
    if not ((lengths <= allowed).all() and skew <= TOLERANCE):
        raise _unconverged("to components that pass their check")


def _unconverged(how: str) -> BigexError:
    return BigexError(
        f"PCA did not converge {how}. Ask for another number of components, or keep fewer genes."
    )


def _error_bound(ritz_values: Array, last_rows: Array, residual: Array) -> float:
    """The worst relative error: a residual squared over its gap to the rest of the spectrum."""
    block, k = last_rows.shape
    if len(ritz_values) == block:
        return np.inf
    squares = np.abs(((residual @ residual.T) @ last_rows * last_rows).sum(0))
    noise = 100 * np.finfo(float).eps * ritz_values[0] + np.finfo(float).tiny
    gaps = np.maximum(ritz_values[:k] - ritz_values[block - 1], np.sqrt(squares) + noise)
    return float((squares / gaps / np.maximum(ritz_values[:k], noise / TOLERANCE)).max())


def _check_room(tall: Tall, size: int) -> None:
    if not isinstance(tall.matrix, np.ndarray):
        budget.concurrency(budget.SMALLEST_BAND, shared_bytes=size)


def _affordable_blocks(tall: Tall, block_bytes: int) -> int:
    if isinstance(tall.matrix, np.ndarray):
        return MOST_BLOCKS
    working = 6  # blocks beside the basis: products, and temporaries of the orthogonalization
    _check_room(tall, (LEAST_BLOCKS + working) * block_bytes)
    return min(MOST_BLOCKS, max(LEAST_BLOCKS, budget.room() // 2 // block_bytes - working))


def _orthonormal(rows: Array, basis: Array) -> Array:
    """Orthonormal rows at right angles to ``basis``, that span ``rows`` as far as they have rank.

    Whitening twice through the small Gram matrix is as good as QR here, and several times quicker.
    """
    values, vectors = np.linalg.eigh(rows @ rows.T)
    if values[0] > 1e-12 * values[-1]:
        rows = (vectors / np.sqrt(values)).T @ rows
        rows -= rows @ basis.T @ basis
        values, vectors = np.linalg.eigh(rows @ rows.T)
        if values[0] > 0.1:
            return np.asarray((vectors / np.sqrt(values)).T @ rows)
    for _ in range(3):
        rows = np.linalg.qr((rows - rows @ basis.T @ basis).T)[0].T
    return rows
