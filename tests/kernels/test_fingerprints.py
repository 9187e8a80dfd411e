import numpy as np
import pytest

from bigex.kernels.fingerprints import fingerprint


@pytest.mark.parametrize("dtype", "fd")
def test_what_users_do_in_place_changes_the_fingerprint(dtype):
    values = np.random.default_rng(0).poisson(3, (64, 32)).astype(dtype)
    nudged = values.copy()
    nudged[-1, -1] = np.nextafter(nudged[-1, -1], np.inf)
    changed = [nudged, -values, 2 * values, values + 1, values[::-1], values[:, ::-1]]
    assert fingerprint(values.copy()) == fingerprint(values)
    assert len({fingerprint(each.copy()) for each in [values, *changed]}) == 1 + len(changed)
