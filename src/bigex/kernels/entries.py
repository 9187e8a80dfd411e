"""The entries of a sparse matrix: from text, into rows, and checked."""

import numpy as np
from numpy import uint64

from bigex.kernels import Array, Text
from bigex.kernels.decimals import PADDING, append_digits, byte, read_decimal
from bigex.kernels.jit import kernel, scanning_kernel

_NEWLINE, _RETURN, _SPACE, _TAB, _POINT = b"\n\r \t."
_PADDED = len(PADDING)
_MOST_DIGITS = 10
#: Float32 holds every whole number of this many digits.
EXACT_DIGITS = 7


@scanning_kernel
def _skip_blanks(text: Text, at: int) -> int:
    while (byte(text, at) == _SPACE) | (byte(text, at) == _TAB):
        at += 1
    return at


@scanning_kernel
def read_whole(text: Text, at: int) -> tuple[int, int]:
    number, end = append_digits(text, at, uint64(0))
    return int(np.int64(number)), end


@scanning_kernel
def _read_position(text: Text, at: int, length: int) -> tuple[int, int]:
    """A position from 0, or -1 if the text has none in range. And where the next word starts."""
    number, end = read_whole(text, at)
    is_sound = (end - at <= _MOST_DIGITS) & (number <= length) & (byte(text, end) <= _SPACE)
    return (number - 1 if is_sound else -1), _skip_blanks(text, end)


@scanning_kernel
def parse_entries(
    text: Text,
    shape: tuple[int, int],
    has_positions: bool,
    has_values: bool,
    rows: Array,
    columns: Array,
    values: Array,
) -> tuple[int, int]:
    """Read an entry from each line, up to one that is not plainly sound. Blank lines are skipped.

    Gives where that line starts, and the entries read. The text must end in ``PADDING``.
    """
    at = count = 0
    while at < len(text) - _PADDED:
        start, at = at, _skip_blanks(text, at)
        if byte(text, at) != _NEWLINE and byte(text, at) != _RETURN:
            row = column = 0
            value = 1.0
            if has_positions:
                row, at = _read_position(text, at, shape[0])
                column, at = _read_position(text, at, shape[1])
            if has_values:
                whole, end = read_whole(text, at)
                if (0 < end - at <= EXACT_DIGITS) & (byte(text, end) <= _SPACE):
                    value = float(whole)
                else:
                    value, end = read_decimal(text, at, _POINT, values.itemsize == 8)
                at = _skip_blanks(text, end)
            is_ended = (byte(text, at) == _NEWLINE) | (byte(text, at) == _RETURN)
            if (row < 0) | (column < 0) | (value != value) | (not is_ended):
                return start, count
            slot = uint64(count)
            rows[slot], columns[slot], values[slot] = row, column, value
            count += 1
        at += 1
    return at, count


@kernel
def count_repeats(starts: Array, columns: Array, width: int) -> int:
    """The entries of CSR rows whose cell an earlier one has, or -1 if a column is out of range."""
    last_row, repeats = np.full(width, -1, np.int32), 0
    for row in range(len(starts) - 1):
        for column in columns[starts[row] : starts[row + 1]]:
            if column < 0 or column >= width:
                return -1
            repeats += last_row[uint64(column)] == row
            last_row[uint64(column)] = row
    return repeats


@kernel
def scatter(
    rows: Array, columns: Array, values: Array, free: Array, to: tuple[Array, Array]
) -> None:
    """Put each entry in the next ``free`` place of its row."""
    for at in range(len(rows)):
        row = uint64(rows[at])
        place = uint64(free[row])
        to[0][place], to[1][place] = columns[at], values[at]
        free[row] += 1


@kernel
def append_rows(
    starts: Array, columns: Array, values: Array, free: Array, to: tuple[Array, Array]
) -> None:
    """Like ``scatter``, for entries that lie in CSR rows."""
    for row in range(len(starts) - 1):
        shift = free[row] - starts[row]
        for at in range(starts[row], starts[row + 1]):
            place = uint64(at + shift)
            to[0][place], to[1][place] = columns[uint64(at)], values[uint64(at)]
        free[row] = starts[row + 1] + shift
