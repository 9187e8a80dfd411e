"""Keeping, with each band of a staged matrix, some arrays that are made from it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import dask.array as da

from bigex.engine.graphs import Band, Call, even_heights, optimized, spans, task_bytes
from bigex.engine.running import persist
from bigex.engine.scratch import InMemory
from bigex.engine.staging import Staged, keeper
from bigex.engine.threads import threaded


@dataclass(frozen=True)
class _Together:
    loaders: Sequence[Callable[[], Band]]

    def __call__(self) -> tuple[Band, ...]:
        return tuple(load() for load in self.loaders)


def indexed(
    function: Callable[..., Sequence[Band]], x: Staged, *per_row: Any, rows: int, **shared: Any
) -> Staged:
    """The bands of ``x`` for ``pairwise``, each as ``(band, *function(band, ...))``.

    ``function`` is called as ``map_bands`` calls it, and gives about as many bytes as it gets. An
    ndarray is cut into bands of at most ``rows``.
    """
    index = partial(_index, function, keeper(x.matrix.nbytes))
    if (whole := x.whole) is None:
        kept = Call(index, per_row, shared).lazily(x.handles)
        graph, [keys] = optimized(kept)
        work = task_bytes(da.asarray(x.matrix))
        return replace(x, loaders=persist(graph, keys, work), name=kept.name)

    def of_band(band: slice) -> Any:
        return Call(index, per_row, shared).of_rows(band).apply(InMemory(whole[band]))

    heights = even_heights(len(whole), rows)
    loaders = list(threaded(of_band, spans(heights)))
    return Staged(loaders, heights, x.width, x.dtype, whole=whole)


def _index(function: Any, keep: Any, load: Any, *per_row: Any, **shared: Any) -> _Together:
    return _Together([load, *map(keep, function(load(), *per_row, **shared))])
