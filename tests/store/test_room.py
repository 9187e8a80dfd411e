"""A store that the disk is seen to have no room for is refused before any chunk is written."""

import shutil
from dataclasses import replace
from types import SimpleNamespace
from unittest.mock import create_autospec

import pytest
from stores import encoded_as, matrix, names_in, stream

import bigex as bx
from bigex.store.location import Location
from bigex.store.writing import write_source

SHAPE = 400, 600
RAW_BYTES = 400 * 600 * 4
WRITERS = {
    "array": bx.write,
    "samples": lambda X, path: write_source(stream(X, n_rows=400), path, overwrite=False),
    "genes": lambda X, path: write_source(stream(X, "gene", n_rows=600), path, overwrite=False),
}


@pytest.fixture
def disk(monkeypatch):
    monkeypatch.setattr("bigex.store.chunks.CHUNK_BYTES", 2**14)
    monkeypatch.setattr("bigex.store.chunks.ROW_BYTES", 2**16)
    usage = SimpleNamespace(total=10**9, free=0)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    return usage


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize(("encoding", "share"), [("raw", 0.95), ("counts", 0.02), ("sparse", 0.01)])
def test_what_cannot_fit_is_refused(tmp_path, monkeypatch, disk, writer, encoding, share):
    disk.free, writes = (
        int(share * RAW_BYTES),
        create_autospec(Location.write_bytes, side_effect=Location.write_bytes),
    )
    monkeypatch.setattr(Location, "write_bytes", writes)
    with pytest.raises(
        bx.BigexError, match=rf"needs about [\d.]+ kB.* {disk.free / 1e3:.1f} kB free"
    ):
        WRITERS[writer](encoded_as(encoding, *SHAPE), tmp_path / "x.zarr")
    assert [call.args[0].name for call in writes.call_args_list] == ["checksums"]
    assert names_in(tmp_path) == []


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("encoding", ["counts", "sparse"])
def test_what_just_fits_compressed_is_written(tmp_path, disk, writer, encoding):
    X, disk.free = encoded_as(encoding, *SHAPE), 10**9
    WRITERS[writer](X, tmp_path / "roomy.zarr")
    disk.free = sum(file.stat().st_size for file in tmp_path.glob("roomy.zarr/expression/c/*/*"))
    assert disk.free < RAW_BYTES / 3
    WRITERS[writer](X, tmp_path / "x.zarr")
    assert (bx.open(tmp_path / "x.zarr").values == X.values).all()


def test_neither_an_estimate_nor_a_disk_of_no_stated_size_refuses(tmp_path, disk):
    guessed = replace(stream(matrix(), n_rows=10**6), is_estimated=True)
    write_source(guessed, tmp_path / "guessed.zarr", overwrite=False)
    disk.total = 0
    bx.write(matrix(), tmp_path / "unknown.zarr")
    assert names_in(tmp_path) == ["guessed.zarr", "unknown.zarr"]
