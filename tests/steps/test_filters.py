import numpy as np
import pytest
from hypothesis import given
from matrices import Counted, chunked_at_random, expression, labelled, seeds
from numpy.testing import assert_array_equal

import bigex as bx

REFERENCES = [
    (bx.SumFilter(50), lambda x: np.nansum(x, 0) > 50),
    (bx.VarianceFilter(3), lambda x: np.nanvar(x, 0) > 3),
    (bx.VarianceFilter(top=5), lambda x: np.nanvar(x, 0) >= np.sort(np.nanvar(x, 0))[-5]),
    (bx.PrevalenceFilter(1, 0.25), lambda x: (x >= 1).sum(0) >= 10),
    (bx.RangeFilter(0.25, 30), lambda x: ((x >= 0.25) & (x <= 30)).all(0)),
    (bx.FoldChangeFilter(9), lambda x: np.nanmax(x, 0) / np.nanmin(x, 0) > 9),
]


@pytest.mark.parametrize(
    ("step", "reference"), REFERENCES, ids=[repr(step) for step, _ in REFERENCES]
)
@given(seed=seeds)
def test_filters_match_numpy(step, reference, seed):
    rng = np.random.default_rng(seed)
    values = expression(rng, missing=0.01) + 0.25
    result = step.fit_transform(chunked_at_random(values, rng))
    assert_array_equal(step.get_support(), reference(values))
    assert_array_equal(result, values[:, reference(values)])


def test_thresholds_are_strict_and_bounds_are_closed():
    values = np.float32([[0.1, 1, 1], [0.3, 3, 4]])
    assert bx.SumFilter(4).fit(values).get_support().tolist() == [False, False, True]
    assert bx.VarianceFilter(1).fit(values).get_support().tolist() == [False, False, True]
    assert bx.FoldChangeFilter(3.5).fit(values).get_support().tolist() == [False, False, True]
    assert bx.RangeFilter(0.1, 0.3).fit(values).get_support().tolist() == [True, False, False]
    seven_of_100 = np.float32(np.arange(100) < 7)[:, None] * np.float32(0.7)
    assert bx.PrevalenceFilter(0.7, 0.07).fit(seven_of_100).get_support().all()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_constant_gene_has_no_variance_at_all(dtype):
    values = np.full((1000, 3), [0.1, 10_000.1, 1 / 3], dtype)
    values[0, 2] = 1
    assert bx.VarianceFilter().fit(labelled(values, 77)).variances_[:2].tolist() == [0, 0]


def test_top_gives_a_tie_to_the_earlier_gene_and_skips_empty_ones():
    values = np.array([[np.nan, 0, 0, 0], [np.nan, 2, 2, 4]])
    assert bx.VarianceFilter(top=2).fit(values).get_support(indices=True).tolist() == [1, 3]


def test_keeping_no_gene_shows_the_range():
    with pytest.raises(bx.BigexError, match=r"SumFilter\(threshold=500\).*sums run from 3 to 10"):
        bx.SumFilter(500).fit([[1, 4], [2, 6]])


def test_a_fold_change_needs_positive_values():
    with pytest.raises(bx.BigexError, match=r"gene 'g1' falls to 0\. Put Clip"):
        bx.FoldChangeFilter(2).fit(labelled(np.array([[1.0, 0], [5, 5]])))


def test_a_scaler_reuses_the_moments_of_the_filter_before_it():
    values = expression(np.random.default_rng(0))
    source = Counted(values)
    kept = bx.VarianceFilter(top=9).fit_transform(source.X)
    scaler = bx.StandardScaler().fit(kept)
    assert source.passes == 1
    np.testing.assert_allclose(scaler.var_, kept.values.var(0))

    kept[0] = 1000
    np.testing.assert_allclose(bx.StandardScaler().fit(kept).var_, kept.values.var(0))
