"""Work that needs all of a small matrix at once, done where the matrix is."""

from collections.abc import Callable
from typing import Any

import dask.array as da

from bigex.engine.graphs import Call, Matrix, banded, optimized, task_bytes
from bigex.engine.running import run


def on_whole(function: Callable[..., Any], x: Matrix, work_bytes: int = 0, **shared: Any) -> Any:
    """``function(x, **shared)`` in one task, which takes ``work_bytes`` beyond a band's copies."""
    call = Call(function, (), shared)
    if not isinstance(x, da.Array):
        return call(x, slice(None))
    whole = call.lazily(banded(x).rechunk(-1, method="tasks"))
    graph, [keys] = optimized(whole)
    return run(graph, keys, task_bytes(whole, x.shape[1]) + work_bytes)[0]
