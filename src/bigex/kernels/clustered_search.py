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
from bigex.kernels.nearest import NOBODY, Nearest, keep_if_nearer

#: Similar queries that meet a panel while it is in the fastest cache.
PARTY = 256


class Route(NamedTuple):
    """The queries ``starts[h] : starts[h + 1]`` have the home ``homes[h]``. After their homes they
    go through ``others``. For a query q of home a, (b − a) · q is at most ``towards[b, q]``.
    """

    homes: Array
    starts: Array
    others: Array
    towards: Array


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
    """It is shown each band with its ``Index``, in two passes.

    Where samples are sorted by type, the first bands may hold nothing near a query, and so nothing
    by which to skip. The query then puts them off until the second pass.
    """

    def __init__(self, band: Array, own: Array, *, k: int, space: Space, centres: Array) -> None:
        super().__init__(band, own, k, space.metric)
        self.space, self.centres, self.homes = space, centres, space.homes(band, centres)
        #: For each query, the first training sample of the bands that it has not put off.
        self.met_from = np.full(len(band), NOBODY)

    def update(self, tile: tuple[Array, ...], rows: slice, pass_: int) -> None:
        training, index = tile[0], Index(*tile[1:])
        # A retried task must find the state as it was, and one that was sent is read-only.
        met_from, best, found = self.met_from.copy(), self.best.copy(), self.found.copy()
        if pass_ == 0:
            met_from[(met_from == NOBODY) & (index.sizes[self.homes] > best.shape[1])] = rows.start
        due = np.flatnonzero(met_from > rows.start if pass_ else met_from <= rows.start)
        due = due[self.homes[due].argsort(kind="stable")]
        for party in (due[start : start + PARTY] for start in range(0, len(due), PARTY)):
            queries, so_far = self.band[party], (best[party], found[party])
            points, own = self.space.points(queries), self.own[party] - rows.start
            exact = Exact(queries, points.frames, training, rows.start, self.space.zoom, *so_far)
            route = self._route(points, self.homes[party], index)
            _search(points, own, route, index, _no_candidates(exact), exact)
            best[party], found[party] = so_far
        self.met_from, self.best, self.found = met_from, best, found

    def _route(self, points: Points, homes: Array, index: Index) -> Route:
        distinct, starts = np.unique(homes, return_index=True)
        towards = self.centres @ points.values.T
        towards -= (towards[homes, np.arange(len(homes))] - points.margins).astype(np.float32)
        others = index.apart[distinct].min(0).argsort()
        return Route(distinct, np.append(starts, len(homes)), others, towards)


def _no_candidates(exact: Exact) -> Candidates:
    n, k = exact.best.shape
    with np.errstate(over="ignore"):
        highs = (exact.best * exact.zoom) ** 2
    lows, columns = np.empty((n, 4 * k + 128)), np.empty((n, 4 * k + 128), np.intp)
    return Candidates(highs, highs[:, -1].copy(), lows, columns, np.zeros(n, np.intp))


@kernel
def _search(
    points: Points, own: Array, route: Route, index: Index, kept: Candidates, exact: Exact
) -> None:
    visitors, scores = np.zeros(len(own) + 4, np.intp), np.empty((4, LANES), np.float32)
    for step in range(-len(route.homes), len(route.others)):
        cluster = route.homes[step] if step < 0 else route.others[step]
        n = _choose(visitors, cluster, step < 0, route, index, kept.limits)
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
def _choose(
    visitors: Array, cluster: int, at_home: bool, route: Route, index: Index, limits: Array
) -> int:
    """List and count the queries that are ``at_home`` in a cluster, or else those within reach."""
    n, towards = 0, route.towards[cluster]
    for h, home in enumerate(route.homes):
        if at_home != (home == cluster):
            continue
        wall, apart = np.float64(index.walls[cluster, home]), np.float64(index.apart[cluster, home])
        for i in range(np.uintp(route.starts[h]), np.uintp(route.starts[h + 1])):
            gap = wall - towards[i]
            if at_home or not gap * abs(gap) > limits[i] * apart**2:
                visitors[n] = i
                n += 1
    return n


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
