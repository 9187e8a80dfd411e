"""Long tables, against pandas' own pivot."""

import itertools

import numpy as np
import pandas as pd
import pytest
from converting import assert_matrix, convert, listed
from sweeping import some

import bigex as bx
from bigex.formats import pivot, typed
from bigex.formats.columns import long
from bigex.formats.interning import Interner
from bigex.formats.text import body


def melted(order, n_genes=40, n_samples=7):
    random = np.random.default_rng(0)
    pairs = itertools.product(range(n_genes), range(n_samples))
    table = pd.DataFrame(
        [(f"g{g}", f"s{s}", "uv"[s > 3], "ab"[g > 30]) for g, s in pairs],
        columns=["gene", "sample", "group", "biotype"],
    ).assign(value=random.lognormal(3, 2, n_genes * n_samples).round(2))
    if order == "shuffled":
        return table.sample(frac=0.9, random_state=0)
    return table.sort_values("sample", kind="stable") if order == "sample" else table


CASES = itertools.product(
    ["gene", "sample", "shuffled"], ["text", "frame", "parquet"], [1, 50, 10**6], [1, 30, 10**6]
)


@pytest.mark.parametrize(("order", "form", "run", "band"), some(CASES, 12))
def test_any_order_in_runs_and_bands_of_any_size(tmp_path, monkeypatch, order, form, run, band):
    monkeypatch.setattr(pivot, "RUN_LENGTH", run)
    monkeypatch.setattr(pivot, "BAND_CELLS", band)
    monkeypatch.setattr(body, "PIECE_BYTES", 300)
    monkeypatch.setattr(typed, "BATCH_ROWS", 33)
    table = source = melted(order)
    if form != "frame":
        pytest.importorskip("pyarrow")
        write = table.to_csv if form == "text" else table.to_parquet
        write(source := tmp_path / "long", index=False)
    X = bx.convert(source, tmp_path / "x.zarr")
    samples, genes = table["sample"].unique(), table["gene"].unique()
    expected = table.pivot(index="sample", columns="gene", values="value").loc[samples, genes]
    assert_matrix(X, expected, samples, genes)
    assert listed(X["group"]) == ["uv"[name > "s3"] for name in samples]
    assert listed(X["biotype"]) == ["ab"[int(name[1:]) > 30] for name in genes]


@pytest.mark.parametrize("order", ["gene", "sample"])
@pytest.mark.parametrize("surveyed", some(range(400, 4400, 100), 6))
def test_a_survey_that_ends_anywhere(tmp_path, monkeypatch, order, surveyed):
    monkeypatch.setattr(long, "SURVEY_BYTES", surveyed)
    monkeypatch.setattr(body, "PIECE_BYTES", 50)
    table = melted(order)[["group", "gene", "biotype", "sample", "value"]]
    table.insert(0, "flag", ["ok"] * (len(table) - 1) + ["low"])
    X = convert(tmp_path, table.to_csv(index=False))
    expected = table.pivot(index="sample", columns="gene", values="value")[table["gene"].unique()]
    assert_matrix(X, expected, expected.index, expected.columns)
    assert "flag" not in X.coords


@pytest.mark.parametrize(
    "text",
    [
        "sample,gene,TPM,count\na,x,9,1\na,y,9,2\nb,x,8,3\nb,y,7,4\n",
        "Well,Sample,Assay,Cq\nA1,a,x,1\nA2,a,y,2\nA3,b,x,3\nA4,b,y,4\n",
        "gene;tissue;TPM\nx;a;1,00\ny;a;2,00\nx;b;3,00\ny;b;4,00\nTotal;;10,00\n",
        "x,a,1\ny,a,2\nx,b,3\ny,b,4\n",
        '"","Var1","Var2","value"\n"1","x","a",1\n"2","y","a",2\n"3","x","b",3\n"4","y","b",4\n',
        "gene;sample;value\nx;a;1,0\ny;a;2,0\n__no_feature;a;7\nx;b;3,0\ny;b;4,0\n__no_feature;b;8\n",
        "Gene,Cell line,TPM,pTPM,nTPM\nx,a,5,6,1\nx,b,6,7,3\ny,a,7,8,2\ny,b,8,9,4\n",
    ],
)
def test_ways_to_write_one(tmp_path, text):
    assert_matrix(convert(tmp_path, text), [[1, 2], [3, 4]], "ab", "xy")


def test_numbers_as_ids_and_a_value_that_needs_float64(tmp_path):
    text = "entrez,patient,count\n7157,1,1\n7157,2,3\n4609,1,2\n4609,2,16777217\n"
    assert_matrix(convert(tmp_path, text), [[1, 2], [3, 16777217]], "12", ["7157", "4609"])


def test_a_sample_that_takes_two_columns(tmp_path):
    rows = itertools.product("xyz", ["lung", "skin"], [1, 2])
    text = "".join(f"{g},{t},{r},{n}.5\n" for n, (g, t, r) in enumerate(rows))
    X = convert(tmp_path, f"gene,tissue,replicate,value\n{text}")
    samples = ["lung_1", "lung_2", "skin_1", "skin_2"]
    assert_matrix(X, np.arange(12).reshape(3, 4).T + 0.5, samples, "xyz")
    assert listed(X["tissue"]) == ["lung", "lung", "skin", "skin"]


@pytest.mark.parametrize(("how", "value"), [("mean", 3), ("sum", 6), ("first", 1), ("drop", None)])
def test_two_values_for_one_cell(tmp_path, how, value):
    text = "gene,sample,value\nx,a,1\ny,a,2\nx,b,3\ny,b,4\nx,a,5\n"
    with pytest.raises(bx.BigexError, match=r"2 rows for 'x' and 'a'.*--duplicates mean"):
        convert(tmp_path, text)
    assert listed(convert(tmp_path, text, duplicates=how).stack(cell=[...])) == [value, 2, 3, 4]


@pytest.mark.parametrize(
    ("text", "shape"),
    [
        ("patient,visit,TP53,MYC\np,pre,1,2\np,post,3,4\nq,pre,5,6\nq,post,7,8\n", (4, 2)),
        ("gene,allele,s1,s2\nx,ref,1,2\nx,alt,3,4\ny,ref,5,6\ny,alt,7,8\n", (2, 4)),
        ("gene,transcript,s1\nx,t1,1\nx,t2,2\ny,t3,3\ny,t4,4\n", (1, 4)),
        ("sample,diet,sex,Actb\nm1,u,f,1\nm2,u,m,2\nm3,v,f,3\nm4,v,m,4\n", (4, 1)),
    ],
)
def test_repeats_alone_make_no_table_long(tmp_path, text, shape):
    assert convert(tmp_path, text).shape == shape


def test_a_bad_row_is_named_by_its_line(tmp_path):
    with pytest.raises(bx.BigexError, match=r"line 282, column 5 \('value'\): cannot read 'low'"):
        convert(tmp_path, melted("gene").to_csv(index=False) + "g0,s9,v,a,low\n")


def test_interning_equals_factorizing():
    random, interner = np.random.default_rng(0), Interner([0, 2], 3)
    cells = random.choice(["", "é", *map(str, range(70))], (5000, 3))
    batches = np.split(cells, [0, 1, 3, 40, 700])
    codes = [interner.codes("".join(f"{cell}\0" for cell in b.flat).encode()) for b in batches]
    expected, distinct = pd.MultiIndex.from_arrays(cells.T[[0, 2]]).factorize()
    assert np.concatenate(codes).tolist() == expected.tolist()
    assert list(zip(*interner.columns(), strict=True)) == list(distinct)
