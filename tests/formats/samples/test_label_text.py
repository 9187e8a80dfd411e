"""Labels arrive whole: missing words, spaces, headers, CLS files and tables that share a column."""

import pandas as pd
import pytest
from converting import convert, listed, write

from bigex import BigexError

MATRIX = "gene,s1,s2,s3,s4\nTP53,1,2,3,4\nMYC,5,6,7,9\n"


def table(cells):
    return "sample\tx\n" + "".join(f"s{n}\t{cell}\n" for n, cell in enumerate(cells, start=1))


CELLS = [
    (["null", "NULL", "None", "wt"], ["null", "NULL", "None", "wt"]),
    (["null", "1.5", "--", "'--"], [None, 1.5, None, None]),
    (["[Pending]", "[not available]", "[DISCREPANCY]", "3"], [None, None, None, 3]),
    (["[Not Evaluated]", "[Unknown]", "[12C]", "Unknown"], [None, None, "[12C]", "Unknown"]),
    (["na", "Na", "K", "NA"], [None, "Na", "K", None]),
    (["na", "#DIV/0!", ".", "4"], [None, None, None, 4]),
    (["a\xa0b", "a b\u202f", "\u200ba b", "\xa0"], ["a b", "a b", "a b", None]),
    (["1\xa0", "\xa02", "NA\xa0", "4"], [1, 2, None, 4]),
]


@pytest.mark.parametrize(("cells", "expected"), CELLS)
def test_cells_of_a_table_and_of_a_gct(tmp_path, caplog, cells, expected):
    gct = "#1.3\n1\t4\t0\t1\nid\ts1\ts2\ts3\ts4\nx\t" + "\t".join(cells) + "\ng\t1\t2\t3\t4\n"
    for content, samples in ((MATRIX, table(cells)), (gct, None)):
        caplog.clear()
        assert listed(convert(tmp_path, content, samples=samples)["x"]) == expected
        count = expected.count(None)
        assert (f"taken as missing: {count} of 'x'" in caplog.text) == bool(count)


def test_no_break_spaces_in_ids_headings_and_frames(tmp_path):
    matrix = MATRIX.replace("s1", "s1\xa0")
    X = convert(tmp_path, matrix, samples="sample\xa0,cell\xa0type\ns1,B\n\xa0s2,T\n")
    assert (listed(X["sample"])[0], listed(X["cell type"])) == ("s1", ["B", "T", None, None])
    X = convert(tmp_path, MATRIX, samples=pd.Series(["B\xa0", "B"], ["s1", "s2\xa0"], name="x"))
    assert listed(X["x"]) == ["B", "B", None, None]


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("x\ns1,a\ns2,b", "x\ns4,b\ns3,a", ["a", "b", "a", "b"]),
        ("x\ns1,a\ns2,b\ns3,", "x\ns2,b\ns3,c", ["a", "b", "c", None]),
        ("x\ns1,1\ns2,2", "x\ns3,2b\ns4,2", ["1", "2", "2b", "2"]),
        ("x\ns1,1\ns2,2", "x\ns3,2.5", [1, 2, 2.5, None]),
        ("x\ns1,NA\ns2,NA", "x\ns3,2\ns4,3", [None, None, 2, 3]),
        ("x\ns1,a\ns2,b", "X\ns3,c\ns4,d", ["a", "b", "c", "d"]),
    ],
)
def test_two_tables_fill_one_column(tmp_path, first, second, expected):
    tables = write(tmp_path, {"a.csv": f"id,{first}", "b.csv": f"id,{second}"})
    X = convert(tmp_path, MATRIX, samples=tables)
    assert listed(X["x"]) == expected
    assert set(X.coords) == {"sample", "gene", "id", "x"}


def test_two_tables_that_disagree_stay_apart(tmp_path, caplog):
    X = convert(tmp_path, MATRIX, samples=write(tmp_path, {"a": table("ab"), "b": table("acd")}))
    assert (listed(X["x"]), listed(X["x_2"])) == (["a", "b", None, None], ["a", "c", "d", None])
    assert "differs from the earlier one, and is kept as 'x_2'" in caplog.text


