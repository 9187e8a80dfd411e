"""The quick way through alike files gives what reading each in full does, or leaves it to that."""

import gzip
import re
from unittest import mock

import numpy as np
import pytest
from converting import listed, write
from sweeping import some

import bigex as bx
from bigex.formats.request import Request, StartOver
from bigex.formats.text import merging
from bigex.formats.text.single import read_sample
from bigex.formats.text.template import Template
from bigex.store.location import locate

GDC = (
    "# gene-model: GENCODE v36\ngene_id\tgene_name\tgene_type\tunstranded\tstranded_first\t"
    "stranded_second\ttpm_unstranded\tfpkm_unstranded\tfpkm_uq_unstranded\n"
)
#: What stands above the genes, on each gene's line, and below them.
TOOLS = {
    "GDC": (
        GDC + "N_unmapped\t\t\t{n}\t9\t9\t\t\t\n",
        "{id}\tS{row}\tlncRNA\t{n}\t1\t2\t{x}\t1\t2",
        "",
    ),
    "HTSeq": ("", "{id}\t{n}", "__no_feature\t{n}\n__ambiguous\t0\n"),
    "STAR": ("N_unmapped\t{n}\t5\t5\nN_multimapping\t1\t1\t1\n", "{id}\t{n}\t1\t2", ""),
    "salmon": ("Name\tLength\tEffectiveLength\tTPM\tNumReads\n", "{id}\t9{row}\t{x}\t{x}\t{x}", ""),
    "RSEM": (
        "gene_id\ttranscript_id(s)\tlength\teffective_length\texpected_count\tTPM\tFPKM\n",
        "{id}\t" + "ENST00000000001," * 9 + "\t{n}.50\t{x}\t{x}\t{x}\t{x}",
        "",
    ),
    "featureCounts": (
        "# Program:featureCounts {n}\nGeneid\tChr\tStart\tEnd\tStrand\tLength\ts{seed}.bam\n",
        "{id}\tchr1\t1{row}\t9{row}\t+\t8{row}\t{n}",
        "",
    ),
    "R": ('"","count"\r\n', '"{id}",{n}\r', ""),
}


def sample(tool, seed, n_genes=25):
    """The text of a file, and its values."""
    random, (head, line, foot) = np.random.default_rng(seed), TOOLS[tool]
    n = random.integers(0, 10 ** random.integers(1, 8, n_genes)) * (np.arange(n_genes) % 4 > 0)
    x = np.round(random.lognormal(2, 3, n_genes), 4)
    rows = (line.format(id=f"ENSG{at:011}.1", row=at, n=n[at], x=x[at]) for at in range(n_genes))
    text = "".join([head, *(f"{row}\n" for row in rows), foot]).format(n=seed + 70, seed=seed)
    return text, (x if tool in ("salmon", "RSEM") else n).astype("float32")


@pytest.mark.parametrize("tool", TOOLS)
def test_each_tools_files_take_the_quick_way(tmp_path, tool):
    texts, values = zip(*(sample(tool, seed) for seed in range(6)), strict=True)
    files = {f"s{at}.txt": text for at, text in enumerate(texts)}
    write(tmp_path / "in", files | {"s4.txt": gzip.compress(texts[4].encode())})
    with mock.patch.object(merging, "read_sample", wraps=read_sample) as in_full:
        X = bx.convert(tmp_path / "in", tmp_path / "x.zarr")
    assert in_full.call_count == 2
    np.testing.assert_array_equal(X, values)
    assert "length" not in X.coords
    for total in {"N_unmapped", "__no_feature"} & set(texts[0].split()):
        assert listed(X[total]) == list(range(70, 76))


def changed(text, random):
    lines, at = text.splitlines(keepends=True), int(random.integers(len(text)))
    row = int(random.integers(len(lines) - 1))
    cells = list(re.finditer(r"[^\t,\r\n]+", text))
    start, stop = cells[random.integers(len(cells))].span()
    word = random.choice(["NA", "", " 7 ", "1.230", "1,5", "16777217", "1e3", "x", "-2", "9" * 70])
    mark = random.choice(list('0\t\n\r", #.A\0é'))
    ways = [
        [text[:at]],
        [text[:at], text[at + 1 :]],
        [text[:at], mark, text[at:]],
        [text[:at], mark, text[at + 1 :]],
        [text[:start], word, text[stop:]],
        [*lines[:row], *lines[row + 1 :]],
        [*lines[: row + 1], *lines[row:]],
        [*lines[:row], lines[row + 1], lines[row], *lines[row + 2 :]],
        [text, random.choice([lines[-3], "\n\n"])],
    ]
    return "".join(ways[random.integers(len(ways))])


