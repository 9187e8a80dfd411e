"""Plain tables, whose separator, header and columns have to be found from the first rows."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import chain, takewhile

import numpy as np

from bigex.errors import BigexError, name_some
from bigex.formats.columns.model import ANNOTATION, VALUES, Columns
from bigex.formats.columns.rules import Rule, find_columns
from bigex.formats.columns.traits import names_trait
from bigex.formats.request import Request
from bigex.formats.samples.tables import SampleTable
from bigex.formats.text.body import Grammar
from bigex.formats.text.header import Header, find_header
from bigex.formats.text.layout import Head, Layout
from bigex.formats.text.numbers import Notation, find_notation, is_missing, is_number
from bigex.formats.text.rows import ENDS, SEPARATORS, Row, examples
from bigex.formats.text.scanning import scan
from bigex.formats.text.sketching import sketch_of
from bigex.vocabulary import ROWS_ASIDE, names_ids

_FORMATS = {"\t": "TSV", ",": "CSV", ";": "semicolon CSV", " ": "space-separated text"}
_CERTAIN = 3
_STAR = ["gene_id", "unstranded", "stranded_first", "stranded_second"]


def delimited_layout(
    head: Head, request: Request, tables: Sequence[SampleTable], rules: Sequence[Rule]
) -> Layout:
    separator = _find_separator(head)
    header = find_header(head, separator, request)
    if not (body := header.body):
        raise BigexError(f"{head.name} has a header but no rows. Check that it is complete.")
    headings, above = header.headings()
    if is_star := not header.row and body[0].name == "N_unmapped" and len(headings) == 4:
        headings = list(_STAR)
    usual = [row for row in body if _is_usual(row)] or body
    sketch = sketch_of(head.name, headings, usual, separator, request.decimal)

    padded = len(body) > 2 and 2 * sum(row.width > len(headings) for row in body) > len(body)
    kinds = np.where(sketch.is_text, ANNOTATION, VALUES).astype(np.uint8)
    grammar = Grammar(separator, Notation(), kinds, None, padded, frozenset(), request.dtype)
    layout = Layout(_FORMATS[separator], grammar, body[0].start, head.line(body[0].start), headings)
    sketch.above, sketch.scan = above, partial(scan, head.file, layout, request)
    layout.columns = columns = find_columns(sketch, request, tables, rules)

    values = [columns.long.value] if columns.long else _at_the_ends(columns.values)
    numbers = (cell for column in values for cell in sketch.cells(column) if cell)
    traits = (row.ends() for row in [*header.labels, *body] if names_trait(row.name))
    others = (cell for cells in traits for cell in cells if is_number(cell))
    layout.grammar = Grammar(
        separator,
        find_notation(head.name, chain(numbers, others), separator, request.decimal),
        columns.roles,
        columns.id_column,
        padded,
        n_optional=_n_optional(columns),
        some_ids=tuple(columns.row_ids[-3:]),
        corner=headings[columns.id_column or 0],
    )
    layout.notes = columns.notes
    layout.notes[:0] = [] if is_star else _notes(head, header, headings[0], separator)
    _add_labels(layout, columns, head, header)
    return layout


def _find_separator(head: Head) -> str:
    agreement = {"\t": _agreement(head, "\t")}
    if agreement["\t"] < _CERTAIN:
        agreement = {separator: _agreement(head, separator) for separator in SEPARATORS}
    separator = max(agreement, key=agreement.__getitem__)
    if not agreement[separator]:
        raise BigexError(
            f"{head.name} has no rows of numbers with tabs, commas, semicolons or spaces between "
            "them. Check that it is the expression matrix, and that it is complete."
        )
    return separator


def _agreement(head: Head, separator: str) -> float:
    """The share of rows that this separator cuts to a common width, if it leaves numbers."""
    rows = examples(row for row in head.rows(separator) if not row.is_comment)
    split = [row for row in rows if row.width > 1]
    if not any(is_number(cell) for row in reversed(split) for cell in row.ends()):
        # Tabs in every row, and no other mark in the header: the commas are inside cells.
        is_even = separator == "\t" and len(split) == len(rows) > 1
        return _CERTAIN if is_even and not set(b",;") & set(rows[0].content) else 0
    if separator == "\t" and 2 * len(split) >= len(rows):
        return _CERTAIN
    n_alike = Counter(row.width for row in split).most_common(1)[0][1]
    # Decimal commas cut rows evenly too, but not the header, and leave the true separator in cells.
    is_even = separator == ";" and n_alike == len(split) >= 0.8 * len(rows)
    if is_even and b"," not in split[0].content:
        return _CERTAIN
    last = split[-1].ends()
    clean = sum(is_number(cell) or is_missing(cell) for cell in last) / len(last)
    return (n_alike + len(split)) / len(rows) / 2 + clean


def _is_usual(row: Row) -> bool:
    """Totals and rows of labels say nothing of what the columns hold."""
    name, *cells = row.ends()
    has_no_words = all(map(is_missing, cells)) and len(cells) > 0
    is_label = name in ROWS_ASIDE["gene"] or names_trait(name)
    return not is_label and (has_no_words or any(map(is_number, [name, *cells])))


def _at_the_ends(columns: list[int]) -> list[int]:
    return columns if len(columns) <= 2 * ENDS else columns[:ENDS] + columns[-ENDS:]


def _n_optional(columns: Columns) -> int:
    """Text after the values may be left out. If a value were, text would stand in its place."""
    last = max([*columns.values[-1:], columns.id_column or 0])
    texts = np.flatnonzero(columns.sketch.is_text[last + 1 :])
    return len(columns.roles) - last - 1 - int(texts[0]) if len(texts) and not columns.long else 0


def _notes(head: Head, header: Header, corner: str, separator: str) -> list[str]:
    notes, row = [], header.row
    if row is None:
        line = head.line(header.body[0].start)
        notes.append(f"Found no header. If line {line:,} is one, pass --header.")
    elif any(map(is_number, row.ends())) and not names_ids(corner) and not header.upper:
        line = head.line(row.start)
        notes.append(f"Took line {line:,} as the header. If not, pass --no-header.")
    top = min(row.start for row in (row, header.upper, *header.labels, header.body[0]) if row)
    above = takewhile(lambda row: row.start < top, head.rows(separator))
    if titles := [next(filter(None, row.ends())) for row in above if not row.is_comment]:
        notes.append(f"Passed over {name_some(titles)} above the table.")
    return notes


def _add_labels(layout: Layout, columns: Columns, head: Head, header: Header) -> None:
    """Rows of labels describe the columns, unless they only say that all hold the same thing."""
    values = columns.values
    for row in header.labels:
        cells, line = row.cells() + [""] * len(columns.roles), head.line(row.start)
        name = cells[columns.id_column or 0] or cells[0]
        labels = [cells[column] for column in values]
        if not any(labels) or (names_ids(name) and len(set(labels)) == 1):
            layout.notes.append(f"Passed over line {line:,}, a second header.")
        else:
            layout.column_annotations.append((name or f"line_{line}", labels))
