"""Running tasks inside the budget: on threads, on a cluster or on the user's own scheduler."""

import functools
import queue
import threading
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar

import dask.threaded
from dask.base import get_scheduler
from dask.local import get_async, get_sync
from threadpoolctl import ThreadpoolController

from bigex.engine import budget
from bigex.engine.cluster import active_client, placed, workers
from bigex.engine.scratch import Overflow
from bigex.progress import say, track

Graph = Mapping[Any, Any]
Item = TypeVar("Item")
Result = TypeVar("Result")

SECONDS_BETWEEN_ROLL_CALLS = 3

#: The caps on BLAS's threads that are in force, and what undoes the first of them.
_caps: list[int] = []
_uncapped = ExitStack()
_capping = threading.Lock()


def run(graph: Graph, keys: Sequence[Any], task_bytes: int) -> list[Any]:
    """Compute ``keys``, given the most memory that one task takes."""
    if client := active_client():
        return list(client.gather(submit(graph, keys, task_bytes)))
    if (scheduler := get_scheduler()) not in (None, dask.threaded.get):
        return list(scheduler(graph, list(keys)))

    threads = budget.concurrency(task_bytes)
    if len(graph) == 1:
        with blas_threads(budget.cores()):
            return list(get_sync(graph, list(keys)))
    results = Overflow(max(budget.room() - threads * task_bytes, task_bytes // 2))
    with track() as report, _pool(min(threads, len(graph))) as pool:

        def after_task(_key: Any, _result: Any, _graph: Any, state: Any, _worker: Any) -> None:
            report(len(state["finished"]) / len(graph))

        callbacks = [(None, None, None, after_task, None)]
        return list(
            get_async(pool.submit, threads, graph, list(keys), cache=results, callbacks=callbacks)
        )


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


def threaded(
    function: Callable[[Item], Result], items: Sequence[Item], threads: int
) -> Iterator[Result]:
    """Like ``map``, with only a few results computed ahead."""
    if len(items) == 1:
        with blas_threads(budget.cores()):
            result = function(items[0])
        yield result
        return
    ahead: deque[Future[Result]] = deque()
    with track() as report, _pool(min(threads, len(items))) as pool:
        for position, item in enumerate(items):
            ahead.append(pool.submit(function, item))
            if len(ahead) > 2 * threads:
                yield ahead.popleft().result()
                report((position - len(ahead)) / len(items))
        while ahead:
            yield ahead.popleft().result()


@contextmanager
def blas_threads(count: int) -> Iterator[None]:
    """Cap BLAS's own threads, which would otherwise multiply with ours.

    The setting is the whole process's, so caps that overlap may end in any order.
    """
    with _capping:
        limiter = _blas().limit(limits=min([count, *_caps]))
        if not _caps:
            _uncapped.enter_context(limiter)
        _caps.append(count)
    try:
        yield
    finally:
        with _capping:
            _caps.remove(count)
            if _caps:
                _blas().limit(limits=min(_caps))
            else:
                _uncapped.close()


@contextmanager
def _pool(threads: int) -> Iterator[ThreadPoolExecutor]:
    pool = ThreadPoolExecutor(threads, thread_name_prefix="bigex")
    with blas_threads(max(1, budget.cores() // threads)):
        try:
            yield pool
        finally:
            pool.shutdown(cancel_futures=True)


@functools.cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
