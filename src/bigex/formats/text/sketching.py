"""The first rows of a text table, as the rules for columns take them."""

import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pandas as pd

from bigex.errors import BigexError
from bigex.formats.columns.sketch import Sketch, rows_to_sketch
from bigex.formats.text.numbers import Notation, find_notation, is_missing, is_number
from bigex.formats.text.rows import Row

_SPOILED_NUMBER = re.compile(
    r"#[A-Z/0]+[!?]|[-+]?[(<>~$€£]+[\d.,]+\)?|[-+]?[\d.,]+(-|\s*%|\s+\S{1,6})"
)
_NUMBERS_EXAMINED = 5000


def sketch_of(
    where: object, headings: list[str], rows: Sequence[Row], separator: str, decimal: str | None
) -> Sketch:
    width = len(headings)
    rows = rows[: rows_to_sketch(width)]
    cells = np.full((len(rows), width), "", object)
    for at, row in enumerate(rows):
        cells[at, : row.width] = row.cells()[:width]

    notation = Notation(grouped=True)
    with suppress(BigexError):  # to be raised once it is known which columns are values
        notation = find_notation(where, cells.flat[:_NUMBERS_EXAMINED], separator, decimal)
    codes, distinct = pd.factorize(cells.ravel())
    read = np.array([_number(cell, notation) for cell in distinct], float)
    is_word = np.isnan(read)
    is_word[is_word] = [not (is_missing(cell) or is_number(cell)) for cell in distinct[is_word]]
    numbers, has_words = (
        read[codes].reshape(cells.shape),
        is_word[codes].reshape(cells.shape).any(0),
    )

    is_text = np.zeros(width, np.bool_)
    for column in np.flatnonzero(has_words).tolist():
        is_text[column] = column == 0 or _is_text(cells[:, column].tolist())
    # A sample whose first values all read "ND" is numbered like the samples beside it.
    for column in (np.flatnonzero(is_text[1:]) + 1).tolist():
        beside = (at for at in (column - 1, column + 1) if at < width and not has_words[at])
        stem = headings[column].rstrip("0123456789")
        if stem != headings[column] and any(
            re.fullmatch(rf"{re.escape(stem)}\d+", headings[at]) for at in beside
        ):
            is_text[column] = False
    for column in range(max((row.width for row in rows), default=width), width):
        is_text[column] = is_text[column - 1]  # rows may leave out their last cells of text
    return Sketch(where, headings, numbers, is_text, lambda column: cells[:, column].tolist())


def _number(cell: str, notation: Notation) -> float:
    if notation.decimal == "." and cell[-1:].isdigit() and "_" not in cell:
        try:
            return float(cell)
        except ValueError:  # suppress() would take longer than the number does
            pass
    return float(notation.plain(cell) or "nan")


def _is_text(cells: list[str]) -> bool:
    """A few words among numbers are errors, to be reported with their line. So are ``5 rpm``."""
    present = [cell for cell in cells if not is_missing(cell)]
    words = [cell for cell in present if not is_number(cell)]
    if len(cells) < 2 or all(map(_SPOILED_NUMBER.fullmatch, words)):
        return False
    n_numbers = len(present) - len(words)
    return (
        not n_numbers
        or (len(set(words)) > 1 and 3 * n_numbers < len(words))
        or (len(set(words)) > 3 and n_numbers < 3 * len(words))
    )
