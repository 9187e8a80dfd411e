"""Converting with conditions gives what converting and then selecting does."""

import pandas as pd
import pytest
import xarray as xr
from atlases import counts, h5ad
from click.testing import CliRunner
from converting import listed, write

import bigex as bx
from bigex.cli import main
from bigex.stats.selection import select

FRAME = counts(6, 5, 0.8).rename_axis(index="sample", columns="gene")
SHEET = FRAME[[]].assign(tissue=["lung", "skin", "", "lung", "Lung tip", "skin"], RIN=range(4, 10))


def source_of(kind, folder):
    if kind == "files":
        files = {
            f"{name}.txt": row.to_csv(header=False, sep="\t") for name, row in FRAME.iterrows()
        }
        return write(folder / "in", files)
    if kind == "h5ad":
        return h5ad(folder / "x.h5ad", FRAME.rename_axis(index=None, columns=None))
    if kind == "DataFrame":
        return FRAME
    table = {"rows": FRAME, "columns": FRAME.T, "long": FRAME.stack().rename("count")}[kind]
    return write(folder, {"x.csv": table.to_csv()})[0]


@pytest.mark.parametrize("kind", ["columns", "rows", "long", "files", "h5ad", "DataFrame"])
@pytest.mark.parametrize(
    "where", [["tissue~lung", "RIN>4"], ["tissue!=NA", "gene!=ENSG00000000001"]]
)
def test_every_kind_of_source(tmp_path, caplog, kind, where):
    source, sheet = source_of(kind, tmp_path), write(tmp_path, {"sheet.csv": SHEET.to_csv()})
    X = bx.convert(source, tmp_path / "part.zarr", samples=sheet, where=where)
    assert caplog.text.count(f"Kept {len(X)} of 6 samples") == 1
    whole = bx.convert(source, tmp_path / "whole.zarr", samples=sheet)
    xr.testing.assert_equal(X, select(whole, where))
    assert X.shape == ((2, 5) if "RIN>4" in where else (5, 4))


@pytest.mark.parametrize(("duplicates", "values"), [("keep", [3]), ("sum", [4])])
@pytest.mark.parametrize("in_h5ad", [False, True])
def test_ids_are_settled_before_they_are_chosen(tmp_path, duplicates, values, in_h5ad):
    [source] = write(tmp_path, {"x.csv": "gene,a,b,a\nTP53,1,2,3\n"})
    if in_h5ad:
        with pytest.warns(UserWarning, match="not unique"):
            source = h5ad(tmp_path / "x.h5ad", pd.DataFrame({"TP53": [1, 2, 3]}, list("aba")))
    where = "sample=a_2" if duplicates == "keep" else "sample=a"
    X = bx.convert(source, tmp_path / "x.zarr", where=where, duplicates=duplicates)
    assert X.values.ravel().tolist() == values


def test_files_that_are_not_chosen_are_not_read(tmp_path):
    files = source_of("files", tmp_path)
    files[4].write_bytes(b"\0")
    X = bx.convert(files, tmp_path / "x.zarr", where="sample=GSM3,GSM5")
    assert X.values.tolist() == FRAME.iloc[[3, 5]].to_numpy().tolist()


def test_a_condition_on_the_totals_of_each_file(tmp_path):
    files = write(
        tmp_path, {f"s{n}.txt": f"A\t{n}\nB\t1\n__no_feature\t{n}0\n" for n in range(1, 5)}
    )
    X = bx.convert(files, tmp_path / "x.zarr", where="__no_feature>=30")
    assert (listed(X["__no_feature"]), X.values.tolist()) == ([30, 40], [[3, 1], [4, 1]])


@pytest.mark.parametrize("dest", ["y.zarr", "y.csv"])
def test_the_shell_writes_no_more_than_is_chosen(tmp_path, dest):
    line = ["convert", str(source_of("h5ad", tmp_path)), str(tmp_path / dest)]
    result = CliRunner().invoke(main, [*line, "--where", "sample=GSM1"])
    assert (result.exit_code, "6 samples ×" in result.stderr) == (0, False)
    assert bx.convert(tmp_path / dest, tmp_path / "z.zarr").values.tolist() == [list(FRAME.iloc[1])]


def test_a_flag_that_is_never_raised_is_no_mistake():
    X = xr.DataArray([[1], [2]], {"outlier": ("sample", [False, False])}, ("sample", "gene"))
    for flags in ([False, False], ["False", None], [None, None], [float("nan")] * 2):
        assert len(select(X.assign_coords(outlier=("sample", flags)), ["outlier!=True"])) == 2
