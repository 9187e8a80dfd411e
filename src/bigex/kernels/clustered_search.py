"""Exact nearest neighbours among many samples of few columns, such as PCA scores.

1. A query meets its home cluster first, and then the others from near to far. It skips each one
   whose wall is further off than its k-th best so far.
2. Float32 products with the rest bound each distance from below and from above.
3. Pairs whose lower bound does not exceed the k-th upper bound are measured in float64.
"""

from typing import NamedTuple

import numpy as np

from bigex.kernels import Array
from bigex.kernels.clusters import PANEL, ROW, SLACK, Index, Points, Space
from bigex.kernels.distances import framed_distance
from bigex.kernels.jit import kernel, scanning_kernel
from bigex.kernels.lanes import LANES, first_at_most, load, multiply_add, store
from bigex.kernels.nearest import Nearest, keep_if_nearer

#: Similar queries that meet a panel while it is in the fastest cache.
PARTY = 256


class Candidates(NamedTuple):
    """For each query, the k least upper bounds, the squared distance that none of its neighbours
    exceeds, and the lower bounds and the columns of the pairs that wait to be measured.
    """

    highs: Array
    limits: Array
    lows: Array
    columns: Array
    waiting: Array


class Exact(NamedTuple):
    """The rows of both sides as they were given, and the neighbours measured so far."""

    queries: Array
    frames: Array
    training: Array
    first: int
    zoom: float
    best: Array
    found: Array


