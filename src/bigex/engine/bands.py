"""Mapping a matrix by bands, selecting from it, and bringing it into memory.

A matrix is a Dask array, for which results are lazy where they can be, or an ndarray, which is
worked on at once by a pool of threads.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
from dask.optimization import cull
from dask.task_spec import Task
from numpy.typing import DTypeLike, NDArray

from bigex.engine import budget
from bigex.engine.cluster import active_client
from bigex.engine.graphs import (
    Band,
    Call,
    Matrix,
    banded,
    dense,
    even_heights,
    from_bands,
    optimized,
    spans,
    task_bytes,
)
from bigex.engine.running import run
from bigex.engine.staging import stage
from bigex.engine.threads import threaded
from bigex.errors import BigexError
from bigex.progress import track


def map_bands(
    function: Callable[..., Band],
    x: Matrix,
    *per_row: Any,
    width: int | None = None,
    dtype: DTypeLike | None = None,
    **shared: Any,
) -> Matrix:
    """Stack ``function(band, *per_row[rows], **shared)`` over the bands of ``x``.

    ``width`` and ``dtype`` describe the result where it differs from ``x``.
    """
    width, dtype = x.shape[1] if width is None else width, x.dtype if dtype is None else dtype
    call = Call(function, per_row, shared)
    if isinstance(x, da.Array):
        return call.lazily(banded(x, width * np.dtype(dtype).itemsize), width, dtype)

    bands = spans_in_memory(x, function)
    if len(bands) == 1:
        return np.asarray(call(x, bands[0]))
    result = np.empty((len(x), width), dtype)

    def fill(rows: slice) -> None:
        result[rows] = call(x, rows)

    list(threaded(fill, bands))
    return result


def in_pieces(function: Callable[[Band], Band], values_per_row: int, band: Band) -> Band:
    """Apply a function to a few rows at a time, as it works on this many float64 values a row.

    It gets copies, which it may write in.
    """
    pieces = spans(even_heights(len(band), budget.CACHED_BAND // (8 * values_per_row)))
    return np.concatenate([function(band[rows].copy()) for rows in pieces])


def take_rows(x: Matrix, rows: NDArray[np.intp]) -> Matrix:
    """Select ascending ``rows``. Each band shrinks in place, and one with no row is not read."""
    if type(x) is not da.Array:  # an ndarray, or a store's array, which selects as it reads
        return x[rows]
    x, chosen = banded(x), np.zeros(len(x), bool)
    chosen[rows] = True
    heights = [int(chosen[band].sum()) for band in spans(x.chunks[0])]
    return banded(Call(_compress, [chosen]).lazily(x, x.shape[1], x.dtype, heights))


def merge_bands(x: da.Array, rows: int) -> da.Array:
    """Join neighbouring bands into bands of up to ``rows`` rows."""
    x, heights = banded(x), [0]
    for height in x.chunks[0]:
        if heights[-1] and heights[-1] + height > rows:
            heights.append(0)
        heights[-1] += height
    merged: da.Array = x.rechunk({0: tuple(heights)}, method="tasks")
    return merged


def iter_bands(x: Matrix) -> Iterator[Band]:
    """Compute the bands in order, a few at a time."""
    if not isinstance(x, da.Array):
        return (np.ascontiguousarray(x[rows]) for rows in spans_in_memory(x))
    x = banded(x)
    graph, [keys] = optimized(x)
    first, last = (cull(graph, key)[0] for key in (keys[:1], keys[-1:]))
    if sum(isinstance(graph[key], Task) for key in first.keys() & last.keys()) > len(keys) / 2 > 1:
        # After a shuffle each band needs all the input, which must not be read again for each.
        return iter_bands(stage(x).matrix)
    return map(np.ascontiguousarray, iter_results(x, task_bytes(x)))


def iter_results(x: da.Array, work_bytes: int) -> Iterator[Any]:
    """What the task of each band gives, in order."""
    graph, [keys] = optimized(x)
    at_once = max(budget.machines(), budget.concurrency(work_bytes))
    with track() as report:
        for start in range(0, len(keys), at_once):
            batch = keys[start : start + at_once]
            yield from run(cull(graph, batch)[0], batch, work_bytes)
            report((start + len(batch)) / len(keys))


def collect(x: Matrix) -> Band:
    """Compute a whole matrix into memory. Refuses one that the budget has no room for."""
    if not isinstance(x, da.Array):
        return x
    x = banded(x)
    if x.nbytes <= budget.SMALLEST_BAND:
        graph, [keys] = optimized(x)
        return np.concatenate(run(graph, keys, task_bytes(x)))
    with budget.reserved(int(x.nbytes), beside=task_bytes(x)):
        result = np.empty(x.shape, x.dtype)
        for rows, band in zip(spans(x.chunks[0]), iter_bands(x), strict=True):
            result[rows] = band
    return result


def collect_for(user: str, x: Matrix, float64_copies: int, advice: str) -> Band:
    """``collect``, for a ``user`` that makes working copies of the matrix."""
    needed = x.nbytes + 8 * float64_copies * x.size
    if isinstance(x, da.Array) and needed > max(budget.room(), budget.SMALLEST_BAND):
        raise BigexError(
            f"{user} needs all {x.shape[0]:,} × {x.shape[1]:,} values in memory, about "
            f"{budget.format_size(needed)} with its working copies, but the budget has "
            f"{budget.format_size(max(budget.room(), 0))} left. {advice}"
        )
    return collect(x)


def collect_if_small(x: Matrix) -> Matrix:
    """Graphs would cost more than the work, on a matrix that is no larger than a band."""
    return collect(x) if x.nbytes <= budget.SMALLEST_BAND and budget.can_hold(x.nbytes) else x


def densified(x: Any) -> Any:
    """A SciPy matrix, or a Dask array of sparse blocks, as a Dask array of dense bands."""
    if hasattr(x, "tocsr") and x.ndim == 2 and all(x.shape):
        heights = even_heights(x.shape[0], budget.band_rows(8 * x.shape[1]))
        rows = x.tocsr()
        loaders = [row_loader(rows, band, dense) for band in spans(heights)]
        return from_bands(loaders, heights, x.shape[1], x.dtype)
    is_sparse = isinstance(x, da.Array) and hasattr(da.utils.meta_from_array(x), "tocsr")
    return banded(x) if is_sparse and x.ndim == 2 else x


def row_loader(values: Any, rows: slice, convert: Callable[[Any], Band]) -> Callable[[], Band]:
    """What gives some rows of an object in memory as a band, when it is called."""
    if active_client():  # a task that travels must carry its own rows only
        return partial(convert, values[rows])
    return lambda: convert(values[rows])


def most_rows(x: Matrix) -> int:
    """How many rows of ``x`` one task can take at once, under any budget."""
    return int(budget.LARGEST_BAND // (x.shape[1] * x.itemsize) + 1)


def spans_in_memory(x: Band, function: Any = None, least: int = 0) -> list[slice]:
    """BLAS blocks its own work, and is quicker on larger bands than those that stay in cache."""
    size = budget.USUAL_BAND if hasattr(function, "any_layout") else budget.CACHED_BAND
    return spans(even_heights(len(x), max(size // (x.shape[1] * x.itemsize), least)))


def _compress(band: Band, chosen: NDArray[np.bool_]) -> Band:
    return band[chosen]
