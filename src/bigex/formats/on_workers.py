"""Parse the parts of an input on a cluster's workers, which keep the values."""

from collections.abc import Callable, Sequence
from functools import partial
from operator import itemgetter
from typing import Any, TypeVar

import dask.array as da
from numpy.typing import NDArray

from bigex.engine.graphs import Call, from_bands, optimized, task_bytes
from bigex.engine.running import submit
from bigex.engine.scratch import Spilled
from bigex.engine.staging import Staged
from bigex.errors import BigexError
from bigex.formats.request import StartOver

Info = TypeVar("Info")
Job = Callable[[], tuple[NDArray[Any], Info]]


def spread(jobs: Sequence[Job[Info]], width: int, dtype: str) -> tuple[da.Array, list[Info]]:
    """Each job gives some rows and a little about them. Only the latter comes back."""
    pairs = from_bands([partial(_spill, job) for job in jobs], [1] * len(jobs), 1, object)
    graph, (kept, told) = optimized(*(Call(itemgetter(at)).lazily(pairs) for at in (0, 1)))
    futures = submit(graph, [*kept, *told], task_bytes(pairs))
    outcomes = futures[0].client.gather(futures[len(jobs) :])
    for outcome in outcomes:
        if isinstance(outcome, Exception):
            raise outcome
    heights = [height for height, _ in outcomes]
    loaders = [future for future, height in zip(futures, heights, strict=False) if height]
    infos = [info for _, info in outcomes]
    if not loaders:
        return da.empty((0, width), dtype=dtype), infos
    return da.asarray(Staged(loaders, list(filter(None, heights)), width, dtype).matrix), infos


def _spill(job: Job[Any]) -> tuple[Spilled | None, Any]:
    try:
        values, info = job()
    except (BigexError, StartOver) as outcome:  # no failure of the worker, so not for its log
        return None, outcome
    except FileNotFoundError as error:
        return None, BigexError(f"The workers cannot see {error.filename}. Use a shared folder.")
    return Spilled(values) if len(values) else None, (len(values), info)
