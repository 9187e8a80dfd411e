"""Everything public keeps the budget. A name with no case in ``peaks.py`` fails here."""

import inspect
import multiprocessing
import shutil
from concurrent.futures import ProcessPoolExecutor

import peaks
import psutil
import pytest

import bigex as bx
from bigex.cli import main
from bigex.steps.registry import public_steps

pytestmark = pytest.mark.skipif(not psutil.LINUX, reason="reads the peak from /proc")

FUNCTIONS = [
    name for name in bx.__all__ if name.islower() and not inspect.ismodule(getattr(bx, name))
]
CASES = [
    *(("step", name) for name in public_steps()),
    *(("hard", name) for name in peaks.HARD),
    *(("command", name) for name in main.commands),
    *(("function", name) for name in [*FUNCTIONS, *(f"plot.{name}" for name in bx.plot.__all__)]),
]


def new_process(**how):
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), **how)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("peaks")
    with new_process() as process:
        process.submit(peaks.write_stores, folder).result()
    for name in ("cohort.zarr", "long.zarr"):
        assert bx.open(folder / name).nbytes > peaks.BUDGET
    yield folder
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def process():
    """Starting takes seconds, so some cases share a process, and with it what they import."""
    with new_process(max_tasks_per_child=1 if peaks.IS_FULL else 14) as process:
        yield process


@pytest.mark.parametrize(("kind", "name"), CASES)
def test_the_peak_is_within_the_budget(kind, name, folder, process):
    peak, seconds = process.submit(peaks.measure, kind, name, folder).result()
    print(f"\n| {kind} | {name} | {peak / 2**20:.0f} MiB | {seconds:.1f} s |")
    assert peak <= peaks.BUDGET
