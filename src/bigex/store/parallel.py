"""Write a Dask array, on threads or on a cluster. One task owns each chunk."""

import functools
import operator
from collections.abc import Callable
from typing import Any

import dask.array as da
import numpy as np
from numpy.typing import DTypeLike

from bigex.engine import budget
from bigex.engine.graphs import dense, from_bands, spans
from bigex.engine.reductions import reduce
from bigex.errors import BigexError
from bigex.kernels.reductions import Reduction
from bigex.store.chunks import Loader, chunk_shape
from bigex.store.entries import Entries
from bigex.store.location import Location
from bigex.store.precision import as_float
from bigex.store.room import check_room, free_bytes
from bigex.store.schema import CHECKSUMS, CHUNKS
from bigex.store.slabs import Records, Slab, Written, settled, write_slab
from bigex.store.source import Axis
from bigex.store.streaming import check_length

#: How many bands show how far a matrix shrinks, where that decides whether it fits the disk.
_SAMPLED = 8
#: The other bands are taken to shrink at most this much further.
_DOUBT = 1.25


def write_array(x: da.Array, rows_are: Axis, folder: Location) -> Written:
    """Write as float32, and once more as float64 if any band turns out to need it."""
    check_length(x.shape[0], rows_are)
    written = _write(x, rows_are, folder, "float32")
    if written is None:
        (folder / CHUNKS).remove()
        (folder / CHUNKS).make_folder()
        written = _write(x, rows_are, folder, "float64")
    assert written is not None
    return written


def load_lazily(
    loader: Callable[[slice], Loader], shape: tuple[int, ...], dtype: DTypeLike, rows_are: Axis
) -> da.Array:
    """A matrix in bands that end where chunks will. ``loader(rows)`` gives what loads each."""
    check_length(shape[0], rows_are)
    check_length(shape[1], "gene" if rows_are == "sample" else "sample")
    row_bytes = shape[1] * max(np.dtype(dtype).itemsize, 4)
    step = _chunks(shape, row_bytes, rows_are, "float32")[rows_are == "gene"]
    height = step * max(budget.band_rows(row_bytes) // step, 1)
    heights = [min(height, shape[0] - start) for start in range(0, shape[0], height)]
    return from_bands([loader(rows) for rows in spans(heights)], heights, shape[1], dtype)


def _chunks(shape: tuple[int, ...], row_bytes: int, rows_are: Axis, dtype: str) -> tuple[int, int]:
    itemsize = np.dtype(dtype).itemsize
    if rows_are == "sample":
        return chunk_shape(shape[0], shape[1], itemsize)
    widest = budget.band_rows(max(row_bytes, shape[1] * itemsize), budget.LARGEST_BAND)
    return chunk_shape(shape[1], shape[0], itemsize, widest=widest)


def _write(x: da.Array, rows_are: Axis, folder: Location, dtype: str) -> Written | None:
    by_gene = rows_are == "gene"
    chunks = _chunks(x.shape, x.shape[1] * x.itemsize, rows_are, dtype)
    x = _aligned(x, chunks[by_gene])
    write = functools.partial(_write_bands, chunks=chunks, stored=dtype, by_gene=by_gene)
    if x.size * np.dtype(dtype).itemsize > free_bytes(folder):
        bands = np.unique(np.linspace(0, x.numblocks[0] - 1, _SAMPLED).astype(int))
        if (trial := write(some := x.blocks[bands], None)) is None:
            return None
        check_room(folder, trial, len(x) / len(some), _DOUBT)
    if (records := write(x, folder)) is None:
        return None
    return settled(folder, x.shape[::-1] if by_gene else x.shape, chunks, dtype, records)


def _write_bands(x: da.Array, folder: Location | None, **how: Any) -> Records | None:
    writing = Reduction(_write_band, operator.or_, 0, whole_samples=True)
    if not how["by_gene"]:  # or the engine would make a sparse band dense
        x = x.map_blocks(_as_slab, meta=np.empty((0, 0), x.dtype))
    parts = reduce(writing, x, range(len(x)), folder=folder, **how)
    if any(part is None for part in parts.values()):
        return None
    return np.concatenate([parts[start] for start in sorted(parts)], axis=int(how["by_gene"]))


def _as_slab(band: Any) -> Any:
    return Entries.of(band.tocsr()) if hasattr(band, "tocsr") else band


def _aligned(x: da.Array, step: int) -> da.Array:
    """The same matrix, in bands that end where chunks do."""
    most = budget.band_rows(x.shape[1] * x.itemsize)
    if x.numblocks[1] == 1 and x.chunksize[0] <= max(most, step):
        if not any(height % step for height in x.chunks[0][:-1]):
            return x
        most = int(x.chunksize[0])
    x = x.map_blocks(dense, meta=np.empty((0, 0), x.dtype))  # a loader may give a sparse band
    aligned: da.Array = x.rechunk((step * max(most // step, 1), -1))
    return aligned


def _write_band(
    band: Slab,
    rows: range,
    *,
    folder: Location | None,
    chunks: tuple[int, int],
    stored: str,
    by_gene: bool,
) -> dict[int, Records | None]:
    if folder and (folder / CHECKSUMS).kind() is None:
        raise BigexError(
            "The workers cannot see the folder that is being written. Choose a destination on a "
            "shared file system, or on object storage."
        )
    values = band.as_float(stored) if isinstance(band, Entries) else as_float(band, stored)
    if values is None:  # an error would leave other workers writing float32 into the next attempt
        return {rows.start: None}
    first, rest = divmod(rows.start, chunks[by_gene])
    assert rest == 0, "two tasks would share a chunk"
    values, corner = (np.transpose(values), (0, first)) if by_gene else (values, (first, 0))
    return {rows.start: write_slab(values, folder, chunks, corner)}
