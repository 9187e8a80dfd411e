"""A sketch of each sample: where it lies along the few directions in which samples differ most.

The genes are cut into parts, each with orthonormal directions of its own. So within any of the
parts, two sketches are no further apart than their samples.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from bigex.kernels import Array
from bigex.kernels.distances import CHUNK, TINY, centred_chunks, frames_for, squared_lengths
from bigex.kernels.values import refuse_missing

#: The columns of a row's profile: its frame, its squared distance from the centre, its sketch.
FRAME, SQUARES, SKETCH = slice(0, 2), 2, slice(3, None)
#: The most parts, the least genes in each of several, and the genes for each direction.
MOST_PARTS, PART_GENES, GENES_PER_DIRECTION = 4, 2048, 16
#: A direction is kept if it has this many times the variance of one that is surely noise.
ABOVE_NOISE = 2
#: The genes that vary least are left out of sketches, up to this share of all the variance.
QUIET = 1e-3


def survey(band: Array, metric: str, size: int) -> dict[str, Any]:
    """From a few rows, the arguments of a ``profile`` whose sketch has at most ``size`` values.

    It is never longer than a chunk, so that the same bound holds for its rounding.
    """
    frames, rows, every = frames_for(band, metric), np.arange(len(band)), np.arange(band.shape[1])
    chunks = partial(centred_chunks, band, rows, frames)
    genes, directions = every[None], np.empty((1, len(every), 0), np.float32)
    with np.errstate(all="ignore"):
        means = np.hstack([chunk.mean(0) for chunk in chunks(np.zeros(len(every)), every)])
        centre = np.nan_to_num(means, posinf=0, neginf=0).astype(np.float64)
        if size:
            squares = np.hstack([np.square(chunk).sum(0) for chunk in chunks(centre, every)])
            if TINY**0.5 < squares.sum() < np.inf:
                genes, size = _varying(squares), min(size, CHUNK)
                genes, directions = _directions(partial(chunks, centre), genes, size)
    return {"metric": metric, "centre": centre, "sketched": genes, "directions": directions}


def profile(band: Array, metric: str, centre: Array, sketched: Array, directions: Array) -> Array:
    """What the bounds need to know of each row.

    Each part has a row of ``sketched`` genes, and ``directions`` as those genes × directions.
    """
    frames, rows = frames_for(band, metric), np.arange(len(band))
    squares = squared_lengths(band, frames, centre)
    if not np.isfinite(squares).all():
        refuse_missing(band, "The search for neighbours")
    sketches = np.zeros((len(directions), len(band), directions.shape[2]))
    with np.errstate(all="ignore"):
        for sketch, genes, axes in zip(sketches, sketched, directions, strict=True):
            chunks = centred_chunks(band, rows, frames, centre, genes) if axes.size else ()
            for i, chunk in enumerate(chunks):
                sketch += chunk @ axes[i * CHUNK : (i + 1) * CHUNK]
    return np.column_stack([frames, squares, *sketches])


def _varying(squares: Array) -> Array:
    """Picking genes out is slower than reading them all, so it must leave out a fair share."""
    order = squares.argsort()
    quiet = np.searchsorted(squares[order].cumsum(dtype=float), QUIET * squares.sum())
    return np.sort(order[quiet if 4 * quiet > len(order) else 0 :])


def _directions(
    chunks: Callable[[Array], Iterator[Array]], genes: Array, size: int
) -> tuple[Array, Array]:
    """Equal runs of the rising ``genes``, less any left over, and the directions of each."""
    gram = sum(chunk @ chunk.T for chunk in chunks(genes))
    values, vectors = np.linalg.eigh(gram)
    noise, resolved = values[len(values) // 8], 1e-4 * values[-1]  # the latter by float32
    floor = max(ABOVE_NOISE * noise, resolved)
    count = min(np.sum(values > floor), -(-len(genes) // GENES_PER_DIRECTION), size)
    n_parts = max(1, min(MOST_PARTS, len(genes) // PART_GENES, size // max(count, 1)))
    parts = genes[: len(genes) - len(genes) % n_parts].reshape(n_parts, -1)
    leading = np.ascontiguousarray(vectors[:, len(values) - count :])
    directions = np.empty((*parts.shape, count), np.float32)
    for part in range(n_parts if count else 0):
        axes = np.vstack([chunk.T @ leading for chunk in chunks(parts[part])], dtype=float)
        directions[part] = _orthonormal(axes)
    return parts, directions


def _orthonormal(axes: Array) -> Array:
    """Columns that span the same as far as it has rank, and otherwise are zero."""
    values, vectors = np.linalg.eigh(axes.T @ axes)
    lengths = np.sqrt(np.where(values > 1e-6 * values[-1], values, np.inf))
    return np.asarray(axes @ (vectors / lengths))
