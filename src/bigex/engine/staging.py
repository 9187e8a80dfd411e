"""Computing a matrix once for many passes: into memory, into scratch or into the workers."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import dask.array as da
import numpy as np
from dask.task_spec import Task, TaskRef
from numpy.typing import DTypeLike

from bigex.engine import budget
from bigex.engine.bands import Band, Matrix, Summary, add_reduction, fold, merge_bands
from bigex.engine.cluster import active_client
from bigex.engine.plans import Plan, even_heights, keyed, plan_of, spans, unique
from bigex.engine.running import run, submit
from bigex.engine.scratch import Held, Parked
from bigex.errors import BigexError


@dataclass(frozen=True)
class Staged:
    """Computed bands. Their storage is released with the last reference to them.

    Each of ``loaders`` gives a band when called, or is the future of such a callable.
    """

    loaders: Sequence[Any]
    heights: Sequence[int]
    width: int
    dtype: DTypeLike
    whole: Band | None = None

    @property
    def matrix(self) -> Matrix:
        if self.whole is not None:
            return self.whole
        tasks = [Task(None, operator.call, load) for load in self.reachable().loaders]
        return Plan(tasks, self.heights, self.width, self.dtype).array("staged")

    @property
    def remote(self) -> bool:
        return isinstance(self.loaders[0], TaskRef)

    def reachable(self) -> "Staged":
        """The same bands for the scheduler now in use, fetched if they lie on another."""
        if not self.remote or self.loaders[0].client is active_client():
            return self
        return replace(self, loaders=self._fetched())

    def __reduce__(self) -> tuple[Any, ...]:
        loaders = self._fetched() if self.remote else self.loaders
        return Staged, (loaders, self.heights, self.width, self.dtype, self.whole)

    def _fetched(self) -> list[Any]:
        if self.loaders[0].client.status != "running":
            raise BigexError(
                "This model's training set was on a cluster whose client has closed. Fit it again, "
                "and save or pickle it before the client closes."
            )
        return [future.result() for future in self.loaders]


def stage(x: Matrix) -> Staged:
    """Compute ``x`` and keep it. An ndarray is kept as it is."""
    if not isinstance(x, da.Array):
        return Staged([Held(x)], [len(x)], x.shape[1], x.dtype, whole=x)
    plan = plan_of(x)
    loaders = _keep(*plan.then(_keeper(x.nbytes)).graph("stage"), plan.task_bytes)
    return Staged(loaders, plan.heights, plan.width, plan.dtype)


def stage_and_fold(
    function: Callable[..., tuple[Band, Summary]],
    combine: Callable[[Summary, Summary], Summary],
    x: Matrix,
    *per_row: Any,
    dtype: DTypeLike,
    **shared: Any,
) -> tuple[Matrix, Summary]:
    """In one pass, stage the band and fold the summary that ``function`` gives for each band."""
    if not isinstance(x, da.Array):
        result = np.empty(x.shape, dtype)

        def fill(band: Band, out: Band, *own_rows: Any) -> Summary:
            out[:], summary = function(band, *own_rows, **shared)
            return summary

        return result, fold(fill, combine, x, result, *per_row)

    keep = _keeper(x.size * np.dtype(dtype).itemsize)
    plan = plan_of(x).then(function, *per_row, **shared).then(_keep_first, keep=keep)
    graph, pairs = plan.graph("stage")
    kept, parts = (_add_picks(graph, pairs, position) for position in (0, 1))
    total = add_reduction(graph, parts, combine)
    *loaders, summary = _keep(graph, [*kept, total], plan.task_bytes)
    staged = Staged(loaders, plan.heights, plan.width, dtype)
    return staged.matrix, summary.result() if staged.remote else summary


def stage_transposed(x: Matrix) -> Matrix:
    """Give ``x.T`` in bands of its own rows, such as whole genes, after one pass over ``x``."""
    if not isinstance(x, da.Array):
        return x.T
    down, across = (budget.band_rows(side * x.itemsize, budget.LARGEST_BAND) for side in x.shape)
    plan = plan_of(merge_bands(x, across))
    turned = plan.then(_turn).then(_keeper(x.nbytes))
    loaders = _keep(*turned.graph("turn"), plan.task_bytes)

    heights = even_heights(x.shape[1], down)
    support: dict[Any, Any] = {}
    tasks, name = [], unique("cut")
    for rows in spans(heights):
        pieces: list[Any] = [Task(None, _cut, load, rows) for load in loaders]
        if active_client():  # cut each piece where its band lies, and move only the piece
            keys = [(name, rows.start, piece) for piece in range(len(pieces))]
            support |= {key: keyed(key, piece) for key, piece in zip(keys, pieces, strict=True)}
            pieces = [TaskRef(key) for key in keys]
        tasks.append(Task(None, _side_by_side, *pieces))
    return Plan(tasks, heights, x.shape[0], x.dtype, support).array("transposed")


def _keeper(size: float) -> type[Held] | type[Parked]:
    return Held if budget.can_hold(size) else Parked


def _keep(graph: dict[Any, Any], keys: list[Any], task_bytes: int) -> list[Any]:
    return (submit if active_client() else run)(graph, keys, task_bytes)


def _keep_first(pair: tuple[Band, Any], keep: Callable[[Band], Any]) -> tuple[Any, Any]:
    return keep(pair[0]), pair[1]


def _add_picks(graph: dict[Any, Any], pairs: list[Any], position: int) -> list[Any]:
    name = unique("pick")
    keys = [(name, band) for band in range(len(pairs))]
    for key, pair in zip(keys, pairs, strict=True):
        graph[key] = Task(key, operator.getitem, TaskRef(pair), position)
    return keys


def _turn(band: Band) -> Band:
    return np.ascontiguousarray(band.T)


def _cut(load: Callable[[], Band], rows: slice) -> Band:
    return load()[rows].copy()


def _side_by_side(*pieces: Band) -> Band:
    return np.concatenate(pieces, axis=1)
