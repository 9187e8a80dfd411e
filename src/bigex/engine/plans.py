"""A lazy matrix as one task a band.

Each operation nests the task before it, so reading, selecting and transforming a band is a single
task whatever scheduler runs it, and no intermediate band is ever held or moved.
"""

import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, pairwise
from typing import Any

import dask.array as da
import numpy as np
from dask.highlevelgraph import HighLevelGraph, MaterializedLayer
from dask.task_spec import Task, TaskRef
from numpy.typing import DTypeLike

from bigex.engine import budget
from bigex.engine.cluster import share


@dataclass(frozen=True)
class Plan:
    """How to make each band of a matrix.

    Attributes
    ----------
    tasks
        One for each band.
    support
        The tasks that those refer to by key.
    widest
        The bytes of the largest block on the way to a band, which decides a task's memory.
    """

    tasks: Sequence[Task]
    heights: Sequence[int]
    width: int
    dtype: DTypeLike
    support: dict[Any, Any] = field(default_factory=dict)
    widest: int = 0

    @property
    def band_bytes(self) -> int:
        return max(self.widest, max(self.heights) * self.width * np.dtype(self.dtype).itemsize)

    @property
    def task_bytes(self) -> int:
        return budget.BANDS_PER_TASK * self.band_bytes + budget.BYTES_PER_COLUMN * self.width

    def then(self, function: Callable[..., Any], *per_row: Any, **shared: Any) -> "Plan":
        """Pass each band to ``function``, with its rows of ``per_row`` and all of ``shared``."""
        shared = {name: share(value) for name, value in shared.items()}
        tasks = [
            Task(None, function, task, *(values[rows] for values in per_row), **shared)
            for task, rows in zip(self.tasks, spans(self.heights), strict=True)
        ]
        return replace(self, tasks=tasks, widest=self.band_bytes)

    def graph(self, name: str) -> tuple[dict[Any, Any], list[Any]]:
        """The whole graph, and the key of each band in it."""
        name = unique(name)
        keys = [(name, band, 0) for band in range(len(self.tasks))]
        alike = len(keys) > 1 and len({task.dependencies for task in self.tasks}) == 1
        own = {key: keyed(key, task, alike) for key, task in zip(keys, self.tasks, strict=True)}
        return self.support | own, keys

    def array(self, name: str) -> da.Array:
        graph, keys = self.graph(name)
        name = keys[0][0]
        layers = HighLevelGraph({name: _PlannedLayer(graph, self)}, {name: set()})
        chunks = (tuple(self.heights), (self.width,))
        return da.Array(layers, name, chunks, meta=np.empty((0, 0), self.dtype))


def plan_of(x: da.Array) -> Plan:
    """The plan behind one of our arrays, or a plan that cuts any other array into bands."""
    layer = x.dask.layers.get(x.name)
    if isinstance(layer, _PlannedLayer):
        return layer.plan

    row_bytes = x.shape[1] * x.itemsize
    if x.numblocks[1] > 1 or x.chunksize[0] * row_bytes > budget.LARGEST_BAND:
        rows = budget.band_rows(row_bytes)
        x = x.rechunk((rows, -1), block_size_limit=rows * row_bytes)
    blocks = (layer.collection_annotations or {} for layer in x.dask.layers.values())
    widest = max(np.prod(block["chunksize"]) * block["dtype"].itemsize for block in blocks if block)
    keys = [(x.name, band, 0) for band, height in enumerate(x.chunks[0]) if height]
    heights = [height for height in x.chunks[0] if height]
    support = dict(da.optimize(x.dask, keys))
    tasks = [Task(None, np.ascontiguousarray, TaskRef(key)) for key in keys]
    return Plan(tasks, heights, x.shape[1], x.dtype, support, int(np.nan_to_num(widest)))


def spans(heights: Sequence[int]) -> list[slice]:
    """The rows of each band.

    >>> spans([2, 3])
    [slice(0, 2, None), slice(2, 5, None)]
    """
    return [slice(start, stop) for start, stop in pairwise(accumulate(heights, initial=0))]


def even_heights(n_rows: int, most: int) -> list[int]:
    """Cut rows into the fewest bands of at most ``most`` rows, all alike.

    >>> even_heights(10, 4)
    [4, 3, 3]
    """
    count = -(-n_rows // max(most, 1))
    return [n_rows // count + (band < n_rows % count) for band in range(count)]


def keyed(key: Any, task: Task, anywhere: bool = False) -> Task:
    """``anywhere`` is for tasks that share their inputs, and would all queue where those are."""
    return Task(key, task.func, *task.args, _data_producer=anywhere, **task.kwargs)


def unique(name: str) -> str:
    """A name for new tasks. Hashing their arguments instead would read whole arrays."""
    return f"{name}-{uuid.uuid4().hex}"


class _PlannedLayer(MaterializedLayer):
    def __init__(self, graph: dict[Any, Any], plan: Plan) -> None:
        super().__init__(graph)
        self.plan = plan
