import numpy as np
import pytest
from matrices import KINDS, as_kind
from numpy.testing import assert_allclose
from references import from_r

import bigex as bx


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("name", "dtype"), [("smooth", float), ("tied", float), ("tied", np.int32), ("gaps", float)]
)
def test_quantile_normalization_equals_limma(name, dtype, kind):
    X = as_kind(from_r(f"quantiles_{name}").astype(dtype), kind)
    expected = from_r(f"quantiles_{name}_limma")
    assert_allclose(bx.QuantileNormalizer().fit_transform(X), expected, rtol=0, atol=1e-12)
    assert_allclose(bx.QuantileNormalizer().fit(X).transform(X), expected, rtol=0, atol=1e-12)
