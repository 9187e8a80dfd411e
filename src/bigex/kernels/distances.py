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


def centred_chunks(band: Array, rows: Array, frames: Array, centre: Array) -> Iterator[Array]:
    """Some framed rows less a common centre, in float32, a chunk of genes at a time."""
    buffer = np.empty(len(rows) * CHUNK, np.float32)
    for start in range(0, band.shape[1], CHUNK):
        part = centre[start : start + CHUNK]
        chunk = buffer[: len(rows) * len(part)].reshape(len(rows), len(part))
        _centre(band, rows, frames, start, part, chunk)
        yield chunk


@summing_kernel
def add_squares(chunk: Array, total: Array) -> None:
    for row in range(len(chunk)):
        squares = 0.0
        for column in range(chunk.shape[1]):
            squares += np.float64(chunk[row, column]) ** 2
        total[row] += squares


@summing_kernel
def add_some_gaps(
    a: Array, groups: Array, b: Array, starts: Array, partners: Array, enough: Array, gaps: Array
) -> None:
    """Add to ``gaps`` the squared distance of each group of four rows of ``a`` from its partners.

    Group g has the partners ``b[partners[starts[g]:starts[g + 1]]]``. ``gaps`` has a row for each
    entry of ``partners`` and one to spare, and a column for each member of the group. A sum may
    stop early, once it is above ``enough[g]``.
    """
    live = np.empty(len(b) + 1, np.intp)
    for first in range(0, a.shape[1], CHUNK):
        genes = slice(first, first + CHUNK)
        for group, rows in enumerate(groups):
            n = 0
            for p in range(starts[group], starts[group + 1]):
                live[n], is_open = p, False
                for member in range(GROUP):
                    is_open |= gaps[p, member] <= enough[group, member]
                n += is_open
            live[n] = -1
            a0, a1 = a[rows[0]][genes], a[rows[1]][genes]
            a2, a3 = a[rows[2]][genes], a[rows[3]][genes]
            for step in range(0, n, 2):  # a third partner's sums would not fit AVX2's registers
                p, q = live[step], live[step + 1]
                bp, bq = b[partners[p]][genes], b[partners[q]][genes]
                to_p = to_q = _ZEROS
                for j in range(len(bp)):
                    four = a0[j], a1[j], a2[j], a3[j]
                    to_p, to_q = _add_gaps(to_p, four, bp[j]), _add_gaps(to_q, four, bq[j])
                for member in range(GROUP):
                    gaps[p, member] += to_p[member]
                    gaps[q, member] += to_q[member]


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
def _centre(band: Array, rows: Array, frames: Array, start: int, centre: Array, out: Array) -> None:
    for position, row in enumerate(rows):
        values, offset, scale = band[row, start:], frames[row, 0], frames[row, 1]
        for j in range(len(centre)):
            out[position, j] = (values[j] - offset) * scale - centre[j]


@_strict_kernel
def _add(a: float, b: float) -> float:
    return a + b


@_strict_kernel
def _gap(a: float, a_frame: Frame, b: float, b_frame: Frame, zoom: float) -> float:
    return ((a - a_frame[0]) * a_frame[1] - (b - b_frame[0]) * b_frame[1]) * zoom
