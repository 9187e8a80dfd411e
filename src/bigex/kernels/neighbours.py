"""Exact nearest neighbours, found by measuring in float64 only the pairs that bounds let through.

1. Distance within a few orthonormal directions never exceeds the true one. A first pass measures
   each query's likeliest neighbours, and this *sketch* then rules out most other pairs.
2. A float32 sum, less the most that rounding can have added, bounds the pairs that remain.
3. Pairs whose bound does not exceed the k-th best distance so far are measured.
"""

from collections.abc import Iterator

import numpy as np

from bigex.kernels import Array
from bigex.kernels.distances import (
    CHUNK,
    GROUP,
    TINY,
    add_some_gaps,
    add_squares,
    centred_chunks,
    framed_distance,
    frames_for,
    similar_together,
)
from bigex.kernels.jit import kernel
from bigex.kernels.nearest import Nearest, keep_if_nearer
from bigex.kernels.values import refuse_missing

#: The columns of a row's profile: its frame, its squared distance from the centre, its sketch.
FRAME, SQUARES, SKETCH = slice(0, 2), 2, slice(3, None)
#: Above this share of a tile's pairs, the whole product is quicker than the sparse one.
DENSE = 0.5


def survey(band: Array, metric: str, n_directions: int) -> tuple[Array, Array]:
    """From a few rows, estimate the centre and the orthonormal directions of most spread."""
    frames, rows = frames_for(band, metric), np.arange(len(band))
    zero = np.zeros(band.shape[1])
    with np.errstate(all="ignore"):
        centre = np.hstack([chunk.mean(0) for chunk in centred_chunks(band, rows, frames, zero)])
        centre = np.nan_to_num(centre, posinf=0, neginf=0).astype(np.float64)
        none = np.empty((len(centre), 0), np.float32)
        if not n_directions:
            return centre, none
        gram = sum(chunk @ chunk.T for chunk in centred_chunks(band, rows, frames, centre))
        if not TINY**0.5 < np.trace(gram) < np.inf:
            return centre, none
    values, vectors = (part[..., -n_directions:] for part in np.linalg.eigh(gram))
    leading = np.ascontiguousarray(vectors[:, values > 1e-4 * values[-1]])
    axes = np.vstack([chunk.T @ leading for chunk in centred_chunks(band, rows, frames, centre)])
    axes = axes.astype(np.float64)
    orthonormalize = np.linalg.inv(np.linalg.cholesky(axes.T @ axes)).T
    return centre, (axes @ orthonormalize).astype(np.float32)


def profile(band: Array, metric: str, centre: Array, directions: Array) -> Array:
    """What the bounds need to know of each row."""
    frames, squares = frames_for(band, metric), np.zeros(len(band))
    sketch = np.zeros((len(band), directions.shape[1]))
    with np.errstate(all="ignore"):
        for i, chunk in enumerate(centred_chunks(band, np.arange(len(band)), frames, centre)):
            add_squares(chunk, squares)
            sketch += chunk @ directions[i * CHUNK : (i + 1) * CHUNK]
    if not np.isfinite(squares).all():
        refuse_missing(band, "The search for neighbours")
    return np.column_stack([frames, squares, sketch])


