"""A store of each format version is kept as it was written, and must stay readable."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from stores import faults

import bigex as bx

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
VERSION_2 = VERSION_1.with_name("version-2.zarr")
COUNTS = EXPECTED.copy(data=np.array([[0, 1, np.nan], [300, 16_777_216, 70_000], [7, 8, 9]], "f4"))
VERSION_2_SPARSE = VERSION_1.with_name("version-2-sparse.zarr")
SPARSE = xr.DataArray(
    np.array([[0, 0, 0], [0, -0.1, 0], [0, 0, np.nan]], "float32"),
    {"sample": ["a", "b", "c"], "gene": ["x", "y", "z"]},
    name="expression",
)
FROZEN = [(VERSION_1, EXPECTED), (VERSION_2, COUNTS), (VERSION_2_SPARSE, SPARSE)]


@pytest.mark.parametrize(("store", "expected"), FROZEN)
def test_it_opens(store, expected):
    xr.testing.assert_identical(X := bx.open(store), expected)
    assert X.dtype == expected.dtype
    assert faults(store) == []
    np.testing.assert_array_equal(xr.open_zarr(store).expression, expected)


@pytest.mark.parametrize("store", [VERSION_1, VERSION_2])
def test_xarray_reads_its_annotations(store):
    plain = xr.open_zarr(store).expression
    np.testing.assert_array_equal(plain["taken"], EXPECTED["taken"])
    assert plain["ER_PR"].values.tolist() == ["+/-", "", "-/-"]


@pytest.mark.parametrize(("store", "expected"), FROZEN)
def test_it_keeps_its_version_when_annotated(tmp_path, store, expected):
    def header(path):
        stated = json.loads((path / "zarr.json").read_bytes())["attributes"]["bigex"]
        return stated | {
            "columns": [column for column in stated["columns"] if column["name"] != "site"]
        }

    copy = shutil.copytree(store, tmp_path / "x.zarr")
    expected = expected.assign_coords(site=("sample", np.array([*"pqr"], object)))
    bx.annotate(copy, samples=expected["site"].to_series().to_frame())
    xr.testing.assert_identical(bx.open(copy), expected)
    assert xr.open_zarr(copy)["site"].values.tolist() == [*"pqr"]
    assert faults(copy) == []
    assert header(copy) == header(store)
