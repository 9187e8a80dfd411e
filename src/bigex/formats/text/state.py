"""What is known of a table from its pieces so far: their labels, their lines and their faults."""

from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from functools import partial
from typing import Any

import pandas as pd
from numpy.typing import NDArray

from bigex.engine.streams import check_room, streamed
from bigex.errors import BigexError
from bigex.formats import limits
from bigex.formats.request import Request, option
from bigex.formats.streams import open_stream
from bigex.formats.text.annotations import annotate
from bigex.formats.text.body import PIECE_BYTES, Fault, Grammar, Parsed, parse, pieces
from bigex.formats.text.gct import size_disagrees
from bigex.formats.text.layout import Layout
from bigex.formats.text.numbers import is_number
from bigex.formats.text.rows import ENDS, not_utf8
from bigex.kernels.cells import LABEL
from bigex.progress import track
from bigex.store.location import Location

_LONGEST_SHOWN = 60
#: The text as read, its padded copy, and its values.
_COPIES_OF_A_PIECE = 3


def parse_file(
    file: Location, start: int, grammar: Grammar, longest_line: int = 0
) -> Generator[Parsed, None, None]:
    piece_bytes = _COPIES_OF_A_PIECE * (PIECE_BYTES + 2 * longest_line)
    with open_stream(file, start) as stream, track() as report:
        work = partial(parse, grammar=grammar)
        parsed = streamed(work, pieces(stream, grammar), piece_bytes, grammar.n_values)
        with closing(parsed):
            for piece in parsed:
                yield piece
                report(stream.fraction_read)


class ParseState:
    """``row_is`` is what messages call a row."""

    def __init__(
        self, file: Location, layout: Layout, row_is: str = "gene", most_lines: int | None = None
    ) -> None:
        self._most_lines = most_lines or limits.LINES
        self._file, self._layout, self._row_is = file, layout, row_is
        self._line, self._label_bytes, self._ended = layout.line, 0, False
        self.labels: list[bytes] = []
        self.summaries: list[tuple[str, list[str]]] = []
        self.n_rows = self.infinite = self._set_aside = 0

    def check(self, piece: Parsed) -> None:
        """Raise the fault of the next piece, if it has one."""
        self._set_aside += piece.n_set_aside
        limits.check(self._file, self._set_aside, limits.ROWS_SET_ASIDE, "comments and totals")
        if piece.fault:
            raise BigexError(self._explain(piece.fault))
        self._line += piece.lines
        limits.check(self._file, self._line, self._most_lines, "lines")

    def count(self, parsed: Iterable[Parsed], request: Request) -> Iterator[NDArray[Any]]:
        """Pass on each piece's values, and check at the end that the file was whole."""
        for piece in parsed:
            self.check(piece)
            self._label_bytes += len(piece.labels)
            self._ended |= piece.ended
            self.labels.append(piece.labels)
            self.summaries += piece.summaries
            if piece.summaries:
                check_room(labels=len(self.summaries) * self._layout.grammar.n_values)
            self.n_rows += len(piece.values)
            self.infinite += piece.infinite
            limits.check(self._file, self._label_bytes, limits.LABEL_BYTES, "bytes of row labels")
            yield piece.values
        self._check_whole(request)

    def row_labels(self) -> pd.DataFrame:
        """The ids, empty where the file has none, with the annotations beside them."""
        layout, grammar = self._layout, self._layout.grammar
        positions = grammar.columns(LABEL).tolist()
        check_room(labels=self.n_rows * (len(positions) + 1))
        cells = b"".join(self.labels).decode().split("\0")[:-1]
        columns = {column: cells[i :: len(positions)] for i, column in enumerate(positions)}
        ids = columns.pop(grammar.id_column) if grammar.id_column in columns else [""] * self.n_rows
        named = ((layout.headings[c] or f"column_{c + 1}", column) for c, column in columns.items())
        # The fruit fly has a gene called nan.
        missing = set(layout.missing) - {"nan" if self._row_is == "gene" else None}
        return annotate(ids, named, grammar.notation, missing)

    def _check_whole(self, request: Request) -> None:
        declared, found = self._layout.declared_rows, self.n_rows + len(self.summaries)
        if declared not in (None, found, self.n_rows) and not request.ignore_declared_size:
            raise BigexError(f"{self._file}: {size_disagrees(declared or 0, found, 'genes')}")
        if self._layout.has_end_mark and not self._ended and not request.ignore_declared_size:
            raise BigexError(
                f"{self._file} stops at line {self._line - 1:,} without its closing line. If it "
                f"was cut short, download it again. Else pass {option('ignore_declared_size')}."
            )
        if not self.n_rows:
            raise BigexError(f"{self._file} has a header but no rows. Check that it is complete.")

    def _explain(self, fault: Fault) -> str:
        where, grammar = f"{self._file}, line {self._line + fault.line:,}", self._layout.grammar
        if fault.row is None:
            return f"{where}: {not_utf8()}"
        cells = fault.row.ends()[:ENDS] if fault.column is None else fault.row.cells()
        has_id = grammar.id_column is not None and grammar.id_column < len(cells)
        of_row = f" for {self._row_is} {_shown(cells[grammar.id_column or 0])}" if has_id else ""
        if fault.column is None:
            is_long = fault.row.filled > len(grammar.kinds)
            width = fault.row.filled if is_long or grammar.padded else fault.row.width
            found = max(width - len(grammar.kinds) + grammar.n_values, 0)
            advice = (
                "Look for a missing heading, or a separator inside a cell that has no quotes."
                if is_long
                else "If the file was cut short, download it again. Write NA for a missing value."
            )
            expected = f"expected {grammar.n_values:,} values{of_row}"
            return f"{where}: {expected} but found {found:,}. {advice}"

        cell, heading = cells[fault.column], self._layout.headings[fault.column]
        advice = "Correct it, or write NA if it is missing."
        if grammar.n_values > 1 and not self._layout.has_end_mark:
            name = heading if heading and "," not in heading else str(fault.column + 1)
            advice += (
                f" If the column is not expression, pass {option('annotation_columns', name)}."
            )
        if grammar.notation.plain(cell):
            advice = "It is too large even for float64."
        elif is_number(cell):
            advice = (
                f"The decimal mark was taken to be {grammar.notation.decimal!r}. Correct the cell, "
                f"or name the mark with {option('decimal', 'MARK')}."
            )
        return (
            f"{where}, column {fault.column + 1:,}{f' ({_shown(heading)})' if heading else ''}: "
            f"cannot read {_shown(cell)}{of_row} as a number. {advice}"
        )


def _shown(cell: str) -> str:
    return repr(cell if len(cell) <= _LONGEST_SHOWN else f"{cell[:_LONGEST_SHOWN]}…")
