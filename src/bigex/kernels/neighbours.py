"""Exact nearest neighbours, found by measuring in float64 only the pairs that bounds let through.

1. A first pass measures each query's likeliest neighbours. Distances between sketches, which never
   exceed the true ones, then rule out most other pairs.
2. Part by part of the genes, a float32 sum takes the place of the sketches' distance, and rules out
   more. In the end that sum, less the most that rounding can have added, bounds each pair left.
3. Pairs whose bound does not exceed the k-th best distance so far are measured.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from bigex.kernels import Array
from bigex.kernels.distances import (
    CHUNK,
    GROUP,
    TINY,
    add_gaps,
    centred_chunks,
    framed_distance,
    similar_together,
)
from bigex.kernels.jit import kernel
from bigex.kernels.nearest import Nearest, keep_if_nearer
from bigex.kernels.sketches import FRAME, SKETCH, SQUARES, profile

#: Above this share of a tile's pairs, the whole product is quicker than the sparse one.
DENSE = 0.6


class Search(Nearest):
    """It is shown tiles of the training set: twice if there is a sketch, and otherwise once."""

    def __init__(self, band: Array, own: Array, *, k: int, profiles: Array, **space: Any) -> None:
        """``space`` is what ``survey`` gave, and ``profiles`` are those of the training set."""
        super().__init__(band, own, k, space["metric"])
        self.centre, self.n_directions = space["centre"], space["directions"].shape[2]
        self.parts = list(pairwise([0, *space["sketched"][1:, 0].tolist(), band.shape[1]]))
        self.queries, self.training = profile(band, **space), profiles
        self.frames = np.ascontiguousarray(self.queries[:, FRAME])
        # The most relative error of a float32 sum over a chunk, and of a few more operations.
        self.rounding = (min(CHUNK, band.shape[1]) + 16) * 2.0**-24
        if self.n_directions:
            with np.errstate(all="ignore"):
                self.sketches = self.queries[:, SKETCH].astype(np.float32)
                self.order = similar_together(self.sketches)
                self.likeliest = _likeliest(self.sketches, profiles, k + int(own[0] >= 0))

    def update(self, tile: Array, rows: slice, pass_: int) -> None:
        frames = np.ascontiguousarray(self.training[rows, FRAME])
        if self.n_directions and pass_ == 0:
            bounds = np.full((len(self.band), len(tile)), np.inf)
            bounds[self._likeliest_among(rows)] = 0
        else:
            with np.errstate(all="ignore"):
                bounds = self._bounds(tile, rows)
        # A retried task must find the state as it was, and one that was sent is read-only.
        best, found = self.best.copy(), self.found.copy()
        _measure(self.band, self.frames, self.own, tile, frames, rows.start, bounds, best, found)
        self.best, self.found = best, found

    def _likeliest_among(self, rows: slice) -> tuple[Array, Array]:
        query, rank = np.nonzero((self.likeliest >= rows.start) & (self.likeliest < rows.stop))
        return query, self.likeliest[query, rank] - rows.start

    def _bounds(self, tile: Array, rows: slice) -> Array:
        """Lower bounds on the squared distances, or infinity for a pair that is ruled out."""
        training = self.training[rows]
        if not self.n_directions:
            return self._of_all(np.arange(len(self.band)), tile, training, np.arange(len(tile)))
        room = self._room(training)
        room[self._likeliest_among(rows)] = -np.inf  # they have been measured
        possible = ~(room < 0)  # NaN rules nothing out
        queries = self.order[possible[self.order].any(1)]
        queries = np.append(queries, queries[-1:].repeat(-len(queries) % GROUP))
        groups = queries.reshape(-1, GROUP)
        wanted = np.asarray(possible[groups].any(1))
        columns = np.flatnonzero(wanted.any(0))

        bounds = np.full(possible.shape, np.inf)
        if wanted.sum() > DENSE * len(groups) * len(columns):
            bounds[np.ix_(queries, columns)] = self._of_all(queries, tile, training, columns)
        else:
            group, j = np.nonzero(wanted)
            self._narrow(bounds, groups[group], np.ascontiguousarray(j), room, tile, training)
        return bounds

    def _narrow(
        self, bounds: Array, i: Array, j: Array, room: Array, tile: Array, training: Array
    ) -> None:
        """Fill in the ``bounds`` of each group of queries ``i`` with its partner ``j``, unless the
        sum over some of the parts leaves none of the group any ``room``.
        """
        sketches, n = training[:, SKETCH].astype(np.float32), self.n_directions
        room, gaps = room[i, j[:, None]].astype(float), np.zeros(i.shape)
        for part, genes in enumerate(self.parts):
            # What the sketches had claimed for this part is given back, and its true sum is taken.
            add_gaps(self.sketches, sketches, (part * n, (part + 1) * n), i, j, room)
            self._add_gaps(tile, training, genes, i, j, gaps)
            left = ~((room < gaps) & (gaps < np.inf)).all(1)
            i, j, room, gaps = i[left], j[left], room[left], gaps[left]
        # Rounding the centred rows to float32 moves a gap by at most half of this.
        moved = 2.0**-21 * (self.queries[i, SQUARES] + training[j[:, None], SQUARES]) + TINY
        bounds[i, j[:, None]] = np.nan_to_num(gaps * (1 - self.rounding) - moved, posinf=0)

    def _room(self, training: Array) -> Array:
        """How far each pair's squared distance may exceed its sketches', and still match the
        query's k-th best. It is NaN after an overflow.

        Errors are counted in ``rounding`` times the sum of the pair's ``SQUARES``. Making sketches
        of r directions costs up to 4(√r + 1), their product here 1, giving parts of it back 2,
        and the sums over genes 3. The rest is to spare, as is the thousandth of the k-th best.
        """
        sketches = training[:, SKETCH].astype(np.float32)
        slack = (4 * np.sqrt(self.n_directions) + 12) * self.rounding
        ours, theirs = (
            slack * profiles[:, SQUARES] - np.square(own, dtype=float).sum(1) + 2 * TINY
            for profiles, own in ((self.queries, self.sketches), (training, sketches))
        )
        room: Array = 2 * self.sketches @ sketches.T
        room += (ours + self.best[:, -1] ** 2 * 1.001).astype(np.float32)[:, None]
        room += theirs.astype(np.float32)
        room[room == -np.inf] = np.nan
        return room

    def _of_all(self, queries: Array, tile: Array, training: Array, columns: Array) -> Array:
        ours, theirs = (
            squares * (1 - self.rounding) - TINY
            for squares in (self.queries[queries, SQUARES], training[columns, SQUARES])
        )
        chunks = self._chunks(queries, tile, training, columns, (0, tile.shape[1]))
        return _lower_bounds(_all_dots(chunks), ours, theirs)

    def _add_gaps(
        self, tile: Array, training: Array, genes: tuple[int, int], i: Array, j: Array, gaps: Array
    ) -> None:
        if self.metric == "euclidean" and self.band.dtype == tile.dtype == np.float32:
            add_gaps(self.band, tile, genes, i, j, gaps)
            return
        (queries, i), (columns, j) = (np.unique(rows, return_inverse=True) for rows in (i, j))
        for a, b in self._chunks(queries, tile, training, columns, genes):
            add_gaps(a, b, (0, a.shape[1]), i.reshape(gaps.shape), j, gaps)

    def _chunks(
        self, queries: Array, tile: Array, training: Array, columns: Array, genes: tuple[int, int]
    ) -> Iterator[tuple[Array, Array]]:
        return zip(
            centred_chunks(self.band, queries, self.frames, self.centre, np.arange(*genes)),
            centred_chunks(
                tile, columns, training[:, FRAME].copy(), self.centre, np.arange(*genes)
            ),
            strict=True,
        )


def _all_dots(chunks: Iterator[tuple[Array, Array]]) -> Array:
    a, b = next(chunks)
    dots: Array = (product := a @ b.T).astype(np.float64)
    for a, b in chunks:
        dots += np.matmul(a, b.T, out=product)
    return dots


def _likeliest(sketches: Array, training: Array, k: int) -> Array:
    """The k nearest samples if all that the sketches miss is unrelated noise."""
    squares, theirs = (training[:, at].astype(np.float32) for at in (SQUARES, SKETCH))
    nearest, step = np.empty((len(sketches), k), np.intp), max(1, 2**20 // len(training))
    for start in range(0, len(sketches), step):
        guesses = squares - 2 * sketches[start : start + step] @ theirs.T
        nearest[start : start + step] = guesses.argpartition(k - 1)[:, :k]
    return nearest


@kernel
def _lower_bounds(dots: Array, ours: Array, theirs: Array) -> Array:
    """In place. A product that overflowed bounds nothing."""
    for i in range(len(ours)):
        for j in range(len(theirs)):
            bound = ours[i] + theirs[j] - 2 * dots[i, j]
            dots[i, j] = bound if bound < np.inf else 0.0
    return dots


@kernel
def _measure(
    band: Array,
    frames: Array,
    own: Array,
    tile: Array,
    tile_frames: Array,
    first: int,
    bounds: Array,
    best: Array,
    found: Array,
) -> None:
    """Measure each pair that its bound allows, and keep the best by distance and then position."""
    k = best.shape[1]
    open_ = np.empty(len(tile), np.intp)
    for i in range(len(band)):
        bound, n, limit = bounds[i], 0, min(best[i, k - 1] ** 2, 1e308)
        allowed = 0
        for j in range(len(tile)):  # in vector code, and for most tiles all that there is to do
            allowed += bound[j] <= limit
        for j in range(len(tile) if allowed else 0):
            if bound[j] <= limit and first + j != own[i]:
                open_[n] = j
                n += 1
        for step in range(n):
            if step < k:  # the lowest bounds go first, which closes the door on the rest
                for other in range(step + 1, n):
                    if bound[open_[other]] < bound[open_[step]]:
                        open_[step], open_[other] = open_[other], open_[step]
            j = open_[step]
            if bound[j] > best[i, k - 1] ** 2 or _holds(found[i], first + j):
                continue
            distance = framed_distance(band[i], frames[i], tile[j], tile_frames[j])
            keep_if_nearer(best[i], found[i], distance, first + j)


@kernel
def _holds(values: Array, wanted: int) -> bool:
    held = False
    for value in values:
        held |= value == wanted
    return held
