"""The quick way through files of one sample that list the same genes in the same order.

The first file, read in full, shows what each line starts with. Another need only be compared with
that, byte for byte. If it differs anywhere, it is left to be read in full too.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from bigex.engine.streams import check_room
from bigex.formats.request import Request
from bigex.formats.streams import open_stream
from bigex.formats.text.body import Grammar
from bigex.formats.text.single import Reading, Sample, is_whole, sample_layout, value_heading
from bigex.kernels.cells import LABEL, NUMBER
from bigex.kernels.templates import PADDING, WINDOW, read_column
from bigex.store.location import Location
from bigex.vocabulary import is_aside

LARGEST_FILE = 2**26
#: The text, the places of its separators, and a mask of it.
_COPIES = 4
#: Cells such as NA are read one by one, which is slower than a full reading if they are many.
_MOST_ODD_CELLS = 1000


@dataclass(frozen=True)
class Template:
    """
    Attributes
    ----------
    head
        The text above the rows.
    known, edges, around
        As ``kernels.templates.read_column`` takes them.
    aside
        The name of each row that is no gene.
    skipped
        The annotations that are not compared, since they differ from file to file.
    room
        The bytes that reading a file takes. A longer file is not alike.
    """

    grammar: Grammar
    column: str
    head: bytes
    known: NDArray[np.uint8]
    edges: NDArray[np.int32]
    around: tuple[int, int]
    aside: dict[int, str]
    skipped: set[str]
    room: int
    is_whole: bool

    @classmethod
    def of(cls, file: Location, sample: Sample, skipped: Collection[str]) -> Self | None:
        """None unless this way gives just what the full reading did."""
        layout, grammar = sample.layout, sample.layout.grammar
        labels = [at for at in grammar.columns(LABEL) if layout.headings[at] not in skipped]
        n_known, value, width = max(labels) + 1, int(grammar.columns(NUMBER)[0]), len(grammar.kinds)
        is_odd = grammar.padded or layout.declared_rows or layout.has_end_mark
        if is_odd or n_known > value or (grammar.separator == " " and width > n_known + 1):
            return None
        with open_stream(file) as stream:
            content = stream.read(LARGEST_FILE + 1)
        if len(content) > LARGEST_FILE:
            return None
        check_room(_COPIES * len(content))
        body = content[layout.start :].replace(b"\r\n", b"\n").rstrip(b"\n") + b"\n"
        text = np.frombuffer(body, np.uint8)
        ends: NDArray[np.intp] = np.flatnonzero(
            (text == ord(grammar.separator)) | (text == ord("\n"))
        )
        if len(ends) != width * body.count(b"\n"):
            return None
        ends = ends.reshape(-1, width)
        starts, stops = np.append(0, ends[:-1, -1] + 1), ends[:, n_known - 1] + 1
        runs = np.column_stack([stops - starts, ends[:, -1] + 1 - stops]).ravel()
        known = text[np.repeat(np.tile([True, False], len(starts)), runs)]
        assert grammar.id_column is not None
        id_starts = ends[:, grammar.id_column - 1] + 1 if grammar.id_column else starts
        aside = {
            int(row): name
            for name in sample.summaries
            if is_aside(name, grammar.aside)
            for found in re.finditer(re.escape(f"{name}{grammar.separator}".encode()), body)
            for row in np.flatnonzero(id_starts == found.start())
        }
        template = cls(
            grammar,
            sample.column,
            content[: layout.start],
            np.append(known, np.frombuffer(PADDING, np.uint8)),
            np.append(0, np.cumsum(stops - starts)).astype(np.int32),
            (value - n_known, width - value - 1),
            dict(sorted(aside.items())),
            set(skipped),
            len(content) + len(starts) * WINDOW // 4 + 2**16,
            is_whole(sample.values),
        )
        again = template._rows(np.frombuffer(body + PADDING, np.uint8).copy())
        is_same = again and np.array_equal(again.values, sample.values, equal_nan=True)
        return template if again and is_same and again.summaries == sample.summaries else None

    def read(self, file: Location, request: Request) -> Reading | None:
        text = np.empty(self.room + len(PADDING), np.uint8)
        with open_stream(file) as stream:
            if (size := stream.readinto(text[: self.room].data)) == self.room:
                return None
        text = text[: size + len(PADDING)]
        text[size:] = ord("\n")
        is_headed_alike = text[: len(self.head)].tobytes() == self.head
        if is_headed_alike and (rows := self._rows(text[len(self.head) :])):
            return rows
        # The header may name the sample, or the command that counted it.
        layout = sample_layout(file, request)
        ours, theirs = self.grammar, layout.grammar
        is_alike = np.array_equal(ours.kinds, theirs.kinds) and all(
            getattr(ours, name) == getattr(theirs, name)
            for name in ("separator", "notation", "id_column", "padded")
        )
        is_plain = not (layout.declared_rows or layout.has_end_mark)
        rows = self._rows(text[layout.start :]) if is_alike and is_plain else None
        return rows and replace(rows, column=value_heading(layout))

    def _rows(self, text: NDArray[np.uint8]) -> Reading | None:
        grammar, height = self.grammar, len(self.edges) - 1
        values, cells = np.empty(height, grammar.dtype), np.empty(height, np.int32)
        marks = ord(grammar.separator), ord(grammar.notation.decimal)
        end = read_column(text, self.known, self.edges, marks, self.around, values, cells)
        if end < 0 or text[end:].tobytes().strip(b"\r\n"):
            return None

        def cell(row: int) -> str:
            line = text[cells[row] : cells[row] + WINDOW].tobytes().splitlines()[0]
            return line.decode(errors="replace").partition(grammar.separator)[0].strip(" ")

        values[list(self.aside)] = 0
        if len(odd := np.flatnonzero(np.isnan(values))) > _MOST_ODD_CELLS:
            return None
        for row in odd.tolist():
            if (value := grammar.notation.value(cell(row), grammar.dtype)) is None:
                return None
            values[row] = value
        # Among files of whole numbers, the mark in 1.230 may stand between thousands.
        if self.is_whole and not is_whole(values):
            return None
        summaries = {name: cell(row) for row, name in self.aside.items()}
        return Reading(np.delete(values, list(self.aside)), self.column, summaries)
