"""Write the chunks of values, a slab of them at a time.

No slab waits to learn what the others hold: each takes the encoding that suits it. A Zarr array
has only one, so at the end, the chunks that differ from the rest are read back and written again.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bigex.engine.threads import threaded
from bigex.kernels.scales import Seen
from bigex.store import checksums
from bigex.store.chunks import Grid
from bigex.store.encodings import ENCODINGS, NoCounts, suited
from bigex.store.entries import Entries
from bigex.store.location import Location
from bigex.store.schema import CHUNKS, chunk_key, grid_shape

Slab = NDArray[Any] | Entries
#: What is known of each chunk that has been written, in the shape of their grid.
Records = NDArray[np.void]
_RECORD = np.dtype(
    [("checksum", "u4"), ("size", "u4"), ("encoding", "S6"), ("is_sparse", "?"), ("seen", "u1")]
)


@dataclass(frozen=True)
class Written:
    shape: tuple[int, int]
    grid: Grid
    size: int


def write_slab(
    values: Slab, folder: Location | None, chunks: tuple[int, int], corner: tuple[int, int]
) -> Records:
    """Write samples × genes as whole chunks, the first at ``corner`` of the grid.

    Without a folder it is a trial, which writes nothing. The folder of all chunks must exist, so
    that a task that outlives a failed job leaves nothing.
    """
    like_counts, is_sparse = suited(values)
    floats = "sparse" if is_sparse else "raw"
    try:
        records = write_as("counts" if like_counts else floats, values, folder, chunks, corner)
    except NoCounts:
        records = write_as(floats, values, folder, chunks, corner)
    records["is_sparse"] = is_sparse
    return records


def write_as(
    encoding: str,
    values: Slab,
    folder: Location | None,
    chunks: tuple[int, int],
    corner: tuple[int, int],
) -> Records:
    (height, width), encode = chunks, ENCODINGS[encoding](chunks, values.dtype).encode
    records, seen = np.empty(grid_shape(values.shape, chunks), _RECORD), Seen.NOTHING
    for row, column in np.ndindex(records.shape):
        part = values[row * height : (row + 1) * height, column * width : (column + 1) * width]
        file, seen = encode(np.asarray(part), seen)
        records[row, column] = checksums.seal(file), len(file), encoding, encoding == "sparse", seen
        if folder and column == 0:
            (folder / f"{CHUNKS}/{corner[0] + row}").make_folder()
        if folder:
            key = chunk_key(corner[0] + row, corner[1] + column)
            (folder / key).write_bytes(file, make_folders=False)
    return records


def common_encoding(records: Records) -> str:
    """The one that a store of these chunks gets."""
    if (records["encoding"] == b"counts").all():
        return "counts"
    return "sparse" if records["is_sparse"].mean() > 0.5 else "raw"


def settled(
    folder: Location, shape: tuple[int, ...], chunks: tuple[int, int], dtype: str, records: Records
) -> Written:
    """Bring every chunk to one encoding."""
    encoding, seen = (
        common_encoding(records),
        Seen(int(np.bitwise_or.reduce(records["seen"], None))),
    )
    grid = Grid(folder, chunks, dtype, encoding, records["checksum"], scale=seen.scale())

    def rewrite(place: tuple[int, int]) -> None:
        axes = zip(shape, place, chunks, strict=True)
        held = (range(length)[at * step : (at + 1) * step] for length, at, step in axes)
        values = replace(grid, encoding=records[place]["encoding"].decode()).read(*held)
        [[records[place]]] = write_as(encoding, values, folder, chunks, place)

    if len(others := np.argwhere(records["encoding"] != encoding.encode())):
        list(threaded(rewrite, [(row, column) for row, column in others.tolist()]))
    grid = replace(grid, expected=records["checksum"].copy())
    return Written((shape[0], shape[1]), grid, int(records["size"].sum()))
