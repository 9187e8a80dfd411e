import gc
import operator
import os
import pickle
from pathlib import Path

import numpy as np
import psutil
import pytest
from hypothesis import given
from matrices import Counted, chunked_at_random, seeds
from numpy.testing import assert_array_equal

import bigex as bx
from bigex.engine import budget
from bigex.engine.genes import stage_transposed
from bigex.engine.reductions import stage_and_reduce
from bigex.engine.scratch import SpillCache, Spilled
from bigex.engine.staging import stage
from bigex.kernels.reductions import Reduction


@pytest.fixture(params=[True, False], ids=["in memory", "in scratch"])
def anywhere(request, monkeypatch):
    monkeypatch.setattr(budget, "can_hold", lambda size: request.param)
    monkeypatch.setattr(budget, "band_rows", lambda *sizes: 4)


@pytest.mark.usefixtures("anywhere")
@given(seeds)
def test_staged_values_are_the_values(seed):
    rng = np.random.default_rng(seed)
    values = rng.integers(99, size=(30, 11)).astype(np.float32)
    for x in (values, chunked_at_random(values, rng)):
        assert_array_equal(stage(x).matrix, values)
        assert_array_equal(stage_transposed(x), values.T)
        halves, total = stage_and_reduce(
            Reduction(lambda b: (b / 2, b.sum()), operator.add, 0), x, dtype="f4"
        )
        assert_array_equal(halves, values / 2)
        assert total == values.sum()


@pytest.mark.usefixtures("anywhere")
def test_the_source_is_read_once():
    source = Counted(np.ones((40, 5)))
    staged = stage(source.X.data)
    assert staged.matrix.sum().compute() + staged.matrix.max().compute() == 201
    assert_array_equal(pickle.loads(pickle.dumps(staged)).matrix, source.values)
    assert source.passes == 1


@pytest.mark.skipif(not psutil.LINUX, reason="needs /proc to see files that have no name")
def test_scratch_has_no_names_and_goes_with_its_last_user(monkeypatch, tmp_path):
    def files():
        return sum(str(tmp_path) in str(fd.resolve()) for fd in Path("/proc/self/fd").iterdir())

    monkeypatch.setattr(budget, "can_hold", lambda size: False)
    with bx.set_options(scratch=tmp_path):
        matrix = stage(Counted(np.ones((40, 5))).X.data).matrix
    assert files() > 0
    assert not list(tmp_path.iterdir())
    del matrix
    gc.collect()
    assert files() == 0


def test_writing_to_a_spilled_band_does_not_change_it():
    spilled = Spilled(np.zeros((2, 2)))
    spilled()[:] = 1
    assert not spilled().any()


def test_results_beyond_the_capacity_are_spilled():
    results, first, second = SpillCache(100), np.ones(10), np.full(10, 2.0)
    results.update(first=first, second=second, note="text")
    assert results["first"] is first
    assert results["second"] is not second
    assert_array_equal(results["second"], second)
    del results["first"]
    results["third"] = second
    assert results["third"] is second


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_process_does_not_write_into_its_parents_scratch():
    first, (wait, go) = Spilled(np.zeros(4)), os.pipe()
    if not (child := os.fork()):
        try:
            os.read(wait, 1)
            Spilled(np.full(4, 2.0))
        finally:
            os._exit(0)
    second = Spilled(np.ones(4))
    os.write(go, b"!")
    os.waitpid(child, 0)
    assert_array_equal([first(), second()], [np.zeros(4), np.ones(4)])
