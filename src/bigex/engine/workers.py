"""Preparing each worker of a cluster, including those that join or restart later."""

from distributed import Worker, WorkerPlugin

from bigex.engine import scratch


class Preparation(WorkerPlugin):
    name = "bigex"
    idempotent = True

    def setup(self, worker: Worker) -> None:
        scratch.worker_folder = worker.local_directory

    def teardown(self, worker: Worker) -> None:
        scratch.worker_folder = None
