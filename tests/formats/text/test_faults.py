"""Bad input gets one message that says where, and leaves nothing behind."""

import gzip
import threading

import pytest
from converting import convert

import bigex as bx
from bigex.formats import limits
from bigex.formats.text import body

ROWS = "".join(f"g{n}\t{n}\t1.5\t2\n" for n in range(3000))
TABLE = f"gene\ta\tb\tc\n{ROWS}"
GCT = "#1.2\n2\t2\nName\tDescription\ta\tb\nx\tna\t1\t2\ny\tna\t3\t4\n"
GEO = '!Sample_title\t"t"\n!series_matrix_table_begin\n"ID_REF"\t"GSM1"\nx\t1\n'

FAULTS = {
    "short row": (
        TABLE + "\nlast\t1\t2\n",
        "line 3,003: expected 3 values for gene 'last' but found 2",
    ),
    "long row": (TABLE + "last\t1\t2\t3\t4\n", "line 3,002: expected 3 values .* but found 4"),
    "short first row": ("gene,a,b\nx,1\ny,1,2\nz,3,4\n", "line 2: expected 2 values"),
    "long first row": ("gene,a,b\nx,1,2,3\ny,1,2\nz,3,4\n", "line 2: expected 2 values"),
    "short padded row": ("gene,a,b,\nx,1,2,\ny,1,\nz,3,4,\n", "line 3: expected 2 values"),
    "a heading too few": ("gene,a\nx,1,2\ny,3,4\n", "line 2: expected 1 values .* missing heading"),
    "a heading too many": ("gene,a,b,c\nx,1,2\ny,3,4\n", "line 2: expected 3 values"),
    "text": (TABLE + "last\t1\tlow\t2\n", r"line 3,002, column 3 \('b'\): cannot read 'low'"),
    "text in the first row": ("gene,a,b\nx,low,2\ny,3,4\n", "line 2, column 2"),
    "a row of text": ("gene,a,b\nx,low,high\ny,3,4\nz,5,6\n", "line 2, column 2"),
    "text in the only row": ("gene,a,b\nx,1,low\n", "line 2, column 3"),
    "a column with units": ("gene,a,b\nx,1,2 rpm\ny,3,4 rpm\n", "line 2, column 3"),
    "a column of errors": ("gene,a,b\nx,1,#DIV/0!\ny,3,#DIV/0!\n", "line 2, column 3"),
    "a late decimal comma": (TABLE + "last\t1\t1,234\t2\n", "line 3,002.*decimal mark"),
    "overflow": (TABLE + "last\t1\t1e999\t2\n", "line 3,002.*too large"),
    "cut gzip": (gzip.compress(TABLE.encode())[:-2000], "is cut short"),
    "gzip without its checksum": (gzip.compress(TABLE.encode())[:-4], "is cut short"),
    "damaged gzip": (gzip.compress(TABLE.encode())[:-8] + bytes(8), "is damaged"),
    "latin-1": ((TABLE + "é\t1\t2\t3\n").encode("latin-1"), "line 3,002: .* --encoding cp1252"),
    "utf-16": (TABLE.encode("utf-16"), "line 1: this is not UTF-8.* --encoding utf-16"),
    "lists in cells": ("id\tg1\tg2\nx\t1,2,3\t4,4,5\ny\t0,0,1\t6,7,8\n", "such as '1,2,3'"),
    "NanoString": ("<Header>\nFileVersion,1.7\n", "NanoString RCC"),
    "empty": ("", "is empty"),
    "header only": ("gene,a,b\n", "no rows"),
    "web page": ("<!DOCTYPE html>\n<p>1 2\n", "web page"),
    "old workbook": (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "Save it as .xlsx"),
    "too few genes": (GCT.replace("2\t2", "5\t2", 1), "declares 5 genes but the file has 2"),
    "too few samples": (GCT.replace("2\t2", "2\t7", 1), "declares 7 samples but the file has 2"),
    "no size line": (GCT.replace("2\t2\n", "", 1), "line 2: a GCT 1.2 file must count"),
    "cut series matrix": (GEO, "without its closing line"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_the_message_names_the_file_and_the_place(tmp_path, monkeypatch, name):
    monkeypatch.setattr(body, "PIECE_BYTES", 5000)
    content, message = FAULTS[name]
    threads = set(threading.enumerate())
    with pytest.raises(bx.BigexError, match=f"matrix.txt.*{message}"):
        convert(tmp_path, content)
    assert set(threading.enumerate()) <= threads
    assert [path.name for path in tmp_path.iterdir()] == ["matrix.txt"]


def test_a_failure_leaves_the_old_store(tmp_path):
    convert(tmp_path, GCT)
    with pytest.raises(bx.BigexError):
        convert(tmp_path, TABLE + "last\t1\n")
    assert bx.open(tmp_path / "matrix.zarr").values.tolist() == [[1, 3], [2, 4]]


def test_an_excerpt_is_read_when_asked(tmp_path):
    X = convert(tmp_path, GCT.replace("2\t2", "56200\t17382", 1), ignore_declared_size=True)
    assert X.values.tolist() == [[1, 3], [2, 4]]


def test_a_budget_too_small_names_one_that_would_do(tmp_path):
    with bx.set_options(memory="100MiB"), pytest.raises(bx.BigexError, match="needs at least"):
        convert(tmp_path, GCT)


@pytest.mark.parametrize(
    ("limit", "content", "what"),
    [
        ("LINE_BYTES", "gene\t" + "a" * 2000, "bytes in one line"),
        ("LINE_BYTES", TABLE + ROWS * 2 + "z" * 20_000, "bytes in one line"),
        ("COLUMNS", "gene" + "\ta" * 2000 + "\nx" + "\t1" * 2000, "columns"),
        ("PREAMBLE_LINES", "# note\n" * 2000 + TABLE, "lines above"),
        ("LABEL_BYTES", TABLE, "bytes of row labels"),
        ("LINES", TABLE, "lines"),
        ("ROWS_SET_ASIDE", TABLE + "# note\n" * 2000, "comments and totals"),
        ("ROWS_SET_ASIDE", TABLE + "__a\t1\t2\t3\n" * 2000, "comments and totals"),
    ],
    ids=["header", "row", "columns", "preamble", "labels", "lines", "comments", "totals"],
)
def test_limits(tmp_path, monkeypatch, limit, content, what):
    monkeypatch.setattr(body, "PIECE_BYTES", 5000)
    monkeypatch.setattr(limits, limit, 1000)
    with pytest.raises(bx.BigexError, match=f"more than 1,000 {what}"):
        convert(tmp_path, content)