class Search(Nearest):
    """It is shown tiles of the training set: twice if there is a sketch, and otherwise once."""

    def __init__(
        self,
        band: Array,
        own: Array,
        *,
        k: int,
        metric: str,
        centre: Array,
        directions: Array,
        profiles: Array,
    ) -> None:
        super().__init__(band, own, k, metric)
        self.centre = centre
        self.queries, self.training = profile(band, metric, centre, directions), profiles
        self.frames = np.ascontiguousarray(self.queries[:, FRAME])
        self.rounding = (min(CHUNK, band.shape[1]) + 16) * 2.0**-24
        self.sketched = directions.shape[1] > 0
        if self.sketched:
            self.order = similar_together(self.queries[:, SKETCH])
            self.likeliest = _likeliest(self.queries, profiles, k + int(own[0] >= 0))

    def update(self, tile: Array, rows: slice, pass_: int) -> None:
        training = self.training[rows]
        frames = np.ascontiguousarray(training[:, FRAME])
        if self.sketched and pass_ == 0:
            bounds = np.full((len(self.band), len(tile)), np.inf)
            query, rank = np.nonzero((self.likeliest >= rows.start) & (self.likeliest < rows.stop))
            bounds[query, self.likeliest[query, rank] - rows.start] = 0
        else:
            with np.errstate(all="ignore"):
                bounds = self._bounds(tile, training)
        # A retried task must find the state as it was, and one that was sent is read-only.
        best, found = self.best.copy(), self.found.copy()
        _measure(self.band, self.frames, self.own, tile, frames, rows.start, bounds, best, found)
        self.best, self.found = best, found

    def _bounds(self, tile: Array, training: Array) -> Array:
        """Lower bounds on the squared distances, or infinity for a pair that is ruled out."""
        if not self.sketched:
            return self._of_all(np.arange(len(self.band)), tile, training, np.arange(len(tile)))
        possible = self._possible(training)
        queries = self.order[possible[self.order].any(1)]
        queries = np.append(queries, queries[-1:].repeat(-len(queries) % GROUP))
        groups, columns = queries.reshape(-1, GROUP), np.flatnonzero(possible.any(0))
        wanted = np.asarray(possible[:, columns][groups].any(1))

        bounds = np.full(possible.shape, np.inf)
        if wanted.sum() > DENSE * wanted.size:
            bounds[np.ix_(queries, columns)] = self._of_all(queries, tile, training, columns)
        elif wanted.any():
            group, partners = np.nonzero(wanted)
            i, j = groups[group], columns[partners, None]
            gaps = self._gaps(groups, tile, training, columns, wanted)
            # Rounding the centred rows to float32 moves a gap by at most half of this.
            moved = 2.0**-21 * (self.queries[i, SQUARES] + training[j, SQUARES]) + TINY
            bounds[i, j] = np.nan_to_num(gaps * (1 - self.rounding) - moved, posinf=0)
        return bounds

    def _of_all(self, queries: Array, tile: Array, training: Array, columns: Array) -> Array:
        ours, theirs = (
            squares * (1 - self.rounding) - TINY
            for squares in (self.queries[queries, SQUARES], training[columns, SQUARES])
        )
        return _lower_bounds(
            _all_dots(self._chunks(queries, tile, training, columns)), ours, theirs
        )

    def _gaps(
        self, groups: Array, tile: Array, training: Array, columns: Array, wanted: Array
    ) -> Array:
        """Each group's squared distances from the columns that it wants, summed in float32."""
        starts, partners = np.append(0, wanted.sum(1).cumsum()), np.nonzero(wanted)[1].copy()
        gaps = np.zeros((len(partners) + 1, GROUP))
        # Part of a sum is a lower bound too. This much is still too far after rounding.
        enough = (
            self.best[groups, -1] ** 2 * 1.001 + 2.0**-17 * self.queries[groups, SQUARES] + 2 * TINY
        )
        if self.metric == "euclidean" and self.band.dtype == tile.dtype == np.float32:
            add_some_gaps(self.band, groups, tile, starts, columns[partners], enough, gaps)
        else:
            in_order = np.arange(groups.size).reshape(groups.shape)
            for a, b in self._chunks(groups.ravel(), tile, training, columns):
                add_some_gaps(a, in_order, b, starts, partners, enough, gaps)
        return gaps[:-1]

    def _chunks(
        self, queries: Array, tile: Array, training: Array, columns: Array
    ) -> Iterator[tuple[Array, Array]]:
        return zip(
            centred_chunks(self.band, queries, self.frames, self.centre),
            centred_chunks(tile, columns, training[:, FRAME].copy(), self.centre),
            strict=True,
        )

    def _possible(self, training: Array) -> Array:
        """The pairs whose sketches are no further apart than the query's k-th best, give or take
        the rounding of the sketches.
        """
        ours, theirs = self.queries[:, SKETCH], training[:, SKETCH]
        gaps = (ours**2).sum(1)[:, None] + (theirs**2).sum(1) - 2 * ours @ theirs.T
        lengths = np.sqrt(self.queries[:, SQUARES]) + np.sqrt(training[:, SQUARES].max())
        slack = (np.sqrt(ours.shape[1]) + 1) * self.rounding * lengths + TINY
        return ~np.asarray(gaps > ((self.best[:, -1] + slack) ** 2)[:, None])


def _all_dots(chunks: Iterator[tuple[Array, Array]]) -> Array:
    a, b = next(chunks)
    dots: Array = (product := a @ b.T).astype(np.float64)
    for a, b in chunks:
        dots += np.matmul(a, b.T, out=product)
    return dots


def _likeliest(queries: Array, training: Array, k: int) -> Array:
    """The k nearest samples if all that the sketches miss is unrelated noise."""
    sketches, step = training[:, SKETCH].T, max(1, 2**19 // len(training))
    nearest = np.empty((len(queries), k), np.intp)
    for start in range(0, len(queries), step):
        guesses = training[:, SQUARES] - 2 * queries[start : start + step, SKETCH] @ sketches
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
