"""Parquet, read by groups of columns, since one group of rows may be the whole file."""

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bigex.engine import budget
from bigex.engine.cluster import active_client
from bigex.errors import BigexError, name_some
from bigex.formats.extras import extra
from bigex.formats.frames import Decide, sort_columns
from bigex.store.chunks import compact
from bigex.store.location import Location
from bigex.store.parallel import load_lazily
from bigex.store.source import Axis, Source

MAGIC = b"PAR1"
#: Arrow's copy of the columns is held beside ours, so it is kept small.
BYTES_AT_ONCE = 2**23
#: How many times its own size a footer takes once it is parsed.
FOOTER_GROWTH = 12


def read_parquet(location: Location, decide: Decide, annotation_columns: Collection[str]) -> Source:
    _check_footer(location)
    with _opened(location) as file:
        # Threads share the parsed footer. It is too large to send, so workers parse their own.
        load = partial(_load, location, None if active_client() else file.metadata)
        dtypes = _dtypes(location, file.schema_arrow)

        def fetch(positions: NDArray[np.intp]) -> pd.DataFrame:
            return _labels(file, list(dtypes.index[positions]))

        parts = sort_columns(dtypes, fetch, location, decide, annotation_columns)
    names = list(dtypes.index[parts.columns])
    # Any column may have missing values, which only floats can hold.
    dtype = np.result_type(np.float32, *set(dtypes.iloc[parts.columns]))
    parts = parts.with_summaries(lambda rows: load(names, rows, dtype).T)
    columns_are: Axis = "gene" if parts.rows_are == "sample" else "sample"
    rows, shape = compact(parts.rows), (len(names), len(parts.rows))

    def loader(columns: slice) -> "partial[NDArray[Any]]":
        return partial(load, names[columns], rows, dtype)

    blocks = load_lazily(loader, shape, dtype, columns_are)
    origin = {"source": location, "format": "Parquet"}
    return Source(columns_are, shape[1], blocks, parts.labels, shape[0], origin)


def _check_footer(location: Location) -> None:
    """A wide table in many groups of rows has a footer that may itself exceed the budget."""
    with location.explained(), location.open() as stream:
        size = stream.seek(0, os.SEEK_END)
        stream.seek(max(size - 8, 0))
        length, magic = int.from_bytes(stream.read(4), "little"), stream.read(4)
    if magic == MAGIC and length < size:
        budget.concurrency(FOOTER_GROWTH * length)


@contextmanager
def _opened(location: Location, metadata: Any = None) -> Iterator[Any]:
    arrow, parquet = extra("pyarrow", "parquet"), extra("pyarrow.parquet", "parquet")
    try:
        with arrow.OSFile(location.path) if location.is_local else location.open() as stream:
            yield parquet.ParquetFile(stream, metadata=metadata, pre_buffer=not location.is_local)
    except (OSError, arrow.ArrowException) as error:
        raise location.unreadable(error) from None


def _dtypes(location: Location, schema: Any) -> pd.Series:
    """The type of each column but those that pandas saved its index in."""
    types = extra("pyarrow.types", "parquet")

    def as_numpy(kind: Any) -> Any:
        if types.is_integer(kind) or types.is_floating(kind):
            return np.dtype(kind.to_pandas_dtype())
        return np.dtype(float if types.is_decimal(kind) or types.is_null(kind) else object)

    dtypes = pd.Series([as_numpy(kind) for kind in schema.types], schema.names, object)
    if len(repeated := dtypes.index[dtypes.index.duplicated()]):
        raise BigexError(f"{location} repeats the columns {name_some(repeated)}. Rename them.")
    index = (schema.pandas_metadata or {}).get("index_columns", [])
    return dtypes.drop([name for name in index if isinstance(name, str)], errors="ignore")


def _labels(file: Any, names: list[str]) -> pd.DataFrame:
    table = file.read(names, use_pandas_metadata=True).to_pandas(integer_object_nulls=True)
    return table if len(table) else pd.DataFrame(index=range(file.metadata.num_rows), columns=names)


def _load(
    location: Location,
    metadata: Any,
    names: list[str],
    rows: NDArray[np.intp] | slice,
    dtype: np.dtype[Any],
) -> NDArray[Any]:
    with _opened(location, metadata) as file:
        n_rows = file.metadata.num_rows
        values = np.empty((len(names), len(np.arange(n_rows)[rows])), dtype)
        step = max(BYTES_AT_ONCE // (n_rows * dtype.itemsize), 1)
        for start in range(0, len(names), step):
            table = file.read(names[start : start + step], use_threads=False)
            for at, column in enumerate(table.columns, start):
                values[at] = column.cast(dtype.name).to_numpy()[rows]
    return values