@pytest.mark.parametrize(
    ("text", "name", "expected"),
    [
        ("s0,bone\ns2,lung\ns3,skin\n", "label", [None, "lung", "skin", None]),
        ("bone,s0\nlung,s2\nskin,s3\n", "label", [None, "lung", "skin", None]),
        ("s1,bone\ns8,lung\ns9,skin\n", "label", ["bone", None, None, None]),
        ("s0,bone,5\ns2,lung,6\n", "column_3", [None, 6, None, None]),
        ("V1,V2\nS2,lung\nS3,skin\n", "V2", [None, "lung", "skin", None]),
        ("0,1\ns2,5\ns3,6\n", "1", [None, 5, 6, None]),
        ("mouse,treated\ns1,treated\ns2,not\n", "treated", ["treated", "not", None, None]),
    ],
)
def test_a_top_row_is_a_header_only_if_it_is_unlike_the_rest(tmp_path, text, name, expected):
    assert listed(convert(tmp_path, MATRIX, samples=text)[name]) == expected


def test_a_table_of_words_with_no_header(tmp_path):
    X = convert(tmp_path, "gene,lung,skin\nTP53,1,2\n", samples="bone,old\nlung,old\nskin,new\n")
    assert listed(X["label"]) == ["old", "new"]


@pytest.mark.parametrize("ids", ["s0 s2 s3", "s0 s1 s2 s3 s4", "s2 s1 s4 s3", "id s4 s3 s2 s1"])
def test_a_list_of_ids_gives_no_labels(tmp_path, ids):
    X = convert(tmp_path, MATRIX, samples=ids.replace(" ", "\n"))
    for name in set(X.coords) - {"sample", "gene"}:
        assert (name, listed(X[name])) == ("id", listed(X["sample"]))


@pytest.mark.parametrize("labels", ["t0 t1 t1 t2 t2", "5 1 2 3 4"])
def test_a_label_too_many_is_no_heading(tmp_path, labels):
    with pytest.raises(BigexError, match="5 entries"):
        convert(tmp_path, MATRIX, samples=labels.replace(" ", "\n"))


@pytest.mark.parametrize(
    ("names", "labels", "message"),
    [
        ("2 1\n# TUMOR NORMAL", "1 1 0 0", "label 1 as 'TUMOR', but GenePattern .* 'NORMAL'"),
        ("2 1\n# TUMOR NORMAL", "1 1 1 1", "two ways"),
        ("3 1\n# TUMOR NORMAL OTHER", "0 2 1 1", "label 2 as 'NORMAL'"),
        ("2 1\n# TUMOR NORMAL", "2 2 1 1", "its number suggests 'NORMAL'"),
        ("2 1\n# TUMOR NORMAL", "N N T T", "its spelling suggests 'NORMAL'"),
        ("2 1\n# wild type knock out", "0 0 1 1", "declares 2 classes but names 4"),
    ],
)
def test_cls_that_can_be_read_in_two_ways(tmp_path, names, labels, message):
    with pytest.raises(BigexError, match=message):
        convert(tmp_path, MATRIX, samples=f"4 {names}\n{labels}\n")


@pytest.mark.parametrize(
    ("names", "labels", "expected"),
    [
        ("# TUMOR NORMAL", "NORMAL NORMAL TUMOR TUMOR", ["NORMAL", "TUMOR"]),
        ("# TUMOR NORMAL", "normal normal tumor tumor", ["NORMAL", "TUMOR"]),
        ("# TUMOR NORMAL", "1 1 2 2", ["TUMOR", "NORMAL"]),
        ("# TUMOR NORMAL", "T T N N", ["TUMOR", "NORMAL"]),
        ("#\twild type\tknock out", "0\t0\t1\t1", ["wild type", "knock out"]),
    ],
)
def test_cls_with_one_meaning(tmp_path, names, labels, expected):
    X = convert(tmp_path, MATRIX, samples=f"4 2 1\n{names}\n{labels}\n")
    assert listed(X["class"])[1:3] == expected
