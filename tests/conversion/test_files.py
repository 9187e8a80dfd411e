"""Many files, folders, archives, workbooks and URLs."""

import datetime
import gzip
import shutil

import fsspec
import numpy as np
import openpyxl
import pytest
from converting import assert_matrix, listed, write

import bigex as bx

TOOLS = {
    "{}.htseq.counts": "g1\t{0}\ng2\t{1}\n__no_feature\t9\n",
    "{}_ReadsPerGene.out.tab": "N_unmapped\t9\t9\t9\ng1\t{0}\t0\t0\ng2\t{1}\t0\t0\n",
    "{}/quant.sf": "Name\tLength\tEffectiveLength\tTPM\tNumReads\n"
    "g1\t5\t{0}\t0\t{0}\ng2\t6\t1\t0\t{1}\n",
    "{}/abundance.tsv": "target_id\tlength\teff_length\test_counts\ttpm\n"
    "g1\t5\t1\t{0}\t0\ng2\t6\t1\t{1}\t0\n",
    "{}.genes.results": "gene_id\ttranscript_id(s)\tlength\teffective_length\texpected_count\tTPM\n"
    "g1\tt1,t2\t{0}\t1\t{0}\t0\ng2\tt3\t6\t1\t{1}\t0\n",
}


@pytest.mark.parametrize("name", TOOLS)
def test_each_tool_gives_its_counts_under_the_sample_name(tmp_path, name):
    texts = {name.format("a"): TOOLS[name].format(1, 2), name.format("b"): TOOLS[name].format(3, 4)}
    X = bx.convert(write(tmp_path, texts), tmp_path / "x.zarr")
    assert_matrix(X, [[1, 2], [3, 4]], "ab", ["g1", "g2"])
    assert "results" not in name or "length" not in X.coords


@pytest.mark.parametrize("given", ["run", "run/*/quant.sf", "run.zip", "run.tar.gz"])
def test_folders_patterns_and_archives(tmp_path, caplog, given):
    salmon = TOOLS["{}/quant.sf"].replace("\t0\t", "\t7\t")
    texts = {f"{name}/quant.sf": salmon.format(1, 2) for name in "ab"}
    write(tmp_path / "run", texts | {"a/logs/salmon.log": "done"})
    for kind in ("zip", "gztar"):
        shutil.make_archive(tmp_path / "run", kind, tmp_path / "run")
    X = bx.convert(tmp_path / given, tmp_path / "x.zarr", value_column="TPM")
    assert_matrix(X, [[7, 7], [7, 7]], "ab", ["g1", "g2"])
    assert listed(X["Length"]) == [5, 6]
    assert "taking the column 'TPM'" in caplog.text


def test_genes_merge_by_id_in_any_order(tmp_path, caplog):
    texts = {"a.txt": "x\t1\ny\t2\ny\t3\n", "b.txt": "z\t4\ny\t5\nx\t16777217\n__ambiguous\t8\n"}
    X = bx.convert(write(tmp_path, texts), tmp_path / "x.zarr")
    assert_matrix(X, [[1, 2, 3, np.nan], [16777217, 5, np.nan, 4]], "ab", ["x", "y", "y_2", "z"])
    assert X.dtype == np.float64
    assert listed(X["__ambiguous"]) == [None, 8]
    assert "2 files lack up to 1 of the 4 genes" in caplog.text


def test_more_files_than_may_be_open_with_a_sheet_of_their_names(tmp_path):
    files = write(tmp_path, {f"s{n}.txt": f"x\t{n}\ny\t1\n" for n in range(1100)})
    (tmp_path / "sheet.tsv").write_text("File Name\tcase\ns7.txt\tseven\ns8.txt\teight\n")
    X = bx.convert(files, tmp_path / "x.zarr", samples=tmp_path / "sheet.tsv")
    assert X.values[:, 0].tolist() == list(range(1100))
    assert listed(X["case"])[6:9] == [None, "seven", "eight"]


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ("p\t1\nq\t2\n", "b.txt has no gene in common"),
        ("x\t1\ny\tlow\n", "b.txt, line 2, column 2"),
        ("id\tu\tv\nx\t1\t2\n", "b.txt has several columns.*--value-column"),
    ],
)
def test_a_bad_file_among_many_is_named(tmp_path, second, message):
    with pytest.raises(bx.BigexError, match=message):
        bx.convert(write(tmp_path, {"a.txt": "x\t1\ny\t2\n", "b.txt": second}), tmp_path / "x.zarr")


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_a_workbook_with_notes_counts_and_samples(tmp_path, caplog):
    counts = [
        [],
        [None, "gene", "a", "b"],
        [None, "01005", 1.5],
        [None, datetime.date(2020, 3, 1), 3, 4],
    ]
    samples = [["id", "tissue"], ["b", "skin"], ["a", "lung"]]
    path = workbook(tmp_path / "book.dat", notes=[["Read me"]], counts=counts, samples=samples)
    X = bx.convert(path, tmp_path / "x.zarr", samples=path)
    assert_matrix(X, [[1.5, 3], [np.nan, 4]], "ab", ["01005", "2020-03-01"])
    assert listed(X["tissue"]) == ["lung", "skin"]
    assert "Read the sheet 'counts'" in caplog.text
    with pytest.raises(bx.BigexError, match="Did you mean 'counts'"):
        bx.convert(path, tmp_path / "y.zarr", member="count")


def test_a_formula_without_a_result_is_not_taken_for_missing(tmp_path):
    path = workbook(
        tmp_path / "book.xlsx", counts=[["gene", "a", "b"], ["x", 1, "=1+1"], ["y", 2, 3]]
    )
    with pytest.raises(bx.BigexError, match="cell C2 has a formula"):
        bx.convert(path, tmp_path / "x.zarr")


def test_urls(tmp_path):
    files = fsspec.filesystem("memory")
    files.pipe_file("/urls/matrix", gzip.compress(b"gene,a,b\nx,1,2\n"))
    files.pipe_file("/urls/table", b"id,tissue\nb,skin\na,lung\n")
    X = bx.convert("memory://urls/mat*", tmp_path / "x.zarr", samples="memory://urls/table")
    files.rm("/urls", recursive=True)
    assert_matrix(X, [[1], [2]], "ab", "x")
    assert listed(X["tissue"]) == ["lung", "skin"]
