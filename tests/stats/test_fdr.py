import numpy as np
import pytest
from numpy.testing import assert_allclose
from references import from_r

from bigex.stats.fdr import benjamini_hochberg, estimate_pi0


@pytest.mark.parametrize("name", ["mixed", "null", "rounded"])
def test_adjusted_p_and_q_equal_r(name):
    p, adjusted, q, pi0 = from_r(f"p_{name}_qvalue")
    assert_allclose(benjamini_hochberg(p), adjusted, rtol=1e-14)
    assert estimate_pi0(p) == pytest.approx(pi0[0], abs=1e-4)
    assert_allclose(benjamini_hochberg(p) * estimate_pi0(p), q, rtol=0, atol=1e-4)


@pytest.mark.parametrize("p", [[np.nan], np.linspace(0, 0.9, 50), [*np.linspace(0, 0.5, 999), 1]])
def test_too_few_large_p_values_give_no_estimate(p):
    assert estimate_pi0(np.array(p)) is None
