"""Finding, for each gene, the first earlier gene whose |Pearson r| with it is above a threshold.

Products in float32 only rule pairs out, inside a bound on their rounding. Every pair that they
leave open is decided in float64 from the values themselves. Rows are genes, and columns samples.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from bigex.kernels import Array
from bigex.kernels.jit import kernel, summing_kernel

#: The samples are multiplied in up to this many parts, each long enough to run at full speed.
MOST_PARTS, SHORTEST_PART = 12, 512
#: Deciding one pair in float64 costs as much as this many pairs in a float32 product.
PAIR_COST = 32


class Genes(NamedTuple):
    """Some ``rows`` of ``values``, with what standardizes them and how many values each lacks."""

    values: Array
    rows: Array
    mean: Array
    scale: Array
    gaps: Array

    def standardized(self, part: slice) -> tuple[Array, Array]:
        """Part of each gene as a centred unit vector with 0 for NaN, and its sum of squares."""
        return _standardize(self.values, self.rows, self.mean, self.scale, part.start, part.stop)


class EarlierPartners:
    """An accumulator whose result is each gene's partner's position, or -1.

    ``statistics`` has the mean, 1/norm and gap count of every gene. 1/norm is 0 for a constant one.
    """

    def __init__(self, band: Array, positions: Array, statistics: Array, threshold: float) -> None:
        self.band, self.positions = band, positions
        self.statistics, self.threshold = statistics, threshold
        self.partners = np.full(len(band), -1)

    def update(self, tile: Array, rows: slice, pass_: int) -> None:
        theirs, varies = np.arange(rows.start, rows.stop), self.statistics[1] > 0
        undecided = (self.partners < 0) & varies[self.positions] & (self.positions > rows.start)
        earlier = varies[theirs] & (theirs < self.positions[-1])
        if not (undecided.any() and earlier.any()):
            return
        own, theirs = self.positions[undecided], theirs[earlier]
        a = Genes(self.band, np.flatnonzero(undecided), *self.statistics.take(own, axis=1))
        b = Genes(tile, np.flatnonzero(earlier), *self.statistics.take(theirs, axis=1))
        ends = np.searchsorted(theirs, own)
        open_ = _open_pairs(a, b, ends, self.threshold)
        found = _first_above(a.values, a.rows, b.values, b.rows, open_, self.threshold)
        self.partners[undecided] = np.where(found < 0, -1, theirs[found])

    def result(self) -> Array:
        return self.partners[:, None].astype(np.float64)


def _open_pairs(a: Genes, b: Genes, ends: Array, threshold: float) -> Array:
    """Mark the pairs that may be above the threshold, in each row up to its end.

    The samples still to come can add no more than the product of their norms, so the
    multiplication stops once few enough pairs could still get there.
    """
    n = a.values.shape[1]
    length = -(-n // min(max(n // SHORTEST_PART, 1), MOST_PARTS))
    parts = [slice(start, min(start + length, n)) for start in range(0, n, length)]
    rounding = (length + len(parts) + 16) * float(np.finfo(np.float32).eps)

    needed = _needed(a, b, parts, threshold, rounding)
    sums, product = np.zeros_like(needed), np.empty_like(needed)
    open_ = np.zeros(needed.shape, bool)
    left_a, left_b = np.ones(len(a.rows)), np.ones(len(b.rows))
    for part in parts:
        (unit_a, used_a), (unit_b, used_b) = a.standardized(part), b.standardized(part)
        np.matmul(unit_a, unit_b.T, out=product)
        left_a, left_b = left_a - used_a, left_b - used_b
        norms = (np.sqrt(np.abs(left) + rounding, dtype=np.float32) for left in (left_a, left_b))
        count = _add_and_mark(product, sums, needed, next(norms), next(norms), ends, open_)
        if count * PAIR_COST <= sums.size * (1 - part.stop / n):
            break
    return open_


def _needed(a: Genes, b: Genes, parts: list[slice], threshold: float, rounding: float) -> Array:
    """The size that each pair's product must pass, if its correlation is to pass the threshold."""
    shape = len(a.rows), len(b.rows)
    if not (a.gaps.any() or b.gaps.any()):
        return np.full(shape, threshold - rounding, np.float32)
    lost_a, lost_b = np.ascontiguousarray(_lost(a, b, parts).T), _lost(b, a, parts)
    return _needed_with_gaps(lost_a, lost_b, a.gaps, b.gaps, a.values.shape[1], threshold, rounding)


