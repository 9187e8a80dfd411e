"""Kernels run wherever their cache cannot be written."""

import os
import runpy
import tempfile

import numba
import pytest

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs owners and limits")


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Gives a function that imports a kernel afresh, as a new process would."""
    (tmp_path / "tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "tmp"))
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    source = tmp_path / "doubling.py"
    source.write_text("from bigex.kernels.jit import kernel\n@kernel\ndef double(x): return 2 * x")
    return lambda: runpy.run_path(str(source), run_name="runpy")["double"]


@pytest.fixture
def read_only(tmp_path, monkeypatch):
    """A file in the way stops even root from making a folder."""
    (tmp_path / "__pycache__").touch()
    for name in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "__pycache__"))


@pytest.mark.usefixtures("read_only")
def test_a_read_only_install_and_home_cache_in_the_temporary_folder(load):
    first, second = load(), load()
    assert (first(2), second(3)) == (4, 6)
    assert (len(first.stats.cache_hits), len(second.stats.cache_hits)) == (0, 1)
    assert numba.config.CACHE_DIR == ""


@pytest.mark.usefixtures("read_only")
def test_a_folder_that_others_can_write_to_holds_no_code(load, tmp_path):
    (folder := tmp_path / f"tmp/bigex-kernels-{os.getuid()}").mkdir()
    folder.chmod(0o777)
    assert load()(2) == 4
    assert not list(folder.iterdir())


@pytest.mark.usefixtures("read_only")
def test_no_folder_at_all_is_needed(load, tmp_path):
    (tmp_path / "tmp").rmdir()
    assert load()(2) == 4


def test_a_full_disk_stops_no_kernel(load):
    import resource

    double, limits = load(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10, limits[1]))
    try:
        assert double(2) == 4
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_numba_s_get_call_template_lets_a_kernel_be_compiled_once_for_all_constants(tmp_path):
    (source := tmp_path / "adding.py").write_text(
        "from bigex.kernels.jit import kernel\n"
        "@kernel\ndef add(x, y): return x + y\n"
        "@kernel\ndef add_three(x): return add(add(x, 1), 2)"
    )
    kernels = runpy.run_path(str(source), run_name="runpy")
    assert kernels["add_three"](4) == 7
    assert len(kernels["add"].signatures) == 1
