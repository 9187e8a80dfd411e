"""Which columns of a plain table are expression, which are annotations, and which has the ids."""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from bigex.errors import BigexError, name_some, suggest
from bigex.formats.request import Request, option
from bigex.formats.text.numbers import is_missing, is_number
from bigex.formats.vocabulary import (
    SUMMARY_ROW,
    axis_of_heading,
    axis_of_ids,
    names_annotation,
    names_ids,
    names_text,
    shape_of,
)
from bigex.kernels.cells import IGNORED, LABEL, NUMBER

#: Headings are looked up this far from each end. Between, a known word is someone's id.
_NEAR_AN_END = 200
_SUMMARY = re.compile(SUMMARY_ROW)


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
    for column, heading in enumerate(headings):
        is_near = min(column, len(headings) - column) < _NEAR_AN_END
        if is_near and heading and _is_known(heading):
            kinds[column] = LABEL
        elif is_near and not heading and not any(cells(column)) and (column == 0 or any(headings)):
            kinds[column] = IGNORED
        elif rows and not is_number(rows[-1][column]) and _is_text(cells(column), column):
            kinds[column] = LABEL
    for heading in request.annotation_columns:
        kinds[find_column(where, headings, heading)] = LABEL

    if isinstance(request.id_column, str):
        id_column: int | None = find_column(where, headings, request.id_column)
    else:
        id_column = (
            None if request.id_column is False else _find_ids(headings, rows, kinds, request)
        )
        if id_column is None:
            notes.append(f"Found no id column. To name one, pass {option('id_column', 'NAME')}.")
    if id_column is not None:
        kinds[id_column] = LABEL

    numbers = np.flatnonzero(kinds == NUMBER)
    if not len(numbers):
        raise BigexError(
            f"{where} has no column of expression values: {name_some(headings, 6)} hold text or "
            "annotations. Check that it is the matrix and not a sample table."
        )
    if not request.annotation_columns and not request.value_column:
        _check_together(where, headings, kinds, numbers)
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


def _is_known(heading: str) -> bool:
    return names_text(heading) or names_annotation(heading) or bool(_SUMMARY.fullmatch(heading))


def _is_text(cells: list[str], column: int) -> bool:
    """A few words among numbers are errors, to be reported with their line."""
    present = [cell for cell in cells if not is_missing(cell)]
    if column == 0:
        return not all(map(is_number, present))
    mangled = sum(cell.lstrip("-+(<>~$€£")[:1].isdigit() and " " in cell for cell in present)
    if len(present) < 2 or mangled == len(present):
        return False
    return 4 * sum(map(is_number, present)) < len(present)


def _find_ids(
    headings: list[str], rows: list[list[str]], kinds: NDArray[np.uint8], request: Request
) -> int | None:
    first = int(np.argmax(kinds != IGNORED))
    cells = [row[first] for row in rows]
    labels = [
        c
        for c in np.flatnonzero(kinds == LABEL).tolist()
        if headings[c] not in request.annotation_columns
    ]
    named = [column for column in labels if headings[column] and names_ids(headings[column])]
    counts_rows = are_serial_numbers(cells) and cells[:1] in (["0"], ["1"])
    if named and (
        names_annotation(headings[first]) or (counts_rows and not axis_of_heading(headings[first]))
    ):
        return next((column for column in named if column != first), first)
    if kinds[first] == NUMBER and _numbers_are_ids(headings, rows, first):
        return first
    if first in named:
        return first
    for column in labels if first in labels else named + labels:
        distinct = len({row[column] for row in rows})
        is_varied = 2 * distinct > len(rows) or column in named
        is_varied |= column == first and (len(rows) < 8 or distinct > 20 or not headings[column])
        if is_varied and not names_annotation(headings[column]):
            return int(column)
    return None


def _numbers_are_ids(headings: list[str], rows: list[list[str]], first: int) -> bool:
    heading, cells = headings[first], [row[first] for row in rows]
    if any(headings) and not heading:
        return True
    if not all(map(is_whole, cells)):
        return False
    if any(len(cell) > 1 and cell[0] == "0" for cell in cells):
        return True
    others = headings[first + 1 : first + _NEAR_AN_END]
    is_alike = axis_of_ids([heading]) or (shape_of(heading) in map(shape_of, others))
    if len(set(cells)) < len(cells) or (heading and is_alike and not heading.isalpha()):
        return False
    values = [cell for row in rows for cell in row[first + 1 : first + 20] if is_number(cell)]
    if len(cells) > 3 and 2 * sum(map(is_whole, values)) < len(values):
        return True
    ascending = all(int(a) < int(b) for a, b in pairwise(cells))
    return (ascending and len(cells) > 7) or (len(cells) > 3 and are_serial_numbers(cells))


def _check_together(
    where: object, headings: list[str], kinds: NDArray[np.uint8], numbers: NDArray[np.intp]
) -> None:
    """Numbers on both sides of a text column are rarely all expression."""
    between = np.flatnonzero(kinds[numbers[0] : numbers[-1]] == LABEL) + numbers[0]
    unknown = [column for column in between.tolist() if not _is_known(headings[column])]
    if unknown:
        names = [heading or str(column + 1) for column, heading in enumerate(headings)]
        before = [names[column] for column in numbers[numbers < unknown[-1]]]
        raise BigexError(
            f"{where}: column {names[unknown[-1]]!r} holds text, but there are numbers both after "
            f"it and before it, in {name_some(before)}. Name the columns that are not expression "
            f"with {option('annotation_columns', 'NAME')}."
        )
