import gzip
import random

import pytest
from converting import assert_matrix, convert, listed, write

import bigex as bx
from bigex.formats import encodings

MATRIX = "gene,s1,s2\nTP53,1,2\nMYC,3,5\n"
WORDS = ["contrôle", "5 µM", "37°C", "±", "Größe", "é", "“x”", "€", "×", "½", "wt"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
def test_tables_as_excel_saves_them(encoding):
    rng = random.Random(0)
    for _ in range(60):
        words = rng.sample(WORDS, 2)
        text = "".join(f"s{n}\t{rng.choice(words)}\r\n" for n in range(rng.choice([1, 4, 400])))
        assert encodings.table_as_utf8("table", text.encode(encoding), None)[0].decode() == text


@pytest.mark.parametrize(
    ("of_matrix", "of_tables", "word"),
    [
        (None, "cp1252", "5 µM"),
        (None, "utf-16", "5 µM"),
        ("cp1252", "utf-8", "5 µM"),
        ("utf-16", "cp1252", "5 µM"),
        ("windows-1251", "cp1251", "контроль"),
        ("sjis", "shift_jis", "対照"),
    ],
)
def test_tables_need_not_share_the_encoding_of_the_matrix(tmp_path, of_matrix, of_tables, word):
    samples, genes = f"id,x\ns1,{word}\n".encode(of_tables), f"id,y\nMYC,{word}\n".encode(of_tables)
    content = MATRIX.encode(of_matrix or "utf-8")
    X = convert(tmp_path, content, samples=samples, genes=genes, encoding=of_matrix)
    assert (listed(X["x"]), listed(X["y"])) == ([word, None], [None, word])


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "utf-32", "gbk", "utf-8"])
@pytest.mark.parametrize("piece", [1, 3, 2**20])
def test_a_matrix_is_recoded_in_pieces(tmp_path, monkeypatch, encoding, piece):
    monkeypatch.setattr(encodings, "PIECE_BYTES", piece)
    content = gzip.compress(MATRIX.replace("s1", "对照").encode(encoding))
    (scratch := tmp_path / "scratch").mkdir()
    with bx.set_options(scratch=scratch):
        X = convert(tmp_path, content, encoding=encoding)
    assert_matrix(X, [[1, 3], [2, 5]], ["对照", "s2"], ["TP53", "MYC"])
    assert not any(path.is_file() for path in scratch.rglob("*"))


def test_files_of_one_sample_keep_their_names(tmp_path):
    write(tmp_path / "in", {f"{name}.txt": "é\t1\nb\t2\n".encode("cp1252") for name in "xy"})
    X = bx.convert(tmp_path / "in", tmp_path / "x.zarr", encoding="cp1252")
    assert_matrix(X, [[1, 2], [1, 2]], "xy", "éb")


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (MATRIX, {"encoding": "klingon"}, "no text encoding 'klingon'"),
        (MATRIX, {"encoding": "zlib"}, "no text encoding 'zlib'"),
        (MATRIX, {"encoding": "utf-16"}, "matrix.txt is not utf-16 text"),
        (MATRIX.encode("utf-16")[:-1], {"encoding": "utf-16"}, "truncated"),
        (MATRIX, {"samples": b"\x00\x81\x8d"}, "samples.txt is not text"),
    ],
)
def test_refusals(tmp_path, content, options, message):
    with pytest.raises(bx.BigexError, match=message):
        convert(tmp_path, content, **options)
