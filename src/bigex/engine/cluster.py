"""What the engine needs to know of a Dask cluster, when one is active."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from distributed import Client

#: An array up to this size travels inside each task that needs it.
LARGEST_INLINE = 2**18
#: A larger one is sent once, in pieces that the scheduler takes without stalling.
PIECE = 2**21

_worker_folder: Path | None = None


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


def share(value: Any) -> Any:
    """Stand in for an argument that many tasks take, so that the graph stays small.

    Unlike scattered data, the pieces are tasks, and so outlive the worker that holds them.
    """
    large = isinstance(value, np.ndarray) and value.nbytes > LARGEST_INLINE
    if not large or (client := active_client()) is None:
        return value
    pieces = np.array_split(value.ravel(), value.nbytes // PIECE + 1)
    sent = [client.submit(np.asarray, piece, pure=False) for piece in pieces]
    return client.submit(_join, value.shape, *sent, pure=False)


def worker_folder() -> Path | None:
    """The local folder of the worker in this process.

    It is remembered, because data from other workers arrives outside any task.
    """
    global _worker_folder
    if distributed := sys.modules.get("distributed"):
        with suppress(ValueError):
            _worker_folder = Path(distributed.get_worker().local_directory)
    return _worker_folder if _worker_folder and _worker_folder.is_dir() else None


def _join(shape: tuple[int, ...], *pieces: Any) -> Any:
    return np.concatenate(pieces).reshape(shape)
