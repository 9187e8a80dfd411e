"""Preparing each worker of a cluster, including those that join or restart later."""

from distributed import Worker, WorkerPlugin

from bigex.engine import budget, scratch


class Preparation(WorkerPlugin):
    name = "bigex"
    idempotent = True

    def setup(self, worker: Worker) -> None:
        scratch.worker_folder = worker.local_directory
        # Dask starts workers with a setting under which glibc maps every array afresh, and the page
        # faults double the time of a pass.
        budget.reuse_freed_blocks()

    def teardown(self, worker: Worker) -> None:
        scratch.worker_folder = None
