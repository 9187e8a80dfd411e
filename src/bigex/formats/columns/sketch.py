"""The first rows of a table, which are what the rules look at."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

MOST_ROWS = 300
_MOST_CELLS = 400_000

#: Reads a table in batches. Given the positions of some columns of text and of some columns of
#: numbers, it gives the former's cells row by row, each ending in NUL, and the latter's values.
Scan = Callable[[Sequence[int], Sequence[int]], Generator[tuple[bytes, NDArray[Any]], None, None]]


@dataclass
class Sketch:
    """
    Attributes
    ----------
    headings
        One for each column, empty where the table gives none.
    numbers
        The first rows, with NaN for what is missing, is text or was not looked at.
    is_text
        Whether each column holds words.
    cells
        Gives the first rows of a column as they are written.
    above
        The upper row of a header that takes two rows to tell the columns apart.
    index
        The column that the format itself marks as the ids.
    scan
        Reads the whole table. Without it, a table is never taken to be long.
    is_of_rows
        Whether the table was transposed, so that these columns are its rows.
    """

    where: object
    headings: list[str]
    numbers: NDArray[np.float64]
    is_text: NDArray[np.bool_]
    cells: Callable[[int], list[str]]
    above: list[str] | None = None
    index: int | None = None
    scan: Scan | None = None
    is_of_rows: bool = False


def rows_to_sketch(width: int) -> int:
    return max(2, min(MOST_ROWS, _MOST_CELLS // max(width, 1)))
