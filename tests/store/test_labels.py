import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from stores import matrix, stream

import bigex as bx
from bigex.store.writing import write_source


def round_trip(folder, samples, genes=None):
    genes = pd.DataFrame(index=["a", "b"]) if genes is None else genes
    source = stream(matrix(len(samples), len(genes)))
    source.labels = lambda: (samples, genes)
    write_source(source, folder / "x.zarr", overwrite=True)
    return bx.open(folder / "x.zarr")


def test_ids_stay_as_written(tmp_path):
    ids = ["01005", "nan", "NA", "", " a ", "=1+1", "é\t\n\0"]
    assert list(round_trip(tmp_path, pd.DataFrame(index=ids))["sample"].values) == ids


@given(st.lists(st.text(), unique=True, max_size=5))
def test_annotations_keep_any_name(tmp_path, drawn):
    names = ["ER/PR", "ER PR", "er_pr", "../up", "zarr.json", "expression", "__x", "x" * 999]
    names = list(dict.fromkeys(names + drawn))
    X = round_trip(tmp_path, pd.DataFrame([range(len(names))], ["s"], names))
    assert [X.coords[name].item() for name in names] == list(range(len(names)))
    plain = xr.open_zarr(tmp_path / "x.zarr", chunks=None).expression
    assert {coord.attrs["long_name"] for coord in plain.coords.values()} == set(X.coords)


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (["a", None], np.array(["a", np.nan], object)),
        (["1", "2"], np.array(["1", "2"], object)),
        (["a", 1], np.array(["a", "1"], object)),
        ([b"a", b"b"], np.array(["a", "b"], object)),
        ([True, None], np.array(["True", np.nan], object)),
        (pd.Categorical(["b", None]), np.array(["b", np.nan], object)),
        (pd.array(["b", None], "string"), np.array(["b", np.nan], object)),
        (pd.array([2**53 + 1, None], "Int64"), np.array(["9007199254740993", np.nan], object)),
        (pd.array([1, None], "Int64"), np.array([1, np.nan])),
        (pd.Categorical([2, 1]), np.array([2, 1])),
        (
            np.array(["9999-12-31", "NaT"], "M8[s]"),
            np.array(["9999-12-31 00:00:00", np.nan], object),
        ),
        ([True, False], np.array([True, False])),
        (np.array([1, 2], "uint8"), np.array([1, 2], "uint8")),
        (pd.to_datetime(["2020-02-29", None]), np.array(["2020-02-29", "NaT"], "M8[ns]")),
    ],
)
def test_annotations_come_back_as_plain_arrays(tmp_path, column, expected):
    X = round_trip(tmp_path, pd.DataFrame({"note": column}, ["s", "t"]))
    pd.testing.assert_series_equal(pd.Series(X["note"].values), pd.Series(expected))


def test_a_name_that_is_taken_gets_the_axis_as_a_prefix(tmp_path):
    samples = pd.DataFrame({"type": [1], "gene": [2], "sample": ["s"]}, ["s"])
    genes = pd.DataFrame({"type": [3], "gene_type": [4], "gene": [5], "sample": [6]}, ["g"])
    X = round_trip(tmp_path, samples, genes)
    assert {name: coord.item() for name, coord in X.coords.items()} == {
        "sample": "s",
        "gene": "g",
        "type": 1,
        "sample_gene": 2,
        "gene_gene_type": 3,
        "gene_type": 4,
        "gene_gene": 5,
        "gene_sample": 6,
    }


def test_repeated_ids_are_refused(tmp_path):
    with pytest.raises(bx.BigexError, match="sample ids are repeated: 'a'"):
        round_trip(tmp_path, pd.DataFrame(index=["a", "b", "a"]))


@pytest.mark.parametrize("n", range(1, 12))
def test_text_that_is_encoded_in_parts_reads_back_in_plain_xarray(tmp_path, monkeypatch, n):
    monkeypatch.setattr("bigex.store.labels._TEXTS_AT_ONCE", 4)
    texts = np.array(["é" * (row + 1) for row in range(n)], object)
    bx.write(matrix(n, 2).assign_coords(note=("sample", texts)), tmp_path / "x.zarr")
    assert xr.open_zarr(tmp_path / "x.zarr")["note"].values.tolist() == texts.tolist()
