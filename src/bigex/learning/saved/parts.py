"""The numbered files of a saved model, each named in the manifest with its checksum."""

import json
from functools import partial
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bigex.engine import budget
from bigex.engine.bands import iter_bands
from bigex.engine.graphs import Matrix, even_heights, from_bands, spans
from bigex.engine.threads import threaded
from bigex.errors import BigexError
from bigex.store.checksums import checksum
from bigex.store.location import Location

Entry = dict[str, Any]

PARTS = "parts"
#: The most that one part of a matrix holds, so that any budget can read it.
PART_BYTES = 2**24


class PartWriter:
    """Each method writes files, and gives the entry that the manifest keeps for them."""

    def __init__(self, folder: Location) -> None:
        self._folder, self._numbers = folder, count()

    def content(self, content: bytes | memoryview, number: int | None = None) -> Entry:
        number = next(self._numbers) if number is None else number
        (self._folder / f"{PARTS}/{number}").write_bytes(content)
        return {"part": number, "crc32c": checksum(content)}

    def array(self, values: NDArray[Any], number: int | None = None) -> Entry:
        content: bytes | memoryview
        if values.dtype.kind in "OT":
            dtype, content = "object", json.dumps(values.ravel().tolist(), default=_item).encode()
        else:
            plain = np.ascontiguousarray(values, values.dtype.newbyteorder("<"))
            dtype, content = plain.dtype.str, plain.reshape(-1).view(np.uint8).data
        return {"dtype": dtype, "shape": values.shape, **self.content(content, number)}

    def matrix(self, x: Matrix) -> list[Entry]:
        most, entries = PART_BYTES // (x.shape[1] * x.itemsize), list[Entry]()
        for band in iter_bands(x):
            parts = [
                (band[rows], next(self._numbers)) for rows in spans(even_heights(len(band), most))
            ]
            entries += threaded(lambda part: self.array(*part), parts)
        return entries


def read_content(folder: Location, entry: Entry) -> bytes:
    name = f"{PARTS}/{int(entry['part'])}"
    try:
        content = (folder / name).read_bytes()
    except FileNotFoundError:
        raise damaged(folder, f"{name} is missing") from None
    if checksum(content) != entry["crc32c"]:
        raise damaged(folder, f"{name} is not the file that was written")
    return content


def read_array(folder: Location, entry: Entry) -> NDArray[Any]:
    budget.require(2, *entry["shape"])  # the file, and the array that is made from it
    return _read_array(folder, entry)


def _read_array(folder: Location, entry: Entry) -> NDArray[Any]:
    content = read_content(folder, entry)
    if entry["dtype"] == "object":
        return np.fromiter(json.loads(content), object).reshape(entry["shape"])
    stored = np.frombuffer(content, str(entry["dtype"])).reshape(entry["shape"])
    return stored.astype(stored.dtype.newbyteorder("="))


def read_matrix(folder: Location, entries: list[Entry]) -> Matrix:
    """A lazy matrix, with a band for each part."""
    [(width, dtype)] = {(entry["shape"][1], entry["dtype"]) for entry in entries}
    if dtype not in ("<f4", "<f8"):
        raise damaged(folder, f"its training set holds {dtype!r} values")
    loaders = [partial(_read_array, folder, entry) for entry in entries]
    return from_bands(loaders, [entry["shape"][0] for entry in entries], width, np.dtype(dtype[1:]))


def damaged(folder: Location, fault: str) -> BigexError:
    return BigexError(
        f"The model {folder} is damaged: {fault}. Restore it from a copy, or fit and save it again."
    )


def _item(value: Any) -> Any:
    if not isinstance(value, np.number | np.bool_):
        raise BigexError(f"Cannot save an array that holds {type(value).__name__} objects.")
    return value.item()
