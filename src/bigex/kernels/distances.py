"""Distances between rows: quick float32 products, and the exact float64 sum.

Every metric is a Euclidean distance once each row x is *framed* as (x − offset) × scale: cosine
and correlation distances are half the squared distance between unit vectors. A row with no
direction has the scale 0.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from bigex.kernels import Array
from bigex.kernels.jit import Function, kernel, summing_kernel

Frame = tuple[float, float]
Four = tuple[Any, ...]

#: Genes in one float32 product. It bounds the rounding error, and the product stays in cache.
CHUNK = 1024
#: Rows of one side that the sparse product takes together.
GROUP = 4
#: The distance between unit vectors at right angles.
RIGHT_ANGLE = 2**0.5
#: Covers products that underflow in float32.
TINY = 1e-30
#: Gaps whose squares underflow or overflow are summed again, multiplied or divided by this.
_ZOOM, _LEAST_SQUARES = 2.0**600, 2.0**-900
_ZEROS: Four = (np.float32(0),) * GROUP
_SMALLEST = float(np.finfo(np.float64).smallest_normal)


def _strict_kernel(function: Function) -> Function:
    """A kernel that is never regrouped. Numba would otherwise do as the sum that calls it does."""
    return kernel(function, fastmath=False)


def frames_for(band: Array, metric: str) -> Array:
    """Each row's offset and scale."""
    if metric == "euclidean":
        return np.tile([0.0, 1.0], (len(band), 1))
    return _unit_frames(band, metric == "correlation")


@summing_kernel
def _unit_frames(band: Array, centred: bool) -> Array:
    frames = np.empty((len(band), 2))
    for row in range(len(band)):
        values, offset = band[row], 0.0
        if centred:
            first = np.float64(values[0])  # summing about it leaves a constant row exactly 0
            for column in range(len(values)):
                offset += values[column] - first
            offset = _add(first, offset / len(values))
        length = _length(values, (offset, 1.0), values, (0.0, 0.0))
        frames[row, 0], frames[row, 1] = offset, 0.0 if length < _SMALLEST else 1 / length
    return frames


def similar_together(rows: Array) -> Array:
    """An order in which each row follows a near one."""
    gaps = (rows**2).sum(1) - 2 * rows @ rows.T
    order, left = [0], np.arange(1, len(rows))
    while len(left):
        order.append(left[gaps[order[-1], left].argmin()])
        left = left[left != order[-1]]
    return np.array(order)


def centred_chunks(
    band: Array, rows: Array, frames: Array, centre: Array, genes: Array
) -> Iterator[Array]:
    """Some framed rows less a common centre, in float32, a chunk of rising ``genes`` at a time."""
    buffer = np.empty(len(rows) * CHUNK, np.float32)
    for start in range(0, len(genes), CHUNK):
        own = genes[start : start + CHUNK].astype(np.uint32)
        chunk = buffer[: len(rows) * len(own)].reshape(len(rows), len(own))
        _centre(band, rows, frames, own, centre[own], chunk)
        yield chunk


@summing_kernel
def squared_lengths(band: Array, frames: Array, centre: Array) -> Array:
    """Of each framed row less the centre."""
    squares = np.empty(len(band))
    for row in range(len(band)):
        total, frame = 0.0, (frames[row, 0], frames[row, 1])
        for j in range(len(centre)):
            total += _gap(band[row, j], frame, centre[j], (0.0, 1.0), 1.0) ** 2
        squares[row] = total
    return squares


@summing_kernel
def add_gaps(
    a: Array, b: Array, columns: tuple[int, int], groups: Array, partners: Array, gaps: Array
) -> None:
    """Add to ``gaps`` the squared distances within a span of ``columns``, summed in float32.

    Each row of ``gaps`` is for a group of four rows of ``a``, and its partner, a row of ``b``.
    """
    for first in range(columns[0], columns[1], CHUNK):
        genes, p = slice(first, min(first + CHUNK, columns[1])), 0
        while p < len(partners):
            # A group takes two partners at once. A third's sums would not fit AVX2's registers.
            q = p + (p + 1 < len(partners) and groups[p + 1, 0] == groups[p, 0])
            a0, a1 = a[groups[p, 0]][genes], a[groups[p, 1]][genes]
            a2, a3 = a[groups[p, 2]][genes], a[groups[p, 3]][genes]
            bp, bq = b[partners[p]][genes], b[partners[q]][genes]
            to_p = to_q = _ZEROS
            for j in range(len(bp)):
                four = a0[j], a1[j], a2[j], a3[j]
                to_p, to_q = _add_gaps(to_p, four, bp[j]), _add_gaps(to_q, four, bq[j])
            for member in range(GROUP):
                gaps[p, member] += to_p[member]
                gaps[q, member] += to_q[member] if q > p else 0
            p = q + 1


@summing_kernel
def _add_gaps(sums: Four, four: Four, value: float) -> Four:
    a, b, c, d = four[0] - value, four[1] - value, four[2] - value, four[3] - value
    return sums[0] + a * a, sums[1] + b * b, sums[2] + c * c, sums[3] + d * d


@kernel
def framed_distance(a: Array, a_frame: Array, b: Array, b_frame: Array) -> float:
    """In float64. A row with no direction is at right angles to every other."""
    if a_frame[1] == 0 or b_frame[1] == 0:
        return RIGHT_ANGLE
    return _length(a, (a_frame[0], a_frame[1]), b, (b_frame[0], b_frame[1]))


@_strict_kernel
def _length(a: Array, a_frame: Frame, b: Array, b_frame: Frame) -> float:
    squares = _sum_of_squares(a, a_frame, b, b_frame, 1.0)
    if _LEAST_SQUARES < squares < np.inf:
        return math.sqrt(squares)
    zoom = _ZOOM if squares < 1 else 1 / _ZOOM
    return math.sqrt(_sum_of_squares(a, a_frame, b, b_frame, zoom)) / zoom


@summing_kernel
def _sum_of_squares(a: Array, a_frame: Frame, b: Array, b_frame: Frame, zoom: float) -> float:
    total = 0.0
    for j in range(len(a)):
        total += _gap(a[j], a_frame, b[j], b_frame, zoom) ** 2
    return total


@kernel
def _centre(
    band: Array, rows: Array, frames: Array, genes: Array, centre: Array, out: Array
) -> None:
    is_run = genes[-1] - genes[0] == len(genes) - 1
    for position, row in enumerate(rows):
        run, offset, scale = band[row, genes[0] :], frames[row, 0], frames[row, 1]
        for j in range(len(genes)):
            value = run[j] if is_run else band[row, genes[j]]
            out[position, j] = (value - offset) * scale - centre[j]


@_strict_kernel
def _add(a: float, b: float) -> float:
    return a + b


@_strict_kernel
def _gap(a: float, a_frame: Frame, b: float, b_frame: Frame, zoom: float) -> float:
    return ((a - a_frame[0]) * a_frame[1] - (b - b_frame[0]) * b_frame[1]) * zoom
