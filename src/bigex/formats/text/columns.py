"""Which columns of a plain table are expression, which are annotations, and which has the ids."""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from bigex.errors import BigexError, name_some, suggest
from bigex.formats.request import Request, option
from bigex.formats.text.numbers import is_missing, is_number
from bigex.formats.text.rows import ENDS
from bigex.kernels.cells import IGNORED, LABEL, NUMBER
from bigex.vocabulary import (
    axis_of_heading,
    axis_of_ids,
    names_annotation,
    names_ids,
    names_label,
    shape_of,
)

_NEIGHBOURS = 20
_SPOILED_NUMBER = re.compile(r"#[A-Z/0]+[!?]|[-+(<>~$€£]*[\d.,]+(\)|-|\s*%|\s+\S{1,6})?")


def is_whole(cell: str) -> bool:
    return cell.isascii() and cell.isdigit() and len(cell) < 20


def are_serial_numbers(cells: Sequence[str]) -> bool:
    return all(map(is_whole, cells)) and all(int(b) == int(a) + 1 for a, b in pairwise(cells))


def classify(
    where: object, headings: list[str], rows: list[list[str]], request: Request, notes: list[str]
) -> tuple[NDArray[np.uint8], int | None]:
    """The kind of each column, and the id column. Adds to ``notes`` what the user should know."""

    def cells(column: int) -> list[str]:
        return [row[column] for row in rows]

    kinds = np.full(len(headings), NUMBER, np.uint8)
    has_header = any(headings)
    width = len(headings)
    for column in {*range(min(ENDS, width)), *range(max(width - ENDS // 2, 0), width)}:
        heading = headings[column]
        if names_label(heading, column, len(headings)):
            kinds[column] = LABEL
        elif not heading and (column == 0 or has_header) and not any(cells(column)):
            kinds[column] = IGNORED
        elif rows and not is_number(rows[-1][column]) and _is_text(cells(column), column):
            kinds[column] = LABEL
    first = int(np.argmax(kinds != IGNORED))
    if request.id_column is not False and _is_label(headings, rows, first):
        kinds[first] = LABEL
    named = [find_column(where, headings, heading) for heading in request.annotation_columns]
    labels = [column for column in np.flatnonzero(kinds == LABEL).tolist() if column not in named]
    kinds[named] = LABEL

    id_column = None
    if isinstance(request.id_column, str):
        id_column = find_column(where, headings, request.id_column)
        kinds[id_column] = LABEL
    elif request.id_column is None and (id_column := _ids(headings, rows, labels, first)) is None:
        notes.append(f"Found no id column. To name one, pass {option('id_column', 'NAME')}.")

    numbers = np.flatnonzero(kinds == NUMBER)
    if not len(numbers):
        raise BigexError(
            f"{where} has no column of expression values: {name_some(headings, 6)} hold text or "
            "annotations. Check that it is the matrix and not a sample table."
        )
    between = [column for column in labels if numbers[0] < column < numbers[-1]]
    texts = [column for column in between if column == id_column or _is_text(cells(column), column)]
    if texts and not request.value_column:
        names = [heading or str(column + 1) for column, heading in enumerate(headings)]
        before = [names[column] for column in numbers[numbers < texts[-1]]]
        raise BigexError(
            f"{where}: column {names[texts[-1]]!r} holds text, but there are numbers both after it "
            f"and before it, in {name_some(before)}. Name the columns that are not expression "
            f"with {option('annotation_columns', 'NAME')}."
        )
    return kinds, id_column


def find_column(where: object, headings: list[str], name: str) -> int:
    """A column by its heading, or by its number from 1."""
    if name in headings:
        return headings.index(name)
    if is_whole(name) and 0 < int(name) <= len(headings):
        return int(name) - 1
    raise BigexError(
        f"{where} has no column {name!r}. {suggest(name, filter(None, headings[:1000]))}"
    )


def _is_text(cells: list[str], column: int) -> bool:
    """A few words among numbers are errors, to be reported with their line. So are ``5 rpm``."""
    present = [cell for cell in cells if not is_missing(cell)]
    if column == 0:
        return not all(map(is_number, present))
    if len(present) < 2 or all(map(_SPOILED_NUMBER.fullmatch, present)):
        return False
    return 4 * sum(map(is_number, present)) < len(present)


def _ids(headings: list[str], rows: list[list[str]], labels: list[int], first: int) -> int | None:
    """The first column, unless it only counts or describes the rows and another names them."""
    named = [column for column in labels if headings[column] and names_ids(headings[column])]
    cells = [row[first] for row in rows]
    counts_rows = cells[:1] in (["0"], ["1"]) and are_serial_numbers(cells)
    if first not in labels or (counts_rows and not axis_of_heading(headings[first])):
        named.sort(key=lambda column: not headings[column].lower().endswith("id"))
        labels = [column for column in named if column != first] + labels
    for column in labels:
        distinct = len({row[column] for row in rows})
        is_varied = 2 * distinct > len(rows) or distinct > 20 or (column == first and len(rows) < 8)
        if names_annotation(headings[column]):
            if named:
                return named[0]
        elif is_varied or names_ids(headings[column]):
            return column
    return None


def _is_label(headings: list[str], rows: list[list[str]], first: int) -> bool:
    """Whether numbers in the first column name or count the rows."""
    heading, cells = headings[first], [row[first] for row in rows]
    if any(headings) and not heading:
        return True
    if not cells or not all(map(is_whole, cells)):
        return False
    if any(len(cell) > 1 and cell[0] == "0" for cell in cells):
        return True
    others = headings[first + 1 : first + _NEIGHBOURS]
    is_alike = axis_of_ids([heading]) or (shape_of(heading) in map(shape_of, others))
    if len(set(cells)) < len(cells) or (heading and is_alike and not heading.isalpha()):
        return False
    values = [
        cell for row in rows for cell in row[first + 1 : first + _NEIGHBOURS] if is_number(cell)
    ]
    if len(cells) > 3 and 2 * sum(map(is_whole, values)) < len(values):
        return True
    if len(cells) < 8:
        return len(cells) > 3 and are_serial_numbers(cells)
    is_sorted = cells in (sorted(cells), sorted(cells, key=int))
    stands_out = len(others) > 2 and len(set(map(shape_of, others))) == 1
    return is_sorted or (stands_out and shape_of(heading) != shape_of(others[0]))
