"""What a power cut would find: a new result is on the disk before the old one leaves it."""

import errno
import os
from pathlib import Path

import pytest
import xarray as xr
from stores import matrix, names_in

import bigex as bx

pytestmark = pytest.mark.skipif(os.name != "posix", reason="Windows cannot sync a folder")


@pytest.fixture
def events(monkeypatch):
    """The inode of each file that is synced, and the word "rename" or "rmdir", in order."""
    events = []

    def record(owner, name, word):
        call = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *a, **k: (events.append(word), call(*a, **k))[1])

    monkeypatch.setattr(os, "fsync", lambda descriptor: events.append(os.fstat(descriptor).st_ino))
    record(Path, "rename", "rename")
    record(Path, "replace", "rename")
    record(os, "rmdir", "rmdir")
    return events


@pytest.mark.parametrize("name", ["x.zarr", "x.tsv"])
def test_only_a_replacement_is_synced_and_all_of_it_first(tmp_path, events, name):
    bx.write(matrix(), dest := tmp_path / name)
    assert set(events) == {"rename", "rmdir"}
    events.clear()
    bx.write(matrix(seed=1), dest, overwrite=True)
    written = {path.stat().st_ino for path in (dest, *dest.rglob("*"))}
    assert written == set(events[: events.index("rename")])
    if dest.is_dir():
        assert tmp_path.stat().st_ino in events[events.index("rename") : events.index("rmdir")]


def failing(code):
    def fsync(descriptor):
        raise OSError(code, os.strerror(code))

    return fsync


def test_a_disk_that_turns_out_full_on_syncing_keeps_the_old_store(store, monkeypatch):
    monkeypatch.setattr(os, "fsync", failing(errno.EDQUOT))
    with pytest.raises(bx.BigexError, match="Ran out of room"):
        bx.write(matrix(seed=1), store, overwrite=True)
    xr.testing.assert_identical(bx.open(store), matrix())
    assert names_in(store.parent) == ["x.zarr"]


def test_a_file_system_that_cannot_sync_is_still_written_to(store, monkeypatch):
    monkeypatch.setattr(os, "fsync", failing(errno.EINVAL))
    bx.write(matrix(seed=1), store, overwrite=True)
    xr.testing.assert_identical(bx.open(store), matrix(seed=1))
