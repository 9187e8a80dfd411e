import numpy as np
import pytest
from matrices import expression, labelled
from numpy.testing import assert_allclose, assert_array_equal, assert_array_max_ulp
from sklearn.impute import SimpleImputer

import bigex as bx


@pytest.mark.parametrize("pseudocount", [0, 1e-3, 1])
@pytest.mark.parametrize("decades", [20, 37])
def test_float32_log2_is_the_rounded_float64_one(pseudocount, decades):
    values = np.sort(10 ** np.random.default_rng(0).uniform(-decades, decades, 200_000))
    values = values.astype(np.float32)[None]
    result = bx.Log2(pseudocount).transform(values)
    expected = np.log2(values.astype(float) + pseudocount).astype(np.float32)
    assert_array_max_ulp(result, expected, 1)
    assert (result != expected).mean() < 1e-3
    assert (np.diff(result) >= 0).all()


def test_log2_is_exact_on_powers_of_two_and_keeps_missing_values():
    values = np.float32([[*(2.0 ** np.arange(24) - 1), np.nan]])
    assert_array_equal(bx.Log2().transform(values), [[*range(24), np.nan]])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("bad", [-1, -2.5, np.inf])
def test_log2_names_a_value_that_it_cannot_take(dtype, bad):
    values = np.ones((20, 9), dtype)
    values[12, 7] = bad
    lazy = bx.Log2().transform(labelled(values))
    with pytest.raises(bx.BigexError, match=f"Gene 'g7' is {bad} in sample 's12'.*'logged'"):
        lazy.compute()


def test_clip_keeps_missing_values():
    assert_array_equal(bx.Clip(max=2).transform([[1, 3, np.nan]]), [[1, 2, np.nan]])


@pytest.mark.filterwarnings("ignore:Skipping features")
def test_imputer_matches_scikit_learn():
    rng = np.random.default_rng(0)
    train, test = expression(rng, missing=0.3), expression(rng, missing=0.3)
    train[:, 4] = np.nan
    result = bx.MeanImputer().fit(labelled(train)).transform(labelled(test))
    assert_allclose(result, SimpleImputer().fit(train).transform(test), rtol=1e-12)
    assert "g4" not in result["gene"]
