"""Meeting every band of one matrix with every band of another, while holding one of each."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Protocol

import dask.array as da
import numpy as np
from dask.task_spec import Task, TaskRef

from bigex.engine import budget
from bigex.engine.bands import Band, Matrix, apply, collect, merge_bands
from bigex.engine.plans import even_heights, keyed, plan_of, spans, unique
from bigex.engine.running import threaded
from bigex.engine.staging import Staged

#: Products of this many rows with as many run at full speed, and their results stay small.
TILE_ROWS = 1024
#: On a cluster, one task fetches and meets this many bytes of bands, or this many small bands.
VISIT_BYTES, MOST_VISITED = 64 * budget.MiB, 64


class Visitor(Protocol):
    """The work on some rows, which is shown the other matrix a tile at a time."""

    def meet(self, tile: Band, rows: slice, lap: int) -> None: ...

    def result(self) -> Band: ...


class _Party:
    """A visitor for each tile of a band, since a visitor's work takes memory for every pair."""

    def __init__(self, start: Callable[..., Visitor], band: Band, *per_row: Any, **shared: Any):
        self._visitors = [apply(start, band, per_row, shared, rows) for rows in _tiles(band)]

    def meet(self, tile: Band, rows: slice, lap: int) -> None:
        for visitor in self._visitors:
            visitor.meet(tile, rows, lap)

    def result(self) -> Band:
        return np.concatenate([visitor.result() for visitor in self._visitors])


def tiled(x: Matrix) -> Matrix:
    """Join small bands, as products between them would be slow, and make rows contiguous."""
    return _merged(x) if isinstance(x, da.Array) else np.ascontiguousarray(x)


def _merged(x: da.Array) -> da.Array:
    rows = budget.band_rows(x.shape[1] * x.itemsize, budget.LARGEST_BAND)
    return merge_bands(x, min(TILE_ROWS, rows))


def sweep(
    start: Callable[..., Visitor],
    x: Matrix,
    *per_row: Any,
    over: Staged,
    laps: int = 1,
    width: int,
    **shared: Any,
) -> Matrix:
    """Make a visitor from each tile of ``x``, take it ``laps`` times ``over`` a staged matrix, and
    stack the float64 results. ``start`` is called as ``map_bands`` calls its function.
    """
    over = over.reachable()
    bands = list(zip(over.loaders, spans(over.heights), strict=True))
    stops = [(load, rows, lap) for lap in range(laps) for load, rows in bands]

    if not isinstance(x, da.Array) and not over.remote:

        def travel(rows: slice) -> Band:
            visitor = apply(start, x, per_row, shared, rows)
            return _result(_visit(visitor, *_flat(stops)))

        return np.concatenate(list(threaded(travel, _fair_spans(x, over), budget.cores())))

    plan = plan_of(_merged(da.asarray(x))).then(partial(_Party, start), *per_row, **shared)
    support, tasks, name = dict(plan.support), [], unique("meet")
    tile_bytes = max(over.heights) * over.width * np.dtype(over.dtype).itemsize
    leg = min(VISIT_BYTES // tile_bytes + 1, MOST_VISITED) if over.remote else len(stops)
    for band, task in enumerate(plan.tasks):
        visitor: Any = task
        for first in range(0, len(stops), leg):
            visitor = Task(None, _visit, visitor, *_flat(stops[first : first + leg]))
            if first + leg < len(stops):
                support[name, band, first] = keyed((name, band, first), visitor, not first)
                visitor = TaskRef((name, band, first))
        tasks.append(Task(None, _result, visitor))
    widest = max(plan.widest, 0 if over.whole is not None else tile_bytes, budget.SMALLEST_BAND)
    plan = replace(plan, tasks=tasks, support=support, width=width, dtype=float, widest=widest)
    result = plan.array("sweep")
    return result if isinstance(x, da.Array) else collect(result)


def _fair_spans(x: Band, over: Staged) -> list[slice]:
    """Bands of equal height, as many for each thread, unless the work is too small to share."""
    if x.size * sum(over.heights) < 10**8 and len(x) <= TILE_ROWS:
        return [slice(0, len(x))]
    rounds = -(-len(x) // (TILE_ROWS * budget.cores()))
    return spans(even_heights(len(x), -(-len(x) // (rounds * budget.cores()))))


def _flat(stops: Sequence[tuple[Any, slice, int]]) -> list[Any]:
    # Dask sees a future only where it is an argument in its own right.
    return [[(rows, lap) for _, rows, lap in stops], *(load for load, _, _ in stops)]


def _visit(visitor: Visitor, stops: list[tuple[slice, int]], *loaders: Any) -> Visitor:
    for (rows, lap), load in zip(stops, loaders, strict=True):
        band = load()
        for tile in _tiles(band):
            visitor.meet(band[tile], slice(rows.start + tile.start, rows.start + tile.stop), lap)
    return visitor


def _tiles(band: Band) -> list[slice]:
    return spans(even_heights(len(band), TILE_ROWS))


def _result(visitor: Visitor) -> Band:
    return visitor.result()
