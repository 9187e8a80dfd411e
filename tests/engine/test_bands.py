import operator

import dask
import dask.array as da
import numpy as np
import pytest
from hypothesis import given
from matrices import Counted, chunked_at_random, seeds
from numpy.testing import assert_allclose, assert_array_equal

import bigex as bx
from bigex.engine import budget
from bigex.engine.bands import collect, iter_bands, map_bands, merge_bands, take_rows
from bigex.engine.reductions import reduce
from bigex.kernels.reductions import Reduction

SUM = Reduction(np.sum, operator.add, 8)


@pytest.fixture(autouse=True)
def small_bands(monkeypatch):
    monkeypatch.setattr(budget, "CACHED_BAND", 500)


def shift(band, per_row, per_column):
    assert band.flags.c_contiguous
    return band + per_row[:, None] + per_column


@given(seeds)
def test_every_operation_matches_numpy(seed):
    rng = np.random.default_rng(seed)
    values, rows, columns = rng.normal(size=(50, 9)), rng.normal(size=50), rng.normal(size=9)
    expected, chosen = values + rows[:, None] + columns, np.flatnonzero(rng.random(50) < 0.4)
    for x in (values, np.asfortranarray(values), chunked_at_random(values, rng)):
        y = map_bands(shift, x, rows, per_column=columns)
        assert_array_equal(collect(take_rows(y, chosen)), expected[chosen])
        assert_array_equal(merge_bands(da.asarray(y), 20), expected)
        assert_array_equal(np.vstack(list(iter_bands(y))), expected)
        assert_array_equal(2 * y[::-1, 1:], 2 * expected[::-1, 1:])
        assert_allclose(reduce(SUM, y, axis=0), expected.sum(0))


def test_a_chain_of_steps_is_one_task_a_band():
    X = Counted(np.ones((40, 5))).X
    [chain] = dask.optimize(bx.Clip(0).transform(bx.Log2().transform(X)).data)
    assert len(dict(chain.dask)) == 4


def test_bands_with_no_chosen_row_are_not_read():
    source = Counted(np.ones((40, 5)))
    collect(take_rows(source.X.data, np.array([3, 4, 39])))
    assert source.passes == 0.5


def test_an_array_changed_in_place_is_not_taken_for_its_old_self():
    x = map_bands(np.negative, da.ones((6, 2), chunks=(3, 2)))
    x[0, 0] = 5
    assert reduce(SUM, x) == -6


def test_the_users_scheduler_is_used():
    calls = []

    def counting(graph, keys, **options):
        calls.append(keys)
        return dask.get(graph, keys)

    with dask.config.set(scheduler=counting):
        assert reduce(SUM, da.ones((6, 2), chunks=2)) == 12
    assert len(calls) == 1


def test_collect_refuses_a_matrix_beyond_the_budget():
    with bx.set_options(memory="2GiB"), pytest.raises(bx.BigexError, match="at least 7"):
        collect(da.zeros((100_000, 100_000)))
