"""The columns that every table of tests shares."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from bigex.stats.tables import INTERPOLATED, interval


@pytest.mark.parametrize("n", [INTERPOLATED - 1, INTERPOLATED, INTERPOLATED + 1])
@pytest.mark.parametrize("least", [0.3, 1])
def test_intervals_equal_scipy_s_whether_or_not_they_are_interpolated(n, least):
    freedom = np.append(np.geomspace(least, 1e7, n - 2), [np.inf, np.nan])
    found = interval(np.zeros(n), np.ones(n), freedom)["ci_high"]
    assert_allclose(found, stats.t.ppf(0.975, freedom), rtol=1e-12)
