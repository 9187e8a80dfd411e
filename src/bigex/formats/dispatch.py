"""Hand an input to the reader of its format. The heavy readers are imported only when needed."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from bigex.errors import BigexError
from bigex.formats.detection import kind_of
from bigex.formats.pivot import read_long
from bigex.formats.reading import Reading, with_text_ids
from bigex.formats.request import Request, option
from bigex.formats.samples.tables import SampleTable
from bigex.formats.text.dialects import find_layout
from bigex.formats.text.layout import Head
from bigex.formats.text.matrix import TextMatrix
from bigex.formats.text.merging import read_samples
from bigex.formats.text.single import holds_one_sample
from bigex.store.location import Location
from bigex.store.source import Source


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
        from bigex.formats.parquet import ParquetTable
        from bigex.formats.typed import read_typed

        return read_typed(ParquetTable(file), request, tables)
    head = Head(file)
    layout = find_layout(head, request, tables)
    if layout.columns and layout.columns.long:
        origin = {"source": str(file), "format": f"long {layout.format}"}
        return read_long(layout.columns, origin, layout.grammar.notation)
    if holds_one_sample(layout, request):
        return read_samples(files, request, on_cluster)
    return TextMatrix(head, layout, request, tables).read(on_cluster)


def read_object(matrix: Any, request: Request, tables: Sequence[SampleTable]) -> Reading:
    from bigex.formats.frames import FrameTable
    from bigex.formats.memory import read_memory
    from bigex.formats.typed import read_typed

    if isinstance(matrix, pd.DataFrame):
        return read_typed(FrameTable(matrix), request, tables)
    return _labelled(read_memory(matrix), request)


def _read_hdf5(file: Location, request: Request) -> Source:
    from bigex.formats.gctx import is_gctx, read_gctx
    from bigex.formats.h5ad import read_h5ad

    return read_gctx(file) if is_gctx(file) else read_h5ad(file, layer=request.layer)


def _labelled(source: Source, request: Request) -> Reading:
    if request.samples_in:
        given = option("samples_in", request.samples_in)
        raise BigexError(f"This input names its own axes, so leave out {given}.")
    return with_text_ids(source, ["Read with the samples and genes that the input names as such."])
