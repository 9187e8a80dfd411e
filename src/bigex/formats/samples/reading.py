"""Read a table of annotations from a file: delimited text, GEO's lines, CLS or a bare list."""

import re
from collections import Counter
from itertools import islice

import pandas as pd

from bigex.engine.streams import check_room
from bigex.errors import BigexError
from bigex.formats import limits
from bigex.formats.encodings import table_as_utf8
from bigex.formats.samples.cls import FIRST_LINE, read_cls
from bigex.formats.samples.tables import SampleTable, headings
from bigex.formats.streams import open_stream
from bigex.formats.text.geo import is_geo, sample_annotations
from bigex.formats.text.numbers import Notation, find_notation
from bigex.formats.text.rows import SEPARATORS, Excerpt, Row
from bigex.store.location import Location
from bigex.vocabulary import axis_of_heading, names_ids

_ROWS_EXAMINED = 100
_GTF = re.compile(rb"\t\d+\t\d+\t[^\t]+\t[-+.]\t[012.]\t(gene_id \"|ID=)")


def read_table(file: Location, encoding: str | None, notes: list[str]) -> SampleTable:
    with open_stream(file) as stream:
        content = stream.read(limits.TABLE_BYTES + 1)
    if _GTF.search(content, 0, 2**16):
        raise BigexError(f"{file} is GTF or GFF. Give a table with one row for each gene.")
    limits.check(file, len(content), limits.TABLE_BYTES, "bytes of annotations")
    content, found = table_as_utf8(file, content, encoding)
    if not found.startswith("utf"):
        notes.append(f"Read {file} as {found}. If its letters come out wrong, save it as UTF-8.")
    return _parsed(file, Excerpt(file, [content]))


def _parsed(file: Location, excerpt: Excerpt) -> SampleTable:
    if is_geo(excerpt):
        frame = pd.DataFrame(dict(sample_annotations(excerpt)), dtype=object)
        return SampleTable(str(file), frame, Notation())
    separator = max(SEPARATORS, key=lambda separator: _agreement(excerpt, separator))
    is_list = not _agreement(excerpt, separator)
    rows = list(excerpt.rows("\t" if is_list else separator))
    if not rows:
        raise BigexError(f"The table {file} is empty.")
    if FIRST_LINE.fullmatch(" ".join(rows[0].cells()).strip()):
        return SampleTable(str(file), read_cls(excerpt), by_position=True)

    widest = max(row.filled for row in rows[:_ROWS_EXAMINED])
    if separator == "\t" and not is_list:  # where a quote is more often an inch than a wrapper
        rows = list(excerpt.rows(separator, width=max(widest - 1, 1)))
    start = _find_header(rows, widest)
    body = [row for row in rows[start + 1 :] if not row.is_remark()]
    top = rows[start].cells()[: rows[start].filled]
    if body and all(row.width > len(top) for row in body) and _overflows(body, len(top)):
        top = ["", *top] if rows[start].width < body[0].width else [*top, ""]
    table = SampleTable(str(file), _frame(excerpt, top, body), _notation(body, separator), top)
    if start and rows[start - 1].is_comment and rows[start - 1].filled == len(top):
        table.remark = [cell.lstrip("# ") for cell in rows[start - 1].cells()[: len(top)]]
    if len(top) == 1 or separator == " ":
        lines = excerpt.rows("\t" if separator == " " else separator, rows[start].start)
        table.labels = [line.cells()[0] for line in lines if not line.is_comment]
    if not body and not names_ids(top[0]):
        table.labels = top
    return table


def _agreement(excerpt: Excerpt, separator: str) -> float:
    """How well a separator explains the file. Prose has spaces too, so those must do so fully."""
    rows = islice((row for row in excerpt.rows(separator) if not row.is_comment), _ROWS_EXAMINED)
    widths = [row.width for row in rows]
    if not widths:
        return 0
    split = sum(width > 1 for width in widths) / len(widths)
    width, count = Counter(reversed(widths)).most_common(1)[0]
    if separator == " ":
        return 0.1 * (width > 1 and set(widths[1:]) <= {width} and widths[0] in (width, width - 1))
    if separator == "\t" and split > 0.5:
        return 3
    has_header = any(found > 1 for found in widths[: len(widths) - count + 1])
    return split + count / len(widths) if split > 0.5 and has_header else 0


def _find_header(rows: list[Row], width: int) -> int:
    """Settings such as ``Date,2024-01-02`` may stand above a full row that starts as a header."""
    start = next((i for i, row in enumerate(rows) if _may_be_header(row, width)), 0)
    if rows[start].filled < width and not names_ids(rows[start].cells()[0]):
        for at, row in enumerate(rows[start:_ROWS_EXAMINED], start):
            if row.filled == width:
                return at if axis_of_heading(row.cells()[0]) and at > start + 1 else start
    return start


def _may_be_header(row: Row, width: int) -> bool:
    """Titles and group names leave most cells empty, where a header may leave only the first."""
    named = sum(map(bool, row.cells()[1:])) + 1
    return not row.is_comment and 2 * named > width


def _overflows(body: list[Row], width: int) -> bool:
    return any(row.filled == width + 1 for row in body)


def _frame(excerpt: Excerpt, top: list[str], body: list[Row]) -> pd.DataFrame:
    limits.check(excerpt.name, len(top) * len(body), limits.TABLE_CELLS, "cells")
    check_room(labels=len(top) * len(body) // 2)  # only the rows that match are copied
    for row in body:
        if row.filled > len(top):
            raise BigexError(
                f"{excerpt.where(row.start)}: found {row.filled:,} cells under {len(top):,} "
                "headings. Put quotes around any cell that holds the separator."
            )
    cells = [(row.cells() + [""] * len(top))[: len(top)] for row in body]
    return pd.DataFrame(cells, columns=headings(top), dtype=object)


def _notation(body: list[Row], separator: str) -> Notation:
    """Where it is unclear what 1,234 means, such a column stays text."""
    cells = (cell for row in body[:_ROWS_EXAMINED] for cell in row.cells())
    try:
        return find_notation("", cells, separator, None)
    except BigexError:
        return Notation()
