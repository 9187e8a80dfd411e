"""Plain tables, as people and programs save them."""

import bz2
import csv
import gzip
import io
import lzma

import numpy as np
import pytest
from converting import assert_matrix, convert, listed
from hypothesis import given, settings
from hypothesis import strategies as st
from xopen import xopen

from bigex import BigexError
from bigex.formats.text import body

CLEAN = "gene,a,b,c\nTP53,1.5,0,30\nMYC,2000.25,-4,5\nnan,7,8,0.125\n01005,9,1e-3,NA\n"
VALUES = [[1.5, 2000.25, 7, 9], [0, -4, 8, 1e-3], [30, 5, 0.125, np.nan]]
GENES = ["TP53", "MYC", "nan", "01005"]
TABS = CLEAN.replace(",", "\t")
QUOTED = "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.split())

SAVED = {
    "commas": CLEAN,
    "tabs": TABS,
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "decimal commas and tabs": TABS.replace(".", ","),
    "quoted decimal commas": QUOTED.replace(".", ","),
    "spaces": CLEAN.replace(",", " "),
    "aligned": " " + CLEAN.replace(",", "   ").replace("\n", " \n "),
    "spaces after commas": CLEAN.replace(",", ", "),
    "quoted": QUOTED,
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.strip(),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "trailing separators below the header": CLEAN.replace("\n", ",\n").replace("c,", "c"),
    "blank rows": CLEAN.replace("\n", "\n\n,,,\n  \n"),
    "comments": "# made by, say, R\n" + CLEAN.replace("MYC", "# a note,,,\nMYC") + "# end",
    "title": f"Liver counts, second run\n\n{CLEAN}",
    "title with a number": f"Exported,2024,,\n{CLEAN}",
    "padded title": f"Liver counts,,,\n,,,\n{CLEAN}",
    "group names": f",treated,,control\n{CLEAN}",
    "units": CLEAN.replace("c\n", "c\ngene_id,count,count,count\n"),
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "short header": TABS.removeprefix("gene\t"),
    "short header and spaces": CLEAN.removeprefix("gene,").replace(",", " "),
    "empty corner": CLEAN.removeprefix("gene"),
    "commented header": f"# {TABS}",
    "row numbers": "".join(f"{n or ''},{line}\n" for n, line in enumerate(CLEAN.split())),
    "empty first column": "".join(f",{line}\n" for line in CLEAN.split()),
    "thousands": TABS.replace("2000.25", "2,000.25"),
    "thousands with decimal commas": TABS.replace(".", ",").replace("2000", "2.000"),
    "typeset minus": CLEAN.replace("-4", "−4"),
    "total": f"{CLEAN}Total,2017.75,4.001,35.125\n",
    "ids last": "".join(
        f"{line.partition(',')[2]},{line.partition(',')[0]}\n" for line in CLEAN.split()
    ),
    **{f"missing as {word}": CLEAN.replace("NA", word) for word in ("", "NaN", "null", "#N/A")},
    "missing as cBioPortal does": CLEAN.replace("NA", "[Not Available]"),
}


@pytest.mark.parametrize("name", SAVED)
def test_every_way_of_saving_reads_the_same(tmp_path, name):
    assert_matrix(convert(tmp_path, SAVED[name]), VALUES, "abc", GENES)


def zstd(content):
    buffer = io.BytesIO()
    with xopen(buffer, "wb", format="zst", threads=0) as file:
        file.write(content)
    return buffer.getvalue()


@pytest.mark.parametrize("compress", [bytes, gzip.compress, bz2.compress, lzma.compress, zstd])
def test_the_content_decides_the_compression(tmp_path, compress):
    X = convert(tmp_path, compress(CLEAN.encode()), name="misnamed.xlsx.bz2")
    assert_matrix(X, VALUES, "abc", GENES)


