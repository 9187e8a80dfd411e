import numpy as np
import pandas as pd
import pytest
import xarray as xr

from bigex.steps.kinds import is_measurement


@pytest.mark.parametrize("kind", [list, pd.Series, xr.DataArray, lambda v: np.array(v, object)])
def test_whole_numbers_are_classes_while_few_and_repeated(kind):
    for distinct in range(2, 15):
        for n in (2 * distinct - 1, 2 * distinct, 100):
            values = [*np.resize(np.arange(distinct), n).tolist(), np.nan]
            assert is_measurement(kind(values)) == (distinct > 12 or n < 2 * distinct)


def test_fractions_are_measurements_and_the_rest_classes():
    assert is_measurement([0.5, 1] * 9)
    assert is_measurement(pd.array([1, 2, None], "Int64"))
    for classes in (["1", "2"], [True, False], pd.Categorical([0.5, 7]), [np.nan], [1, "a"]):
        assert not is_measurement(classes)
