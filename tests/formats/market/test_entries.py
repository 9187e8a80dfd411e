import bz2
import gzip
import io

import numpy as np
import pytest
from atlases import market_text, tiny_pieces
from converting import convert, listed
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.io import mmread

import bigex as bx

HEAD = "%%MatrixMarket matrix coordinate integer general\n"
CLEAN = HEAD + "%\n3 2 3\n1 1 5\n2 1 1\n3 2 7\n"
VALUES = [[5, 1, 0], [0, 0, 7]]


@pytest.mark.parametrize("is_array", [False, True])
@pytest.mark.parametrize("symmetry", ["general", "symmetric", "skew-symmetric"])
@pytest.mark.parametrize("field", ["integer", "real", "pattern"])
def test_every_kind_equals_scipys_reading(tmp_path, is_array, symmetry, field):
    random = np.random.default_rng(0)
    values = random.normal(0, 50, (13, 13)) * (random.random((13, 13)) < 0.4)
    values = values if field == "real" else values.astype(int)
    lower = np.tril(values, -(symmetry == "skew-symmetric"))
    sign = {"symmetric": 1, "skew-symmetric": -1}.get(symmetry)
    values = lower + sign * np.tril(lower, -1).T if sign else values[:, :9]
    if field == "pattern" and is_array:
        with pytest.raises(bx.BigexError, match="'matrix array pattern general', where"):
            convert(tmp_path, "%%MatrixMarket matrix array pattern general\n1 1\n")
        return
    matrix = values if is_array else sparse.coo_array(values)
    text = market_text(matrix, field=field, symmetry=symmetry)
    expected = sparse.coo_array(mmread(io.BytesIO(text))).toarray()
    with tiny_pieces(10):
        np.testing.assert_array_equal(convert(tmp_path, text).T, expected.astype("float32"))


@given(st.lists(st.tuples(st.integers(1, 4), st.integers(1, 6), st.integers(-9, 99)), max_size=60))
def test_entries_in_any_order_and_repeated_are_summed(tmp_path, entries):
    expected = np.zeros((6, 4))
    for gene, sample, value in entries:
        expected[sample - 1, gene - 1] += value
    lines = "".join("{} {} {}\n".format(*entry) for entry in entries)
    with tiny_pieces(5):
        X = convert(tmp_path, f"{HEAD}4 6 {len(entries)}\n{lines}")
    np.testing.assert_array_equal(X, expected)


def test_repeats_are_told_and_their_sum_is_exact(tmp_path, caplog):
    text = HEAD + "1 1 2\n1 1 16777216\n1 1 1\n"
    assert convert(tmp_path, text).values.tolist() == [[16_777_217]]
    assert "1 entries of matrix.txt are for a cell that has one already" in caplog.text
    with pytest.raises(bx.BigexError, match="for a cell that has one already"):
        convert(tmp_path, text, duplicates="error")


@pytest.mark.parametrize(
    "content",
    [
        gzip.compress(CLEAN.encode(), mtime=0),  # or its test would be named after the clock
        bz2.compress(CLEAN.encode()),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "\ufeff" + CLEAN.replace("\n", " \n\n").rstrip(),
        CLEAN.upper().replace(" ", "\t  "),
        CLEAN.replace("2 1 1\n", "% a remark\n  2 1 +1.0e0\n"),
        CLEAN.replace("3 2 7", "3e+00 2.0 7"),
    ],
)
def test_other_spellings_give_the_same(tmp_path, content):
    assert convert(tmp_path, content).values.tolist() == VALUES


def test_gaps_and_infinities(tmp_path):
    X = convert(tmp_path, CLEAN.replace(" 5", " nan").replace(" 7", " -inf"))
    np.testing.assert_array_equal(X, [[np.nan, 1, 0], [0, 0, -np.inf]])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("3 2 7", "4 2 7", "line 6: the row '4' is not one of the file's 3"),
        ("3 2 7", "3 3 7", "line 6: the column '3' is not one of the file's 2"),
        ("2 1 1", "0 1 1", "line 5: .* counts from 1"),
        ("2 1 1", "-2 1 1", "line 5: the row '-2'"),
        ("2 1 1", "18446744073709551618 1 1", "line 5: the row"),
        ("2 1 1", "2 1.5", "line 5: expected a row, a column, a value"),
        ("2 1 1", "2 1 1 0", "line 5: expected a row"),
        ("3 2 7\n", "3 2", "line 6: .* cut short"),
        ("2 1 1", "2 1 1,5", "line 5: cannot read '1,5'"),
        ("3 2 3", "3 2 4", "declares 4 entries but has 3. It may be cut short"),
        ("3 2 3", "3 2 2", "declares 2 entries but has 3"),
        ("3 2 3", "3 2", "rows, columns and entries, but line 3 has '3 2'"),
        ("3 2 3", "3 99999999999 3", "more than 10,000,000 rows or columns"),
        ("integer", "complex", "'matrix coordinate complex general', where"),
        ("general", "symmetric", "not square"),
        (CLEAN[len(HEAD) :], "", "the file ends"),
    ],
)
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_faults_are_named_with_their_line(tmp_path, old, new, message, ending):
    with tiny_pieces(2), pytest.raises(bx.BigexError, match=message):
        convert(tmp_path, CLEAN.replace(old, new).replace("\n", ending))


def test_an_edited_file_can_be_accepted_but_not_a_short_array(tmp_path):
    X = convert(tmp_path, CLEAN.replace("3 2 3", "3 2 9"), ignore_declared_size=True)
    assert X.values.tolist() == VALUES
    for values in ("1\n", "1\n2\n3\n"):
        text = f"%%MatrixMarket matrix array real general\n2 1\n{values}"
        with pytest.raises(bx.BigexError, match="declares 2 entries"):
            convert(tmp_path, text, ignore_declared_size=True)


def test_a_matrix_alone_has_genes_in_rows_unless_told(tmp_path):
    assert listed(convert(tmp_path, CLEAN)["sample"]) == ["sample_1", "sample_2"]
    assert convert(tmp_path, CLEAN, samples_in="rows").T.values.tolist() == VALUES
    assert listed(convert(tmp_path, CLEAN, samples=list("abc"))["label"]) == list("abc")
