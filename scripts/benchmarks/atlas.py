"""From a sparse h5ad of counts to a neighbour graph and a scored classifier, stage by stage.

Each contender is written as its users would write it, and runs in this process from start to end.
"""

import logging
import math
import shutil
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.processes import own_peak

LEAST_SHARE, GENES, COMPONENTS, NEIGHBOURS, TEST_SHARE = 0.001, 2000, 50, 15, 0.25
#: The rows of a sparse block on Dask, which then takes about 80 MB.
DASK_ROWS = 5000
FEW = 1000


class Stages:
    """Prints a row of Markdown as each stage ends, so that a run that is cut short still tells."""

    def __init__(self, folder: Path, client: Any = None) -> None:
        self.folder, self.client, self.seconds = folder, client, 0.0
        self._used_before = shutil.disk_usage(folder).used
        print("| Stage | Seconds | Peak GiB | Peak GiB of a worker | Most disk, GB |")
        print("|---|---|---|---|---|")

    @contextmanager
    def __call__(self, name: str) -> Iterator[None]:
        self._everywhere(_forget_peak)
        with self._disk_in_use() as used:
            started = time.perf_counter()
            yield
            self.seconds += (seconds := time.perf_counter() - started)
        own, *workers = (peak / 2**30 for peak in self._everywhere(own_peak))
        worker = f"{max(workers):.2f}" if workers else ""
        disk = max(max(used) - self._used_before, 0) / 1e9
        print(f"| {name} | {seconds:.1f} | {own:.2f} | {worker} | {disk:.1f} |", flush=True)

    def _everywhere(self, function: Any) -> list[Any]:
        return [function(), *(self.client.run(function).values() if self.client else ())]

    @contextmanager
    def _disk_in_use(self) -> Iterator[list[int]]:
        """Of the whole disk, since scratch files have no names."""
        used, ended = [], threading.Event()

        def watch() -> None:
            while not ended.wait(0.2):
                used.append(shutil.disk_usage(self.folder).used)

        threading.Thread(target=watch, daemon=True).start()
        try:
            yield used
        finally:
            ended.set()
        used.append(shutil.disk_usage(self.folder).used)


def _forget_peak() -> None:
    Path("/proc/self/clear_refs").write_text("5")


def with_bigex(file: Path, stage: Stages) -> dict[str, Any]:
    import bigex as bx

    bx.set_options(memory="2GiB", scratch=stage.folder, progress=False)
    with stage("Convert"):
        X = bx.convert(file, stage.folder / "counts.zarr")
    with stage("Filter genes"):
        X = bx.PrevalenceFilter(1, LEAST_SHARE).fit_transform(X)
    with stage("Normalize"):
        X = bx.CPM().transform(X)
    with stage("Log"):
        X = bx.Log2(100).transform(X)  # log1p of counts per 10,000, but for a factor and a shift
    with stage("Choose variable genes"):
        bx.write(bx.VarianceFilter(top=GENES).fit_transform(X), stage.folder / "variable.zarr")
        X = bx.open(stage.folder / "variable.zarr")
    with stage("PCA"):
        scores = bx.PCA(COMPONENTS).fit_transform(X).compute()
    with stage("Neighbour graph"):
        graph = bx.NearestNeighbors(NEIGHBOURS).fit(scores).kneighbors_graph(mode="distance")
    with stage("Classifier"):
        train, test = bx.train_test_split(scores, test_size=TEST_SHARE, random_state=0)
        model = bx.LinearClassifier().fit(train, train["cell_type"])
        accuracy = model.score(test, test["cell_type"])
    sizes = {f"GB of {store.name}": _size(store) / 1e9 for store in stage.folder.glob("*.zarr")}
    return _quality(graph, scores["cell_type"].values, accuracy) | sizes


def with_scanpy(file: Path, stage: Stages) -> dict[str, Any]:
    """On Dask if there are workers. It first compiles its kernels on a few cells, untimed."""
    import scanpy as sc

    sc.settings.n_jobs = -1
    few = _on_dask(file, FEW // 4)[:FEW].copy()
    _scanpy_stages(few if stage.client else few.to_memory(), nullcontext)
    with stage("Convert"):
        cells = _on_dask(file, DASK_ROWS) if stage.client else sc.read_h5ad(file)
    return _scanpy_stages(cells, stage)


def _on_dask(file: Path, rows: int) -> Any:
    import anndata
    import h5py

    with h5py.File(file) as held:
        tables = {name: anndata.io.read_elem(held[name]) for name in ("obs", "var")}
        return anndata.AnnData(anndata.experimental.read_elem_lazy(held["X"], (rows, -1)), **tables)


def _scanpy_stages(cells: Any, stage: Any) -> dict[str, Any]:
    import scanpy as sc
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import train_test_split
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    with stage("Filter genes"):
        sc.pp.filter_genes(cells, min_cells=math.ceil(LEAST_SHARE * len(cells)))
    with stage("Normalize"):
        sc.pp.normalize_total(cells, target_sum=1e4)
    with stage("Log"):
        sc.pp.log1p(cells)
    with stage("Choose variable genes"):
        sc.pp.highly_variable_genes(cells, n_top_genes=min(GENES, cells.n_vars), subset=True)
    with stage("PCA"):
        sc.pp.pca(cells, COMPONENTS, svd_solver="covariance_eigh")
        scores = cells.obsm["X_pca"] = np.asarray(cells.obsm["X_pca"])
    with stage("Neighbour graph"):
        # Its default for large data, which is approximate.
        sc.pp.neighbors(cells, NEIGHBOURS, use_rep="X_pca", transformer="pynndescent")
    with stage("Classifier"):
        types = cells.obs["cell_type"].to_numpy()
        train, test = train_test_split(np.arange(len(types)), test_size=TEST_SHARE, random_state=0)
        model = make_pipeline(StandardScaler(), LogisticRegression())
        model.fit(scores[train], types[train])
        accuracy = model.score(scores[test], types[test])
    return _quality(cells.obsp["distances"], types, accuracy)


@contextmanager
def two_workers(folder: Path, memory: str) -> Iterator[Any]:
    """With the allocator's settings that docs/clusters.md advises."""
    import dask
    from distributed import Client

    environment = "distributed.nanny.pre-spawn-environ"
    limits = {"MALLOC_MMAP_THRESHOLD_": 2**25, "MALLOC_TRIM_THRESHOLD_": 2**26}
    settings = {
        environment: dask.config.get(environment) | limits,
        "temporary-directory": str(folder),
        "distributed.worker.profile.enabled": False,
    }
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": logging.ERROR}
    with (
        dask.config.set(settings),
        Client(n_workers=2, threads_per_worker=1, memory_limit=memory, **local) as client,
    ):
        yield client


def _quality(graph: Any, types: np.ndarray, accuracy: float) -> dict[str, float]:
    graph.eliminate_zeros()  # scanpy lists each cell as its own neighbour
    codes = np.unique(types.astype(str), return_inverse=True)[1].astype(np.int8)
    alike = np.repeat(codes, np.diff(graph.indptr)) == codes[graph.indices]
    return {
        "accuracy": accuracy,
        "neighbours for each cell": graph.nnz / len(types),
        "share of neighbours of the cell's own type": alike.mean(),
    }


def _size(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
