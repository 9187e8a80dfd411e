"""Showing every band of one matrix every band of another, while holding one of each."""

from collections.abc import Callable, Sequence
from operator import methodcaller
from typing import Any, Protocol

import dask.array as da
import numpy as np
from dask.task_spec import Task, TaskRef
from dask.tokenize import tokenize

from bigex.engine import budget
from bigex.engine.bands import collect, merge_bands
from bigex.engine.graphs import Band, Call, Matrix, even_heights, from_graph, spans, split_bands
from bigex.engine.staging import Staged
from bigex.engine.threads import threaded

#: Products of this many rows with as many run at full speed, and their results stay small.
TILE_ROWS = 1024
#: On a cluster, one task fetches and works through this many bytes of bands, or this many bands.
FETCHED_BYTES, MOST_FETCHED = 64 * budget.MiB, 64


class Accumulator(Protocol):
    """The work on some rows, which is shown the other matrix a tile at a time.

    A band that is ``indexed`` is one tile.
    """

    def update(self, tile: Any, rows: slice, pass_: int) -> None: ...

    def result(self) -> Band: ...


def tiled(x: Matrix) -> Matrix:
    """Join small bands, as products between them would be slow, and make rows contiguous."""
    return _merged(x, TILE_ROWS) if isinstance(x, da.Array) else np.ascontiguousarray(x)


def pairwise(
    start: Callable[..., Accumulator],
    x: Matrix,
    *per_row: Any,
    over: Staged,
    passes: int = 1,
    height: int | None = None,
    width: int,
    **shared: Any,
) -> Matrix:
    """Make an accumulator from each tile of ``x``, update it in ``passes`` over a staged matrix,
    and stack the float64 results. ``start`` is called as ``map_bands`` calls its function.

    A tile of ``x`` has at most ``height`` rows, by default ``TILE_ROWS``.
    """
    over, height = over.reachable(), height or TILE_ROWS
    loaders: Any = over.loaders
    if isinstance(x, da.Array) or over.remote:
        loaders = [TaskRef((over.name, band, 0)) for band in range(len(loaders))]
    bands = list(zip(loaders, spans(over.heights), strict=True))
    updates = [(load, rows, pass_) for pass_ in range(passes) for load, rows in bands]

    if loaders is over.loaders:
        assert not isinstance(x, da.Array)

        results = np.empty((len(x), width))

        def accumulate(rows: slice) -> None:
            state = Call(start, per_row, shared)(x, rows)
            results[rows] = _update(state, *_flat(updates)).result()

        list(threaded(accumulate, _fair_spans(x, over, height)))
        return results

    # The work takes memory for every pair, so no accumulator gets more than a tile.
    tiles = in_tiles(da.asarray(x), height)
    started = Call(start, per_row, shared).lazily(tiles)
    name, graph = f"pairwise-{tokenize(started.name, over.name, passes)}", dict[Any, Any]()
    tile_bytes = max(over.heights) * over.width * np.dtype(over.dtype).itemsize
    step = min(FETCHED_BYTES // tile_bytes + 1, MOST_FETCHED) if over.remote else len(updates)
    for band in range(started.numblocks[0]):
        state: Any = (started.name, band, 0)
        for first in range(0, len(updates), step):
            key = (f"update-{name}", band, first)
            graph[key] = Task(key, _update, TaskRef(state), *_flat(updates[first : first + step]))
            state = key
        graph[name, band, 0] = Task((name, band, 0), methodcaller("result"), TaskRef(state))
    # Naming the staged matrix lets its bands count in the memory of a task.
    used = started, over.handles if over.whole is not None else da.asarray(over.matrix)
    result = from_graph(graph, name, started.chunks[0], width, float, *used)
    return result if isinstance(x, da.Array) else collect(result)


def in_tiles(x: da.Array, height: int) -> da.Array:
    """Bands of at most ``height`` rows, and as near to that as the budget allows."""
    return split_bands(_merged(x, height), height)


def _merged(x: da.Array, height: int) -> da.Array:
    rows = budget.band_rows(x.shape[1] * x.itemsize, budget.LARGEST_BAND)
    return merge_bands(x, min(height, rows))


def _fair_spans(x: Band, over: Staged, height: int) -> list[slice]:
    """Bands of equal height, as many for each thread, unless the work is too small to share."""
    if x.size * sum(over.heights) < 10**8 and len(x) <= height:
        return [slice(0, len(x))]
    rounds = -(-len(x) // (height * budget.cores()))
    return spans(even_heights(len(x), -(-len(x) // (rounds * budget.cores()))))


def _flat(updates: Sequence[tuple[Any, slice, int]]) -> list[Any]:
    # Dask sees a future only where it is an argument in its own right.
    return [[(rows, pass_) for _, rows, pass_ in updates], *(load for load, _, _ in updates)]


def _update(state: Accumulator, places: list[tuple[slice, int]], *loaders: Any) -> Accumulator:
    for (rows, pass_), load in zip(places, loaders, strict=True):
        if isinstance(band := load(), tuple):
            state.update(band, rows, pass_)
            continue
        for tile in _tiles(band):
            state.update(band[tile], slice(rows.start + tile.start, rows.start + tile.stop), pass_)
    return state


def _tiles(band: Band) -> list[slice]:
    return spans(even_heights(len(band), TILE_ROWS))
