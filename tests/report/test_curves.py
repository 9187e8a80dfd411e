import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import gaussian_kde

from bigex import BigexError
from bigex.report.curves import densities


def reference(values, grid):
    width = 0.9 * values.std() * len(values) ** -0.2
    return gaussian_kde(values, width / values.std(ddof=1))(grid)


def test_a_curve_is_scipys_estimate_without_the_missing_values():
    values = np.random.default_rng(0).gamma(4, size=900)
    curves = densities(np.append(values, [np.nan, np.inf])[None])
    assert curves.scale == "value"
    assert_allclose(curves.heights[0], reference(values, curves.grid), atol=1e-3)


def test_counts_are_drawn_logged():
    counts = np.random.default_rng(0).lognormal(4, 2, 900).round()
    curves = densities(counts[None])
    assert curves.scale == "log2(value + 1)"
    assert_allclose(curves.heights[0], reference(np.log2(counts + 1), curves.grid), atol=1e-3)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("row", [[0, 0], [7], [-1e30, 1e30], [1e-30, 2e-30], [-1e6, -1e6 + 1]])
def test_any_sample_has_an_area_of_one(row, dtype):
    curves = densities(np.array([row], dtype))
    assert curves.heights.sum() * np.diff(curves.grid).mean() == pytest.approx(1)


def test_only_missing_values():
    assert not densities(np.array([[np.nan, np.nan], [1, 2]])).heights[0].any()
    with pytest.raises(BigexError, match="missing"):
        densities(np.full((2, 2), np.nan))
