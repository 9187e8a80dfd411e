"""The same answers from a real scheduler and two worker processes as from threads."""

import gc
import json
import os
import pickle
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import dask
import dask.array
import dask.array as da
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from distributed import Client, get_task_stream
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import KDTree
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import bigex as bx
from bigex.cli import main
from bigex.engine import budget
from bigex.engine.bands import collect, map_bands
from bigex.engine.genes import iter_genes
from bigex.engine.graphs import from_bands
from bigex.engine.staging import stage
from bigex.kernels.grams import Gram

pytestmark = pytest.mark.filterwarnings("error:Sending large graph")


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    where = ["--host", "127.0.0.1", "--scheduler-file", folder / "scheduler.json"]
    quiet = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with ExitStack() as stack:

        def start(*words):
            command = [sys.executable, "-m", "dask", *words, *where, *quiet]
            process = subprocess.Popen(command, stderr=subprocess.DEVNULL, cwd=folder)
            stack.callback(process.wait)
            stack.callback(process.terminate)

        start("scheduler", "--port", "0")
        for own in "ab":
            start(
                "worker", "--nthreads=1", "--memory-limit=1GiB", "--local-directory", folder / own
            )
        with Client(scheduler_file=str(folder / "scheduler.json"), set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
        yield json.loads((folder / "scheduler.json").read_text())["address"]


@pytest.fixture
def client(address, monkeypatch):
    monkeypatch.setattr(budget, "band_rows", lambda row_bytes, largest=0: 1 + 2**20 // row_bytes)
    monkeypatch.setattr("bigex.engine.pairwise.MOST_FETCHED", 2)
    with Client(address) as client:
        client.wait_for_workers(2, timeout=60)
        yield client


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """A simulated cohort of 12 MB, which is enough for Dask to warn if it sat in a graph."""
    folder, X = tmp_path_factory.mktemp("cohort"), bx.simulate(1000, 3000, random_state=0)
    bx.write(X, folder / "cohort.zarr")
    bx.write(X.reset_coords(drop=True), folder / "cohort.gct")
    X["tissue"].to_series().to_csv(folder / "samples.csv")
    return folder


def recipe(*more):
    steps = bx.Log2(), bx.SumFilter(500), bx.QuantileNormalizer(), bx.VarianceFilter(1)
    return make_pipeline(*steps, bx.StandardScaler(), *more, bx.KNeighborsClassifier(3))


def fit_and_predict(X, *more):
    train, test = bx.train_test_split(X, test_size=0.3, stratify="tissue", random_state=0)
    return recipe(*more).fit(train, train["tissue"]).predict(test)


def on_both(client, work):
    """Do the work on the cluster, checking that it ran tasks, and then on threads."""
    with get_task_stream(client) as stream:
        remote = work()
    assert stream.data
    with dask.config.set(scheduler="threads"):
        return remote, work()


def fatal_once(X, marker):
    """The same matrix, but the worker that reaches its middle dies, the first time."""

    def read(band, rows):
        if 500 in rows and not marker.exists():
            marker.touch()
            os.kill(os.getpid(), 9)
        return band

    return X.copy(data=map_bands(read, X.data, range(len(X))))


def test_conversion(client, files, tmp_path):
    names = iter("ab")
    remote, local = on_both(
        client, lambda: bx.convert(files / "cohort.gct", tmp_path / next(names)).compute()
    )
    assert remote.equals(local)
    assert_array_equal(remote, bx.open(files / "cohort.zarr"))


@pytest.mark.parametrize("more", [[], [bx.PCA(20)]], ids=["kNN", "PCA"])
def test_the_gtex_recipe(client, files, more):
    X = bx.open(files / "cohort.zarr")
    assert_array_equal(*on_both(client, lambda: fit_and_predict(X, *more)))


def test_pca_adds_up_the_gram_matrices_of_a_tall_matrix(client):
    X = bx.Log2().transform(bx.simulate(9000, 120, random_state=0)).chunk(sample=1000)
    expected = np.linalg.eigvalsh(np.cov(X.values.T))[:-6:-1]
    assert_allclose(bx.PCA(5).fit(X).explained_variance_, expected, rtol=1e-5)


def test_variances_and_neighbours(client, files):
    X = bx.Log2().transform(bx.open(files / "cohort.zarr"))
    assert_allclose(*on_both(client, lambda: bx.PCA(9).fit(X).explained_variance_), rtol=1e-5)
    for queries in (X[:200], X[:5].values):
        found = on_both(
            client, lambda q=queries: dask.compute(*bx.NearestNeighbors(3).fit(X).kneighbors(q))
        )
        assert_allclose(*found)


def test_the_graph_of_many_samples(client):
    rng = np.random.default_rng(0)
    scores = rng.normal(0, 3, (20, 8))[rng.integers(20, size=20_000)] + rng.normal(size=(20_000, 8))
    graph = bx.NearestNeighbors(3).fit(dask.array.from_array(scores, (1000, -1))).kneighbors_graph()
    assert_array_equal(graph.indices.reshape(-1, 3), KDTree(scores).query(scores, 4)[1][:, 1:])


@pytest.mark.parametrize("method", ["welch", "wilcoxon"])
def test_differential_expression(client, files, method):
    X = bx.Log2().transform(bx.open(files / "cohort.zarr"))
    remote, local = on_both(client, lambda: bx.differential_expression(X, "family", method=method))
    pd.testing.assert_frame_equal(remote, local, check_like=True, rtol=1e-6)


@pytest.mark.parametrize("by_donor", [False, True])
def test_voom(client, files, by_donor):
    X = (bx.open(files / "cohort.zarr") * 20).round()
    by = np.arange(len(X)) // 16 % 2 == 0 if by_donor else "family"
    how = {"case": True, "groups": "donor"} if by_donor else {"covariates": "donor"}
    remote, local = on_both(client, lambda: bx.differential_expression(X, by, **how))
    pd.testing.assert_frame_equal(remote, local, rtol=1e-6)


@pytest.mark.parametrize("genes", [300, 3000], ids=["tall", "wide"])
def test_the_linear_classifier_sends_no_band_to_the_client(client, files, genes, monkeypatch):
    X = bx.Log2().transform(bx.open(files / "cohort.zarr"))[:600, :genes]
    gather, shapes = client.gather, set()

    def watched(*futures, **how):
        found = gather(*futures, **how)
        parts = (
            part[0].lower() if isinstance(part, tuple) and isinstance(part[0], Gram) else part
            for part in found
        )
        shapes.update(np.shape(part) for part in parts if isinstance(part, np.ndarray))
        return found

    monkeypatch.setattr(client, "gather", watched)
    remote, local = on_both(client, lambda: bx.LinearClassifier().fit(X, "family").coef_)
    assert_allclose(remote, local, atol=1e-3)
    gram, sums = (min(X.shape),) * 2, (len(remote), genes)
    assert gram in shapes <= {gram, sums}


def test_grid_search(client, files):
    X = bx.open(files / "cohort.zarr")
    search = GridSearchCV(recipe(), {"variancefilter__threshold": [1, 3]}, cv=2, refit=False)
    assert_allclose(
        *on_both(client, lambda: search.fit(X, X["tissue"]).cv_results_["mean_test_score"])
    )


def test_staging_is_in_the_workers_own_folders_and_is_released(client, files):
    def scratch_files(dask_worker):
        gc.collect()
        open_ = [str(fd.resolve()) for fd in Path("/proc/self/fd").iterdir()]
        return sum(
            name.startswith(dask_worker.local_directory) and "delete" in name for name in open_
        )

    model = bx.NearestNeighbors().fit(bx.open(files / "cohort.zarr"))
    assert sum(client.run(scratch_files).values()) > 0
    del model
    gc.collect()
    for _ in range(100):
        if not any(client.run(scratch_files).values()):
            return
        time.sleep(0.1)
    pytest.fail("the workers still hold scratch files")


def test_tasks_spread_from_what_they_share_and_then_stay_with_their_bands(client):
    def process(band, shared):
        return np.column_stack([band, np.full(len(band), os.getpid())])

    x = from_bands([partial(np.zeros, (1, 1))] * 4, [1] * 4, 1, float)
    staged = stage(map_bands(process, x, width=2, shared=np.zeros(10**5)))
    again = map_bands(process, staged.matrix, width=3, shared=np.ones(10**5))
    _, first, second = collect(again).T
    assert len(set(first)) == 2
    assert_array_equal(second, first)


def test_a_model_outlives_its_client_if_it_was_pickled(address, files):
    X = bx.open(files / "cohort.zarr")[:300]
    with Client(address):
        model = bx.KNeighborsClassifier(3).fit(X, "tissue")
        expected, pickled = model.predict(X), pickle.dumps(model)
        with dask.config.set(scheduler="threads"):
            assert_array_equal(model.predict(X), expected)
    assert_array_equal(pickle.loads(pickled).predict(X), expected)
    for use in (partial(pickle.dumps, model), partial(model.predict, X)):
        with pytest.raises(bx.BigexError, match="client has closed"):
            use()


def test_a_job_with_no_workers_says_that_it_waits(monkeypatch, caplog):
    monkeypatch.setattr("bigex.engine.running.SECONDS_BETWEEN_ROLL_CALLS", 0.05, raising=False)
    where = {"protocol": "tcp", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with Client(n_workers=0, processes=False, **where) as client, ThreadPoolExecutor(1) as pool:
        fitting = pool.submit(bx.SumFilter(0).fit, dask.array.ones((4, 2)))
        deadline = time.monotonic() + 20
        while "no workers" not in caplog.text and time.monotonic() < deadline:
            time.sleep(0.05)
        client.cluster.scale(1)
        assert_array_equal(fitting.result().sums_, [4, 4])
    assert caplog.text.count("The cluster has no workers") == 1


def test_a_bad_value_is_named_as_it_is_on_threads(client, files):
    with pytest.raises(bx.BigexError, match=r"Gene 'SIMG\d+.1' is 0 in sample 'SIM-"):
        bx.SumFilter(0).fit(bx.Log2(0).transform(bx.open(files / "cohort.zarr")))


def test_workers_that_are_too_small_are_refused(client):
    with pytest.raises(bx.BigexError, match="workers are too small"):
        bx.SumFilter(0).fit(dask.array.ones((2, 10**8), chunks=(1, -1)))


@pytest.mark.slow
def test_the_command_line_and_the_job_script(client, address, files, tmp_path):
    job = Path(__file__).parents[1] / "scripts" / "cluster_job.py"
    arguments = [address, files / "cohort.gct", files / "samples.csv", "tissue", tmp_path]
    done = subprocess.run([sys.executable, job, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    words = f"predict {tmp_path}/model {tmp_path}/matrix.zarr --out {tmp_path}/all.tsv"
    result = CliRunner().invoke(main, [*words.split(), "--scheduler", address])
    assert result.exit_code == 0, result.output

    X = bx.open(files / "cohort.zarr")
    test = bx.train_test_split(X, test_size=0.3, stratify="tissue", random_state=0)[1]
    with dask.config.set(scheduler="threads"):
        expected = fit_and_predict(X, bx.PCA(50))
    assert done.stdout == f"accuracy {(expected == test['tissue'].values).mean():.4f}\n"
    predicted = pd.read_csv(tmp_path / "all.tsv", sep="\t", index_col=0)["predicted"]
    assert_array_equal(predicted[test["sample"].values], expected)


def test_a_worker_dies_during_a_fit_and_takes_staged_bands_with_it(client, files, tmp_path):
    X = bx.open(files / "cohort.zarr")
    normalized = recipe()[:3].fit_transform(X)
    model = recipe()[3:].fit(fatal_once(normalized, tmp_path / "died"), X["tissue"])
    predicted = model.predict(normalized)
    assert (tmp_path / "died").exists()
    with dask.config.set(scheduler="threads"):
        assert_array_equal(predicted, recipe().fit(X, X["tissue"]).predict(X))


def test_a_worker_dies_during_a_write(client, files, tmp_path):
    X = bx.open(files / "cohort.zarr")
    bx.write(fatal_once(X, tmp_path / "died"), tmp_path / "copy.zarr")
    assert (tmp_path / "died").exists()
    assert bx.open(tmp_path / "copy.zarr").equals(X)


def test_an_unreachable_scheduler_gives_one_message(files, tmp_path, monkeypatch):
    monkeypatch.setattr("bigex.engine.clients.SECONDS_TO_CONNECT", 0.3)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        words = f"transform {files}/cohort.zarr {tmp_path}/out.zarr --recipe log2 --scheduler"
        result = CliRunner().invoke(main, [*words.split(), f"127.0.0.1:{deaf.getsockname()[1]}"])
    assert result.exit_code == 1
    assert "No Dask scheduler answers at 127.0.0.1" in result.output


@pytest.mark.slow
def test_local_workers_from_the_command_line(files, tmp_path):
    words = f"transform {files}/cohort.zarr {tmp_path}/out.zarr --recipe log2 --workers 1"
    done = subprocess.run([sys.executable, "-m", "bigex", *words.split()], capture_output=True)
    assert done.returncode == 0, done.stderr
    assert b"Traceback" not in done.stderr
    expected = bx.Log2().transform(bx.open(files / "cohort.zarr"))
    assert_array_equal(bx.open(tmp_path / "out.zarr"), expected)


def test_whole_genes_are_gathered_from_tiles_and_no_band_travels(client, monkeypatch):
    """Bands seem to Dask to weigh nothing, so a worker would fetch more than it can hold."""
    monkeypatch.setattr("bigex.engine.budget.band_rows", lambda *_: 10)
    values = np.random.default_rng(0).random((80, 60))
    with get_task_stream(client) as stream:
        genes = list(iter_genes(da.from_array(values, (10, -1))))
    assert_array_equal(np.vstack(genes), values.T)
    tiles = [task for task in stream.data if task["key"][0].startswith("tile")]
    assert {step["action"] for task in tiles for step in task["startstops"]} == {"compute"}
    assert min(task["nbytes"] for task in tiles) >= 10 * 10 * 8
