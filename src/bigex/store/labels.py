"""Ids and annotations, each held in a Zarr array of one chunk."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import count
from typing import Any

import numpy as np
import pandas as pd
from numcodecs import VLenUTF8, Zstd
from numpy.typing import NDArray

from bigex.engine.budget import give_back
from bigex.errors import BigexError, name_some
from bigex.progress import say
from bigex.store import checksums
from bigex.store.location import Location
from bigex.store.schema import VARIABLE, ZSTD_LEVEL, Column

_LONGEST_NAME, _TEXTS_AT_ONCE = 100, 2**16
#: Windows keeps these names for devices, in any letter case.
_DEVICES = {"aux", "con", "nul", "prn"} | {f"{s}{n}" for s in ("com", "lpt") for n in range(10)}


def write_labels(
    folder: Location, tables: Mapping[str, pd.DataFrame], is_compressed: bool
) -> list[Column]:
    columns = []
    arrays = {VARIABLE, *tables}
    for name, axis, values in coordinates(tables):
        give_back()  # a million ids leave much behind, as do the threads that wrote the values
        array = name if name == axis else safe_name(name, arrays)
        column, file = sealed_column(name, axis, array, values, is_compressed)
        (folder / column.key).write_bytes(file)
        columns.append(column)
    return columns


def sealed_column(
    name: str, axis: str, array: str, values: NDArray[Any], is_compressed: bool
) -> tuple[Column, memoryview]:
    """The header's entry for some values from ``coordinates``, and the content of their chunk."""
    is_text = values.dtype == object
    content: bytes | bytearray
    if is_text:
        content = _encoded(values)
    else:
        content = values.astype(values.dtype.newbyteorder("<")).tobytes()
    if is_compressed:
        content = Zstd(ZSTD_LEVEL).encode(content)
    file = memoryview(bytearray().join([content, bytes(checksums.SIZE)]))
    dtype = "string" if is_text else values.dtype.name
    return Column(name, axis, array, dtype, checksums.seal(file)), file


def _encoded(texts: NDArray[Any]) -> bytearray:
    """The codec makes an object of each cell, so it gets a part at a time, and gives its count."""
    content = bytearray(len(texts).to_bytes(4, "little"))
    for part in np.array_split(texts, len(texts) // _TEXTS_AT_ONCE + 1):
        content += VLenUTF8().encode(np.where(pd.isna(part), "", part))[4:]
    return content


def read_column(folder: Location, column: Column, is_compressed: bool) -> NDArray[Any]:
    content = checksums.read_sealed(folder, column.key, column.checksum)
    if is_compressed:
        content = Zstd().decode(content)
    if column.dtype != "string":
        return np.frombuffer(content, np.dtype(column.dtype).newbyteorder("<")).astype(column.dtype)
    values: NDArray[Any] = VLenUTF8().decode(content)
    if column.is_ids:
        return values
    codes, texts = pd.factorize(values)  # equal texts then share one object
    return np.asarray(np.where(texts == "", np.nan, texts)[codes])


def coordinates(tables: Mapping[str, pd.DataFrame]) -> Iterator[tuple[str, str, NDArray[Any]]]:
    """The name, axis and values of the ids and of every annotation, with no name used twice."""
    taken = set(tables)
    wanted = {str(name) for table in tables.values() for name in table.columns}
    for axis, table in tables.items():
        ids = _as_text(table.index)
        if len(pd.unique(ids)) < len(ids):
            repeated = pd.unique(ids[pd.Index(ids).duplicated()])
            raise BigexError(
                f"Some {axis} ids are repeated: {name_some(repeated)}. Make them unique, or let "
                "bx.convert do so."
            )
        yield axis, axis, ids
        for label, column in table.items():
            name, values = str(label), _plain(column)
            if name == axis and np.array_equal(_as_text(values), ids):
                continue
            if name in taken:
                while name in taken or name in wanted:
                    name = f"{axis}_{name}"
                say(f"The {axis} annotation {str(label)!r} is kept as {name!r}: its name is taken.")
            taken.add(name)
            yield name, axis, values


def _plain(column: pd.Series) -> NDArray[Any]:
    """The values as NumPy numbers, booleans or times where that loses nothing, else as text."""
    if _is_text(column) and all(isinstance(gap, float) for gap in column[column.isna()]):
        return np.asarray(column)
    if not isinstance(column.dtype, np.dtype) or column.dtype == object:
        column = column.astype(object).where(column.notna(), np.nan)
        if pd.api.types.infer_dtype(column) != "string":
            inferred = column.infer_objects()
            if (inferred.astype(object) == column)[column.notna()].all():
                column = inferred
    kind = column.dtype.kind if isinstance(column.dtype, np.dtype) else "O"
    if kind == "M":
        with suppress(pd.errors.OutOfBoundsDatetime):
            return np.asarray(column.dt.as_unit("ns"))
    if kind in "biuf":
        return np.asarray(column, np.float32 if column.dtype == np.float16 else None)
    return np.where(column.isna(), np.nan, _as_text(column))


def _is_text(values: Any) -> bool:
    """Whether the values can be kept as they are, which spares a long axis its copies."""
    return bool(values.dtype == object and pd.api.types.infer_dtype(values) == "string")


def _as_text(values: Any) -> NDArray[Any]:
    if _is_text(values) and not pd.isna(values).any():
        return np.asarray(values)
    text = np.empty(len(values), object)
    text[:] = [value.decode() if isinstance(value, bytes) else str(value) for value in values]
    return text


def safe_name(name: str, taken: set[str]) -> str:
    """A name for the array that any file system and xarray keep. It is added to ``taken``."""
    stem = re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_")[:_LONGEST_NAME] or "annotation"
    candidates = (stem if number == 1 else f"{stem}_{number}" for number in count(1))
    safe = next(one for one in candidates if not (one.lower() in taken or one.lower() in _DEVICES))
    taken.add(safe.lower())
    return safe
