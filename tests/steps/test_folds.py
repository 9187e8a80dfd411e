import dask.array as da
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matrices import Counted, chunked_at_random, expression, labelled, seeds
from sklearn.base import clone
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline

import bigex as bx
from bigex.steps.folds import fit_together

PREFIXES = [
    [bx.Log2(), bx.SumFilter(40), bx.QuantileNormalizer()],
    [bx.CPM(), bx.PrevalenceFilter(3000, 0.4), bx.Log2(), bx.QuantileNormalizer(ties="mean")],
    [bx.VarianceFilter(top=12), bx.Clip(0.5, 20), bx.QuantileNormalizer()],
    [bx.QuantileNormalizer()],
    [bx.Log2(), bx.VarianceFilter(top=9)],
    [bx.Clip(min=0.25), bx.FoldChangeFilter(15), bx.Log2()],
]


def trainings(n, k=4):
    return [train for train, _ in KFold(k, shuffle=True, random_state=0).split(range(n))]


@pytest.mark.parametrize("steps", PREFIXES, ids=lambda steps: "-".join(map(repr, steps)))
@settings(max_examples=8)
@given(seed=seeds, missing=st.sampled_from([0, 0.1]), lazy=st.booleans())
def test_each_fold_gets_what_its_own_fit_gives(steps, seed, missing, lazy):
    rng = np.random.default_rng(seed)
    values = expression(rng, missing=missing)
    X = labelled(chunked_at_random(values, rng))
    in_memory = X.compute()
    starts = fit_together([*steps, bx.PCA(2)], X if lazy else in_memory, trainings(40))
    for train, (fitted, result) in zip(trainings(40), starts, strict=True):
        alone = clone(make_pipeline(*steps)).fit(in_memory[train]).transform(in_memory)
        assert list(result["gene"].values) == list(alone["gene"].values)
        np.testing.assert_allclose(result, alone, rtol=1e-12)
        again = make_pipeline(*fitted).transform(in_memory[:, ::-1])
        np.testing.assert_allclose(again, alone, rtol=1e-12)


def test_folds_that_keep_different_genes_of_a_wide_matrix():
    """Their union needs 32-bit ranks, and each fold's own genes need only 16."""
    values = np.random.default_rng(0).normal(size=(8, 40_000)).round(2).astype(np.float32)
    steps = [bx.VarianceFilter(top=32_000), bx.QuantileNormalizer()]
    starts = fit_together(steps, values, trainings(8, 2))
    for train, (_, result) in zip(trainings(8, 2), starts, strict=True):
        alone = clone(make_pipeline(*steps)).fit(values[train]).transform(values)
        assert result.dtype == np.float32
        np.testing.assert_allclose(result, alone, rtol=1e-6, atol=1e-7)


def test_a_fold_learns_nothing_from_its_test_samples():
    values, train = expression(np.random.default_rng(0)), np.arange(30)
    changed = values.copy()
    changed[30:] = changed[30:, ::-1] * 50
    sets = [train, np.arange(10, 40)]
    before, after = (next(fit_together(PREFIXES[0], v, sets)).X for v in (values, changed))
    np.testing.assert_array_equal(before[train], after[train])


def test_all_folds_together_read_the_input_twice():
    counted = Counted(expression(np.random.default_rng(0)))
    for _, result in fit_together(PREFIXES[0], counted.X, trainings(40, 5)):
        result.compute()
    assert counted.passes == 2


def test_a_step_that_mixes_genes_is_not_moved_before_the_filter():
    steps = [bx.VarianceFilter(top=5), bx.CPM(), bx.QuantileNormalizer()]
    start = next(fit_together(steps, expression(np.random.default_rng(0)), trainings(40)))
    assert len(start.steps) == 1


def test_a_bad_value_is_named_by_its_sample():
    values = expression(np.random.default_rng(0))
    values[17, 3] = np.inf
    with pytest.raises(bx.BigexError, match="'g3' is inf in sample 's17'"):
        next(fit_together([bx.SumFilter(1)], labelled(values), trainings(40)))


def test_folds_of_a_very_wide_matrix_are_fitted_one_by_one():
    """Together, their summaries alone would take more than a gigabyte."""
    X = da.zeros((40, 850_000), chunks=(4, -1))
    starts = fit_together([bx.Log2(), bx.VarianceFilter()], X, trainings(40, 10))
    assert [start.steps for start in starts] == [[]] * 10