@pytest.mark.parametrize(
    ("text", "samples", "genes"),
    [
        ("1.5,2\n3,4\n", ["sample_1", "sample_2"], ["gene_1", "gene_2"]),
        ("a,b\n1.5,2\n3,4\n", "ab", ["gene_1", "gene_2"]),
        ("g1,1.5,2\ng2,3,4\n", ["sample_1", "sample_2"], ["g1", "g2"]),
        ("#N/A,1.5,2\ng2,3,4\n", ["sample_1", "sample_2"], ["#N/A", "g2"]),
        ("gene,0.5,1.0\ng1,1.5,2\ng2,3,4\n", ["0.5", "1.0"], ["g1", "g2"]),
        (",7,12\ng1,1.5,2\ng2,3,4\n", ["7", "12"], ["g1", "g2"]),
        ("entrez,a,b\n7157,1.5,2\n4609,3,4\n", "ab", ["7157", "4609"]),
        ("a\tb\n7157\t1.5\t2\n4609\t3\t4\n", "ab", ["7157", "4609"]),
        ("gene,-,+\ng1,1.5,2\ng2,3,4\n", "-+", ["g1", "g2"]),
        ("gene,control,patient\nNA,1.5,2\n,3,4\n", ["control", "patient"], ["NA", "gene_2"]),
        ('gene,\'=1+1,b\n\'-x,1.5,2\n"a ""b""",3,4\n', ["=1+1", "b"], ["-x", 'a "b"']),
    ],
)
def test_headers_and_ids(tmp_path, text, samples, genes):
    assert_matrix(convert(tmp_path, text), [[1.5, 3], [2, 4]], samples, genes)


def test_a_first_row_that_may_be_either_needs_the_option(tmp_path):
    text = "Marker,17,4\nTP53,3,9\nMYC,5,6\n"
    with pytest.raises(BigexError, match=r"line 1.*--header"):
        convert(tmp_path, text)
    assert_matrix(convert(tmp_path, text, header=True), [[3, 5], [9, 6]], ["17", "4"], GENES[:2])
    assert convert(tmp_path, text, header=False).values.tolist() == [[17, 3, 5], [4, 9, 6]]


def test_rows_of_counting_numbers(tmp_path):
    assert convert(tmp_path, "0,1,2\n1.5,7,3\n4,5,6\n").shape == (3, 2)
    assert convert(tmp_path, "0,1,2,3,4\n5,6,7,8,9\n").shape == (5, 2)
    with pytest.raises(BigexError, match="--header"):
        convert(tmp_path, "Marker,wt,2,3\nx,1,2,3\ny,3,4,5\n")


def test_a_mark_that_may_be_either_needs_the_option(tmp_path):
    text = "gene\ta\tb\nTP53\t1,234\t5\n"
    with pytest.raises(BigexError, match=r"'1,234'.*--decimal"):
        convert(tmp_path, text)
    assert convert(tmp_path, text, decimal=".").values[0, 0] == 1234
    assert convert(tmp_path, text, decimal=",").values[0, 0] == np.float32(1.234)


def test_counts_with_points_between_thousands_are_not_taken_for_fractions(tmp_path):
    text = "gene\ta\tb\nTP53\t45.210\t5\n"
    with pytest.raises(BigexError, match=r"'45.210'.*--decimal"):
        convert(tmp_path, text)
    assert convert(tmp_path, text, decimal=",").values[0, 0] == 45210


@pytest.mark.parametrize("header", ["", "Marker no,s1,s2,s3\n"])
def test_numeric_ids_beside_counts(tmp_path, header):
    ids = ["1", "10", "100", "1000", "2", "23", "7157", "9"][:: -1 if header else 1]
    X = convert(tmp_path, header + "".join(f"{name},0,5,0\n" for name in ids))
    assert listed(X["gene"]) == ids
    assert X.shape == (3, 8)


def test_an_id_column_is_preferred_to_a_name_column(tmp_path):
    assert_matrix(convert(tmp_path, "a,gene_name,gene_id\n1.5,TP53,g1\n"), [[1.5]], "a", ["g1"])


