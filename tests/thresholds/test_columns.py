"""Few columns of an ndarray are picked by NumPy first, and many by a kernel alone."""

import numpy as np
from numpy.testing import assert_array_equal
from thresholds.cases import around, sweep

from bigex.store.stacking import arranged


@sweep(30, width=around(16, 32, 160), n=[1, 2, 10], absent=[0, 0.4, 1], order="CF", dtype="fd")
def test_the_share_of_columns_that_is_picked(rng, width, n, absent, order, dtype):
    values = rng.normal(size=(7, width)).astype(dtype, order)
    columns = np.where(rng.random(n) < absent, -1, rng.integers(width, size=n))
    expected = np.where(columns < 0, np.nan, values[:, columns])
    assert_array_equal(arranged(values, columns), expected, strict=True)
