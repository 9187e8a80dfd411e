import numpy as np
import pytest
import qnorm
from hypothesis import given
from hypothesis import strategies as st
from matrices import chunked_at_random, expression, labelled, seeds
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import rankdata

import bigex as bx


def by_definition(values):
    grid = np.linspace(0, 1, values.shape[1])
    rows = [np.sort(row[~np.isnan(row)]) for row in values.astype(float)]
    target = np.mean([np.interp(grid, np.linspace(0, 1, len(row)), row) for row in rows], 0)
    ranks = rankdata(values, axis=1, nan_policy="omit")
    present = np.array([len(row) for row in rows])[:, None]
    return np.interp((ranks - 1) / (present - 1), grid, target)


def test_worked_examples():
    b, normalize = [2, 4, 12, 16, 30], bx.QuantileNormalizer().fit_transform
    assert_array_equal(normalize([[0, 0, 0, 4, 10], b]), [[2, 2, 2, 10, 20], [1, 2, 6, 10, 20]])
    expected = [[1.5, np.nan, 4.8333, 10, 19.5], [1.5, 3.25, 8, 11, 19.5]]
    assert_allclose(normalize([[1, np.nan, 3, 5, 9], b]), expected, atol=1e-4)
    by_mean = bx.QuantileNormalizer(ties="mean").fit_transform([[0, 0, 0, 4, 10], b])
    assert_array_equal(by_mean[0], [3, 3, 3, 10, 20])


@given(seeds, st.sampled_from([0, 0.2]), st.sampled_from([0, 1, 100]), st.sampled_from("fd"))
def test_the_definition_holds_with_ties_zeros_negatives_and_gaps(seed, missing, shift, dtype):
    rng = np.random.default_rng(seed)
    values = expression(rng, d=rng.integers(20, 70), missing=missing, dtype=dtype) - shift
    values[values == 0] *= rng.choice([-1, 1], (values == 0).sum())
    expected, step = by_definition(values), bx.QuantileNormalizer()
    close = 1e-12 if dtype == "d" else 1e-6
    assert_allclose(step.fit_transform(chunked_at_random(values, rng)), expected, close, 1e-10)
    assert_allclose(step.transform(values[3:4]), expected[3:4], close, 1e-10)


@given(seeds)
def test_mean_of_ties_matches_qnorm(seed):
    values = expression(np.random.default_rng(seed)) - 1
    expected = qnorm.quantile_normalize(values, axis=0)
    assert_allclose(
        bx.QuantileNormalizer(ties="mean").fit_transform(values), expected, 1e-12, 1e-12
    )


def test_values_that_differ_in_their_last_bit_keep_their_order():
    steps = np.random.default_rng(0).integers(40, size=(6, 300))
    values = (1 + steps * 2.0**-52) * np.array([[1], [-1], [1e-300], [1], [1], [1]])
    values[4], values[5] = steps[4] * 5e-324, np.arange(300)
    assert_allclose(bx.QuantileNormalizer().fit_transform(values), by_definition(values), 1e-12)


@pytest.mark.parametrize("width", [32_768, 32_769, 70_000])
def test_ranks_outgrow_sixteen_bits(width):
    values = np.random.default_rng(0).normal(size=(3, width)).round(3)
    values[1, ::9] = np.nan
    result = bx.QuantileNormalizer().fit_transform(values)
    assert_allclose(result, by_definition(values), atol=1e-11)


def test_a_given_target_is_sorted_and_stretched():
    step = bx.QuantileNormalizer(target=[10, 0])
    assert_array_equal(step.fit_transform([[3, 1, 2]]), [[10, 0, 5]])


def test_samples_with_one_value_or_none():
    step = bx.QuantileNormalizer().fit([[1, 2, 6], [np.nan] * 3])
    assert_array_equal(step.target_, [1, 2, 6])
    result = step.transform([[np.nan, 9, np.nan], [np.nan] * 3, [3, 2, 1]])
    assert_array_equal(result, [[np.nan, 2, np.nan], [np.nan] * 3, [6, 2, 1]])


def test_an_infinity_is_named():
    with pytest.raises(bx.BigexError, match="'g1' is -inf in sample 's1'"):
        bx.QuantileNormalizer().fit_transform(labelled(np.array([[1, 2], [3, -np.inf]])))
