"""GEO's series matrix: a table of values under lines that describe each sample."""

from collections import defaultdict
from itertools import takewhile

import numpy as np

from bigex.errors import BigexError
from bigex.formats.request import Request
from bigex.formats.text.body import Grammar
from bigex.formats.text.layout import Head, Layout
from bigex.formats.text.numbers import Notation
from bigex.formats.text.rows import UNSPLIT, Excerpt, Row
from bigex.kernels.cells import LABEL, NUMBER

_BEGIN = b"!series_matrix_table_begin"


def is_geo(head: Excerpt) -> bool:
    return any(_BEGIN in row.content[:30] for row in takewhile(_is_preamble, head.rows(UNSPLIT)))


def _is_preamble(row: Row) -> bool:
    return row.content.lstrip(b'"').startswith((b"!", b"#"))


def geo_layout(head: Head, request: Request) -> Layout:
    rows = head.rows("\t")
    next((row for row in rows if row.content.startswith(_BEGIN)), None)
    header, first = next(rows, None), next(rows, None)
    if header is None or header.filled < 2 or first is None or first.is_comment:
        raise BigexError(
            f"{head.name} is a GEO series matrix with no expression values, as is usual for "
            "sequencing studies. Convert the counts among the series' supplementary files, with "
            "this file as --samples."
        )
    headings = header.cells()[: header.filled]
    annotations = sample_annotations(head)
    if annotations and len(annotations[0][1]) != len(headings) - 1:
        raise BigexError(
            f"{head.where(header.start)}: the table has {len(headings) - 1:,} samples but the "
            f"lines above describe {len(annotations[0][1]):,}. Download the file again."
        )
    kinds = np.array([LABEL] + [NUMBER] * (len(headings) - 1), np.uint8)
    return Layout(
        "GEO series matrix",
        Grammar("\t", Notation(request.decimal or "."), kinds, id_column=0),
        header.stop,
        head.line(header.stop),
        headings,
        column_annotations=annotations,
        rows_are="gene",
        has_end_mark=True,
    )


def sample_annotations(head: Excerpt) -> list[tuple[str, list[str]]]:
    """Characteristics are named cell by cell, because samples that lack one shift the rest up."""
    lines = [row for row in head.rows("\t") if row.content.startswith(b"!Sample_")]
    n_samples = max((row.filled - 1 for row in lines), default=0)
    columns: dict[str, list[str]] = defaultdict(lambda: [""] * n_samples)
    for heading, *cells in map(Row.cells, lines):
        field = heading.removeprefix("!Sample_")
        for sample, cell in enumerate(cells[:n_samples]):
            name, colon, value = cell.partition(":")
            if not (field.startswith("characteristics") and colon and name.strip()):
                name, value = field, cell
            elif not field.endswith("ch1"):
                name += field.removeprefix("characteristics")
            if value := value.strip():
                column = columns[name.strip()]
                column[sample] = f"{column[sample]}; {value}" if column[sample] else value
    return list(columns.items())
