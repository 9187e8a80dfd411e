import numpy as np
from numpy.testing import assert_allclose
from references import from_r

from bigex.kernels.lowess import lowess


def test_every_span_equals_r_with_ties_and_outliers():
    x, y, *fitted = from_r("lowess")
    for span, expected in zip([0.01, 0.05, 0.3, 1], fitted, strict=True):
        assert_allclose(np.interp(x, *lowess(x, y, span)), expected, 1e-9, 1e-10)
