"""Pools of threads, which share the cores with BLAS's own."""

import functools
import itertools
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sized
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from bigex.engine import budget
from bigex.progress import track

Item = TypeVar("Item")
Result = TypeVar("Result")

_END: Any = object()

#: The number of threads that BLAS had, followed by each cap that is in force.
_caps: list[int] = []
_capping = threading.Lock()

# glibc reuses freed blocks up to the largest that it has seen, and maps larger ones afresh. Without
# this one, which is never touched, each fit on a small matrix spends a third of its time on faults.
np.empty(budget.USUAL_BAND, np.uint8)


def threaded(
    function: Callable[[Item], Result], items: Iterable[Item], threads: int = 0, ahead: int = 2
) -> Generator[Result, None, None]:
    """Like ``map``, on every core unless ``threads`` are given, each up to ``ahead`` items ahead.

    An iterator is drawn from by a thread of its own, so reading overlaps the work too.
    """
    count = len(items) if isinstance(items, Sized) else None
    if count == 1 or budget.cores() == 1:
        for item in items:
            with blas_threads(budget.cores()):
                result = function(item)
            yield result
        return

    def finish(drawn: Future[Item]) -> Any:
        return _END if (item := drawn.result()) is _END else function(item)

    threads, source = min(threads or budget.cores(), count or budget.cores()), iter(items)
    pending: deque[Future[Result]] = deque()
    with track() as report, pool(threads) as workers, pool(1) as reader:
        for done in itertools.count(1):
            while len(pending) <= threads * ahead:
                pending.append(workers.submit(finish, reader.submit(next, source, _END)))
            if (result := pending.popleft().result()) is _END:
                return
            yield result
            if count:
                report(done / count)


@contextmanager
def pool(threads: int) -> Iterator[ThreadPoolExecutor]:
    executor = ThreadPoolExecutor(threads, thread_name_prefix="bigex")
    with blas_threads(max(1, budget.cores() // threads)):
        try:
            yield executor
        finally:
            executor.shutdown(cancel_futures=True)


@contextmanager
def blas_threads(count: int) -> Iterator[None]:
    """Cap BLAS's own threads, which would otherwise multiply with ours.

    The setting is the whole process's, so caps that overlap may end in any order.
    """
    with _capping:
        if len(_caps) < 2:
            _caps[:] = [max((library.num_threads for library in _blas()), default=1)]
        _caps.append(count)
        _apply_caps()
    try:
        yield
    finally:
        with _capping:
            del _caps[_caps.index(count, 1)]
            _apply_caps()


def _apply_caps() -> None:
    for library in _blas():
        library.set_num_threads(min(_caps))


@functools.cache
def _blas() -> list[Any]:
    return list(ThreadpoolController().select(user_api="blas").lib_controllers)
