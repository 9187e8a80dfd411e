"""Reaching a Dask cluster, or starting one on this machine."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

import dask
from dask.system import CPU_COUNT
from distributed import Client, LocalCluster

from bigex.engine.cluster import workers
from bigex.engine.threads import blas_threads
from bigex.errors import BigexError
from bigex.options import get_options
from bigex.progress import say

SECONDS_TO_CONNECT = 5


@contextmanager
def connect(address: str) -> Iterator[Client]:
    """Compute on the scheduler at ``address``, once it has a worker."""
    try:
        client = Client(address, timeout=SECONDS_TO_CONNECT)
    except (OSError, ValueError) as error:
        raise BigexError(
            f"No Dask scheduler answers at {address} ({error}). Start one with `dask scheduler`, "
            "and pass the address that it prints, such as tcp://10.0.0.5:8786."
        ) from error
    with client:
        if not workers(client):
            say(f"Waiting for a worker to join {address}.")
            client.wait_for_workers(1)
        yield client


@contextmanager
def start_local(count: int) -> Iterator[Client]:
    """Compute on ``count`` new workers that listen on loopback only, each with the budget."""
    options = get_options()
    settings = {
        "temporary-directory": options.scratch and str(options.scratch),
        "distributed.worker.profile.enabled": False,  # it feeds only the dashboard
        # These are the limits that glibc reaches by itself. Under Dask's own it maps every array
        # afresh, and the page faults double the time of a pass.
        "distributed.nanny.pre-spawn-environ": dask.config.get(
            "distributed.nanny.pre-spawn-environ"
        )
        | {"MALLOC_MMAP_THRESHOLD_": 2**25, "MALLOC_TRIM_THRESHOLD_": 2**26},
    }
    with (
        dask.config.set(settings),
        LocalCluster(
            n_workers=count,
            threads_per_worker=options.threads or max(1, CPU_COUNT // count),
            memory_limit=options.memory or "auto",
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            silence_logs=logging.ERROR,
        ) as cluster,
        Client(cluster) as client,
        blas_threads(1),  # idle BLAS threads spin, on the cores that the workers need
    ):
        client.run(_ignore_lost_heartbeats)
        yield client


def _ignore_lost_heartbeats() -> None:
    """A worker prints a traceback if it is closed while a heartbeat is on its way."""
    logging.getLogger("distributed.worker").addFilter(
        lambda record: "scheduler during heartbeat" not in str(record.msg)
    )
