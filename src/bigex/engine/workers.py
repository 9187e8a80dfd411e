"""Preparing each worker of a cluster, including those that join or restart later."""

import ctypes

import psutil
from distributed import Worker, WorkerPlugin

from bigex.engine import scratch

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


class Preparation(WorkerPlugin):
    name = "bigex"
    idempotent = True

    def setup(self, worker: Worker) -> None:
        scratch.worker_folder = worker.local_directory
        # Dask starts workers with a setting under which glibc maps every array afresh, and the page
        # faults double the time of a pass. These are the limits that glibc reaches on its own.
        if psutil.LINUX and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
            mallopt(_M_MMAP_THRESHOLD, 2**25)
            mallopt(_M_TRIM_THRESHOLD, 2**26)

    def teardown(self, worker: Worker) -> None:
        scratch.worker_folder = None
