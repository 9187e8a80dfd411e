"""Hand an input to the reader of its format. The heavy readers are imported only when needed."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from bigex.errors import BigexError
from bigex.formats.detection import kind_of
from bigex.formats.orientation import orient
from bigex.formats.reading import Reading
from bigex.formats.request import Request, option
from bigex.formats.samples.tables import SampleTable
from bigex.formats.text.dialects import find_layout
from bigex.formats.text.layout import Head
from bigex.formats.text.matrix import TextMatrix
from bigex.formats.text.merging import read_samples
from bigex.formats.text.single import holds_one_sample
from bigex.store.location import Location
from bigex.store.source import Axis, Source


def read_files(
    files: Sequence[Location], request: Request, tables: Sequence[SampleTable], on_cluster: bool
) -> Reading:
    if len(files) > 1:
        return read_samples(files, request, on_cluster)
    file = files[0]
    kind = kind_of(file)
    if kind == "hdf5":
        return _labelled(_read_hdf5(file, request), request)
    if kind == "parquet":
        from bigex.formats.parquet import read_parquet

        return _oriented(read_parquet, file, request, tables)
    head = Head(file)
    layout = find_layout(head, request)
    if holds_one_sample(layout, request):
        return read_samples(files, request, on_cluster)
    return TextMatrix(head, layout, request, tables).read(on_cluster)


def read_object(matrix: Any, request: Request, tables: Sequence[SampleTable]) -> Reading:
    from bigex.formats.frames import read_frame
    from bigex.formats.memory import read_memory

    if isinstance(matrix, pd.DataFrame):
        return _oriented(read_frame, matrix, request, tables)
    return _labelled(read_memory(matrix), request)


def _read_hdf5(file: Location, request: Request) -> Source:
    from bigex.formats.gctx import is_gctx, read_gctx
    from bigex.formats.h5ad import read_h5ad

    return read_gctx(file) if is_gctx(file) else read_h5ad(file, layer=request.layer)


def _oriented(read: Any, table: Any, request: Request, tables: Sequence[SampleTable]) -> Reading:
    notes: list[str] = []

    def decide(
        column_ids: Sequence[str], row_ids: Sequence[str], corner: str, others: Sequence[str]
    ) -> Axis:
        headings = [corner, *others]
        orientation = orient(request, tables, column_ids, row_ids, headings, is_complete=True)
        notes.append(orientation.note)
        return orientation.rows_are

    return _with_text_ids(read(table, decide, request.annotation_columns), notes)


def _labelled(source: Source, request: Request) -> Reading:
    if request.samples_in:
        given = option("samples_in", request.samples_in)
        raise BigexError(f"This input names its own axes, so leave out {given}.")
    return _with_text_ids(source, ["Read with the samples and genes that the input names as such."])


def _with_text_ids(source: Source, notes: list[str]) -> Reading:
    samples, genes = (
        table.set_axis(pd.Index([_text(name) for name in table.index], dtype=object))
        for table in source.labels()
    )
    return Reading(replace(source, labels=lambda: (samples, genes)), notes, samples)


def _text(name: object) -> str:
    return name.decode() if isinstance(name, bytes) else "" if pd.isna(name) is True else str(name)
