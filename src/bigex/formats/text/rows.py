"""Text in memory as rows of cells, split by the same kernel that reads the matrix."""

import codecs
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from bigex.errors import BigexError
from bigex.formats import limits
from bigex.formats.request import option
from bigex.kernels.cells import split_row
from bigex.kernels.decimals import PADDING

SEPARATORS = ("\t", ";", ",", " ")
_COMMENT = re.compile(rb"!|#(?!N/A|REF!|VALUE!|NAME\?)")  # those are ids that a spreadsheet lost
ENDS = 1000
#: A separator that no text has, to get whole lines.
UNSPLIT = "\0"
_MOST_EXAMPLES, _ENOUGH_CELLS = 300, 20_000


def not_utf8(start: bytes = b"") -> str:
    """What to say of text that is not UTF-8, and starts with these bytes."""
    is_wide = start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return (
        "this is not UTF-8 text, or holds a NUL byte. If it is a table, name its encoding, which "
        f"from Excel is likely {option('encoding', 'utf-16' if is_wide else 'cp1252')}."
    )


class Row(NamedTuple):
    start: int
    stop: int
    width: int
    content: bytes

    def cells(self) -> list[str]:
        return self.content.decode().split("\0")

    def ends(self) -> list[str]:
        """The first and last ``ENDS`` cells, which are all that tell a table's layout."""
        if self.width <= 2 * ENDS:
            return self.cells()
        first, last = self.content.split(b"\0", ENDS)[:-1], self.content.rsplit(b"\0", ENDS)[1:]
        return [cell.decode() for cell in first + last]

    @property
    def name(self) -> str:
        return self.content.partition(b"\0")[0].decode()

    @property
    def is_blank(self) -> bool:
        return not self.content.strip(b"\0")

    @property
    def is_comment(self) -> bool:
        return bool(_COMMENT.match(self.content))

    def is_remark(self) -> bool:
        """Whether this is a comment of one cell, and so no row whose id starts with ``#``."""
        return self.is_comment and self.filled == 1

    @property
    def filled(self) -> int:
        """The width without the empty cells at the end."""
        return self.width - (len(self.content) - len(self.content.rstrip(b"\0")))


def rows(padded: bytes, separator: str, start: int = 0, width: int = 0) -> Iterator[Row]:
    """Split text that ends in ``PADDING``. ``width`` is the number of values in a row, if known."""
    text, out = np.frombuffer(padded, np.uint8), np.empty(len(padded), np.uint8)
    while start < len(padded) - len(PADDING):
        stop, used, count = split_row(text, start, ord(separator), width or len(padded), out)
        yield Row(start, stop, count, out[:used].tobytes())
        start = stop


def count_lines(text: bytes, stop: int) -> int:
    """The line breaks before a position, in the style of any system."""
    return text.count(b"\n", 0, stop) + text.count(b"\r", 0, stop) - text.count(b"\r\n", 0, stop)


def first_unreadable(text: bytes) -> int | None:
    """Where the text stops being UTF-8, or has a NUL as UTF-16 and binary files do."""
    try:
        if not text.isascii():
            text.decode()
    except UnicodeDecodeError as error:
        return error.start
    return text.index(b"\0") if b"\0" in text else None


class Excerpt:
    """The beginning of a text file, or all of it."""

    def __init__(self, name: object, parts: list[bytes]) -> None:
        text = b"".join([*parts, PADDING])
        self.name, self._text = name, text
        self.start = len(codecs.BOM_UTF8) if text.startswith(codecs.BOM_UTF8) else 0
        if (at := first_unreadable(text)) is not None:
            raise BigexError(f"{self.where(at)}: {not_utf8(text)}")

    def line(self, at: int) -> int:
        return count_lines(self._text, at) + 1

    def where(self, at: int) -> str:
        return f"{self.name}, line {self.line(at):,}"

    def rows(self, separator: str, start: int | None = None, width: int = 0) -> Iterator[Row]:
        """The rows that are not blank."""
        for row in rows(self._text, separator, self.start if start is None else start, width):
            if row.width > limits.COLUMNS:
                limits.check(self.where(row.start), row.width, limits.COLUMNS, "columns")
            if not row.is_blank and not row.content.startswith(b"sep="):
                yield row


def examples(found: Iterable[Row]) -> list[Row]:
    """As many rows as are quick to examine cell by cell."""
    some: list[Row] = []
    cells = 0
    for row in found:
        some.append(row)
        cells += min(row.width, 2 * ENDS)
        if len(some) >= _MOST_EXAMPLES or cells > _ENOUGH_CELLS:
            break
    return some
