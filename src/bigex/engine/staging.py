"""Computing a matrix once for many passes: into memory, into scratch or into the workers."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any
from uuid import uuid4

import dask.array as da
from dask.task_spec import TaskRef
from numpy.typing import DTypeLike

from bigex.engine import budget
from bigex.engine.cluster import active_client
from bigex.engine.graphs import Band, Call, Matrix, banded, from_graph, optimized, task_bytes
from bigex.engine.running import persist
from bigex.engine.scratch import InMemory, Spilled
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
    name: str = field(default_factory=lambda: f"staged-{uuid4().hex}")
    whole: Band | None = None

    @property
    def matrix(self) -> Matrix:
        if self.whole is not None:
            return self.whole
        return Call(operator.call).lazily(self.handles, self.width, self.dtype)

    @property
    def handles(self) -> da.Array:
        """The loaders, as an array with one for each band."""
        keys = [(self.name, band, 0) for band in range(len(self.heights))]
        graph = dict(zip(keys, self.reachable().loaders, strict=True))
        return from_graph(graph, self.name, self.heights, 1, object)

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
        return Staged, (loaders, self.heights, self.width, self.dtype, self.name, self.whole)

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
        return Staged([InMemory(x)], [len(x)], x.shape[1], x.dtype, whole=x)
    x = banded(x)
    return stage_results(Call(keeper(x.nbytes)).lazily(x), x)


def stage_results(kept: da.Array, like: da.Array) -> Staged:
    """Compute ``kept``, whose tasks each keep a band of ``like``."""
    graph, [keys] = optimized(kept)
    loaders = persist(graph, keys, task_bytes(kept, like.shape[1]))
    return Staged(loaders, like.chunks[0], like.shape[1], like.dtype, kept.name)


def keeper(size: float) -> type[InMemory] | type[Spilled]:
    return InMemory if budget.can_hold(size) else Spilled
