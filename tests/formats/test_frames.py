"""DataFrames and Parquet files, which are sorted into ids, annotations and values alike."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from stores import matrix, tiny_blocks

import bigex as bx

X = matrix().reset_coords(drop=True)
GENES_IN_ROWS = X.to_pandas().T.rename_axis(columns=None)


@pytest.fixture(params=["DataFrame", "Parquet"])
def convert(request, tmp_path):
    def run(table, **options):
        if request.param == "Parquet":
            pytest.importorskip("pyarrow")
            table.to_parquet(tmp_path / "table", row_group_size=20)
            table = tmp_path / "table"
        with tiny_blocks():
            return bx.convert(table, tmp_path / "x.zarr", **options)

    return run


@pytest.mark.parametrize(
    "table",
    [
        GENES_IN_ROWS,
        GENES_IN_ROWS.rename_axis(None),
        GENES_IN_ROWS.reset_index(),
        GENES_IN_ROWS.reset_index(names="whatever"),
        GENES_IN_ROWS.astype("Float32"),
        GENES_IN_ROWS.astype(object),
        GENES_IN_ROWS.T.rename_axis("sample"),
        GENES_IN_ROWS.T.reset_index(names="sample_id"),
    ],
)
def test_ids_and_orientation_are_found(convert, table):
    xr.testing.assert_equal(convert(table), X)


def test_the_orientation_can_be_given(convert):
    read = convert(GENES_IN_ROWS.rename_axis(None), samples_in="rows")
    np.testing.assert_array_equal(read, X.values.T)


def test_numbers_that_are_not_expression_become_annotations(convert):
    table = pd.DataFrame(
        {
            "Entrez_Gene_Id": [7157, 4609, 0],
            "Length": [10, 20, 0],
            "a.1": [1, 16_777_217, 5],
            "score": [0.5, 0.6, 0],
            "b": pd.array([None, 4, 6], "Int32"),
            "coding": [True, False, False],
        },
        index=["TP53", "MYC", "__no_feature"],
    )
    read = convert(table, annotation_columns=["score"])
    np.testing.assert_array_equal(read, [[1, 16_777_217], [np.nan, 4]])
    assert {name: coord.values.tolist() for name, coord in read.coords.items()} == {
        "sample": ["a.1", "b"],
        "gene": ["TP53", "MYC"],
        "Entrez_Gene_Id": [7157, 4609],
        "Length": [10, 20],
        "score": [0.5, 0.6],
        "coding": [True, False],
        "__no_feature": [5, 6],
    }


def test_summary_columns_become_annotations(convert):
    read = convert(pd.DataFrame({"sample": ["a"], "TP53": [1], "N_unmapped": [9], "MYC": [2]}))
    assert read.values.tolist() == [[1, 2]]
    assert read["N_unmapped"].values.tolist() == [9]


def test_further_levels_of_an_index_become_annotations(convert):
    index = pd.MultiIndex.from_tuples([("e1", "TP53"), ("e2", "MYC")], names=["gene", "symbol"])
    read = convert(pd.DataFrame({"a": [1, 2]}, index))
    assert read["symbol"].to_series().to_dict() == {"e1": "TP53", "e2": "MYC"}


def test_row_numbers_never_beat_ids_and_other_numbers_are_kept(convert):
    table = pd.DataFrame({"Unnamed: 0": [0, 1], "symbol": ["TP53", "MYC"], "a": [1, 2]})
    read = convert(table.set_axis([7157, 4609]))
    assert read["index"].to_series().to_dict() == {"TP53": 7157, "MYC": 4609}


def test_decimals_are_numbers(convert):
    table = pd.DataFrame({"a": [Decimal("1.5")], "b": [2.0], "c": [None], "d": [3]}, ["TP53"])
    np.testing.assert_array_equal(convert(table), [[1.5], [2], [np.nan], [3]])


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (pd.DataFrame({"a": [1, 2, 3], "b": ["1", "2", "oops"]}), {}, "'b' holds numbers.*'oops'"),
        (pd.DataFrame({"a": ["x", "y"]}), {}, "no column of numbers"),
        (GENES_IN_ROWS, {"annotation_columns": ["S1"]}, "no column 'S1'. Did you mean 's1'"),
        (GENES_IN_ROWS[:0], {}, "no genes"),
    ],
)
def test_a_bad_table_is_explained(convert, table, options, message):
    with pytest.raises(bx.BigexError, match=message):
        convert(table, **options)


def test_a_parquet_file_that_is_cut_short_is_explained(tmp_path):
    pytest.importorskip("pyarrow")
    (tmp_path / "x.parquet").write_bytes(GENES_IN_ROWS.to_parquet()[:-100])
    with pytest.raises(bx.BigexError, match=r"x\.parquet.*cut short"):
        bx.convert(tmp_path / "x.parquet", tmp_path / "x.zarr")


def test_a_dataarray_that_xarray_opened_is_read_by_bands(tmp_path, monkeypatch):
    bx.write(X, tmp_path / "x.zarr")
    opened = xr.open_zarr(tmp_path / "x.zarr", chunks=None).expression
    heights, to_numpy = [], xr.Variable.to_numpy
    monkeypatch.setattr(xr.Variable, "to_numpy", lambda v: heights.append(len(v)) or to_numpy(v))
    with tiny_blocks():
        xr.testing.assert_equal(bx.convert(opened, tmp_path / "y.zarr"), X)
    assert sum(height for height in heights if height < 10) == 37
