"""One text file that holds a whole matrix, as a source."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any

import pandas as pd
from numpy.typing import NDArray

from bigex.formats.columns.report import report
from bigex.formats.columns.rows import (
    MOST_ROWS,
    Rows,
    columns_to_keep,
    find_rows,
    kept_rows,
    rows_aside,
)
from bigex.formats.orientation import Orientation, orient
from bigex.formats.pivot import read_long
from bigex.formats.request import Request, StartOver
from bigex.formats.samples.tables import SampleTable
from bigex.formats.sifting import Glimpse, without_rows
from bigex.formats.text.annotations import annotate
from bigex.formats.text.dialects import find_layout
from bigex.formats.text.layout import Head, Layout
from bigex.formats.text.merging import read_samples
from bigex.formats.text.single import holds_one_sample
from bigex.formats.text.state import ParseState, parse_file
from bigex.kernels.cells import LABEL
from bigex.store.location import Location
from bigex.store.source import Source
from bigex.vocabulary import SUMMARIES

_USUAL_COMPRESSION = 2.5


def read(file: Location, request: Request, tables: Sequence[SampleTable]) -> Source:
    layout = find_layout(head := Head(file), request, tables)
    if layout.columns and layout.columns.long:
        origin = {"source": str(file), "format": f"long {layout.format}"}
        return read_long(layout.columns, origin, layout.grammar.notation)
    if holds_one_sample(layout, request):
        return read_samples([file], request)
    return TextMatrix(head, layout, request, tables).source()


class TextMatrix:
    """The ids of the rows are known only at the end. If they change the reading, it starts over."""

    def __init__(
        self, head: Head, layout: Layout, request: Request, tables: Sequence[SampleTable]
    ) -> None:
        self.file, self._extent = head.file, head.extent
        self._request, self._tables = request, tables
        self.layout, self._column_ids = layout, layout.column_ids
        first_ids = layout.columns.row_ids if layout.columns else []
        self.orientation = self._orient(first_ids, is_complete=False)
        self.rows_are = self.orientation.rows_are
        aside = SUMMARIES if self.rows_are == "gene" else frozenset()
        if layout.columns:
            aside = rows_aside(self.rows_are, request, tables)
        layout.grammar = replace(layout.grammar, dtype=request.dtype, aside=aside)
        self.state = ParseState(self.file, layout, self.rows_are)
        self.notes = layout.notes
        self._rows: Rows = request.found.get("rows", Rows())
        self._glimpse = Glimpse()

    def source(self) -> Source:
        extent, layout = self._extent, self.layout
        size = extent.size * (_USUAL_COMPRESSION if extent.is_compressed else 1)
        n_rows = layout.declared_rows or int(size / extent.mean_line)
        kept = columns_to_keep(len(self._column_ids)) if layout.columns else slice(0)
        blocks: Any = self._stream(kept)
        if self._request.on_cluster and not extent.is_compressed and not self._rows:
            from bigex.formats.text.ranges import parse_on_workers

            kept = kept if n_rows < 2 * MOST_ROWS else slice(0)
            blocks, parsed = parse_on_workers(
                self.file, layout.start, extent.size, layout.grammar, extent.mean_line, kept
            )
            for values in self.state.count(parsed, self._request):
                self._glimpse.add(values)
        origin = {"source": str(self.file), "format": layout.format, "rows": f"{self.rows_are}s"}
        if layout.columns and layout.columns.quantity:
            origin["column"] = layout.columns.quantity
        source = Source(self.rows_are, len(self._column_ids), blocks, self._labels, n_rows, origin)
        is_clear = self._tables and self.rows_are == "gene" and self.orientation.is_certain
        samples = self._columns() if is_clear else None
        source.is_estimated = not layout.declared_rows or self._request.ignore_declared_size
        return replace(without_rows(source, self._rows), notes=self.notes, samples=samples)

    def _orient(self, row_ids: list[str], is_complete: bool) -> Orientation:
        layout, grammar = self.layout, self.layout.grammar
        if layout.rows_are and not self._request.samples_in:
            return Orientation(layout.rows_are, f"as this {layout.format} file is laid out")
        ids_first = sorted(grammar.columns(LABEL), key=lambda column: column != grammar.id_column)
        evidence = self._column_ids, row_ids, [layout.headings[column] for column in ids_first]
        return orient(self._request, self._tables, *evidence, is_complete=is_complete)

    def _stream(self, kept: slice) -> Iterator[NDArray[Any]]:
        layout = self.layout
        parsed = parse_file(self.file, layout.start, layout.grammar, self._extent.longest_line)
        with closing(parsed):
            for values in self.state.count(parsed, self._request):
                self._glimpse.add(values[:, kept])
                yield values

    def _columns(self) -> pd.DataFrame:
        annotations = [*self.layout.column_annotations, *self.state.summaries]
        return annotate(
            self._column_ids, annotations, self.layout.grammar.notation, self.layout.missing
        )

    def _labels(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        rows, columns = self.state.row_labels(), self._columns()
        if not self.orientation.is_certain:
            self.orientation = self._orient(rows.index.tolist(), is_complete=True)
        if self.orientation.rows_are != self.rows_are:
            raise StartOver({"found_orientation": self.orientation})
        self.notes.insert(0, self.orientation.note)
        if found := self.layout.columns:
            if not self._rows:
                ids, numbers = rows.index.tolist(), self._glimpse.numbers
                if odd := find_rows(found, ids, numbers, self.rows_are):
                    raise StartOver({"found": {**self._request.found, "rows": odd}})
            self.notes += [*report(found, rows.columns, self.rows_are), *self._rows.notes]
        described = [*self.layout.column_annotations * bool(found), *self.state.summaries]
        if described:
            self.notes.append(kept_rows([name for name, _ in described], self.rows_are))
        if self.state.infinite:
            self.notes.append(f"{self.state.infinite:,} values are infinite. bx.Clip bounds them.")
        return (columns, rows) if self.rows_are == "gene" else (rows, columns)
