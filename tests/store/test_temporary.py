"""Scratch folders: after a killed job, and where scratch is full or read-only."""

import errno
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from uuid import uuid4

import pytest
from stores import matrix, names_in

import bigex as bx

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs signals and limits")

KILLED = """
import os, signal, sys
from bigex.conversion.files import Finder
from bigex.formats.request import Request
from bigex.options import set_options
from bigex.store.location import locate

with set_options(scratch=sys.argv[1]), Finder() as finder:
    finder.matrix([locate(sys.argv[2])], Request())
    os.kill(os.getpid(), signal.SIGKILL)
"""
UPLOADER = """
import sys
from bigex.options import set_options
from bigex.store.atomic import replacing_file

with set_options(scratch=sys.argv[1]), replacing_file("memory://a/x.tsv", overwrite=True) as path:
    path.write_text("large")
    print(flush=True)
    sys.stdin.read()
"""


@pytest.fixture
def scratch(tmp_path):
    (tmp_path / "scratch").mkdir()
    with bx.set_options(scratch=tmp_path / "scratch"):
        yield tmp_path / "scratch"


@pytest.fixture
def job(scratch):
    command = [sys.executable, "-c", UPLOADER, scratch]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as job:
        job.stdout.readline()
        yield job
        job.kill()


def upload():
    bx.write(matrix(), f"memory://{uuid4().hex}/x.tsv")


def test_the_folder_of_a_job_is_cleared_once_it_is_killed(scratch, job):
    (scratch / "bigex-scratch-of-mine").mkdir()
    upload()
    assert [path.read_text() for path in scratch.glob("*/x.tsv")] == ["large"]
    job.kill()
    job.wait()
    upload()
    assert names_in(scratch) == ["bigex-scratch-of-mine"]


def test_the_archive_of_a_killed_conversion_is_cleared_by_the_next(scratch, tmp_path):
    bx.write(matrix(), text := tmp_path / "x.tsv")
    archive = shutil.make_archive(tmp_path / "x", "tar", tmp_path, text.name)
    subprocess.run([sys.executable, "-c", KILLED, scratch, archive], check=False)
    assert [path.read_bytes() for path in scratch.glob("*/*")] == [text.read_bytes()]
    bx.convert(text, tmp_path / "x.zarr")
    assert not names_in(scratch)


def test_the_lock_of_another_machine_is_not_trusted_for_a_week(scratch, job, monkeypatch):
    job.kill()
    job.wait()
    monkeypatch.setattr(socket, "gethostname", lambda: "another node")
    [lock] = scratch.glob(".*")
    for days, left in ((6, 2), (2, 0)):
        os.utime(lock, (0, lock.stat().st_mtime - days * 24 * 3600))
        upload()
        assert len(names_in(scratch)) == left


@pytest.mark.parametrize("name", ["x.tar", "x.zip", "x.xlsx", "upload"])
def test_full_scratch_is_explained(scratch, tmp_path, name):
    import resource

    bx.write(matrix(), text := tmp_path / "x.tsv")
    for kind in ("tar", "zip"):
        shutil.make_archive(tmp_path / "x", kind, tmp_path, text.name)
    if name == "x.xlsx":
        pytest.importorskip("openpyxl")
        matrix().to_pandas().to_excel(tmp_path / name)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(bx.BigexError, match=f"results in {scratch}: File too large.*--scratch"):
            upload() if name == "upload" else bx.convert(tmp_path / name, tmp_path / "x.zarr")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not names_in(scratch)


@pytest.mark.parametrize("code", [errno.EROFS, errno.EACCES])
def test_read_only_scratch_is_explained(scratch, monkeypatch, code):
    def mkdir(path, *_):
        raise OSError(code, os.strerror(code), os.fspath(path))

    monkeypatch.setattr(os, "mkdir", mkdir)
    with pytest.raises(bx.BigexError, match=f"in {scratch}: {os.strerror(code)}.*--scratch"):
        upload()


def test_a_machine_with_no_temporary_folder_is_explained(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", None)
    monkeypatch.setattr(tempfile, "_candidate_tempdir_list", lambda: [str(tmp_path / "absent")])
    with pytest.raises(bx.BigexError, match=r"none can be written to.*--scratch"):
        upload()
