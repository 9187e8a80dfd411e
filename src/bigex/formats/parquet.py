"""Parquet, read by groups of columns, since one group of rows may be the whole file."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bigex.engine.cluster import active_client
from bigex.engine.streams import check_room
from bigex.errors import BigexError, name_some
from bigex.formats.extras import extra
from bigex.formats.orientation import OTHER
from bigex.formats.request import Request
from bigex.formats.typed import Parts, read_typed
from bigex.store.chunks import compact
from bigex.store.location import Location
from bigex.store.parallel import load_lazily
from bigex.store.source import Source

MAGIC = b"PAR1"
#: Arrow's copy of the columns is held beside ours, so it is kept small.
BYTES_AT_ONCE = 2**23
#: How many times its own size a footer takes once it is parsed.
FOOTER_GROWTH = 12
_BUFFER_BYTES = 2**18


def read(file: Location, request: Request, tables: Sequence[Any]) -> Source:
    return read_typed(ParquetTable(file), request, tables)


class ParquetTable:
    def __init__(self, location: Location) -> None:
        _check_footer(location)
        self._location = location
        self.where: object = location
        self.origin: dict[str, Any] = {"source": location, "format": "Parquet"}
        with _opened(location) as file:
            self._metadata, self.dtypes = file.metadata, _dtypes(location, file.schema_arrow)

    def batches(self, columns: Sequence[int], n_rows: int) -> Iterator[pd.DataFrame]:
        names, start = self._names(columns), 0
        with _opened(self._location, self._metadata, streaming=True) as file:
            options = {"columns": names, "use_pandas_metadata": True, "use_threads": False}
            for batch in file.iter_batches(n_rows, **options):
                yield _frame(batch, names, range(start, start := start + batch.num_rows))
        if not start:
            yield self.labels(columns)

    def labels(self, columns: Sequence[int]) -> pd.DataFrame:
        names = self._names(columns)
        with _opened(self._location, self._metadata) as file:
            table = file.read(names, use_pandas_metadata=True)
        return _frame(table, names, range(self._metadata.num_rows))

    def numbers(self, columns: Sequence[int], rows: NDArray[np.intp]) -> NDArray[Any]:
        return _load(self._location, self._metadata, self._names(columns), rows, np.dtype(float)).T

    def source(self, parts: Parts) -> Source:
        # Threads share the parsed footer. It is too large to send, so workers parse their own.
        load = partial(_load, self._location, None if active_client() else self._metadata)
        names = self._names(parts.columns.tolist())
        # Any column may have missing values, which only floats can hold.
        dtype = np.result_type(np.float32, *set(self.dtypes.iloc[parts.columns]))
        columns_are = OTHER[parts.rows_are]
        rows, shape = compact(parts.rows), (len(names), len(parts.rows))

        def loader(columns: slice) -> "partial[NDArray[Any]]":
            return partial(load, names[columns], rows, dtype)

        blocks = load_lazily(loader, shape, dtype, columns_are)
        return Source(columns_are, shape[1], blocks, parts.labels, shape[0], self.origin)

    def _names(self, columns: Sequence[int]) -> list[str]:
        return list(self.dtypes.index[list(columns)])


def _check_footer(location: Location) -> None:
    """A wide table in many groups of rows has a footer that may itself exceed the budget."""
    with location.explained(), location.open() as stream:
        size = stream.seek(0, os.SEEK_END)
        stream.seek(max(size - 8, 0))
        length, magic = int.from_bytes(stream.read(4), "little"), stream.read(4)
    if magic == MAGIC and length < size:
        check_room(FOOTER_GROWTH * length)


@contextmanager
def _opened(location: Location, metadata: Any = None, streaming: bool = False) -> Iterator[Any]:
    arrow, parquet = extra("pyarrow", "parquet"), extra("pyarrow.parquet", "parquet")
    try:
        with arrow.OSFile(location.path) if location.is_local else location.open() as stream:
            yield parquet.ParquetFile(
                stream,
                metadata=metadata,
                pre_buffer=not (location.is_local or streaming),
                buffer_size=_BUFFER_BYTES * streaming,
            )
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


def _frame(table: Any, names: list[str], rows: range) -> pd.DataFrame:
    frame = table.to_pandas(integer_object_nulls=True)
    return frame if len(frame) else pd.DataFrame(index=rows, columns=names)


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
