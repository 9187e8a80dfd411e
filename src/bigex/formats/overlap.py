"""Reading, parsing and the caller's own work, all at the same time."""

from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from bigex.engine import budget

Item = TypeVar("Item")
Result = TypeVar("Result")

#: What the process grows to in a conversion, which needs neither BLAS nor scikit-learn.
RUNTIME = 260 * budget.MiB
#: What an id or annotation costs on its way to the store, in all its copies.
BYTES_PER_LABEL = 150
#: How far reading may run ahead for each thread, to ride out the writer's bursts.
AHEAD_BYTES = 24 * budget.MiB


def check_room_for_labels(count: int) -> None:
    """Refuse more text cells than the budget holds. Few enough fit in its margin."""
    if count * BYTES_PER_LABEL > budget.MARGIN:
        budget.concurrency(count * BYTES_PER_LABEL, runtime=RUNTIME)


def overlapped(
    work: Callable[[Item], Result], items: Iterator[Item], item_bytes: int, n_ids: int
) -> Generator[Result, None, None]:
    """Give ``map(work, items)``, with one thread drawing the items and others working on them.

    ``item_bytes`` is what an item and its result take in memory. Room is left to write ``n_ids``.
    """
    ahead = max(AHEAD_BYTES // item_bytes, 1)
    threads = budget.concurrency(
        (ahead + 1) * item_bytes, shared_bytes=n_ids * BYTES_PER_LABEL, runtime=RUNTIME
    )
    if budget.cores() == 1:
        yield from map(work, items)
        return

    def draw() -> Item | None:
        return next(items, None)

    def finish(drawn: Future[Item | None]) -> Result | None:
        item = drawn.result()
        return None if item is None else work(item)

    pending: deque[Future[Result | None]] = deque()
    reader, workers = ThreadPoolExecutor(1), ThreadPoolExecutor(threads)
    try:
        while True:
            while len(pending) <= threads * ahead:
                pending.append(workers.submit(finish, reader.submit(draw)))
            if (result := pending.popleft().result()) is None:
                return
            yield result
    finally:
        reader.shutdown(cancel_futures=True)
        workers.shutdown(cancel_futures=True)
