"""Delimited text to cells: numbers into a matrix, and text into one buffer with NULs between.

A space as the separator means any run of spaces. Spaces around a cell are dropped. A quote is
special only if it opens a cell and another closes it, so a stray one in a description is plain
text. Text must end in ``decimals.PADDING``.
"""

from typing import Any

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from bigex.kernels import Text
from bigex.kernels.decimals import PADDING, byte, read_decimal
from bigex.kernels.jit import scanning_kernel

#: What a column holds. An ``IGNORED`` one may hold anything.
NUMBER, LABEL, IGNORED = range(3)

_NEWLINE, _RETURN, _SPACE, _QUOTE, _ZERO = b'\n\r "0'
_PADDED = len(PADDING)


@scanning_kernel
def _ends_line(character: int) -> bool:
    return (character == _NEWLINE) | (character == _RETURN)


@scanning_kernel
def _skip_spaces(text: Text, at: int) -> int:
    while byte(text, at) == _SPACE:
        at += 1
    return at


@scanning_kernel
def _cell_end(text: Text, at: int, separator: int) -> int:
    """The separator or line break that only spaces part from here, or else -1."""
    after = _skip_spaces(text, at)
    if byte(text, after) == separator or _ends_line(byte(text, after)):
        return after
    return after - 1 if separator == _SPACE and after > at else -1


@scanning_kernel
def _next_line(text: Text, at: int) -> int:
    return at + 1 + (byte(text, at) == _RETURN and byte(text, at + 1) == _NEWLINE)


@scanning_kernel
def _closing_quote(text: Text, at: int, separator: int, width: int) -> int:
    """A cell may span lines, but not hold ``width`` separators too: that would swallow a row."""
    separators, broken = 0, False
    while at < len(text) - _PADDED and not (broken and separators >= width):
        character = byte(text, at)
        if character == _QUOTE:
            if byte(text, at + 1) != _QUOTE:
                return at if _cell_end(text, at + 1, separator) >= 0 else -1
            at += 1
        separators += character == separator
        broken |= _ends_line(character)
        at += 1
    return -1


@scanning_kernel
def _copy_cell(
    text: Text, at: int, separator: int, width: int, out: Text, used: int
) -> tuple[int, int]:
    """Copy a cell's text. Gives the cell's end, and the bytes of ``out`` that are now in use."""
    at = _skip_spaces(text, at)
    closing = _closing_quote(text, at + 1, separator, width) if byte(text, at) == _QUOTE else -1
    if closing >= 0:
        at += 1
        while at < closing:
            out[uint64(used)] = byte(text, at)
            used += 1
            at += 1 + (byte(text, at) == _QUOTE)
        return _cell_end(text, closing + 1, separator), used
    start = used
    while byte(text, at) != separator and not _ends_line(byte(text, at)):
        out[uint64(used)] = byte(text, at)
        used += 1
        at += 1
    while used > start and out[used - 1] == _SPACE:
        used -= 1
    return _cell_end(text, at, separator), used


@scanning_kernel
def _find_word(cell: Text, words: Text) -> int:
    """The row of ``words``, which are padded with NULs, that spells the cell. Or else -1."""
    if len(cell) < words.shape[1]:
        for row in range(len(words)):
            at = 0
            while at < len(cell) and words[row, at] == cell[at] + 32 * (65 <= cell[at] <= 90) > 0:
                at += 1
            if at == len(cell) and words[row, at] == 0:
                return row
    return -1


@scanning_kernel
def _read_plain_cells(
    text: Text, at: int, marks: tuple[int, int], out: NDArray[Any]
) -> tuple[int, int]:
    """Read bare numbers, each followed by the separator. Gives where they end, and how many.

    Nearly all of a large file goes through this loop, so it does nothing else.
    """
    separator, point = marks
    for slot in range(len(out)):
        if byte(text, at) == _ZERO and byte(text, at + 1) == separator:
            value, end = 0.0, at + 1
        else:
            value, end = read_decimal(text, at, point, out.itemsize == 8)
            if value != value or byte(text, end) != separator:
                return at, slot
        out[uint64(slot)], at = value, end + 1
    return at, len(out)


