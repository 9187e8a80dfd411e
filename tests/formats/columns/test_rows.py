"""Header rows, and rows of labels among the values."""

import numpy as np
import pandas as pd
import pytest
from converting import assert_matrix, convert, listed

import bigex as bx


@pytest.mark.parametrize(
    ("header", "samples", "values"),
    [
        ("REF,u,u,v,v\ngene,rpkm,raw_counts,rpkm,raw_counts", "uv", [1, 3]),
        (",u,,v,\ngene,count,TPM,count,TPM", "uv", [0, 2]),
        ("gene,TPM,,Counts,\n,u,v,u,v", "uv", [2, 3]),
        (",wt,wt,ko,ko\ngene,r1,r2,r1,r2", ["wt_r1", "wt_r2", "ko_r1", "ko_r2"], [0, 1, 2, 3]),
        ("gene,wt,wt,ko,ko\n,1,2,1,2", ["wt_1", "wt_2", "ko_1", "ko_2"], [0, 1, 2, 3]),
        ("who,u,u,v,v\nwhat,count,TPM,count,TPM\ngene,,,,", "uv", [0, 2]),
    ],
)
def test_two_header_rows(tmp_path, header, samples, values):
    X = convert(tmp_path, f"{header}\nTP53,1,2,3,4\nMYC,5,6,7,8\n")
    assert_matrix(X, np.array([[1, 5], [2, 6], [3, 7], [4, 8]])[values], samples, ["TP53", "MYC"])


def test_two_levels_of_a_data_frame_are_two_header_rows(tmp_path):
    columns = pd.MultiIndex.from_product([["u", "v"], ["TPM", "count"]])
    X = bx.convert(pd.DataFrame([[1, 2, 3, 4]], ["TP53"], columns), tmp_path / "x.zarr")
    assert_matrix(X, [[2], [4]], "uv", ["TP53"])


def test_rows_of_labels_describe_the_samples(tmp_path):
    text = "site,x,x,y\ngene,a,b,c\nage,61,NA,45\ndiet,low,high,low\nTP53,1,2,3\nMYC,4,5,7\n"
    X = convert(tmp_path, text + "class,0,1,1\nMean,2.5,3.5,5\nsmoker,no,no,yes\n")
    assert_matrix(X, [[1, 4], [2, 5], [3, 7]], "abc", ["TP53", "MYC"])
    assert [listed(X[name]) for name in ("site", "age", "diet", "class", "smoker")] == [
        list("xxy"), [61, None, 45], ["low", "high", "low"], [0, 1, 1], ["no", "no", "yes"],
    ]  # fmt: skip


@pytest.mark.parametrize("as_text", [True, False])
@pytest.mark.parametrize("transposed", [True, False])
def test_unknown_labels_and_totals_either_way_round(tmp_path, transposed, as_text):
    values = np.random.default_rng(0).lognormal(2, 1, (12, 20)).round(2)
    genes, samples = [f"ENSG{n:011}" for n in range(20)], [f"m{n}" for n in range(12)]
    frame = pd.DataFrame(values, samples, genes).assign(krank=[0, 1] * 6)
    frame.loc["Summe"] = frame.sum()
    frame = frame.T if transposed else frame
    X = convert(tmp_path, frame.to_csv()) if as_text else bx.convert(frame, tmp_path / "x.zarr")
    assert_matrix(X, values, samples, genes)
    assert listed(X["krank"]) == [0, 1] * 6
    np.testing.assert_allclose(X["Summe"], values.sum(axis=0), rtol=1e-6)


def test_rows_may_leave_out_their_last_text_but_no_value(tmp_path):
    text = "gene,s1,s2,product,EC\ng1,1,2,kinase\ng2,3,4\ng3,5,6,lyase,4.1.1.1\n"
    X = convert(tmp_path, text)
    assert [listed(X["product"]), listed(X["EC"])] == [
        ["kinase", None, "lyase"], [None, None, "4.1.1.1"],
    ]  # fmt: skip
    for row, message in (("g4,7", "expected 2 values"), ("g4,7,ligase", "cannot read 'ligase'")):
        with pytest.raises(bx.BigexError, match=f"line 5.*{message}"):
            convert(tmp_path, text + row)


def test_a_transposed_data_frame_keeps_its_labels(tmp_path):
    frame = pd.DataFrame({"diet": ["u", "v"], "TP53": [1, 2.5], "MYC": [3, 4]}, ["a", "b"])
    X = bx.convert(frame.T, tmp_path / "x.zarr")
    assert_matrix(X, [[1, 3], [2.5, 4]], "ab", ["TP53", "MYC"])
    assert listed(X["diet"]) == ["u", "v"]


def test_a_sample_that_starts_with_words_is_no_annotation(tmp_path):
    with pytest.raises(bx.BigexError, match=r"line 2, column 3 \('s2'\): cannot read 'ND'"):
        convert(tmp_path, "gene,s1,s2,s3\ng1,1,ND,2\ng2,3,ND,4\n")


def test_symbols_under_the_heading_sample_are_asked_about(tmp_path):
    text = "sample,left_a,left_b\nRNF14,1,2\nUBE2Q1,3,4\nREM1,5,6\n"
    with pytest.raises(bx.BigexError, match=r"'RNF14'.*--samples-in columns.*--samples-in rows"):
        convert(tmp_path, text)
    assert listed(convert(tmp_path, text, samples_in="columns")["sample"]) == ["left_a", "left_b"]


def test_numeric_labels_above_the_header(tmp_path):
    X = convert(tmp_path, "age,71,82,9\nweight,1.5,2,3\ngene,a,b,c\nTP53,1,2,3\nMYC,4,5,7\n")
    assert_matrix(X, [[1, 4], [2, 5], [3, 7]], "abc", ["TP53", "MYC"])
    assert [listed(X["age"]), listed(X["weight"])] == [[71, 82, 9], [1.5, 2, 3]]
    with pytest.raises(bx.BigexError, match="line 4"):  # and the first genes are no labels
        convert(tmp_path, ",a,b\nActb,1,2\nXist,3,5\ngene,u,v\nLyz,4,9\n")
