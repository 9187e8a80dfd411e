"""Mapping and reducing a matrix by bands, which are blocks of whole rows.

A matrix is a Dask array, for which results are lazy where they can be, or an ndarray, which is
worked on at once by a pool of threads. Either way a function is given C-contiguous bands, unless
it is marked as taking ``any_layout``.
"""

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, TypeAlias, TypeVar

import dask.array as da
import numpy as np
from dask.optimization import cull
from dask.task_spec import Task, TaskRef
from numpy.typing import DTypeLike, NDArray

from bigex.engine import budget
from bigex.engine.cluster import by_holder
from bigex.engine.plans import Plan, even_heights, plan_of, spans, unique
from bigex.engine.running import run, threaded
from bigex.progress import track

Band: TypeAlias = NDArray[Any]
Matrix: TypeAlias = NDArray[Any] | da.Array
Summary = TypeVar("Summary")

#: An ndarray is cut into bands of this size, which stay in the processor's cache. BLAS blocks its
#: own work, and is quicker on larger ones.
CACHED_BAND = 8 * budget.MiB
TASKS_PER_CORE, LONGEST_RUN = 4, 8


def from_bands(
    loaders: Sequence[Callable[[], Band]], heights: Sequence[int], width: int, dtype: DTypeLike
) -> da.Array:
    """A lazy matrix whose bands come from calling ``loaders``."""
    return Plan([Task(None, load) for load in loaders], heights, width, dtype).array("load")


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
    if isinstance(x, da.Array):
        plan = plan_of(x).then(function, *per_row, **shared)
        return replace(plan, width=width, dtype=dtype).array("map")

    bands = _spans_in_memory(x, function)
    if len(bands) == 1:
        return apply(function, x, per_row, shared, bands[0])
    result = np.empty((len(x), width), dtype)

    def fill(rows: slice) -> None:
        result[rows] = apply(function, x, per_row, shared, rows)

    list(threaded(fill, bands, budget.cores()))
    return result


def fold(
    function: Callable[..., Summary],
    combine: Callable[[Summary, Summary], Summary],
    x: Matrix,
    *per_row: Any,
    **shared: Any,
) -> Summary:
    """Summarize each band as ``map_bands`` would, and ``combine`` the summaries. One pass."""
    if isinstance(x, da.Array):
        plan = plan_of(x).then(function, *per_row, **shared)
        graph, parts = replace(plan, tasks=_in_runs(plan.tasks, combine)).graph("summarize")
        total = add_reduction(graph, parts, combine)
        summary: Summary = run(graph, [total], plan.task_bytes)[0]
        return summary

    bands = _spans_in_memory(x, function)
    summarize = functools.partial(apply, function, x, per_row, shared)
    return functools.reduce(combine, threaded(summarize, bands, budget.cores()))


def reduce_whole(function: Callable[..., Summary], x: Matrix, **shared: Any) -> Summary:
    """Call ``function`` on all of a small matrix, where the matrix is."""
    if not isinstance(x, da.Array):
        return apply(function, x, (), shared, slice(None))
    plan = plan_of(merge_bands(x, len(x))).then(function, **shared)
    summary: Summary = run(*plan.graph("whole"), plan.task_bytes)[0]
    return summary


def apply(
    function: Callable[..., Summary],
    x: Band,
    per_row: Sequence[Any],
    shared: dict[str, Any],
    rows: slice,
) -> Summary:
    """Call ``function`` on one band of an ndarray."""
    band = x[rows] if hasattr(function, "any_layout") else np.ascontiguousarray(x[rows])
    return function(band, *(values[rows] for values in per_row), **shared)