@scanning_kernel
def _read_number_cell(
    text: Text, at: int, marks: tuple[int, int], double: bool
) -> tuple[float, int]:
    """Read a number that may have spaces or quotes around it. Its end is -1 if that fails."""
    at = _skip_spaces(text, at)
    quoted = byte(text, at) == _QUOTE
    value, end = read_decimal(text, at + quoted, marks[1], double)
    if value != value or (quoted and byte(text, end) != _QUOTE):
        return value, -1
    return value, _cell_end(text, end + quoted, marks[0])


@scanning_kernel
def _first_run_of_numbers(kinds: NDArray[np.uint8]) -> tuple[int, int]:
    start = 0
    while start < len(kinds) and kinds[start] != NUMBER:
        start += 1
    stop = start
    while stop < len(kinds) and kinds[stop] == NUMBER:
        stop += 1
    return start, stop


@scanning_kernel
def split_row(text: Text, at: int, separator: int, width: int, out: Text) -> tuple[int, int, int]:
    """Copy one row's cells. Gives the next row's start, and the bytes and cells copied."""
    used = count = 0
    while True:
        at, used = _copy_cell(text, at, separator, width, out, used)
        count += 1
        if _ends_line(byte(text, at)):
            return _next_line(text, at), used, count
        out[used] = 0
        used += 1
        at += 1


@scanning_kernel
def parse_rows(
    text: Text,
    marks: tuple[int, int],
    kinds: NDArray[np.uint8],
    n_required: int,
    padded: bool,
    words: Text,
    meanings: NDArray[np.float64],
    values: NDArray[Any],
    labels: Text,
    starts: NDArray[np.int64],
    doubtful: NDArray[np.bool_],
) -> tuple[int, int, int, int]:
    """Parse rows up to the end of the text, or to a row of the wrong width. Blank rows are skipped.

    Parameters
    ----------
    marks
        The separator and the decimal mark.
    kinds
        What each column holds. Further cells must be empty.
    n_required
        How many cells a row must have. The columns after those hold no numbers.
    padded
        Whether rows end in a spare separator, so that an empty last cell is not a missing value.
    words, meanings
        Spellings, in lower case, that stand for a value.
    values, starts, doubtful
        Receive each row's numbers, its place in the text, and whether a cell that could not be read
        was left as NaN. They need a row for every ``n_required`` bytes of text, and two more.
    labels
        Receives the text cells. As long as the text, and a byte for each cell that is left out.

    Returns
    -------
    Where parsing stopped, the rows read, the blank rows, and the bytes of ``labels`` in use.
    """
    separator, width = marks[0], values.shape[1] or len(kinds)
    first, last = _first_run_of_numbers(kinds)
    at = row = blank = kept = 0
    while at < len(text) - _PADDED:
        starts[row], doubtful[row] = at, False
        used, column, slot, filled = kept, 0, 0, -1
        while True:
            if first <= column < last - 1 and byte(text, at) != _QUOTE:
                run = values[row, slot : last - first - 1]
                at, count = _read_plain_cells(text, at, marks, run)
                column, slot = column + count, slot + count
                filled = column - 1 if count else filled
                if separator == _SPACE and _ends_line(byte(text, _skip_spaces(text, at))):
                    end = _skip_spaces(text, at)
                    break
            kind = kinds[uint64(column)] if column < len(kinds) else IGNORED
            end = -1
            if kind == NUMBER:
                value, end = _read_number_cell(text, at, marks, values.itemsize == 8)
            if end >= 0:
                filled = column
            else:
                end, stop = _copy_cell(text, at, separator, width, labels, used)
                filled = column if stop > used else filled
                if kind == LABEL:
                    labels[stop] = 0
                    used = stop + 1
                elif kind == NUMBER:
                    word = _find_word(labels[used:stop], words)
                    value = meanings[word] if word >= 0 else np.nan
                    doubtful[row] |= word < 0
            if kind == NUMBER:
                values[uint64(row), uint64(slot)] = value
                slot += 1
            column += 1
            if byte(text, end) != separator:
                break
            at = end + 1
        if filled >= 0:
            short = column < n_required + (padded and filled < n_required - 1)
            if short or filled >= len(kinds):
                return starts[row], row, blank, kept
            for absent in range(column, len(kinds)):
                if kinds[absent] == LABEL:
                    labels[used] = 0
                    used += 1
            row, kept = row + 1, used
        blank += filled < 0
        at = _next_line(text, end)
    return at, row, blank, kept
