"""Where a text file keeps its numbers and labels, which is all that a dialect has to say."""

from dataclasses import dataclass, field
from typing import NamedTuple

from bigex.formats import limits
from bigex.formats.columns.model import Columns
from bigex.formats.streams import open_stream
from bigex.formats.text.body import Grammar
from bigex.formats.text.numbers import MISSING
from bigex.formats.text.rows import Excerpt
from bigex.kernels.cells import NUMBER
from bigex.store.location import Location
from bigex.store.source import Axis

_LEAST_BYTES = 2**16
_ENOUGH_BYTES = 2**23
_FEWEST_LINES, _ENOUGH_LINES = 3, 12


class Extent(NamedTuple):
    """How large a file is on disk, and how long its first lines are."""

    size: int
    is_compressed: bool
    longest_line: int
    mean_line: float


@dataclass
class Layout:
    """
    Attributes
    ----------
    start, line
        The byte and the line at which the rows of numbers begin.
    headings
        One for each column, empty where the file gives none.
    columns
        What the rules found, where the format does not say what each column is.
    column_annotations
        What the lines above the numbers say about each column of them.
    rows_are
        Set where the format itself says so.
    """

    format: str
    grammar: Grammar
    start: int
    line: int
    headings: list[str]
    columns: Columns | None = None
    column_annotations: list[tuple[str, list[str]]] = field(default_factory=list)
    missing: tuple[str, ...] = MISSING
    rows_are: Axis | None = None
    declared_rows: int | None = None
    has_end_mark: bool = False
    notes: list[str] = field(default_factory=list)

    @property
    def column_ids(self) -> list[str]:
        names = self.columns.names if self.columns else self.headings
        return [names[column] for column in self.grammar.columns(NUMBER).tolist()]


class Head(Excerpt):
    """Enough of a file's first lines to tell its layout, with ``extra_lines`` more.

    Of short lines it takes ``plenty``.
    """

    def __init__(self, file: Location, *, extra_lines: int = 0, plenty: int = 300) -> None:
        lines: list[bytes] = []
        size, n_rows = 0, -extra_lines
        with open_stream(file) as stream:
            while line := stream.readline(limits.LINE_BYTES + 1):
                limits.check(file, len(line), limits.LINE_BYTES, "bytes in one line")
                lines.append(line)
                size += len(line)
                n_rows += line.lstrip(b'\xef\xbb\xbf"\t\r\n,; ')[:1] not in b"#!"
                if n_rows >= (_FEWEST_LINES if size > _ENOUGH_BYTES else _ENOUGH_LINES):
                    if size > _LEAST_BYTES or n_rows > plenty:
                        break
                elif n_rows < _FEWEST_LINES:
                    limits.check(file, size, 4 * limits.LINE_BYTES, "bytes above its numbers")
                    limits.check(file, len(lines), limits.PREAMBLE_LINES, "lines above its numbers")
                elif len(lines) > limits.PREAMBLE_LINES:
                    break
        longest, mean = max(map(len, lines), default=0), size / max(len(lines), 1)
        self.file, self.extent = file, Extent(stream.size, stream.is_compressed, longest, mean)
        super().__init__(file, lines)
