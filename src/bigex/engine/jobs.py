"""Sharing the budget with the worker processes of joblib, which ``n_jobs=`` starts.

Those inherit no settings. Importing this module gives joblib backends that send them with each
batch, along with the number of workers that share them.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import joblib
from dask.base import is_dask_collection
from joblib.parallel import LokyBackend, MultiprocessingBackend

from bigex.engine import budget
from bigex.options import Options, options_replaced
from bigex.progress import say


class _WithOptions(joblib.ParallelBackendBase):  # type: ignore[misc]
    def configure(self, *arguments: Any, **how: Any) -> int:
        count: int = super().configure(*arguments, **how)
        self.options = budget.divided(count)
        return count

    def submit(self, func: Any, callback: Any = None) -> Any:
        return super().submit(_Batch(func, self.options), callback)


class _Multiprocessing(_WithOptions, MultiprocessingBackend):  # type: ignore[misc]
    pass


class _Loky(_WithOptions, LokyBackend):  # type: ignore[misc]
    """Where the budget cannot hold the workers, bigex's jobs take turns in this process."""

    def configure(self, *arguments: Any, **how: Any) -> int:
        count = super().configure(*arguments, **how)
        self.fits = budget.holds_a_process(self.options)
        self.here: ThreadPoolExecutor | None = None
        return count

    def submit(self, func: Any, callback: Any = None) -> Any:
        given = (value for _, args, named in func.items for value in (*args, *named.values()))
        if self.fits or not any(map(_is_ours, given)):
            return super().submit(func, callback)
        if self.here is None:
            say(
                f"The memory budget cannot hold {self.options.jobs} more processes, so these jobs "
                "take turns in this one, each on all its threads."
            )
            self.here = ThreadPoolExecutor(1)
        future = self.here.submit(func)
        future.add_done_callback(callback)
        return future

    def terminate(self) -> None:
        if self.here is not None:
            self.here.shutdown(cancel_futures=True)
        super().terminate()


class _Batch:
    def __init__(self, calls: Callable[[], Any], options: Options) -> None:
        self.calls, self.options = calls, options

    def __call__(self) -> Any:
        with options_replaced(self.options):
            return self.calls()


def _is_ours(value: Any) -> bool:
    """Whether an argument is a lazy matrix, or an estimator with one of our steps in it."""
    is_estimator = hasattr(value, "get_params") and not isinstance(value, type)
    parts = [value, *value.get_params().values()] if is_estimator else [value]
    return is_dask_collection(value) or any(
        type(part).__module__.startswith("bigex.") for part in parts
    )


joblib.register_parallel_backend("loky", _Loky)
joblib.register_parallel_backend("multiprocessing", _Multiprocessing)
