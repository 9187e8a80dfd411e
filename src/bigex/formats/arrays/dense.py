"""A dense matrix in a file, read in strips that are whole chunks high."""

from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import islice, product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bigex.engine.scratch import InMemory, Spilled
from bigex.engine.streams import slab_rows, streamed
from bigex.formats.arrays.chunks import Chunked, grouped
from bigex.formats.arrays.stored import Stored
from bigex.formats.indexed import Indices, narrowed
from bigex.formats.orientation import OTHER
from bigex.formats.request import Request
from bigex.progress import track
from bigex.store.location import Location
from bigex.store.source import Axis

#: What one thread reads at a time, unless a chunk has more.
TILE_VALUES = 2**20
_TILE_ROOM = 16 * TILE_VALUES
#: A strip of samples up to this size is read whatever a strip of genes would take.
MODEST_STRIP = 2**23


class Dense(Stored):
    def __init__(self, file: Location, node: Any, rows_are: Axis, request: Request) -> None:
        self._rows_are, self._way = rows_are, 1 if rows_are == "sample" else -1
        super().__init__(file, node, node, node.shape[:: self._way], request)
        if 0 not in self.shape:
            array = Chunked(node)
            self._unit, self._is_packed = array.unit[:: self._way], array.is_packed

    def __call__(self, samples: Indices, genes: Indices, *, as_stream: bool) -> tuple[Axis, Any]:
        by_sample = min(self._unit[0], len(samples)) * len(genes)
        by_gene = min(self._unit[1], len(genes)) * len(samples)
        rows_are: Axis = "sample"
        rows, columns, unit = samples, genes, self._unit
        if by_sample > max(8 * by_gene, MODEST_STRIP):
            rows_are, rows, columns, unit = OTHER[rows_are], genes, samples, unit[::-1]
        # A band inflates the chunks at its edges once more than a stream does.
        is_shared_out = self._on_cluster and unit[0] * len(columns) <= MODEST_STRIP
        if not as_stream and (is_shared_out or not self._is_packed):
            return rows_are, self._lazily(rows_are, rows, columns)
        return rows_are, self._stream(rows_are, rows, columns, unit)

    def _band(self, node: Any, rows_are: Axis, rows: Indices, columns: Indices) -> NDArray[Any]:
        array = Chunked(node)
        if rows_are == self._rows_are:
            return array.take(rows, columns)
        return array.take(columns, rows).T

    def _stream(
        self, rows_are: Axis, rows: Indices, columns: Indices, unit: tuple[int, ...]
    ) -> Iterator[NDArray[Any]]:
        """A strip comes in tiles, side by side. They wait in scratch if the strip is too large."""
        height = unit[0] * max(TILE_VALUES // (unit[0] * len(columns)), 1)
        strips = grouped(rows, height)
        tallest = max(map(len, strips))
        width = unit[1] * max(TILE_VALUES // (tallest * unit[1]), 1)
        groups = [columns] if tallest * len(columns) <= TILE_VALUES else grouped(columns, width)
        itemsize = np.dtype(self._dtype).itemsize
        keep: Callable[[NDArray[Any]], Callable[[], NDArray[Any]]] = InMemory
        if tallest > slab_rows(len(columns) * itemsize):
            keep = Spilled
        step = max(TILE_VALUES // len(columns), 1)
        tile_bytes = max((itemsize + self._stored.itemsize) * unit[0] * unit[1], _TILE_ROOM)

        with self._node() as node, track() as report:

            def read(tile: tuple[Indices, Indices]) -> NDArray[Any]:
                return narrowed(self._band(node, rows_are, *tile), self._dtype)

            with closing(streamed(read, product(strips, groups), tile_bytes, 0)) as tiles:
                for done, strip in enumerate(strips):
                    report(done / len(strips))
                    if len(groups) == 1:
                        yield next(tiles)
                        continue
                    held = [keep(tile) for tile in islice(tiles, len(groups))]
                    for start in range(0, len(strip), step):
                        yield np.hstack([tile()[start : start + step].copy() for tile in held])
                    held.clear()
