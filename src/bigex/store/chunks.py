"""The grid of chunks that holds the values: its shape, and reading its files."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bigex.store import checksums
from bigex.store.encodings import ENCODINGS, OVERHEAD
from bigex.store.location import Location
from bigex.store.schema import CHECKSUMS, DamagedStore, Header, chunk_key, grid_shape

Checksums = NDArray[np.uint32]
Indices = NDArray[np.intp]
Positions = range | Indices
Loader = Callable[[], NDArray[Any]]

#: A chunk is checked and copied while it is in the processor's cache.
CHUNK_BYTES = 2**20
#: The chunks that hold the same samples. A reader holds at least this much.
ROW_BYTES = 16 * 2**20
TALLEST = 4096
#: Stands in for a number of genes that is not known yet.
USUAL_GENES = 60_000


def chunk_shape(
    n_samples: int | None, n_genes: int | None, itemsize: int, *, widest: int | None = None
) -> tuple[int, int]:
    """Choose chunks that split the known lengths evenly and span at most ``widest`` genes.

    >>> chunk_shape(8_555, 56_238, 4), chunk_shape(500, 850_000, 4), chunk_shape(500_000, 2_000, 4)
    ((74, 3515), (4, 65385), (2093, 125))
    """
    height = min(max(ROW_BYTES // ((n_genes or USUAL_GENES) * itemsize), 1), TALLEST)
    if widest and height * widest * itemsize < CHUNK_BYTES // 4:
        height = 2 * height if n_genes else CHUNK_BYTES // 4 // (widest * itemsize)
    height = _even(n_samples, height)
    width = max(CHUNK_BYTES // (height * itemsize), 1)
    return height, _even(n_genes, min(width, widest or width))


def _even(length: int | None, most: int) -> int:
    return math.ceil(length / math.ceil(length / most)) if length else most


@dataclass(frozen=True)
class Grid:
    """The rows of chunks from ``first_row`` on, with the checksum that each chunk must have."""

    folder: Location
    chunks: tuple[int, int]
    dtype: str
    encoding: str
    expected: Checksums
    first_row: int = 0
    scale: str | None = None

    def read(self, samples: Positions, genes: Positions) -> NDArray[Any]:
        """Read these samples × genes, in any order, from only the chunks that hold them."""
        values = np.empty((len(samples), len(genes)), self.dtype)
        columns = list(_by_chunk(genes, self.chunks[1]))
        parts = [(row, column) for row in _by_chunk(samples, self.chunks[0]) for column in columns]
        files = self.files([(row[0], column[0]) for row, column in parts])
        decode = ENCODINGS[self.encoding](self.chunks, self.dtype).decode
        for (row, column), (key, file, fault) in zip(parts, files, strict=True):
            if fault or file is None:
                raise DamagedStore(self.folder, f"chunk {key} {fault}")
            content, places = file[: -checksums.SIZE], (row[2], column[2])
            n_slices = sum(isinstance(place, slice) for place in places)
            if n_slices == 2:
                decode(content, row[1], column[1], values[places])
            else:
                part = np.empty([*map(_length, places)], self.dtype)
                decode(content, row[1], column[1], part)
                values[places if n_slices else np.ix_(*places)] = part
        return values

    def files(
        self, places: list[tuple[int, int]]
    ) -> Iterator[tuple[str, memoryview | None, str | None]]:
        """The key, the content and the fault, if it has one, of the chunk at each place."""
        keys = [chunk_key(*place) for place in places]
        size = math.prod(self.chunks) * np.dtype(self.dtype).itemsize + checksums.SIZE
        files = self.folder.read_each(keys, size + OVERHEAD)
        for key, (row, column), file in zip(keys, places, files, strict=True):
            yield key, file, checksums.fault(file, self.expected[row - self.first_row, column])


def recorded_scale(values: Any) -> str | None:
    """The scale of the store that an array selects from, if it does and the store knows it."""
    selection = getattr(values, "selections", {}).get(getattr(values, "name", ""))
    return selection.grid.scale if selection else None


def as_indices(held: Positions) -> Indices:
    return np.arange(held.start, held.stop, held.step) if isinstance(held, range) else held


def _by_chunk(wanted: Positions, size: int) -> Iterator[tuple[int, Any, Any]]:
    """For each chunk along an axis: its number, the places in it, and those in ``wanted``."""
    if isinstance(wanted, range) and wanted.step == 1:
        for edge in range(wanted.start // size * size, wanted.stop, size):
            start, stop = max(edge, wanted.start), min(edge + size, wanted.stop)
            inside = slice(start - edge, stop - edge)
            yield edge // size, inside, slice(start - wanted.start, stop - wanted.start)
        return
    wanted = as_indices(wanted)
    numbers = wanted // size
    order = np.argsort(numbers, kind="stable")
    for places in np.split(order, np.flatnonzero(np.diff(numbers[order])) + 1):
        if len(places):
            yield int(numbers[places[0]]), compact(wanted[places] % size), compact(places)


def _length(places: Indices | slice) -> int:
    return int(places.stop - places.start) if isinstance(places, slice) else len(places)


def compact(indices: Indices) -> Indices | slice:
    """A run of indices as a slice, which selects without copying."""
    is_run = len(indices) and (np.diff(indices) == 1).all()
    return slice(indices[0], indices[-1] + 1) if is_run else indices


def open_grid(folder: Location, header: Header) -> Grid:
    content = checksums.read_sealed(folder, CHECKSUMS, header.checksum)
    expected = np.frombuffer(content, "<u4").reshape(grid_shape(header.shape, header.chunks))
    return Grid(folder, header.chunks, header.dtype, header.encoding, expected, scale=header.scale)
