"""The budget of a conversion, whose rows come as a stream and are never a graph."""

from collections.abc import Callable, Generator, Iterator

from bigex.engine import budget
from bigex.engine.budget import MiB
from bigex.engine.threads import Item, Result, threaded
from bigex.options import get_options

#: What the process grows to in a conversion, which needs neither BLAS nor scikit-learn.
RUNTIME = 280 * MiB
#: What an id or annotation costs on its way to the store, in all its copies.
BYTES_PER_LABEL = 150
#: How far reading may run ahead for each thread, to ride out the writer's bursts.
AHEAD_BYTES = 24 * MiB
LARGEST_SLAB, SMALLEST_SLAB = 128 * MiB, 8 * MiB


def check_room(size: int = 0, *, labels: int = 0) -> None:
    """Refuse more bytes, or text cells, than the budget holds. Few enough fit in its margin."""
    if (size := size + labels * BYTES_PER_LABEL) > budget.MARGIN:
        budget.concurrency(size, runtime=RUNTIME)


def streamed(
    work: Callable[[Item], Result], items: Iterator[Item], item_bytes: int, n_ids: int
) -> Generator[Result, None, None]:
    """``threaded``, for items that take ``item_bytes`` with their result. Leaves room for ids."""
    ahead, ids = max(AHEAD_BYTES // item_bytes, 1), n_ids * BYTES_PER_LABEL
    threads = budget.concurrency((ahead + 1) * item_bytes, shared_bytes=ids, runtime=RUNTIME)
    return threaded(work, items, threads, ahead)


def slab_rows(row_bytes: int) -> int:
    """How many genes to gather before writing. More make larger chunks, and fewer files."""
    if get_options().memory is None:
        return max(LARGEST_SLAB // row_bytes, 1)
    budget.concurrency(2 * max(row_bytes, SMALLEST_SLAB), runtime=RUNTIME)
    return max(min(budget.room(runtime=RUNTIME) // 3, LARGEST_SLAB) // row_bytes, 1)


def rows_per_job(n_rows: float, row_bytes: float) -> int:
    """How many rows a worker parses in one task: a band at most, and few enough to share out."""
    return min(budget.band_rows(int(row_bytes)), int(n_rows / budget.machines() / 2) + 1)
