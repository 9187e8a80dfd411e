"""GCT 1.2 and 1.3, whose second line gives the size."""

import re
from itertools import compress, dropwhile, islice

import numpy as np

from bigex.errors import BigexError
from bigex.formats import limits
from bigex.formats.columns.model import require_column
from bigex.formats.request import Request
from bigex.formats.text.body import Grammar
from bigex.formats.text.layout import Head, Layout
from bigex.formats.text.numbers import MISSING, find_notation
from bigex.formats.text.rows import SEPARATORS, UNSPLIT, Row, examples
from bigex.kernels.cells import LABEL, NUMBER

_VERSION = re.compile(r'#1\.([23])[\s,;"]*')
_CMAP_MISSING = ("-666", "-666.0")


def is_gct(head: Head) -> bool:
    return _find_version(head) is not None


def _find_version(head: Head) -> tuple[str, int] | None:
    """The minor version, and where the next line starts."""
    for row in islice(head.rows(UNSPLIT), 5):
        if match := _VERSION.fullmatch(row.content.decode().lstrip('"')):
            return match[1], row.stop
    return None


def gct_layout(head: Head, request: Request) -> Layout:
    version, start = _find_version(head) or ("", 0)
    n_genes, n_samples, n_left, n_above, start = _sizes(head, version, start)
    if n_above:
        head = Head(head.file, extra_lines=n_above)
    separator = next((mark for mark in SEPARATORS if _splits_header(head, mark, start)), "\t")
    rows = dropwhile(Row.is_remark, head.rows(separator, start))
    if (header := next(rows, None)) is None:
        raise BigexError(f"{head.name} ends before its header. Download or copy it again.")
    headings, where = header.cells()[: header.filled], head.where(header.start)
    found = max(len(headings) - 1 - n_left, 0)
    if not found or (found != n_samples and not request.ignore_declared_size):
        raise BigexError(f"{where}: {size_disagrees(n_samples, found, 'samples')}")

    annotations, start = [], header.stop
    for row in islice(rows, n_above):
        cells, start = row.cells(), row.stop
        if row.width < len(headings) or row.filled > len(headings):
            raise BigexError(
                f"{head.where(row.start)}: expected {len(headings):,} cells for the annotation "
                f"{cells[0]!r} but found {row.width:,}. Correct the row."
            )
        annotations.append((cells[0], cells[1 + n_left : len(headings)]))
    numbers = (cell for row in examples(rows) for cell in row.ends()[1 + n_left :])
    kinds = np.full(len(headings), NUMBER, np.uint8)
    kinds[: 1 + n_left] = LABEL
    for heading in request.annotation_columns:
        kinds[require_column(head.name, headings, heading)] = LABEL
    notation = find_notation(head.name, numbers, separator, request.decimal)
    return Layout(
        f"GCT 1.{version}",
        Grammar(separator, notation, kinds, id_column=0),
        start,
        head.line(start),
        headings,
        column_annotations=[
            (name, list(compress(cells, kinds[1 + n_left :] == NUMBER)))
            for name, cells in annotations
        ],
        missing=MISSING + _CMAP_MISSING * (version == "3"),
        rows_are="sample" if version == "3" and headings[0] == "sample" else "gene",
        declared_rows=n_genes,
    )


def size_disagrees(declared: int, found: int, what: str) -> str:
    return (
        f"the size line declares {declared:,} {what} but the file has {found:,}. If it was cut "
        "short, download it again. If it is an excerpt, pass --ignore-declared-size "
        "(in Python, ignore_declared_size=True)."
    )


def _splits_header(head: Head, separator: str, start: int) -> bool:
    return any(
        row.filled > 1 for row in islice(dropwhile(Row.is_remark, head.rows(separator, start)), 1)
    )


def _sizes(head: Head, version: str, start: int) -> tuple[int, int, int, int, int]:
    """Genes, samples, their numbers of annotations, and where the next line starts."""
    row = next(head.rows(UNSPLIT, start), None)
    words = re.findall(r'[^\s,;"]+', row.content.decode()) if row else []
    counts = (2,) if version == "2" else (2, 4)
    if (
        not row
        or len(words) not in counts
        or not all(re.fullmatch(r"[0-9]{1,18}", w) for w in words)
    ):
        raise BigexError(
            f"{head.where(start)}: a GCT 1.{version} file must count its rows and columns "
            "here. Add that line, or remove the first to have the file read as a plain table."
        )
    n_genes, n_samples, n_left, n_above = (*map(int, words), int(version == "2"), 0)[:4]
    limits.check(head.name, n_above, limits.PREAMBLE_LINES // 2, "rows of sample annotations")
    return n_genes, n_samples, n_left, n_above, row.stop
