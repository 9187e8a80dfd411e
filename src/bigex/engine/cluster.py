"""What the engine needs to know of a Dask cluster, when one is active."""

import itertools
import sys
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from statistics import mode
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from dask.highlevelgraph import HighLevelGraph, MaterializedLayer
from dask.task_spec import Task

if TYPE_CHECKING:
    from distributed import Client

#: An array up to this size travels inside each task that needs it.
LARGEST_INLINE = 2**18
#: A larger one is sent once, in pieces that the scheduler takes without stalling.
PIECE = 2**21


def active_client() -> "Client | None":
    """The client that Dask would compute on, if any."""
    if "distributed" not in sys.modules:
        return None
    from dask.base import get_scheduler
    from distributed import Client

    owner = getattr(get_scheduler(), "__self__", None)
    return owner if isinstance(owner, Client) else None


def workers(client: "Client") -> list[dict[str, Any]]:
    """The scheduler's record of each worker, with its ``nthreads`` and ``memory_limit``."""
    return list(client.scheduler_info(n_workers=-1)["workers"].values())


def holders(tasks: Sequence[Task]) -> list[str | None]:
    """For each task, the worker that holds its one staged band, or most of what it alone reads."""
    uses = Counter(key for task in tasks for key in task.dependencies)
    sole = {key for task in tasks if len(task.dependencies) == 1 for key in task.dependencies}
    # A band's key is a tuple, where that of a shared argument is text.
    wanted = (key for key, n in uses.items() if n == 1 or (key in sole and isinstance(key, tuple)))
    client = active_client()
    own = [key for key in wanted if client and key in client.futures]
    held = client.sync(cast("Any", client.scheduler).who_has, keys=own) if client and own else {}
    places = ([at for key in task.dependencies for at in held.get(key, ())] for task in tasks)
    return [mode(found) if found else None for found in places]


def by_holder(tasks: Sequence[Task]) -> list[list[Task]]:
    groups = defaultdict(list)
    for task, worker in zip(tasks, holders(tasks), strict=True):
        groups[worker].append(task)
    return list(groups.values())


def placed(graph: Mapping[Any, Any]) -> HighLevelGraph:
    """Prefer each task's holder. To the scheduler a staged band is a handle, and cheap to move."""
    tasks = {key: task for key, task in graph.items() if isinstance(task, Task)}
    places = dict(zip(tasks, holders(list(tasks.values())), strict=True))
    # Tasks that only share large arguments would all queue on the worker that has those.
    client = active_client()
    assert client is not None
    turns = itertools.cycle(client.scheduler_info(n_workers=-1)["workers"] or [None])
    for key, task in tasks.items():
        if not places[key] and task.dependencies and not task.dependencies & graph.keys():
            places[key] = next(turns)
    layer = MaterializedLayer(graph, {"workers": places.get, "allow_other_workers": True})
    return HighLevelGraph({"bigex": layer}, {"bigex": set()})


def share(name: str, value: Any) -> Any:
    """The future of a named argument that would bloat the graph if each task carried it, or None.

    Unlike scattered data, the pieces are tasks, and so outlive the worker that holds them.
    """
    large = isinstance(value, np.ndarray) and value.nbytes > LARGEST_INLINE
    if not large or (client := active_client()) is None:
        return None
    pieces = np.array_split(value.ravel(), value.nbytes // PIECE + 1)
    sent = [client.submit(np.asarray, piece) for piece in pieces]
    return client.submit(_join, name, value.shape, *sent)


def _join(name: str, shape: tuple[int, ...], *pieces: Any) -> tuple[str, Any]:
    return name, np.concatenate(pieces).reshape(shape)
