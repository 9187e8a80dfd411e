"""Parse the parts of an input on a cluster's workers, which keep the values."""

import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeVar
from uuid import uuid4

import dask.array as da
from dask.task_spec import Task, TaskRef
from numpy.typing import NDArray

from bigex.engine import budget
from bigex.engine.running import submit
from bigex.engine.scratch import Spilled
from bigex.engine.staging import Staged
from bigex.errors import BigexError
from bigex.formats.request import StartOver

Account = TypeVar("Account")
Job = Callable[[], tuple[NDArray[Any], Account]]


def spread(jobs: Sequence[Job[Account]], width: int, dtype: str) -> tuple[da.Array, list[Account]]:
    """Each job gives some rows and a small account of them. Only the accounts come back."""
    name = f"parse-{uuid4().hex}"
    graph: dict[Any, Task] = {}
    for number, job in enumerate(jobs):
        whole = (name, number)
        graph[whole] = Task(whole, _spill, job)
        for part in range(2):
            key = (f"{name}-part", number, part)
            graph[key] = Task(key, operator.getitem, TaskRef(whole), part)
    keys = [(f"{name}-part", number, part) for part in range(2) for number in range(len(jobs))]
    futures = submit(graph, keys, budget.BANDS_PER_TASK * budget.band_rows(1))
    outcomes = futures[0].client.gather(futures[len(jobs) :])
    for outcome in outcomes:
        if isinstance(outcome, Exception):
            raise outcome
    heights = [height for height, _ in outcomes]
    loaders = [future for future, height in zip(futures, heights, strict=False) if height]
    accounts = [account for _, account in outcomes]
    if not loaders:
        return da.empty((0, width), dtype=dtype), accounts
    matrix = Staged(loaders, list(filter(None, heights)), width, dtype).matrix
    assert isinstance(matrix, da.Array)
    return matrix, accounts


def _spill(job: Job[Any]) -> tuple[Spilled | None, Any]:
    try:
        values, account = job()
    except (BigexError, StartOver) as outcome:  # no failure of the worker, so not for its log
        return None, outcome
    except FileNotFoundError as error:
        return None, BigexError(f"The workers cannot see {error.filename}. Use a shared folder.")
    return Spilled(values) if len(values) else None, (len(values), account)
