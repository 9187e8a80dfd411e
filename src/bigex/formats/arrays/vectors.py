"""Ids and annotations, each a vector in an HDF5 file."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bigex.engine.streams import check_room
from bigex.formats.arrays.chunks import grouped
from bigex.formats.arrays.opening import is_array, is_group
from bigex.formats.indexed import Indices

#: Text is read this many cells at a time, or a chunk if that has more.
_AT_ONCE = 2048
#: What Python needs for a string, beside its text.
BYTES_PER_TEXT = 57


def vectors_in(group: Any, length: int | None = None) -> dict[str, Any]:
    """The members that hold text or numbers, one for each of ``length`` things."""
    members = {name: group.get(name) for name in group} if is_group(group) else {}
    return {
        name: node
        for name, node in members.items()
        if is_vector(node) and length in (None, node.shape[0])
    }


def is_vector(node: Any) -> bool:
    if not is_array(node) or node.shape[1:] not in ((), (1,)) or not node.shape:
        return False
    return is_text(node) or node.dtype.kind in "biuf"


def is_text(node: Any) -> bool:
    return bool(node.dtype.kind == "S" or (node.dtype.metadata or {}).get("vlen") in (str, bytes))


def read_vector(
    node: Any,
    rows: Indices | None = None,
    *,
    clean: Callable[[str], Any] = str,
    most_bytes: float = math.inf,
) -> tuple[NDArray[Any] | None, int]:
    """These ascending rows and the bytes that they take, or None once that is over ``most_bytes``.

    Equal texts share one string, but count each time, as they will when they are written.
    """
    rows = np.arange(len(node)) if rows is None else rows
    if not is_text(node):
        values = node[()].ravel()[rows].astype(node.dtype.newbyteorder("="))
        return (values if values.nbytes <= most_bytes else None), values.nbytes
    chunk = node.chunks[0] if node.chunks and node.dtype.kind == "S" else 1
    if chunk * node.dtype.itemsize > most_bytes:
        return None, 0
    check_room(2 * chunk * node.dtype.itemsize)
    texts, known, size = np.empty(len(rows), object), dict[bytes, Any](), 0
    done = 0
    for own in grouped(rows, chunk * max(_AT_ONCE // chunk, 1)) if len(rows) else ():
        cells = node[own[0] : own[-1] + 1].ravel()
        cells = (cells if len(cells) == len(own) else cells[own - own[0]]).tolist()
        new = {cell: clean(cell.decode(errors="replace")) for cell in set(cells).difference(known)}
        known |= new
        size += sum(map(len, cells)) + texts.itemsize * len(cells) + BYTES_PER_TEXT * len(new)
        if size > most_bytes:
            return None, size
        texts[done : (done := done + len(own))] = [known[cell] for cell in cells]
    return texts, size


def whole_vector(node: Any, clean: Callable[[str], Any] = str) -> NDArray[Any]:
    values, _ = read_vector(node, clean=clean)
    assert values is not None
    return values


def labelled(columns: Mapping[str, NDArray[Any]], ids: Sequence[str], length: int) -> pd.DataFrame:
    """A table under the first column of ``ids`` that it has, with any that have gaps last."""
    table = pd.DataFrame(dict(columns), pd.RangeIndex(length))
    present = [name for name in ids if name in table]
    if not present:
        return table.set_axis(pd.Index([""] * length, dtype=object))
    name = min(present, key=lambda name: (table[name].isna() | (table[name] == "")).any())
    return table.set_index(name).rename_axis(None)
