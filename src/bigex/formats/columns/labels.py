"""The rules that find the ids, and the annotations that text or a heading gives away."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from bigex.formats.columns.evidence import MANY_ROWS, fractions
from bigex.formats.columns.model import ANNOTATION, LEFT_OUT, VALUES, Columns, require_column
from bigex.formats.columns.traits import traits_among
from bigex.formats.columns.wording import Series, quantity_in
from bigex.formats.request import option
from bigex.vocabulary import (
    NEAR_AN_END,
    axis_of_heading,
    axis_of_ids,
    names_annotation,
    names_ids,
    names_label,
    shape_of,
)

_NEIGHBOURS = 20


def is_whole(cell: str) -> bool:
    return cell.isascii() and cell.isdigit() and len(cell) < 20


def are_serial_numbers(cells: Sequence[str]) -> bool:
    return all(map(is_whole, cells)) and all(int(b) == int(a) + 1 for a, b in pairwise(cells))


def empty_columns(columns: Columns) -> None:
    """A column with no heading and no cells is left out."""
    sketch = columns.sketch
    is_blank = np.isnan(sketch.numbers).all(axis=0) & ~sketch.is_text
    for column in np.flatnonzero(is_blank[: None if any(sketch.headings) else 1]).tolist():
        is_unused = column != sketch.index and not sketch.headings[column]
        if is_unused and not any(sketch.cells(column)):
            columns.roles[column] = LEFT_OUT


def text(columns: Columns) -> None:
    """A column of words is an annotation, wherever it stands."""
    columns.roles[columns.sketch.is_text] = ANNOTATION


def known_headings(columns: Columns) -> None:
    """Numbers headed like ``Length``, ``Entrez_Gene_Id``, ``age`` or ``Total`` are annotations."""
    width = len(columns.names)
    for column in {*range(min(NEAR_AN_END, width)), *range(max(width - NEAR_AN_END, 0), width)}:
        if names_label(columns.names[column], column, width):
            columns.roles[column] = ANNOTATION


def named_traits(columns: Columns) -> None:
    """Among genes, numbers headed like ``RIN``, ``tumor_stage`` or ``lib.size`` are annotations."""
    if columns.are == "gene":
        genes = columns.undecided
        found = traits_among([columns.names[at] for at in genes])
        columns.roles[[genes[at] for at in found]] = ANNOTATION


def named_annotations(columns: Columns) -> None:
    """``--annotation-columns`` names annotations."""
    columns.roles[columns.find_all(columns.request.annotation_columns)] = ANNOTATION


def ids(columns: Columns) -> None:
    """The first column that names the rows has the ids. Row numbers and positions give way."""
    sketch, asked = columns.sketch, columns.request.id_column
    first = int(np.argmax(columns.roles != LEFT_OUT))
    if asked is not False and sketch.index is None and _numbers_name_rows(columns, first):
        columns.roles[first] = ANNOTATION
    named = columns.find_all(columns.request.annotation_columns)
    labels = [column for column in columns.having(ANNOTATION) if column not in named]
    if isinstance(asked, str):
        columns.id_column = require_column(sketch.where, sketch.headings, asked)
    elif asked is False:
        columns.id_column = None
    elif sketch.index is None:
        columns.id_column = _likeliest_ids(columns, labels, first)
        if columns.id_column is None:
            advice = option("id_column", "NAME")
            columns.notes.append(f"Found no id column. To name one, pass {advice}.")
    for column in {columns.id_column, sketch.index} - {None}:
        columns.roles[column] = ANNOTATION


def listed_samples(columns: Columns) -> None:
    """A column that the sample table lists is a sample, whatever it is called or holds."""
    is_numeric = ~columns.sketch.is_text & (columns.roles != LEFT_OUT)
    is_numeric[columns.find_all(columns.request.annotation_columns)] = False
    numeric = {columns.names[at]: at for at in np.flatnonzero(is_numeric).tolist()}
    for table in columns.tables if columns.are == "sample" else ():
        listed = max((numeric.keys() & keys for keys in table.keys), key=len, default=set())
        if len(listed) > 1 and not table.by_position:
            columns.certain |= {numeric[name] for name in listed if name}
    columns.certain -= {columns.id_column}
    columns.roles[list(columns.certain)] = VALUES


def _likeliest_ids(columns: Columns, labels: list[int], first: int) -> int | None:
    headings, cells = columns.sketch.headings, columns.sketch.cells(first)
    named = [column for column in labels if headings[column] and names_ids(headings[column])]
    counts_rows = cells[:1] in (["0"], ["1"]) and are_serial_numbers(cells)
    if first not in labels or (counts_rows and not axis_of_heading(headings[first])):
        named.sort(key=lambda column: not headings[column].lower().endswith("id"))
        labels = [column for column in named if column != first] + labels
    for column in labels:
        distinct = len(set(columns.sketch.cells(column)))
        is_varied = 2 * distinct > len(cells) or distinct > 20
        if names_annotation(headings[column]):
            if named:
                return named[0]
        elif is_varied or names_ids(headings[column]) or (column == first and len(cells) < 8):
            return column
    return None


def _numbers_name_rows(columns: Columns, first: int) -> bool:
    headings, cells = columns.sketch.headings, columns.sketch.cells(first)
    heading, others = headings[first], headings[first + 1 : first + _NEIGHBOURS]
    if any(headings) and not heading:
        return True
    if not cells or not all(map(is_whole, cells)) or quantity_in(heading):
        return False
    if any(len(cell) > 1 and cell[0] == "0" for cell in cells):
        return True
    is_alike = axis_of_ids([heading]) or Series([heading, *others]).holds(heading)
    if len(set(cells)) < len(cells) or is_alike:
        return False
    beside = columns.sketch.numbers[:, first + 1 : first + _NEIGHBOURS]
    if len(cells) > 3 and fractions(beside) > 0.5:
        return True
    if len(cells) < MANY_ROWS:
        return len(cells) > 3 and are_serial_numbers(cells)
    is_sorted = cells in (sorted(cells), sorted(cells, key=int))
    stands_out = len(others) > 2 and len(set(map(shape_of, others))) == 1
    return is_sorted or (stands_out and shape_of(heading) != shape_of(others[0]))
