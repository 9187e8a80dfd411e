"""Running tasks inside the budget: on threads, on a cluster or on the user's own scheduler."""

import queue
from collections.abc import Mapping, Sequence
from typing import Any

import dask.threaded
from dask.base import get_scheduler
from dask.callbacks import Callback
from dask.local import get_async, get_sync

from bigex.engine import budget
from bigex.engine.cluster import active_client, placed, workers
from bigex.engine.scratch import SpillCache
from bigex.engine.threads import blas_threads, pool
from bigex.progress import say, track

Graph = Mapping[Any, Any]

SECONDS_BETWEEN_ROLL_CALLS = 3


def run(graph: Graph, keys: Sequence[Any], task_bytes: int) -> list[Any]:
    """Compute ``keys``, given the most memory that one task takes."""
    if client := active_client():
        return list(client.gather(submit(graph, keys, task_bytes)))
    threads = budget.concurrency(task_bytes)
    # With none set, Dask would import all of distributed to look for a client.
    scheduler = get_scheduler() if dask.config.get("scheduler", None) else None
    if scheduler not in (None, dask.threaded.get, get_sync):
        return list(scheduler(graph, list(keys)))

    threads = 1 if scheduler is get_sync else min(threads, len(graph))
    with budget.reserved(threads * task_bytes), track() as report:

        def after_task(_key: Any, _result: Any, _graph: Any, state: Any, _worker: Any) -> None:
            report(len(state["finished"]) / len(graph))

        # What the allocator keeps of freed results counts too, so they get half of the room.
        how = {
            "cache": SpillCache(max(budget.room(), task_bytes) // 2),
            "callbacks": [(None, None, None, after_task, None), *Callback.active],
        }
        if threads == 1:
            with blas_threads(budget.cores()):
                return list(get_sync(graph, list(keys), **how))
        with pool(threads) as executor:
            return list(get_async(executor.submit, threads, graph, list(keys), **how))


def persist(graph: Graph, keys: Sequence[Any], task_bytes: int) -> list[Any]:
    """Like ``run``, but results on a cluster stay there."""
    return (submit if active_client() else run)(graph, keys, task_bytes)


def submit(graph: Graph, keys: Sequence[Any], task_bytes: int) -> list[Any]:
    """Compute ``keys`` on the active cluster and leave the results there, as futures."""
    from bigex.engine.workers import Preparation

    client = active_client()
    assert client is not None
    budget.check_workers(task_bytes)
    client.register_plugin(Preparation())
    futures = list(client.get(placed(graph), list(keys), sync=False))
    wait_for(futures)
    return futures


def wait_for(futures: Sequence[Any]) -> None:
    """Wait for tasks on a cluster, raising the first error, and say so if no worker is left."""
    client, finished = futures[0].client, queue.SimpleQueue[Any]()
    for future in futures:
        future.add_done_callback(finished.put)
    done, is_deserted = 0, False
    with track() as report:
        while done < len(futures):
            try:
                future = finished.get(timeout=SECONDS_BETWEEN_ROLL_CALLS)
            except queue.Empty:
                was_deserted, is_deserted = is_deserted, not workers(client)
                if is_deserted and not was_deserted:
                    say("The cluster has no workers. This job waits, and goes on when one joins.")
                continue
            if future.status != "finished":
                future.result()
            report((done := done + 1) / len(futures))
