"""A name with [, * or ? means itself, on any file system."""

from uuid import uuid4

import fsspec
import numpy as np
import pytest
import xarray as xr
from fsspec.asyn import AsyncFileSystem
from stores import matrix

import bigex as bx
from bigex.store.location import Location, locate

OLD, NEW = matrix(9, 30), matrix(4, 5, seed=1).reset_coords(drop=True)


@pytest.fixture
def memory():
    files, root = fsspec.filesystem("memory"), f"/{uuid4().hex}"
    yield f"memory:/{root}"
    for path in files.find(root):
        files.rm_file(path)


@pytest.fixture(params=["disk", "memory", "cached"])
def root(request, tmp_path, memory):
    return {"disk": tmp_path, "memory": memory, "cached": f"simplecache::{memory}"}[request.param]


@pytest.mark.crossed
@pytest.mark.parametrize(
    "name", ["run[1]/a1", "run*/a1", "run?/a1", "run1/a[1]", "run1/a?", "**/*"]
)
def test_writing_and_reading_touch_only_the_name_given(root, tmp_path, name):
    for stem, X in (("run1/a1", OLD), (name, OLD + 1), (name, NEW)):
        bx.write(X, f"{root}/{stem}.zarr", overwrite=True)
        bx.write(X, f"{root}/{stem}.gct", overwrite=True)
        bx.save_model(bx.Log2(len(X)), f"{root}/{stem}", overwrite=True)
    for stem, X in (("run1/a1", OLD), (name, NEW)):
        xr.testing.assert_identical(bx.open(f"{root}/{stem}.zarr"), X)
        read = bx.convert(f"{root}/{stem}.gct", tmp_path / "read.zarr", overwrite=True)
        np.testing.assert_array_equal(read, X)
        assert bx.load_model(f"{root}/{stem}").pseudocount == len(X)
    assert not [path for path in locate(root).tree() if "bigex-" in path]


def test_a_file_that_comes_after_an_interrupted_swap_is_kept(memory, monkeypatch):
    bx.write(OLD, dest := locate(f"{memory}/x.zarr"))
    with monkeypatch.context() as patch:
        patch.setattr(type(dest.fs), "cp_file", lambda *_, **__: 1 / 0)
        with pytest.raises(bx.BigexError, match="Cannot reach"):
            bx.write(NEW, dest, overwrite=True)
    (dest / "expression/notes").write_bytes(b"precious")
    with pytest.raises(bx.BigexError, match=r"other files.*: 'expression/notes'\. "):
        bx.write(OLD, dest, overwrite=True)
    assert (dest / "expression/notes").read_bytes() == b"precious"
    xr.testing.assert_identical(bx.open(dest), NEW)


def test_a_file_system_that_can_only_delete_by_pattern_is_not_asked_to():
    dest = Location("bucket/run[1]/a.zarr", "any://bucket/run[1]/a.zarr", AsyncFileSystem())
    with pytest.raises(bx.BigexError, match="as a pattern"):
        bx.write(NEW, dest)


def test_a_file_system_that_would_shorten_the_name_is_refused(monkeypatch):
    monkeypatch.setattr("fsspec.implementations.ftp.FTPFileSystem._connect", lambda self: None)
    monkeypatch.setattr("fsspec.implementations.ftp.FTPFileSystem.__del__", lambda self: None)
    with pytest.raises(bx.BigexError, match="ends a name at"):
        locate("ftp://127.0.0.1/run?1/a.zarr", {"skip_instance_cache": True})