class ClusteredSearch(Nearest):
    """It is shown each band with its ``Index``. With two passes the first is for the homes alone,
    as the first band may hold nothing near a query.
    """

    def __init__(
        self, band: Array, own: Array, *, k: int, space: Space, centres: Array, last_pass: int
    ) -> None:
        super().__init__(band, own, k, space.metric)
        self.space, self.centres, self.last_pass = space, centres, last_pass
        self.homes = space.homes(band, centres)

    def update(self, tile: tuple[Array, ...], rows: slice, pass_: int) -> None:
        training, index = tile[0], Index(*tile[1:])
        # A retried task must find the state as it was, and one that was sent is read-only.
        best, found = self.best.copy(), self.found.copy()
        order = self.homes.argsort(kind="stable")
        for party in np.array_split(order, -(-len(order) // PARTY)):
            points, zoom = self.space.points(queries := self.band[party]), self.space.zoom
            so_far = best[party], found[party]
            exact = Exact(queries, points.frames, training, rows.start, zoom, *so_far)
            route = self._route(points, self.homes[party], index, pass_)
            _search(
                points, self.own[party] - rows.start, *route, index, _no_candidates(exact), exact
            )
            best[party], found[party] = so_far
        self.best, self.found = best, found

    def _route(
        self, points: Points, homes: Array, index: Index, pass_: int
    ) -> tuple[Array, Array, Array, Array]:
        """Each query's home, the homes to visit, the clusters to visit after them, and how far
        each query stands towards each of those.
        """
        distinct = np.unique(homes)
        first = distinct if pass_ == 0 else distinct[:0]
        if pass_ < self.last_pass:
            return homes, first, first[:0], np.empty((0, 0), np.float32)
        towards = self.centres @ points.values.T
        towards -= (towards[homes, np.arange(len(homes))] - points.margins).astype(np.float32)
        return homes, first, index.apart[distinct].min(0).argsort(), towards


def _no_candidates(exact: Exact) -> Candidates:
    n, k = exact.best.shape
    with np.errstate(over="ignore"):
        highs = (exact.best * exact.zoom) ** 2
    lows, columns = np.empty((n, 4 * k + 128)), np.empty((n, 4 * k + 128), np.intp)
    return Candidates(highs, highs[:, -1].copy(), lows, columns, np.zeros(n, np.intp))


@kernel
def _search(
    points: Points,
    own: Array,
    homes: Array,
    first: Array,
    others: Array,
    towards: Array,
    index: Index,
    kept: Candidates,
    exact: Exact,
) -> None:
    visitors, scores = np.zeros(len(own) + 4, np.intp), np.empty((4, LANES), np.float32)
    for step in range(len(first) + len(others)):
        cluster, n = first[step] if step < len(first) else others[step - len(first)], 0
        for i in range(len(own)):
            visitors[n], home = i, homes[i]
            if step < len(first):
                n += home == cluster
            else:
                gap = max(np.float64(index.walls[cluster, home]) - towards[cluster, i], 0.0)
                is_beyond = gap**2 > kept.limits[i] * np.float64(index.apart[cluster, home]) ** 2
                n += (home != cluster) & (not is_beyond)
        for column in range(
            index.starts[cluster] * PANEL, index.starts[cluster + 1] * PANEL, LANES
        ):
            for group in range(0, n, 4):
                if _any_near(points, visitors[group:], index.panels, column, kept.limits, scores):
                    for member in range(min(4, n - group)):
                        i = visitors[group + member]
                        _keep(i, points, own[i], scores[member], column, index.details, kept, exact)
    for i in range(len(own)):
        _measure(i, index.details, kept, exact)


@scanning_kernel
def _any_near(
    points: Points, four: Array, panels: Array, column: int, limits: Array, scores: Array
) -> bool:
    """Whether four queries have a candidate in some lanes. If so, ``scores`` gets the lower bounds,
    less the queries' floors. Nearly all the time of a search is spent here.
    """
    a, b, c, d, values, floors = four[0], four[1], four[2], four[3], points.values, points.floors
    width = values.shape[1]
    at = column // PANEL * PANEL * (width + 1) + column % PANEL
    to_a = to_b = to_c = to_d = load(panels, at + width * PANEL)
    for j in range(width):
        x = load(panels, at + j * PANEL)
        to_a, to_b = multiply_add(x, values[a, j], to_a), multiply_add(x, values[b, j], to_b)
        to_c, to_d = multiply_add(x, values[c, j], to_c), multiply_add(x, values[d, j], to_d)
    if LANES & (
        first_at_most(to_a, limits[a] - floors[a], 0)
        & first_at_most(to_b, limits[b] - floors[b], 0)
        & first_at_most(to_c, limits[c] - floors[c], 0)
        & first_at_most(to_d, limits[d] - floors[d], 0)
    ):
        return False
    store(scores, 0, to_a)
    store(scores, LANES, to_b)
    store(scores, 2 * LANES, to_c)
    store(scores, 3 * LANES, to_d)
    return True


@scanning_kernel
def _keep(
    i: int,
    points: Points,
    own: int,
    scores: Array,
    column: int,
    details: Array,
    kept: Candidates,
    exact: Exact,
) -> None:
    """Add the candidates among some lanes to those of query ``i``."""
    highs, lane = kept.highs[i], -1
    while True:
        lane = first_at_most(load(scores, 0), kept.limits[i] - points.floors[i], lane + 1)
        if lane == LANES:
            return
        if details[column + lane, ROW] == own:
            continue
        low = scores[lane] + points.floors[i]
        high, place = low + points.slacks[i] + details[column + lane, SLACK], len(highs) - 1
        if high < highs[place]:
            while place and high < highs[place - 1]:
                highs[place] = highs[place - 1]
                place -= 1
            highs[place] = high
        kept.limits[i] = min(kept.limits[i], highs[-1])
        kept.lows[i, kept.waiting[i]], kept.columns[i, kept.waiting[i]] = low, column + lane
        kept.waiting[i] += 1
        if kept.waiting[i] == kept.lows.shape[1]:
            _measure(i, details, kept, exact)


@scanning_kernel
def _measure(i: int, details: Array, kept: Candidates, exact: Exact) -> None:
    """Measure the waiting pairs of query ``i`` that can still be among its nearest."""
    for j in range(kept.waiting[i]):
        if kept.lows[i, j] <= kept.limits[i]:
            frame = details[kept.columns[i, j]]
            row = int(frame[ROW])
            distance = framed_distance(
                exact.queries[i], exact.frames[i], exact.training[row], frame
            )
            keep_if_nearer(exact.best[i], exact.found[i], distance, exact.first + row)
            kept.limits[i] = min(kept.limits[i], (exact.best[i, -1] * exact.zoom) ** 2)
    kept.waiting[i] = 0
