"""BGZF, which is still sound gzip when it is cut after any of its blocks."""

import gzip
import struct
import zlib

import numpy as np
import pytest
from converting import convert

import bigex as bx
from bigex.formats.streams import open_stream
from bigex.store.location import locate

LINES = [b"gene\ta\tb\n", *(b"g%d\t%d\t1\n" % (n, n) for n in range(6))]


def block(content):
    """As the SAM specification lays it out."""
    deflated = zlib.compress(content, wbits=-15)
    header = struct.pack("<4BI2BH2sHH", 31, 139, 8, 4, 0, 0, 255, 6, b"BC", 2, len(deflated) + 25)
    return header + deflated + struct.pack("<II", zlib.crc32(content), len(content))


def read(path, content):
    path.write_bytes(content)
    with open_stream(locate(path)) as stream:
        return b"".join(iter(lambda: stream.read(50_000), b""))


@pytest.mark.parametrize("first", [block, gzip.compress])
def test_a_table_cut_at_any_line_end_is_refused(tmp_path, first):
    blocks = [first(LINES[0]), *map(block, LINES[1:])]
    for end in range(2, len(blocks) + 1):
        with pytest.raises(bx.BigexError, match=r"matrix\.txt is cut short"):
            convert(tmp_path, b"".join(blocks[:end]))
    assert convert(tmp_path, b"".join(blocks) + block(b"")).shape == (2, 6)


def test_a_cut_is_found_wherever_the_last_block_lies_among_the_reads(tmp_path):
    random = np.random.default_rng(0)
    pieces = [random.bytes(size) for size in (65280, *random.integers(1, 65280, 20), 65280, 1)]
    for end in range(1, len(pieces) + 1):
        content = b"".join(map(block, pieces[:end]))
        with pytest.raises(bx.BigexError, match="is cut short"):
            read(tmp_path / "x", content)
        assert read(tmp_path / "x", content + block(b"")) == b"".join(pieces[:end])


@pytest.mark.parametrize(
    "last", [gzip.compress(b"b"), block(b"b") + block(b"")], ids=["gzip", "bgzf"]
)
def test_whole_files_may_be_joined(tmp_path, last):
    assert read(tmp_path / "x", block(b"a") + block(b"") + last) == b"ab"


def test_a_real_file_without_its_last_blocks_is_refused(data, tmp_path):
    content = (data / "formats/bed/fastqtl_phenotypes.bed.gz").read_bytes()
    assert read(tmp_path / "x", content) == gzip.decompress(content)
    with pytest.raises(bx.BigexError, match="is cut short"):
        read(tmp_path / "x", content[: content.index(content[:16], len(content) // 2)])