@pytest.mark.parametrize(("tool", "seed"), some([(t, s) for t in TOOLS for s in range(60)], 10))
def test_a_file_that_differs_anywhere_is_never_misread(tmp_path, tool, seed):
    random, request = np.random.default_rng(seed), Request()
    first, other = map(locate, write(tmp_path, {"a": sample(tool, 0)[0], "b": ""}))
    genes = (full := read_sample(first, request)).state.row_labels()
    template = Template.of(first, full, skipped := ["length"] * (tool == "RSEM"))
    compared = ~genes.columns.isin(skipped)
    for text in [(own := sample(tool, 1)[0]), *(changed(own, random) for _ in range(40))]:
        write(tmp_path, {"b": text})
        try:
            quick = template.read(other, request)
        except (bx.BigexError, StartOver):
            with pytest.raises((bx.BigexError, StartOver)):
                read_sample(other, request)
            continue
        assert quick or text != own
        if quick:
            full = read_sample(other, request)
            labels = full.state.row_labels()
            # In full, a first row without a value is a header, and its gene is then missing too.
            lost = int(np.isnan(quick.values[0]) and len(labels) < len(genes))
            np.testing.assert_array_equal(quick.values[lost:], full.values, err_msg=repr(text))
            assert quick.summaries == full.summaries
            assert lost or quick.column == full.column
            assert labels.index.equals(genes.index[lost:])
            # The first file's headings name the annotations and decide their types either way.
            ours, theirs = (own.to_numpy().astype(str)[:, compared] for own in (genes, labels))
            assert ours[lost:].tolist() == theirs.tolist()


def test_files_that_differ_are_merged_by_id(tmp_path):
    texts = ["A\t1\nB\t2\n", "A\t3\nB\t4\n", "B\t5\nA\t6\n", "A\t7\n", "A\t8\nB\t9\nC\t1\n"]
    write(tmp_path / "in", {f"s{at}.txt": text for at, text in enumerate(texts)})
    expected = [[1, 2, np.nan], [3, 4, np.nan], [6, 5, np.nan], [7, np.nan, np.nan], [8, 9, 1]]
    np.testing.assert_array_equal(bx.convert(tmp_path / "in", tmp_path / "x.zarr"), expected)


def column(cell, n_genes=25):
    return "".join(f"ENSG{at:011}.1\t{cell(at)}\n" for at in range(n_genes))


@pytest.mark.parametrize(
    ("name", "text", "why"),
    [
        ("a.counts", "gene\tscore\n" + column(str), "headed 'score' and it has no rows of totals"),
        ("sizes.txt", column(lambda at: at + 900), "name ends differently and it has no rows of"),
        ("z.counts", column(lambda at: at / 7), "no rows of totals and it has fractions"),
        ("z.counts", column(str, 3), "lists only 3 genes"),
    ],
)
def test_a_stray_table_is_no_sample(tmp_path, name, text, why):
    write(tmp_path / "in", {f"s{n}.counts": sample("HTSeq", n)[0] for n in range(3)} | {name: text})
    with pytest.raises(bx.BigexError, match=f"{name} does not look like a sample.*{why}"):
        bx.convert(tmp_path / "in", tmp_path / "x.zarr")
    assert len(bx.convert(tmp_path / "in", tmp_path / "x.zarr", value_column=2)) == 4


def test_a_table_of_lengths_is_passed_over_and_a_doubt_is_told(tmp_path, caplog):
    files = {f"s{n}.txt": column(str) for n in range(3)} | {"w.txt": column(lambda at: at + 1)}
    write(tmp_path / "in", files | {"gene_lengths.txt": column(str)})
    assert len(bx.convert(tmp_path / "in", tmp_path / "x.zarr")) == 4
    assert re.search(r"Passed over .*gene_lengths", caplog.text)
    assert "w.txt is a sample: it has no zeros" in caplog.text
