"""Block Lanczos iteration on a symmetric operator, with full reorthogonalization and restarts."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from bigex.errors import BigexError
from bigex.kernels import Array

#: The most relative error in an eigenvalue. Iteration goes on to a tenth of it.
TOLERANCE = 1e-5
#: Vectors carried beyond those asked for. The gap to the last of them sets the pace.
SPARE = 14
#: Iteration gives up after as much work as this many products with a whole block.
MOST_PASSES = 200
#: The basis has room for at least this many whole blocks.
LEAST_BLOCKS = 4
#: A test of m vectors takes about 25 m³ flops, and waits until products have cost 4 times that.
TEST_FLOPS = 100


class Ritz(NamedTuple):
    """The largest eigenvalues, their vectors as rows, and the relative gap to the next value."""

    values: Array
    vectors: Array
    gap: float = 0


def whole_block(k: int) -> int:
    """A block that holds every vector wanted, and so finds them however their values tie."""
    return 8 * -(-(k + SPARE) // 8)


def can_iterate(width: int, k: int) -> bool:
    """A full basis must leave room for one more block at right angles to it."""
    return width >= (LEAST_BLOCKS + 1) * whole_block(k)


def lanczos(
    times: Callable[[Array], Array], flops: int, basis: Array, k: int, block: int, span: float
) -> tuple[Ritz, Array, Array]:
    """The ``k`` leading pairs of the operator ``times``, the rows searched, and the next block.

    A product takes ``flops`` for each row. ``basis`` is room to work in, and sets the precision.
    Iteration stops early if the values differ by more than a factor of ``span``.
    """
    whole, (size, width) = whole_block(k), basis.shape
    size, used, spent = min(size, width - block) // block * block, 0, 0
    projected = np.zeros((size, size))
    residual = np.random.default_rng(0).standard_normal((block, width), basis.dtype)
    values, vectors = np.empty(0), np.empty((0, 0))

    for _ in range(MOST_PASSES * whole // block):
        residual = orthonormal(residual, basis[:used])
        if used == size:
            used = size // block // 2 * block
            basis[:used] = vectors[:, :used].T.astype(basis.dtype) @ basis[:size]
            projected[:used, :used] = np.diag(values[:used])
        basis[used : used + block], used = residual, used + block
        residual = times(residual)
        projected[used - block : used, :used] = overlap = residual @ basis[:used].T
        residual -= overlap @ basis[:used]
        spent += block * flops
        if used < whole + block or (used < size and spent < TEST_FLOPS * used**3):
            continue

        values, vectors = (part[..., ::-1] for part in np.linalg.eigh(projected[:used, :used]))
        spent = 0
        if used > 3 * whole and values[0] > span * values[k - 1]:
            break
        last = vectors[-block:, :k]
        lengths = np.sqrt(np.abs((_gram(residual) @ last * last).sum(0)))
        if _error_bound(values[:whole], lengths) <= TOLERANCE / 10:
            # A block finds no more of a run of close values than it has vectors, until its
            # residuals are small enough to tell them apart.
            spreads = values[:k] - values[block - 1 :][:k] if block < whole else np.full(k, np.inf)
            if (spreads <= 10 * TOLERANCE * values[:k] + _noise(values)).any():
                return lanczos(times, flops, basis, k, whole, span)
            if all(gap > 30 * lengths[at : at + block].max() for at, gap in enumerate(spreads)):
                break
    else:
        raise unconverged(f"in {MOST_PASSES} passes")
    found = vectors[:, :k].T.astype(basis.dtype) @ basis[:used]
    gap = 1 - values[k] / max(values[k - 1], _noise(values))
    return Ritz(values[:k], found, gap), basis[:used], residual


def orthonormal(rows: Array, basis: Array) -> Array:
    """Orthonormal rows at right angles to ``basis``, that span ``rows`` as far as they have rank.

    Whitening twice through the small Gram matrix is as good as QR here, and several times quicker.
    """
    values, vectors = np.linalg.eigh(_gram(rows))
    if values[0] > 1e-12 * values[-1]:
        rows = (vectors / np.sqrt(values)).T.astype(rows.dtype) @ rows
        rows -= rows @ basis.T @ basis
        values, vectors = np.linalg.eigh(_gram(rows))
        if values[0] > 0.1:
            return np.asarray((vectors / np.sqrt(values)).T.astype(rows.dtype) @ rows)
    for _ in range(3):
        rows = np.linalg.qr((rows - rows @ basis.T @ basis).T)[0].T
    return rows


def unconverged(how: str) -> BigexError:
    return BigexError(
        f"PCA did not converge {how}. Ask for another number of components, or keep fewer genes."
    )


def _gram(rows: Array) -> Array:
    rows = rows.astype(float, copy=False)
    return rows @ rows.T


def _noise(values: Array) -> Any:
    return 100 * np.finfo(float).eps * values[0] + np.finfo(float).tiny


def _error_bound(values: Array, lengths: Array) -> float:
    """The worst relative error: a residual squared over its gap to the rest of the spectrum."""
    wanted, noise = values[: len(lengths)], _noise(values)
    gaps = np.maximum(wanted - values[-1], lengths + noise)
    return float((lengths**2 / gaps / np.maximum(wanted, noise / TOLERANCE)).max())
