"""Windows, and file systems without flock, as simulated here."""

import errno
import json
import os
from pathlib import Path, PureWindowsPath

import numpy as np
import pytest
import xarray as xr
from stores import matrix, names_in, stream

import bigex as bx
from bigex.store.writing import write_source


def test_writing_needs_no_is_mount(store, monkeypatch):
    def unsupported(path):
        raise NotImplementedError("Path.is_mount() is unsupported on this system")

    monkeypatch.setattr(Path, "is_mount", unsupported)
    bx.write(matrix(seed=1), store, overwrite=True)
    xr.testing.assert_identical(bx.open(store), matrix(seed=1))


def test_no_annotation_gets_a_folder_that_windows_reserves(tmp_path):
    names = ["aux", "CON", "Nul.", "prn ", "com1", "LPT9", "aux_2"]
    X = matrix(3, 2).assign_coords({name: ("sample", [n] * 3) for n, name in enumerate(names)})
    bx.write(X, tmp_path / "x.zarr")
    assert not [
        name for name in names_in(tmp_path / "x.zarr") if PureWindowsPath(name).is_reserved()
    ]
    xr.testing.assert_identical(bx.open(tmp_path / "x.zarr"), X)


@pytest.fixture(params=[errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP], ids=errno.errorcode.get)
def no_flock(request, monkeypatch):
    def flock(*_):
        raise OSError(request.param, os.strerror(request.param))

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", flock)


@pytest.mark.usefixtures("no_flock")
@pytest.mark.filterwarnings("error")
def test_without_flock_there_is_still_one_writer(tmp_path):
    def interrupted():
        with pytest.raises(bx.BigexError, match="Another job is writing"):
            bx.write(matrix(seed=1), tmp_path / "new/x.zarr")
        yield matrix().values

    write_source(stream(matrix(), blocks=interrupted()), tmp_path / "new/x.zarr", overwrite=False)
    bx.write(matrix(), tmp_path / "new/x.tsv")
    np.testing.assert_array_equal(bx.open(tmp_path / "new/x.zarr"), matrix())
    assert names_in(tmp_path / "new") == ["x.tsv", "x.zarr"]


@pytest.mark.usefixtures("no_flock")
@pytest.mark.parametrize("claim", ["", json.dumps({"host": "another node", "pid": 1})])
def test_without_flock_the_lock_of_a_killed_job_lapses(tmp_path, claim):
    (lock := tmp_path / ".x.zarr.bigex-lock").write_text(claim)
    with pytest.raises(bx.BigexError, match="Another job is writing"):
        bx.write(matrix(), tmp_path / "x.zarr")
    os.utime(lock, (0, lock.stat().st_mtime - 61))
    bx.write(matrix(), tmp_path / "x.zarr")
    assert names_in(tmp_path) == ["x.zarr"]
