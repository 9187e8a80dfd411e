import errno
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from stores import matrix, names_in, stream

import bigex as bx
from bigex.store.writing import write_source

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs fork, signals and limits")

#: For each number read, a child is killed just before that change to the disk, if it gets there.
KILLED_WRITER = """
import os, signal, sys
from stores import matrix, stream
from bigex.store.writing import write_source

def count(event, arguments):
    global left
    if event in ("os.mkdir", "os.rename", "os.remove", "os.rmdir", "os.chmod") or (
        event == "open" and arguments[2] & os.O_CREAT
    ):
        left -= 1
        if left < 0:
            os.kill(os.getpid(), signal.SIGKILL)

write_source(stream(matrix()), sys.argv[1], overwrite=True)  # imports all that a child needs
print(flush=True)
for line in sys.stdin:
    if not (child := os.fork()):
        left, source = int(line), stream(matrix(seed=1))
        sys.addaudithook(count)
        write_source(source, sys.argv[1], overwrite=True)
        os._exit(0)
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
"""


@posix_only
def test_kill_9_at_every_step_leaves_the_old_store_or_the_new(tmp_path):
    dest, old, new = tmp_path / "x.zarr", matrix(3, 2), matrix(seed=1)
    command = [sys.executable, "-c", KILLED_WRITER, dest]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    found = []
    with subprocess.Popen(command, cwd=Path(__file__).parents[1], **pipes) as writer:
        writer.stdout.readline()
        code = -signal.SIGKILL
        while code == -signal.SIGKILL:
            write_source(stream(old), dest, overwrite=True)
            assert names_in(tmp_path) == ["x.zarr"]
            print(len(found), file=writer.stdin, flush=True)
            code = int(writer.stdout.readline())
            read = bx.open(dest).values
            found.append("old" if np.array_equal(read, old) else "new")
            np.testing.assert_array_equal(read, old if found[-1] == "old" else new)
    assert code == 0
    assert found == sorted(found, reverse=True)
    assert min(found.count("old"), found.count("new")) > 5


def test_a_swap_that_was_cut_short_is_undone_by_the_next_run(store):
    work = store.with_name(".x.zarr.bigex-partial")
    work.mkdir()
    store.rename(work / "old")
    with pytest.raises(bx.BigexError, match="already exists"):
        bx.write(matrix(seed=1), store)
    assert names_in(store.parent) == ["x.zarr"]
    xr.testing.assert_identical(bx.open(store), matrix())


@posix_only
@pytest.mark.parametrize("name", ["x.zarr", "x.tsv", "x.gct.gz", "x.gct.xz", "x.h5ad"])
@pytest.mark.parametrize("room", [100, 3000])
def test_running_out_of_room_changes_nothing(tmp_path, name, room):
    import resource

    if name.endswith("h5ad"):
        pytest.importorskip("anndata")
    bx.write(matrix(), tmp_path / name)
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        with pytest.raises(bx.BigexError, match="Ran out of room") as caught:
            bx.write(matrix(seed=1), tmp_path / name, overwrite=True)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert caught.value.__cause__.errno == errno.EFBIG
    assert {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()} == before
    assert names_in(tmp_path) == [name]


def test_a_second_writer_is_refused_and_the_first_is_unharmed(tmp_path):
    X = matrix()

    def interrupted():
        yield X.values[:20]
        with pytest.raises(bx.BigexError, match="Another job is writing"):
            bx.write(matrix(seed=1), tmp_path / "x.zarr", overwrite=True)
        yield X.values[20:]

    write_source(stream(X, blocks=interrupted()), tmp_path / "x.zarr", overwrite=False)
    np.testing.assert_array_equal(bx.open(tmp_path / "x.zarr"), X)


@pytest.mark.parametrize("error", [KeyboardInterrupt, bx.BigexError])
def test_a_failing_source_leaves_the_old_store(store, error):
    def failing():
        yield matrix(seed=1).values
        raise error

    with pytest.raises(error):
        write_source(stream(matrix(), blocks=failing()), store, overwrite=True)
    assert names_in(store.parent) == ["x.zarr"]
    xr.testing.assert_identical(bx.open(store), matrix())


@pytest.mark.parametrize("name", ["x.zarr", "x.csv"])
def test_nothing_is_replaced_unasked(tmp_path, name):
    bx.write(matrix(), tmp_path / name)
    with pytest.raises(bx.BigexError, match=r"already exists.*overwrite"):
        bx.write(matrix(), tmp_path / name)


@pytest.mark.parametrize(
    "precious",
    ["x.zarr/notes.txt", "other/notes.txt", "other/zarr.json", "other", "other.csv/notes.txt"],
)
def test_overwriting_deletes_nothing_but_a_store(store, precious):
    file = store.parent / precious
    file.parent.mkdir(exist_ok=True)
    file.write_text("{}")
    with pytest.raises(bx.BigexError, match=r"exists and is not a|other files"):
        bx.write(matrix(), store.parent / Path(precious).parts[0], overwrite=True)
    assert file.read_text() == "{}"


def test_a_folder_that_appears_meanwhile_is_kept(tmp_path):
    def blocks():
        (tmp_path / "x.zarr/notes").mkdir(parents=True)
        yield matrix().values

    with pytest.raises(bx.BigexError, match="is not a bigex store"):
        write_source(stream(matrix(), blocks=blocks()), tmp_path / "x.zarr", overwrite=True)
    assert names_in(tmp_path / "x.zarr") == ["notes"]


@pytest.mark.parametrize("name", ["empty", "new/folders/x.zarr", "x [1] é?.zarr/", "x" * 200])
def test_any_free_name_will_do(tmp_path, name):
    (tmp_path / "empty").mkdir()
    bx.write(matrix(), f"{tmp_path}/{name}")
    xr.testing.assert_identical(bx.open(f"file://{tmp_path}/{name}"), matrix())


def test_unusable_destinations_are_explained(store, monkeypatch):
    with pytest.raises(bx.BigexError, match="Cannot write"):
        bx.write(matrix(), store / "zarr.json/x.zarr")
    monkeypatch.chdir(store)
    with pytest.raises(bx.BigexError, match="Name a new folder inside it"):
        bx.write(matrix(), ".", overwrite=True)


@posix_only
def test_a_link_and_private_permissions_outlive_a_replacement(store):
    store.chmod(0o700)
    (link := store.with_name("link")).symlink_to(store)
    bx.write(matrix(seed=1), link, overwrite=True)
    assert link.is_symlink()
    assert store.stat().st_mode & 0o777 == 0o700
    xr.testing.assert_identical(bx.open(store), matrix(seed=1))
