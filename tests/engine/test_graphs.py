"""Our arrays behave as Dask's own do, and the few internals that they lean on are still there."""

import dask
import dask.array as da
import numpy as np
import pytest
import xarray as xr
from dask.diagnostics import Profiler
from matrices import Counted

import bigex as bx
from bigex.engine.bands import iter_bands
from bigex.engine.graphs import band_bytes


@pytest.fixture
def store(tmp_path):
    bx.write(bx.simulate(40, 30, random_state=0), tmp_path / "x.zarr")
    return tmp_path / "x.zarr"


def test_results_that_share_a_prefix_make_one_pass():
    source = Counted(np.ones((40, 5)))
    logged = bx.Log2().transform(source.X)
    dask.compute(logged, bx.Clip(0).transform(logged), bx.CPM().transform(logged).sum())
    assert source.passes == 1


def test_names_come_from_the_inputs(store):
    def name(rows, pseudocount):
        logged = bx.Log2(pseudocount).transform(bx.open(store)[rows])
        return bx.QuantileNormalizer().fit_transform(logged).data.name

    assert name([1, 2], 1) == name([1, 2], 1)
    assert len({name([1, 2], 1), name([1, 3], 1), name([1, 2], 2)}) == 3
    assert len({bx.simulate(9, 9, random_state=seed).data.name for seed in (0, 0, 1)}) == 2


def test_dask_s_diagnostics_see_the_tasks():
    with Profiler() as profiler:
        bx.SumFilter(0).fit(Counted(np.ones((40, 5))).X)
    assert len(profiler.results) >= 4


def test_a_shuffle_is_read_once_band_by_band():
    source, order = Counted(np.arange(400.0).reshape(100, 4)), np.arange(100) * 37 % 100
    assert np.array_equal(np.vstack(list(iter_bands(source.X.data[order]))), source.values[order])
    assert source.passes == 1


def test_dask_s_collection_annotations_give_the_size_of_earlier_blocks():
    assert (
        band_bytes(da.ones((10, 10**6), chunks=(5, -1)).map_blocks(np.negative)[:, :1]) == 4 * 10**7
    )


def test_xarray_s_in_memory_tells_a_file_from_an_array(store):
    X = xr.open_zarr(store, chunks=None)["expression"]
    assert not X._in_memory
    assert X.load()._in_memory


def test_dask_and_xarray_take_a_store_array_for_a_dask_array(store):
    X = bx.open(store)
    assert type(X.data) is not da.Array
    assert np.array_equal(xr.concat([X, X], "sample"), np.tile(X.values, (2, 1)))