def test_numbers_that_are_not_expression_become_annotations(tmp_path):
    text = "Hugo_Symbol,Entrez_Gene_Id,Length,purity,a,b,note\n"
    text += "TP53,7157,2512,0.5,1,2,x\nMYC,,4518,NA,3,4,y\n"
    X = convert(tmp_path, text, annotation_columns="purity")
    assert_matrix(X, [[1, 3], [2, 4]], "ab", GENES[:2])
    found = [listed(X[name]) for name in ("Entrez_Gene_Id", "Length", "purity", "note")]
    assert found == [["7157", None], [2512, 4518], [0.5, None], ["x", "y"]]


def test_numbers_that_text_parts_from_the_genes_describe_the_samples(tmp_path):
    X = convert(tmp_path, "psa,race,TP53,MYC\n4.1,white,1,2\n6.2,asian,3,4\n")
    assert (listed(X["gene"]), listed(X["psa"])) == (["TP53", "MYC"], [4.1, 6.2])


def test_an_odd_column_among_known_ids_is_pointed_out(tmp_path, caplog):
    genes = ",".join(f"ENSG{number:011}" for number in range(40))
    convert(tmp_path, f"id,LVEF,{genes}\np1{',1.5' * 41}\n")
    assert "Took 'LVEF' as expression" in caplog.text


def test_a_stray_quote_swallows_no_row(tmp_path):
    X = convert(
        tmp_path, 'gene\tnote\ta\tb\nTP53\t"5 prime\t1\t2\nMYC\t3 prime"\t3\t4\nX\tx\t5\t6\n'
    )
    assert_matrix(X, [[1, 3, 5], [2, 4, 6]], "ab", ["TP53", "MYC", "X"])
    assert listed(X["note"]) == ['"5 prime', '3 prime"', "x"]


@settings(max_examples=15)
@given(seed=st.integers(0, 999), piece=st.integers(1, 90), ending=st.sampled_from(["\n", "\r\n"]))
def test_rows_may_cross_any_buffer_edge(tmp_path, monkeypatch, seed, piece, ending):
    monkeypatch.setattr(body, "PIECE_BYTES", piece)
    random = np.random.default_rng(seed)
    values = np.where(random.random((30, 4)) < 0.4, 0, random.normal(0, 99, (30, 4)))
    notes = random.choice(["plain", "a, b", 'the "c"', "two\nlines", "één"], 30).tolist()
    genes, text = [f"g{n}" for n in range(30)], io.StringIO()
    rows = [[*labels, *row] for *labels, row in zip(genes, notes, values.tolist(), strict=True)]
    csv.writer(text, lineterminator=ending).writerows([["gene", "Description", *"abcd"], *rows])
    X = convert(tmp_path, text.getvalue())
    assert_matrix(X, values.T, "abcd", genes)
    assert listed(X["Description"]) == notes


@pytest.mark.parametrize("late", ["16777217", "1.6777217e7", "1e39"])
def test_a_last_value_that_needs_float64_gets_it_for_every_value(tmp_path, monkeypatch, late):
    monkeypatch.setattr(body, "PIECE_BYTES", 100)
    X = convert(tmp_path, "gene,a\n" + "".join(f"g{n},0.1\n" for n in range(99)) + f"z,{late}\n")
    assert X.dtype == np.float64
    assert X.values[0].tolist() == [0.1] * 99 + [float(late)]


def test_large_values_that_float32_serves_keep_it(tmp_path):
    X = convert(tmp_path, "gene,a,b\nx,16777218,20580000.5\n__no_feature,16777217,1\n")
    assert X.dtype == np.float32
    assert listed(X["__no_feature"]) == [16777217, 1]


def test_infinities_are_kept_and_counted(tmp_path, caplog):
    assert convert(tmp_path, "gene,a,b\nx,-Inf,inf\ny,1,2\n").values[:, 0].tolist() == [
        -np.inf,
        np.inf,
    ]
    assert "2 values are infinite" in caplog.text