def _lost(genes: Genes, others: Genes, parts: list[slice]) -> Array:
    """The share of each gene's squares that lies in the gaps of each other, as (others, genes)."""
    lost = np.zeros((len(others.rows), len(genes.rows)), np.float32)
    for part in parts if others.gaps.any() else []:
        gaps = csr_array(np.isnan(others.values[others.rows, part]), dtype=np.float32)
        lost += gaps @ np.square(genes.standardized(part)[0].T, order="C")
    return lost


@kernel
def _needed_with_gaps(
    lost_a: Array, lost_b: Array, gaps_a: Array, gaps_b: Array, n: int, r: float, rounding: float
) -> Array:
    """Over the samples that a pair shares, each gene loses some squares, and its mean moves.

    Its sum there is minus its sum in the other's gaps, and that has a square of at most the
    number of those gaps times the squares lost in them.
    """
    needed = np.empty_like(lost_a)
    for i in range(len(gaps_a)):
        for j in range(len(gaps_b)):
            shared = max(n - gaps_a[i] - gaps_b[j], 1)
            a, b = lost_a[i, j] + rounding, lost_b[i, j] + rounding
            moved_a, moved_b = a * gaps_b[j] / shared, b * gaps_a[i] / shared
            spread = np.sqrt(max(1 - a - moved_a, 0) * max(1 - b - moved_b, 0))
            needed[i, j] = r * spread - np.sqrt(moved_a * moved_b) - rounding
    return needed


@summing_kernel
def _standardize(
    values: Array, rows: Array, mean: Array, scale: Array, start: int, stop: int
) -> tuple[Array, Array]:
    result, squares = np.empty((len(rows), stop - start), np.float32), np.empty(len(rows))
    for i, row in enumerate(rows):
        part, centre, factor, total = values[row, start:stop], mean[i], scale[i], 0.0
        for j in range(len(part)):
            unit = 0.0 if np.isnan(part[j]) else (part[j] - centre) * factor
            result[i, j] = unit
            total += unit * unit
        squares[i] = total
    return result, squares


@kernel
def _add_and_mark(
    product: Array,
    sums: Array,
    needed: Array,
    left_a: Array,
    left_b: Array,
    ends: Array,
    out: Array,
) -> int:
    count = 0
    for i, end in enumerate(ends):
        left = left_a[i]
        for j in range(end):
            sums[i, j] += product[i, j]
        for j in range(end):
            reaches = abs(sums[i, j]) + left * left_b[j] > needed[i, j]
            out[i, j] = reaches
            count += reaches
    return count


@kernel
def _first_above(
    a: Array, rows_a: Array, b: Array, rows_b: Array, open_: Array, threshold: float
) -> Array:
    found = np.full(len(rows_a), -1)
    for i in range(len(rows_a)):
        for j in range(len(rows_b)):
            if open_[i, j] and _strength(a[rows_a[i]], b[rows_b[j]]) > threshold:
                found[i] = j
                break
    return found


@summing_kernel
def _strength(a: Array, b: Array) -> float:
    """|r| over the samples that both have, or 0 if either is constant there."""
    origin_a = origin_b = 0.0
    for i in range(len(a)):
        if not (np.isnan(a[i]) or np.isnan(b[i])):
            origin_a, origin_b = a[i], b[i]
            break
    n = x = y = xx = yy = xy = 0.0
    for i in range(len(a)):
        dx, dy = a[i] - origin_a, b[i] - origin_b
        shared = not (np.isnan(dx) | np.isnan(dy))
        dx, dy = dx if shared else 0.0, dy if shared else 0.0
        n += 1.0 if shared else 0.0
        x, y, xx, yy, xy = x + dx, y + dy, xx + dx * dx, yy + dy * dy, xy + dx * dy
    spread = np.sqrt(n * xx - x * x) * np.sqrt(n * yy - y * y)
    return min(abs(n * xy - x * y) / spread, 1.0) if spread > 0 else 0.0
