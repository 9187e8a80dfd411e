"""The memory budget: how much room is left, and how many tasks and rows that allows."""

import ctypes
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import psutil
from dask.system import CPU_COUNT

from bigex.engine.cluster import active_client, workers
from bigex.engine.limits import available
from bigex.errors import BigexError
from bigex.options import Options, get_options

MiB = 2**20

#: What the process grows to once every library is imported, every kernel compiled and BLAS has
#: its buffers. Counting it from the start lets the first check speak for the whole run.
RUNTIME = 420 * MiB
#: Kept back for labels, graphs and the allocator's slack.
MARGIN = 32 * MiB
#: Without a budget, the share of the available memory that is used.
DEFAULT_SHARE = 0.5
#: The least room in which every step can work, even if the runtime outgrows its estimate.
LEAST_ROOM = 160 * MiB
LEAST_BUDGET = RUNTIME + MARGIN + LEAST_ROOM
#: The allocator reuses blocks of this size, where larger ones cost a page fault for every page.
USUAL_BAND = 24 * MiB
#: For work on pairs of bands, whose number grows with the square of the bands'.
LARGEST_BAND = 64 * MiB
#: Below this, the cost of each task shows.
SMALLEST_BAND = 8 * MiB
#: An ndarray is cut into bands of this size, which stay in the processor's cache.
CACHED_BAND = 8 * MiB
#: A task holds its input, its output and some temporaries.
BANDS_PER_TASK = 3
#: It also holds some float64 statistics of each column, which count in a very wide matrix.
BYTES_PER_COLUMN = 96
#: A worker pauses at this share of its limit.
WORKER_SHARE = 0.8
#: What a worker holds before any data, with Dask, Numba and our kernels loaded.
WORKER_RUNTIME = 300 * MiB

#: What the process will have grown to, once each open reservation is filled.
_promised: list[int] = []


def cores() -> int:
    options = get_options()
    return max(1, (options.threads or int(CPU_COUNT)) // options.jobs)


def machines() -> int:
    """The number of workers, or 1 without a cluster."""
    client = active_client()
    return max(1, len(workers(client))) if client else 1


def room(*, runtime: int = RUNTIME) -> int:
    """The bytes that work may still take. Negative if the budget is spent already."""
    if (limit := _limit(get_options())) is None:
        return int(available() * DEFAULT_SHARE / get_options().jobs)
    return limit - _taken(runtime) - MARGIN


def give_back(beyond: int = RUNTIME) -> int:
    """Return freed memory if a budget needs it, as it is slow to get again. Gives what is held."""
    held = int(psutil.Process().memory_info().rss)
    return _resident() if held > beyond and get_options().memory else held


def divided(jobs: int) -> Options:
    """The settings for each of ``jobs`` worker processes, which this one waits for."""
    options = get_options()
    taken = options.taken + options.jobs * (_resident() + MARGIN)
    return replace(options, jobs=options.jobs * jobs, taken=taken)


def holds_a_process(options: Options) -> bool:
    """Whether a new process with these settings could fit every step."""
    limit = _limit(options)
    return (available() * DEFAULT_SHARE / options.jobs if limit is None else limit) >= LEAST_BUDGET


@contextmanager
def reserved(size: int, beside: int = 0) -> Iterator[None]:
    """Count memory as taken from now on, though it will be filled only bit by bit.

    Refuses if that leaves no room for a task of ``beside`` bytes.
    """
    if beside:
        concurrency(beside, shared_bytes=size)
    _promised.append(promise := _taken(RUNTIME) + size)
    try:
        yield
    finally:
        _promised.remove(promise)


def require(*shape: int) -> None:
    """Refuse, before the work, a float64 result of this shape that the budget has no room for."""
    if (size := 8 * math.prod(shape)) > SMALLEST_BAND:
        concurrency(SMALLEST_BAND, shared_bytes=size)


def can_hold(size: float) -> bool:
    """Whether a staged matrix may stay in memory, leaving room for the work that follows.

    Workers never hold one: their files are served from the page cache, outside their limit.
    """
    if active_client():
        return False
    return size <= MiB or size <= (room() - cores() * BANDS_PER_TASK * LARGEST_BAND) // 2


def concurrency(task_bytes: int, *, shared_bytes: int = 0, runtime: int = RUNTIME) -> int:
    """How many tasks may run at once beside what they share. Refuses if not even one can."""
    spare = room(runtime=runtime) - shared_bytes
    if spare < task_bytes:
        raise BigexError(_too_small(task_bytes - spare))
    return min(cores(), spare // max(task_bytes, 1))


def band_rows(row_bytes: int, largest: int = USUAL_BAND) -> int:
    """How many rows of this size make one band: the block of whole rows that a task works on."""
    if (spare := _room_on_workers()) is None:
        size = room() // (BANDS_PER_TASK * min(cores(), 2) + 2)
    else:
        size = spare // (2 * BANDS_PER_TASK + 2)
    return max(1, min(max(size, SMALLEST_BAND), largest) // max(row_bytes, 1))


def check_budget() -> None:
    """Refuse, before the first step, a budget that a later step could find too small."""
    limit = _limit(get_options())
    if limit is not None and limit < LEAST_BUDGET and not active_client():
        raise BigexError(_too_small(RUNTIME + LEAST_ROOM - limit))


def check_workers(task_bytes: int) -> None:
    """Refuse work that would get a worker killed."""
    if (spare := _room_on_workers()) is not None and spare < task_bytes:
        raise BigexError(
            f"The workers are too small: this work needs a memory limit of "
            f"{format_size((WORKER_RUNTIME + task_bytes) / WORKER_SHARE)} for each thread. "
            "Raise their limit, or give them fewer threads."
        )


def format_size(size: float) -> str:
    """Write a size as ``--memory`` reads it, rounding up.

    >>> format_size(600 * MiB), format_size(1.9e9)
    ('600MiB', '1.8GiB')
    """
    if size < 1024 * MiB:
        return f"{math.ceil(size / MiB)}MiB"
    return f"{math.ceil(size / MiB / 102.4) / 10:g}GiB"


def _room_on_workers() -> int | None:
    """The bytes that each thread of the smallest worker may take, if any worker has a limit."""
    client = active_client()
    limited = [worker for worker in workers(client) if worker["memory_limit"]] if client else []
    return min(
        (
            int(worker["memory_limit"] * WORKER_SHARE - WORKER_RUNTIME) // worker["nthreads"]
            for worker in limited
        ),
        default=None,
    )


def _limit(options: Options) -> int | None:
    """This process's part of the budget, if one was set."""
    return None if options.memory is None else (options.memory - options.taken) // options.jobs


def _too_small(shortfall: int) -> str:
    limit, jobs = get_options().memory, get_options().jobs
    if limit is None:
        return (
            f"This work needs {format_size(jobs * shortfall / DEFAULT_SHARE)} more memory than is "
            "available. Free some, or keep fewer genes."
        )
    least = format_size(limit + jobs * (shortfall + MARGIN))
    return (
        f"A memory budget of {format_size(limit)} is too small: this work needs at least {least}, "
        f"Python and its libraries included. Pass --memory {least}, or call "
        f"set_options(memory={least!r})." + f" Or run fewer than {jobs} jobs at once." * (jobs > 1)
    )


def _taken(runtime: int) -> int:
    """What the process holds or was promised."""
    return max(give_back(runtime), runtime, *_promised)


def _resident() -> int:
    # glibc keeps freed blocks for reuse, where they would count against the budget twice.
    if psutil.LINUX and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
    return int(psutil.Process().memory_info().rss)
