import json
import os
import pickle
import shutil
from unittest.mock import Mock

import dask.array as da
import numpy as np
import pytest
import xarray as xr
from hypothesis import assume, given
from hypothesis import strategies as st
from stores import encoded_as, faults, flip_a_byte, matrix

import bigex as bx
from bigex.store.location import Location


def keys(length):
    position = st.integers(-length, length - 1)
    masks = st.lists(st.booleans(), min_size=length, max_size=length).map(np.array)
    return position | st.slices(length) | st.lists(position, max_size=60) | masks


@pytest.fixture(params=["raw", "counts", "sparse"])
def written(request, tmp_path, monkeypatch):
    """A store in each encoding, with chunks large enough for whole tiles, and its matrix."""
    monkeypatch.setattr("bigex.store.chunks.CHUNK_BYTES", 1024)
    monkeypatch.setattr("bigex.store.chunks.ROW_BYTES", 3000)
    bx.write(X := encoded_as(request.param), tmp_path / "x.zarr")
    return tmp_path / "x.zarr", X


@given(keys(37), keys(53), st.slices(9))
def test_any_selection_equals_numpys(written, samples, genes, again):
    both = bx.open(written[0]), written[1]
    lazy, expected = (X.isel(sample=samples, gene=genes) for X in both)
    if expected.ndim:
        # Dask itself misreads a backward slice that starts before the first element.
        assume(again.indices(len(expected))[0] >= 0)
        lazy, expected = lazy[again], expected[again]
    assert isinstance(lazy.data, da.Array)
    xr.testing.assert_identical(lazy.compute(), expected)


@pytest.fixture
def reads(monkeypatch):
    """The chunk files that are read, in order."""
    names, read_each = [], Location.read_each

    def counting(self, keys, size):
        names.extend(keys)
        return read_each(self, keys, size)

    monkeypatch.setattr(Location, "read_each", counting)
    return names


def test_only_the_chunks_that_are_needed_are_read_and_each_once(store, reads):
    X = bx.open(store)
    gene, sample, most = X.sel(gene="g0"), X.sel(sample=["s0"]), X[np.arange(37) % 4 > 0]
    assert reads == []
    for selection, pattern in [(gene, "*/0"), (sample, "0/*"), (most[:-1], "[0-8]/*"), (X, "*/*")]:
        reads.clear()
        selection.compute()
        files = store.glob(f"expression/c/{pattern}")
        assert sorted(reads) == sorted(file.relative_to(store).as_posix() for file in files)


def test_shuffled_samples_read_each_chunk_once(tmp_path, reads):
    X, order = matrix(200), np.random.default_rng(0).integers(200, size=300)
    bx.write(X, tmp_path / "x.zarr")
    shuffled = bx.open(tmp_path / "x.zarr")[order]
    for _ in range(2):
        xr.testing.assert_identical(shuffled.compute(), X[order])
    assert len(reads) == len(set(reads))
    xr.testing.assert_identical(pickle.loads(pickle.dumps(shuffled)), X[order])


@pytest.mark.parametrize(
    "operation",
    [
        lambda X: (X * 2 + X).sum("gene"),
        lambda X: xr.apply_ufunc(np.add, X, X * 2, dask="parallelized"),
        lambda X: xr.Dataset({"a": X, "b": X * 2}).compute().to_dataarray(),
        lambda X: xr.concat([X[:3], X[5:] + 1], "sample"),
        lambda X: X.groupby("tissue").max(),
        lambda X: X.sortby("length").T,
        lambda X: X.expand_dims("batch")[..., 3],
        lambda X: X.isel(sample=xr.DataArray([1, 5]), gene=xr.DataArray([7, 0])),
        lambda X: pickle.loads(pickle.dumps(X))[2:],
    ],
)
def test_it_is_an_ordinary_dask_array(store, operation):
    xr.testing.assert_allclose(operation(bx.open(store)).compute(), operation(matrix()))


def test_an_assignment_shows_in_later_selections(store):
    X = bx.open(store)
    X[0, 0] = -1
    assert X[0, :2].values.tolist() == [-1, matrix().values[0, 1]]


@pytest.mark.parametrize(
    ("harm", "fault"),
    [
        (lambda chunk: chunk.unlink(), "is missing"),
        (flip_a_byte, "is damaged"),
        (lambda chunk: flip_a_byte(chunk, -1), "is damaged"),
        (lambda chunk: chunk.write_bytes(b""), "is damaged"),
        (lambda chunk: chunk.write_bytes(bytes(chunk.stat().st_size)), "is damaged"),
        (lambda chunk: chunk.write_bytes(chunk.read_bytes() + b"x"), "is damaged"),
        (lambda chunk: shutil.copy(chunk.with_name("0"), chunk), "is not the one that was written"),
    ],
)
def test_a_bad_chunk_is_an_error_that_names_it(written, harm, fault):
    harm((store := written[0]) / "expression/c/2/1")
    assert faults(store) == [f"chunk expression/c/2/1 {fault}"]
    with pytest.raises(bx.BigexError, match=f"chunk expression/c/2/1 {fault}"):
        bx.open(store).sum().compute()


@pytest.mark.parametrize("key", ["gene/c/0", "tissue/c/0", "expression/checksums", "zarr.json"])
def test_damaged_labels_and_metadata_are_errors(store, key):
    flip_a_byte(store / key)
    with pytest.raises(bx.BigexError, match=f"{key} is .*damaged"):
        bx.open(store)


def test_an_array_from_an_overwritten_store_never_gives_the_new_values(store):
    old = bx.open(store)
    bx.write(matrix(seed=1), store, overwrite=True)
    with pytest.raises(bx.BigexError, match="overwritten after it was opened"):
        old[20].compute()
    shutil.rmtree(store)
    with pytest.raises(bx.BigexError, match="moved or deleted"):
        old.compute()


def test_a_later_format_is_refused(store):
    document = json.loads((store / "zarr.json").read_bytes())
    document["attributes"]["bigex"]["format_version"] = 3
    (store / "zarr.json").write_text(json.dumps(document))
    with pytest.raises(bx.BigexError, match=r"format version 3.*Upgrade"):
        bx.open(store)


def test_what_is_no_store_is_explained(store):
    with pytest.raises(bx.BigexError, match="There is no store at"):
        bx.open(store / "absent")
    for path in (store.parent, store / "zarr.json", store / "expression"):
        with pytest.raises(bx.BigexError, match="is not a bigex store"):
            bx.open(path)


def test_changing_folder_does_not_lose_a_store(store, monkeypatch):
    monkeypatch.chdir(store.parent)
    X = bx.open("x.zarr/")
    monkeypatch.chdir(store)
    xr.testing.assert_identical(X, matrix())


@pytest.mark.skipif(not hasattr(os, "RWF_NOWAIT"), reason="needs Linux")
@pytest.mark.parametrize(
    ("answer", "asks"), [(None, False), (BlockingIOError, True), (OSError, False)]
)
def test_only_chunks_outside_the_page_cache_are_asked_for_ahead(store, monkeypatch, answer, asks):
    monkeypatch.setattr(os, "preadv", Mock(side_effect=answer))
    monkeypatch.setattr(os, "posix_fadvise", advise := Mock(wraps=os.posix_fadvise))
    xr.testing.assert_identical(bx.open(store).compute(), matrix())
    assert advise.call_count == asks * len(list(store.glob("expression/c/*/*")))
