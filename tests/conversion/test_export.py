import csv
import io

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from stores import matrix, names_in, tiny_blocks
from xopen import xopen

import bigex as bx


@pytest.fixture(autouse=True)
def _many_bands():
    with tiny_blocks():
        yield


def cells(path, delimiter="\t"):
    with xopen(path, "rb") as file:
        return list(csv.reader(io.StringIO(file.read().decode(), newline=""), delimiter=delimiter))


@pytest.mark.parametrize("samples_in", ["rows", "columns"])
@pytest.mark.parametrize("name", ["x.tsv", "x.CSV", "x.txt.gz", "x.csv.bz2", "x.tsv.xz"])
def test_pandas_reads_text_back_equal(tmp_path, name, samples_in):
    X = matrix()
    X[3, 4] = np.nan
    bx.write(X.chunk(sample=5, gene=20), tmp_path / name, samples_in=samples_in)
    read = pd.read_csv(tmp_path / name, sep="," if "csv" in name.lower() else "\t", index_col=0)
    expected = X.to_pandas() if samples_in == "rows" else X.to_pandas().T
    assert read.index.name == expected.index.name
    assert (list(read.index), list(read)) == (list(expected.index), list(expected))
    np.testing.assert_array_equal(read.astype("float32"), expected)


def test_gct_without_annotations_is_version_1_2(tmp_path):
    X = matrix(2, 1).reset_coords(drop=True).copy(data=[[1.5], [16_777_217]])
    bx.write(X, tmp_path / "x.gct.zst")
    assert cells(tmp_path / "x.gct.zst") == [
        ["#1.2"],
        ["1", "2"],
        ["Name", "Description", "s0", "s1"],
        ["g0", "na", "1.5", "16777217"],
    ]


def test_gct_keeps_annotations_as_version_1_3(tmp_path):
    X = matrix(2, 1).copy(data=[[1 / 3], [2]])
    X = X.assign_coords(tissue=("sample", ["lung", None]), length=("gene", [70]))
    bx.write(X, tmp_path / "x.gct", digits=3)
    assert cells(tmp_path / "x.gct") == [
        ["#1.3"],
        ["1", "2", "1", "1"],
        ["id", "length", "s0", "s1"],
        ["tissue", "na", "lung", "NA"],
        ["g0", "70", "0.333", "2"],
    ]


def test_formulas_stay_text_and_separators_stay_inside_their_cell(tmp_path):
    ids = ["=1+1", "@SUM(A1)", "-2+3", "+cmd", "\t=1", 'a,"b"\nc']
    bx.write(matrix(6, 6).assign_coords(sample=ids, gene=ids), tmp_path / "x.csv")
    rows = cells(tmp_path / "x.csv", ",")
    expected = [f"'{text}" for text in ids[:-1]] + ids[-1:]
    assert rows[0][1:] == [row[0] for row in rows[1:]] == expected


def test_scores_have_samples_in_rows(tmp_path):
    bx.write(matrix(3, 2).rename(gene="component"), tmp_path / "x.tsv")
    assert cells(tmp_path / "x.tsv")[0] == ["sample", "g0", "g1"]


@pytest.mark.parametrize(
    ("X", "name", "options", "message"),
    [
        (matrix(), "x.parquet", {}, "End the name with .zarr"),
        (matrix(), "x.zarr", {"digits": 3}, "digits is for text"),
        (matrix(), "x.tsv", {"digits": 18}, "from 1 to 17"),
        (matrix(), "x.tsv", {"samples_in": "row"}, "'rows' or 'columns'"),
        (matrix()[0], "x.tsv", {}, "Expected the dims"),
        (matrix()[:0], "x.tsv", {}, "no samples"),
        (matrix().values, "x.zarr", {}, "found ndarray"),
        (matrix().astype(str), "x.zarr", {}, "Only real numbers"),
        (pd.DataFrame({"g": [1], "note": ["a"]}), "x.zarr", {}, "do not hold numbers: 'note'"),
        (xr.full_like(matrix(), 2**53 + 1, "int64"), "x.tsv", {}, "too large"),
    ],
)
def test_what_cannot_be_written_is_explained(tmp_path, X, name, options, message):
    with pytest.raises(bx.BigexError, match=message):
        bx.write(X, tmp_path / name, **options)
    assert names_in(tmp_path) == []


AWKWARD_IDS = [
    "=1+1",
    "'=1",
    "01005",
    "NA",
    "nan",
    "#1",
    "!a",
    " a ",
    'a"b',
    "a,b;c",
    "a\tb",
    "é",
    "-",
]


@pytest.mark.crossed
@pytest.mark.parametrize("samples_in", ["rows", "columns"])
@pytest.mark.parametrize("name", ["x.tsv", "x.csv.gz", "x.gct"])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_convert_reads_text_back_equal(tmp_path, name, samples_in, dtype):
    X = matrix(13, 13, dtype=dtype) / 3
    X = X.assign_coords(sample=AWKWARD_IDS, gene=AWKWARD_IDS[::-1])
    X[0, :5] = [np.nan, np.inf, 1e-40, 123_456_792, 16_777_217]
    X = X.assign_coords(tissue=("sample", np.array([np.nan, "=a"] + ["b c"] * 11, object)))
    bx.write(X, tmp_path / name, samples_in=samples_in)
    read = bx.convert(tmp_path / name, tmp_path / "x.zarr")
    xr.testing.assert_equal(read, X if "gct" in name else X.reset_coords(drop=True))
    assert read.dtype == dtype


@pytest.mark.parametrize("name", ["x.zarr", "x.gct"])
def test_a_frame_with_genes_in_rows_is_not_written_as_samples(tmp_path, name):
    frame = pd.DataFrame({"a": [1, 2], "b": [3, 4]}, ["ENSG00000141510", "ENSG00000136997"])
    with pytest.raises(bx.BigexError, match=r"name genes. Pass its transpose"):
        bx.write(frame, tmp_path / name)
    bx.write(frame.T, tmp_path / name)
    assert list(bx.convert(tmp_path / name, tmp_path / "back.zarr")["sample"].values) == ["a", "b"]


def test_gct_has_its_text_as_it_is(tmp_path):
    X = (
        matrix(2, 2)
        .reset_coords(drop=True)
        .assign_coords(sample=["+dox", "-dox"], gene=["#1", "@a"])
    )
    X = X.assign_coords(dish=("sample", ['5" wide', "=1"]))
    bx.write(X, tmp_path / "x.gct")
    lines = [line.split("\t") for line in (tmp_path / "x.gct").read_text().splitlines()]
    assert lines[2:4] == [["id", "+dox", "-dox"], ["dish", '5" wide', "=1"]]
    assert [line[0] for line in lines[4:]] == ["#1", "@a"]
    xr.testing.assert_equal(bx.convert(tmp_path / "x.gct", tmp_path / "x.zarr"), X)


def test_gct_with_guards_in_it_reads_without_them(tmp_path):
    (tmp_path / "x.gct").write_text("#1.3\n1\t2\t0\t1\nid\t'+dox\tb\n'=t\t'-a\tc\n'@g\t1\t2\n")
    X = bx.convert(tmp_path / "x.gct", tmp_path / "x.zarr")
    assert [list(X[name].values) for name in ("sample", "=t", "gene")] == [
        ["+dox", "b"],
        ["-a", "c"],
        ["@g"],
    ]
