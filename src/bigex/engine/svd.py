"""The leading singular values of a tall matrix, by the cheapest route that passes a check.

Its Gram matrix takes one pass, and iteration several cheaper ones. Both square the values, so each
gives way to a finer method where they span more than it resolves.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.linalg import eigh

from bigex.engine import budget
from bigex.engine.bands import collect
from bigex.engine.cluster import active_client
from bigex.engine.graphs import Matrix
from bigex.engine.lanczos import (
    LEAST_BLOCKS,
    TOLERANCE,
    Ritz,
    can_iterate,
    lanczos,
    orthonormal,
    unconverged,
    whole_block,
)
from bigex.engine.reductions import reduce
from bigex.engine.tall import Tall, holds_gram
from bigex.engine.threads import blas_threads
from bigex.kernels import Array
from bigex.kernels.grams import Gram
from bigex.kernels.projections import INNER_PRODUCTS, join_triangles, triangle

#: The ratios of largest to smallest squared value that each precision may resolve.
RESOLVED: dict[Any, float] = {np.float32: 3e4, np.float64: 1e9}
#: Up to these ratios a Gram matrix is sure to, and stands in for the data in the check.
TRUSTED: dict[Any, float] = {np.float32: 1e3, np.float64: 1e9}
#: Random directions that measure the residuals. They miss one of 5 times the limit once in 10⁹.
PROBES = 16
#: Smaller blocks need fewer products in all, but more passes, and BLAS slows down below this.
BLOCK = 32
#: Iteration takes about this many products for each component: 3 if clear of the noise, 20 if not.
PRODUCTS = 8
#: Reading a matrix once costs as much as its products with this many vectors.
FROM_MEMORY, FROM_DISK = 20, 270
#: The larger the scratch, the more of it is taken to come from the disk: at this size, all.
UNCACHED = 2**33
#: Where passes are dear, the basis restarts at this many whole blocks, if the budget allows.
MOST_BLOCKS = 16
#: BLAS's threads spin on into the next pass, so each must have this many values of the basis.
BASIS_PER_THREAD = 2**25
#: LAPACK takes a Gram matrix of this many whole blocks and columns, as it costs little more than
#: iteration, and one of a quarter as many blocks at any width, as it costs less.
DENSE_BLOCKS, WIDEST_DENSE = 32, 2048
#: A lazy matrix is transposed for iteration if it has this many genes for each sample.
WORTH_TRANSPOSING = 12
#: So is any wide one whose block of vectors would hold more values than this, and crowd the budget.
LARGEST_BLOCK = 2**22
#: Factorizing a square matrix takes this many times its memory.
SVD_COPIES = 10


def route(x: Matrix, k: int) -> tuple[bool, bool]:
    """Whether to work on the transpose of ``x``, and whether to go by the Gram matrix."""
    n, d = x.shape
    by_gram = _prefers_gram(x, k, first_precision(x, k))
    readily = by_gram or isinstance(x, np.ndarray) or d * whole_block(k) > LARGEST_BLOCK
    return bool(d > n * (1 if readily else WORTH_TRANSPOSING)), by_gram


def first_precision(x: Matrix, k: int) -> Any:
    """So many components that iteration has no room for them would seldom resolve in float32."""
    return x.dtype.type if can_iterate(min(x.shape), k) else np.float64


def right_vectors(tall: Tall, k: int, grams: list[Gram]) -> tuple[Array, Array]:
    """The ``k`` largest singular values, and their vectors as rows. Raises unless they pass.

    ``grams`` may hold the Gram matrix in the first precision, which is taken from there.
    """
    for ritz, gram in _candidates(tall, k, grams):
        probed = _probed(ritz.vectors)
        if gram and _resolves(ritz, TRUSTED):
            inner = gram.times(probed) @ probed.T.astype(float)
        else:
            inner = reduce(INNER_PRODUCTS, tall.images(probed))
        if _passes(ritz, inner):
            return _values(inner, k), ritz.vectors
        del gram
    raise unconverged("to components that pass their check")


def left_vectors(tall: Tall, k: int) -> tuple[Array, Array]:
    """The same with the vectors of the long side, which the check makes anyway."""
    for ritz, gram in _candidates(tall, k, []):
        del gram
        images = collect(tall.images(_probed(ritz.vectors)))
        if _passes(ritz, inner := reduce(INNER_PRODUCTS, images)):
            values = _values(inner, k)
            # A direction with no variance is noise, and is only made unit and perpendicular.
            if values[-1] <= 1e-7 * values[0]:
                return values, np.linalg.qr(images[:, :k])[0].T
            return values, np.divide(images.T[:k], values[:, None].astype(images.dtype), order="C")
        del images
    raise unconverged("to components that pass their check")


def _prefers_gram(x: Matrix, k: int, precision: Any) -> bool:
    """Costs are in flops for each value: a Gram matrix takes one a column, and a product four."""
    width, height = sorted(x.shape)
    if not can_iterate(width, k):
        return True
    block = _block(x, k)
    iterating = 4 * (PRODUCTS * k / block + 4) * (block + _reading(x))
    return width <= iterating and holds_gram(x, height, width, precision)


def _reading(x: Matrix) -> float:
    uncached = 0 if isinstance(x, np.ndarray) else min(x.nbytes / UNCACHED, 1)
    return float(FROM_MEMORY + (FROM_DISK - FROM_MEMORY) * uncached)


def _block(x: Matrix, k: int) -> int:
    passes_are_dear = _reading(x) > 3 * BLOCK or (active_client() and not isinstance(x, np.ndarray))
    return min(whole_block(k), BLOCK * (2 if passes_are_dear else 1))


def _candidates(tall: Tall, k: int, grams: list[Gram]) -> Iterator[tuple[Ritz, Gram | None]]:
    """Answers by ever finer methods, each with the Gram matrix that it came from, if any."""
    x, width = tall.matrix, len(tall.right)
    for precision in dict.fromkeys([first_precision(x, k), np.float64]):
        gram = None
        if grams or (width <= len(x) and _prefers_gram(x, k, precision)):
            gram = grams.pop() if grams else tall.gram(precision)
            with blas_threads(budget.cores()):
                ritz = _of_gram(tall, gram, k, precision)
        else:
            ritz = _by_passes(tall, k, precision, _block(x, k), RESOLVED[precision])[0]
        if _resolves(ritz, RESOLVED):
            yield ritz, gram
    del gram
    yield _by_qr(tall, k), None


def _by_passes(tall: Tall, k: int, precision: Any, block: int, span: float) -> tuple[Any, ...]:
    basis = _basis(tall, k, precision, MOST_BLOCKS)
    with blas_threads(min(1 + basis.size // BASIS_PER_THREAD, budget.cores())):
        return lanczos(tall.times_gram, 4 * int(tall.matrix.size), basis, k, block, span)


def _of_gram(tall: Tall, gram: Gram, k: int, precision: Any) -> Ritz:
    width, whole = len(tall.right), whole_block(k)
    if width > max(min(DENSE_BLOCKS * whole, WIDEST_DENSE), DENSE_BLOCKS // 4 * whole):
        basis, span = _basis(tall, k, precision, LEAST_BLOCKS), RESOLVED[precision]
        return lanczos(gram.times, 2 * width**2, basis, k, min(BLOCK, whole), span)[0]
    _check_room(tall, 3 * 8 * width**2)
    values, vectors = eigh(gram.lower(), subset_by_index=(width - k, width - 1), overwrite_a=True)
    if len(values) != k:  # LAPACK's bisection cannot cut through a run of equal values
        values, vectors = (part[..., -k:] for part in eigh(gram.lower(), overwrite_a=True))
    return Ritz(values[::-1], vectors.T[::-1].astype(precision, order="C"))


def _by_qr(tall: Tall, k: int) -> Ritz:
    """As accurate as a full SVD, within the span that iteration reaches if it has the room."""
    width, basis = len(tall.right), None
    if can_iterate(width, k):
        _, basis, residual = _by_passes(tall, k, np.float64, whole_block(k), np.inf)
        basis = np.vstack([basis, orthonormal(residual, basis)])
    else:
        _check_room(tall, SVD_COPIES * 8 * width**2)
    size = 8 * (width if basis is None else len(basis)) ** 2 // width
    _, values, rows = np.linalg.svd(tall.reduce(triangle, join_triangles, size, basis=basis))
    return Ritz(values[:k] ** 2, rows[:k] if basis is None else rows[:k] @ basis)


def _resolves(ritz: Ritz, ratios: dict[Any, float]) -> bool:
    return bool(ritz.values[0] < ratios[ritz.vectors.dtype.type] * ritz.values[-1])


def _probed(vectors: Array) -> Array:
    """The vectors, and after them some random unit vectors at right angles to them."""
    k, width = vectors.shape
    probes = np.random.default_rng(1).standard_normal(
        (min(PROBES, width - k), width), vectors.dtype
    )
    return np.vstack([vectors, orthonormal(probes, vectors)]) if len(probes) else vectors


def _passes(ritz: Ritz, inner: Array) -> bool:
    """``inner`` has the inner products of the probed vectors' images, which no solver has made.

    Those among the vectors show any rounding, and those with the probes the residuals' lengths.
    """
    (k, width), values = ritz.vectors.shape, ritz.values
    among, beyond = inner[:k, :k] - np.diag(values), inner[k:, :k]
    lengths = np.sqrt((beyond**2).sum(0) * (width - k) / max(len(beyond), 1))
    noise, roots = 1000 * np.finfo(float).eps * values[0], np.sqrt(values)
    allowed = TOLERANCE * np.outer(roots, roots) + noise
    # The values are measured again, so a solver's need only be exact enough to choose vectors.
    allowed[np.diag_indices(k)] += values * min(ritz.gap / 2, 9 * TOLERANCE)
    return bool(
        (np.abs(among) <= allowed).all()
        # A value's error is about the square of its vector's residual.
        and (lengths <= 2 * TOLERANCE**0.5 * values + noise).all()
        and np.abs(ritz.vectors @ ritz.vectors.T - np.eye(k)).max() <= TOLERANCE
    )


def _values(inner: Array, k: int) -> Array:
    """The images' lengths are more exact than a solver's values, and may swap two that tie."""
    return np.sort(np.sqrt(inner.diagonal()[:k]))[::-1]


def _check_room(tall: Tall, size: int) -> None:
    if not isinstance(tall.matrix, np.ndarray):
        budget.concurrency(budget.SMALLEST_BAND, shared_bytes=size)


def _basis(tall: Tall, k: int, precision: Any, blocks: int) -> Array:
    """Room for so many whole blocks, or for fewer if the budget is short."""
    whole, width = whole_block(k), len(tall.right)
    if not isinstance(tall.matrix, np.ndarray):
        size = whole * width * np.dtype(precision).itemsize
        working = 6  # blocks beside the basis: products, and temporaries of the orthogonalization
        _check_room(tall, (LEAST_BLOCKS + working) * size)
        blocks = min(blocks, max(LEAST_BLOCKS, budget.room() // 2 // size - working))
    return np.empty((min(blocks * whole, width), width), precision)
