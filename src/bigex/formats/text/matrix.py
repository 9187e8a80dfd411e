"""One text file that holds a whole matrix, as a source."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd
from numpy.typing import NDArray

from bigex.errors import name_some
from bigex.formats.orientation import Orientation, orient
from bigex.formats.overlap import overlapped
from bigex.formats.reading import Reading
from bigex.formats.request import Request, StartOver, option
from bigex.formats.samples.tables import SampleTable
from bigex.formats.streams import open_stream
from bigex.formats.text.annotations import annotate
from bigex.formats.text.body import PIECE_BYTES, parse, pieces
from bigex.formats.text.layout import Head, Layout
from bigex.formats.text.tally import Tally
from bigex.kernels.cells import LABEL
from bigex.progress import track
from bigex.store.source import Source
from bigex.vocabulary import unlike_the_rest

#: The text as read, its padded copy, and its values.
_COPIES_OF_A_PIECE = 3
_USUAL_COMPRESSION = 2.5


class TextMatrix:
    def __init__(
        self, head: Head, layout: Layout, request: Request, tables: Sequence[SampleTable]
    ) -> None:
        self.file, self._extent = head.file, head.extent
        self._request, self._tables = request, tables
        self.layout, self._column_ids = layout, layout.column_ids
        self.orientation = self._orient(layout.first_ids, is_complete=False)
        self.rows_are = self.orientation.rows_are
        layout.grammar = replace(
            layout.grammar, dtype=request.dtype, has_summaries=self.rows_are == "gene"
        )
        self.tally = Tally(self.file, layout, self.rows_are)
        self.notes = layout.notes

    def read(self, on_cluster: bool) -> Reading:
        extent, layout = self._extent, self.layout
        blocks: Any = self._stream()
        if on_cluster and not extent.is_compressed:
            from bigex.formats.text.ranges import parse_on_workers

            blocks, parsed = parse_on_workers(
                self.file, layout.start, extent.size, layout.grammar, extent.mean_line
            )
            list(self.tally.count(parsed, self._request))
        size = extent.size * (_USUAL_COMPRESSION if extent.is_compressed else 1)
        n_rows = layout.declared_rows or int(size / extent.mean_line)
        origin = {"source": str(self.file), "format": layout.format, "rows": f"{self.rows_are}s"}
        source = Source(self.rows_are, len(self._column_ids), blocks, self._labels, n_rows, origin)
        is_clear = self._tables and self.rows_are == "gene" and self.orientation.is_certain
        return Reading(source, self.notes, self._columns() if is_clear else None)

    def _orient(self, row_ids: list[str], is_complete: bool) -> Orientation:
        layout, grammar = self.layout, self.layout.grammar
        if layout.rows_are and not self._request.samples_in:
            return Orientation(layout.rows_are, f"as this {layout.format} file is laid out")
        ids_first = sorted(grammar.columns(LABEL), key=lambda column: column != grammar.id_column)
        evidence = self._column_ids, row_ids, [layout.headings[column] for column in ids_first]
        return orient(self._request, self._tables, *evidence, is_complete=is_complete)

    def _stream(self) -> Iterator[NDArray[Any]]:
        grammar = self.layout.grammar
        piece_bytes = _COPIES_OF_A_PIECE * (PIECE_BYTES + 2 * self._extent.longest_line)
        with open_stream(self.file, self.layout.start) as stream, track() as report:
            work = partial(parse, grammar=grammar)
            parsed = overlapped(work, pieces(stream, grammar), piece_bytes, grammar.n_values)
            with closing(parsed):
                for values in self.tally.count(parsed, self._request):
                    yield values
                    report(stream.fraction_read)

    def _columns(self) -> pd.DataFrame:
        annotations = [*self.layout.column_annotations, *self.tally.summaries]
        return annotate(
            self._column_ids, annotations, self.layout.grammar.notation, self.layout.missing
        )

    def _labels(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        rows, columns = self.tally.row_labels(), self._columns()
        if not self.orientation.is_certain:
            self.orientation = self._orient(rows.index.tolist(), is_complete=True)
        if self.orientation.rows_are != self.rows_are:
            raise StartOver({"found_orientation": self.orientation})
        self.notes.insert(0, self.orientation.note)
        if len(rows.columns) and not self.layout.rows_are:
            self.notes.append(f"Kept {name_some(rows.columns, 8)} as {self.rows_are} annotations.")
        if names := [name for name, _ in self.tally.summaries]:
            self.notes.append(f"Kept the rows {name_some(names, 8)} as sample annotations.")
        if odd := unlike_the_rest(self._column_ids):
            self.notes.append(
                f"Took {name_some(odd)} as expression, though named unlike the other columns. If "
                f"that is wrong, pass {option('annotation_columns', odd[0])}."
            )
        if self.tally.infinite:
            self.notes.append(f"{self.tally.infinite:,} values are infinite. bx.Clip bounds them.")
        return (columns, rows) if self.rows_are == "gene" else (rows, columns)
