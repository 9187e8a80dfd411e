import os
import signal

import numpy as np
import pytest
import xarray as xr
from distributed import Client, LocalCluster
from stores import encoded_as, matrix, names_in

import bigex as bx


@pytest.fixture(scope="module")
def cluster():
    settings = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, memory_limit=0, **settings) as cluster:
        yield cluster


@pytest.fixture(autouse=True)
def _client(cluster):
    with Client(cluster):
        yield


def test_workers_convert_h5ad(tmp_path):
    pytest.importorskip("anndata")
    X = matrix(dtype="int64")
    X[-1, -1] = 16_777_217
    bx.write(X, tmp_path / "x.h5ad")
    xr.testing.assert_equal(bx.convert(tmp_path / "x.h5ad", tmp_path / "x.zarr"), X)


@pytest.mark.parametrize("last", [7, np.nan, 0.5, -1, np.inf, 2**24 + 1, 2**31])
def test_workers_lose_no_value_that_follows_counts(tmp_path, last):
    X = encoded_as("counts", dtype="float64")
    X[-1, -1] = last
    bx.write(X, tmp_path / "x.zarr")
    np.testing.assert_array_equal(bx.open(tmp_path / "x.zarr"), X)


def test_a_failing_task_leaves_nothing(tmp_path):
    def fail_once(band, block_id):
        if block_id[0] == 2:
            raise bx.BigexError("bad band")
        return band

    X = matrix().chunk(sample=4)
    with pytest.raises(bx.BigexError, match="bad band"):
        bx.write(X.copy(data=X.data.map_blocks(fail_once, meta=X.data)), tmp_path / "x.zarr")
    assert names_in(tmp_path) == []


def test_workers_that_cannot_see_the_destination_say_so():
    with pytest.raises(bx.BigexError, match="workers cannot see"):
        bx.write(matrix(), "memory://only-in-this-process/x.zarr")


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
def test_a_worker_killed_in_the_middle_of_a_chunk_changes_nothing(tmp_path):
    def die_once(band, block_id):
        if block_id[0] == 5 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            [chunks] = tmp_path.glob(".x.zarr.bigex-partial/*/expression/c")
            (chunks / "5").mkdir()
            (chunks / "5/0").write_bytes(b"half a chunk")
            os.kill(os.getpid(), signal.SIGKILL)
        return band

    X = matrix().chunk(sample=4)
    bx.write(X.copy(data=X.data.map_blocks(die_once, meta=X.data)), tmp_path / "x.zarr")
    assert names_in(tmp_path) == ["died", "x.zarr"]
    np.testing.assert_array_equal(bx.open(tmp_path / "x.zarr"), matrix())