def add_reduction(graph: dict[Any, Any], parts: list[Any], combine: Callable[..., Any]) -> Any:
    """Add tasks that combine ``parts`` into one, and give its key.

    A running total holds one summary at a time where a tree holds many. A cluster keeps one total
    for each worker, and combines those last.
    """
    name = unique("combine")

    def chain(keys: list[Any]) -> Any:
        total = keys[0]
        for key in keys[1:]:
            step = (name, len(graph))
            graph[step] = Task(step, combine, TaskRef(total), TaskRef(key))
            total = step
        return total

    lanes = spans(even_heights(len(parts), -(-len(parts) // budget.machines())))
    return chain([chain(parts[lane]) for lane in lanes])


def take_rows(x: Matrix, rows: NDArray[np.intp]) -> Matrix:
    """Select ascending ``rows``. Each band shrinks in place, and one with no row is not read."""
    if type(x) is not da.Array:  # an ndarray, or a store's array, which selects as it reads
        return x[rows]
    plan = plan_of(x)
    tasks, heights = [], []
    for task, band in zip(plan.tasks, spans(plan.heights), strict=True):
        first, last = np.searchsorted(rows, [band.start, band.stop])
        if last > first:
            tasks.append(Task(None, np.take, task, rows[first:last] - band.start, axis=0))
            heights.append(int(last - first))
    return replace(plan, tasks=tasks, heights=heights, widest=plan.band_bytes).array("take")


def merge_bands(x: da.Array, rows: int) -> da.Array:
    """Join neighbouring bands into bands of up to ``rows`` rows."""
    plan = plan_of(x)
    groups: list[list[Task]] = []
    heights: list[int] = []
    for task, height in zip(plan.tasks, plan.heights, strict=True):
        if not groups or heights[-1] + height > rows:
            groups.append([])
            heights.append(0)
        groups[-1].append(task)
        heights[-1] += height
    tasks = [group[0] if len(group) == 1 else Task(None, _stack, *group) for group in groups]
    return replace(plan, tasks=tasks, heights=heights, widest=plan.band_bytes).array("merge")


def iter_bands(x: Matrix) -> Iterator[Band]:
    """Compute the bands in order, a few at a time."""
    if not isinstance(x, da.Array):
        yield from (np.ascontiguousarray(x[rows]) for rows in _spans_in_memory(x))
        return
    plan = plan_of(x)
    graph, keys = plan.graph("band")
    at_once = max(budget.machines(), budget.concurrency(plan.task_bytes))
    with track() as report:
        for start in range(0, len(keys), at_once):
            batch = keys[start : start + at_once]
            yield from run(cull(graph, batch)[0], batch, plan.task_bytes)
            report((start + len(batch)) / len(keys))


def collect(x: Matrix) -> Band:
    """Compute a whole matrix into memory. Refuses one that the budget has no room for."""
    if not isinstance(x, da.Array):
        return x
    plan = plan_of(x)
    if x.nbytes <= budget.SMALLEST_BAND:
        return _stack(*run(*plan.graph("collect"), plan.task_bytes))
    budget.concurrency(plan.task_bytes, shared_bytes=int(x.nbytes))
    result = np.empty(x.shape, x.dtype)
    with budget.reserved(result.nbytes):
        for rows, band in zip(spans(plan.heights), iter_bands(x), strict=True):
            result[rows] = band
    return result


def _in_runs(tasks: Sequence[Task], combine: Callable[..., Any]) -> list[Task]:
    """Let one task summarize several bands in turn, while that leaves enough to share out."""
    enough = TASKS_PER_CORE * max(budget.cores(), budget.machines())
    longest = min(len(tasks) // enough, LONGEST_RUN)
    return [
        functools.reduce(lambda total, task: Task(None, combine, total, task), group[run])
        for group in by_holder(tasks)
        for run in spans(even_heights(len(group), longest))
    ]


def _spans_in_memory(x: Band, function: Any = None) -> list[slice]:
    size = budget.USUAL_BAND if hasattr(function, "any_layout") else CACHED_BAND
    return spans(even_heights(len(x), size // (x.shape[1] * x.itemsize)))


def _stack(*bands: Band) -> Band:
    return np.concatenate(bands)
