"""A store of each format version is kept as it was written, and must stay readable."""

from pathlib import Path

import numpy as np
import xarray as xr

import bigex as bx
from bigex.store.location import locate
from bigex.store.schema import read_header
from bigex.store.verifying import find_faults

VERSION_1 = Path(__file__).parent / "frozen" / "version-1.zarr"
EXPECTED = xr.DataArray(
    np.array([[0, 1.5, np.nan], [-2, 16_777_216, 0.1], [7, 8, 9]], "float32"),
    {
        "sample": ["01005", "NA", "é"],
        "gene": ["TP53", "nan", "=1+1"],
        "ER/PR": ("sample", np.array(["+/-", np.nan, "-/-"], object)),
        "taken": ("sample", np.array(["2020-02-29", "NaT", "1999-12-31"], "datetime64[ns]")),
        "length": ("gene", [2512, 0, 7]),
        "coding": ("gene", [True, False, True]),
    },
    ("sample", "gene"),
    name="expression",
)


def test_version_1_opens():
    xr.testing.assert_identical(bx.open(VERSION_1), EXPECTED)
    assert list(find_faults(*read_header(locate(VERSION_1)))) == []


def test_xarray_opens_version_1():
    plain = xr.open_zarr(VERSION_1).expression
    np.testing.assert_array_equal(plain, EXPECTED)
    np.testing.assert_array_equal(plain["taken"], EXPECTED["taken"])
    assert plain["ER_PR"].values.tolist() == ["+/-", "", "-/-"]
