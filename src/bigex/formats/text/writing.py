"""Write a matrix as GCT, TSV or CSV text."""

import re
from collections.abc import Callable, Iterable
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from xopen import xopen

from bigex.engine.bands import iter_bands
from bigex.engine.genes import iter_genes
from bigex.engine.graphs import even_heights, spans
from bigex.engine.threads import threaded
from bigex.formats.spreadsheet import as_cell, as_gct_cell
from bigex.kernels.formatting import format_rows
from bigex.progress import say
from bigex.store.precision import as_float
from bigex.store.source import Axis

#: Values and text of this many cells stay in the processor's cache.
CELLS_AT_ONCE = 2**17


def write(
    x: da.Array,
    samples: pd.DataFrame,
    genes: pd.DataFrame,
    path: Path,
    *,
    rows_are: Axis,
    digits: int | None,
) -> None:
    """Write samples × genes in the dialect and the compression that the name asks for."""
    kind = re.findall(r"\.(gct|tsv|txt|tab|csv)", path.name.lower())[-1]
    rows, columns = (genes, samples) if rows_are == "gene" else (samples, genes)
    separator = "," if kind == "csv" else "\t"
    if kind == "gct":
        version, head, rows = _gct_head(rows, columns, rows_are)
    else:
        if len(rows.columns) or len(columns.columns):
            say(f"{path.name} gets ids and values only. GCT and h5ad keep the annotations too.")
        version, head, rows = b"", [[rows_are, *columns.index]], rows[[]]
    as_written = as_gct_cell if kind == "gct" else partial(as_cell, separator=separator)
    line = partial(_line, as_written, separator)
    starts = [line(cells) for cells in rows.itertuples(name=None)]
    with xopen(path, "wb", threads=0) as file:
        file.write(version)
        for cells in map(iter, head):  # a line of a million ids is written in pieces too
            file.write(line(islice(cells, 1)))
            while some := list(islice(cells, CELLS_AT_ONCE)):
                file.write(separator.encode() + line(some))
            file.write(b"\n")
        for band in iter_genes(x) if rows_are == "gene" else iter_bands(x):
            own, starts = starts[: len(band)], starts[len(band) :]
            pieces = spans(even_heights(len(band), CELLS_AT_ONCE // band.shape[1]))
            spell = partial(_spell, band, own, separator, digits)
            for text in threaded(spell, pieces, ahead=1):
                file.write(text)


def _gct_head(
    rows: pd.DataFrame, columns: pd.DataFrame, rows_are: Axis
) -> tuple[bytes, list[Iterable[Any]], pd.DataFrame]:
    """The version line, the other lines above the values, and the annotations beside them.

    Every program reads version 1.2, so 1.3 is written only when there is more than 1.2 can hold.
    """
    size = [len(rows), len(columns)]
    if rows_are == "gene" and columns.columns.empty and set(rows.columns) <= {"Description"}:
        rows = rows.reindex(columns=["Description"], fill_value="na")
        return b"#1.2\n", [size, ["Name", "Description", *columns.index]], rows
    filler = ["na"] * len(rows.columns)
    head: list[Iterable[Any]] = [
        [*size, len(rows.columns), len(columns.columns)],
        ["id" if rows_are == "gene" else "sample", *rows.columns, *columns.index],
        *(chain([name], filler, column) for name, column in columns.items()),
    ]
    return b"#1.3\n", head, rows


def _line(as_written: Callable[[str], bytes], separator: str, cells: Iterable[Any]) -> bytes:
    texts = ("NA" if pd.isna(cell) else str(cell) for cell in cells)
    return separator.encode().join(map(as_written, texts))


def _spell(
    band: NDArray[Any], starts: list[bytes], separator: str, digits: int | None, rows: slice
) -> bytes:
    values = band[rows] if band.dtype == np.float32 else as_float(band[rows], "float64")
    assert values is not None
    lines = zip(starts[rows], format_rows(values, separator, digits), strict=True)
    return b"".join(part for line in lines for part in line)
