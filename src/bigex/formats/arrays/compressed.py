"""A sparse matrix in a file, as the vectors ``data``, ``indices`` and ``indptr`` of CSR or CSC."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.sparse import csr_array, vstack

from bigex.engine.streams import check_room
from bigex.formats import sparse
from bigex.formats.arrays.chunks import WORTH_A_CALL, Chunked, Cursor
from bigex.formats.arrays.opening import is_group
from bigex.formats.arrays.stored import Stored
from bigex.formats.indexed import Indices, narrowed
from bigex.formats.request import Request
from bigex.progress import track
from bigex.store.location import Location
from bigex.store.source import Axis

_VECTORS = ("data", "indices", "indptr")
#: The last chunk of each vector, and the next as it is inflated.
_CHUNKS_HELD = 3


def is_compressed(node: Any) -> bool:
    return is_group(node) and all(name in node for name in _VECTORS)


class Compressed(Stored):
    """Its blocks are sparse rows of samples. If the file's rows are genes, by way of scratch."""

    def __init__(
        self, file: Location, node: Any, rows_are: Axis, shape: Any, request: Request
    ) -> None:
        super().__init__(file, node, node["data"], tuple(map(int, shape)), request)
        self._rows_are = rows_are
        height, self._width = self.shape[:: 1 if rows_are == "sample" else -1]
        data, indices, starts = (Chunked(node[name]) for name in _VECTORS)
        self._length = min(data.shape[0], indices.shape[0])
        if starts.shape != (height + 1,):
            raise ValueError(
                f"{node.name} has {starts.shape[0] - 1:,} of its {height:,} {rows_are}s"
            )
        if int(starts.node[height]) != self._length or int(starts.node[0]):
            raise ValueError(f"the {rows_are}s of {node.name} do not add up to its entries")
        self._is_packed = data.is_packed or indices.is_packed
        self._chunk_length = max(data.unit[0], indices.unit[0]) if self._is_packed else 0

    def __call__(self, samples: Indices, genes: Indices, *, as_stream: bool) -> tuple[Axis, Any]:
        if self._rows_are == "gene":
            return "sample", self._transposed(samples, genes)
        is_shared_out = self._on_cluster and self._chunk_length <= sparse.BLOCK_LENGTH
        if not as_stream and (is_shared_out or not self._is_packed):
            return "sample", self._lazily("sample", samples, genes)
        blocks = self._stream(samples)
        return "sample", (sparse.with_type(_taken(own, genes), self._dtype) for own, _ in blocks)

    def _band(self, node: Any, rows_are: Axis, rows: Indices, columns: Indices) -> csr_array:
        blocks = [_taken(block, columns) for block, _ in self._blocks(node, rows)]
        return blocks[0] if len(blocks) == 1 else vstack(blocks, format="csr")

    def _stream(self, rows: Indices) -> Iterator[tuple[csr_array, Indices]]:
        check_room(_CHUNKS_HELD * self._chunk_length * (self._stored.itemsize + 8))
        with self._node() as node, track() as report:
            for block, own in self._blocks(node, rows):
                yield block, own
                report(rows.searchsorted(own[-1]) / len(rows))

    def _transposed(self, samples: Indices, genes: Indices) -> Iterator[csr_array]:
        def entries() -> Iterator[sparse.Entries]:
            for block, own in self._stream(np.sort(genes)):
                columns = np.repeat(own.astype(np.int32), np.diff(block.indptr))
                yield sparse.Entries(block.indices, columns, narrowed(block.data, self._dtype))

        chosen = sparse.renumbered(entries(), self.shape, samples, genes)
        for rows in sparse.in_any_order(chosen, len(samples)):
            yield sparse.with_type(rows.block(len(genes))[0], self._dtype)

    def _blocks(self, node: Any, rows: Indices) -> Iterator[tuple[csr_array, Indices]]:
        """These rows of the file, a block at a time. A wide gap between two of them is not read."""
        first = int(rows[0])
        starts = Chunked(node["indptr"]).between(first, int(rows[-1]) + 2).astype(np.int64)
        if (np.diff(starts) < 0).any() or starts[0] < 0 or starts[-1] > self._length:
            raise ValueError(f"the {self._rows_are}s of {self.name} overlap")
        data, indices = (Cursor(Chunked(node[name])) for name in _VECTORS[:2])
        begins, ends = starts[rows - first], starts[rows - first + 1]
        is_apart = begins[1:] - ends[:-1] > WORTH_A_CALL
        is_full = np.diff((begins - begins[0]) // sparse.BLOCK_LENGTH) > 0
        for own in np.split(rows, np.flatnonzero(is_apart | is_full) + 1):
            edges = starts[own[0] - first : own[-1] - first + 2]
            span = int(edges[0]), int(edges[-1])
            columns, values = _for_scipy(indices.between(*span)), _for_scipy(data.between(*span))
            if columns.dtype.kind not in "iu":
                columns = columns.astype(np.int64)
            block, repeats = sparse.Rows(edges - edges[0], columns, values).block(self._width)
            if data.met_blank or (repeats and indices.met_blank):
                raise ValueError(
                    f"a chunk of {self.name} is lost, or has only zeros, which "
                    "X.eliminate_zeros() leaves out"
                )
            yield (block if len(own) == block.shape[0] else block[own - own[0]]), own


def _taken(block: csr_array, columns: Indices) -> csr_array:
    return block if np.array_equal(columns, np.arange(block.shape[1])) else block[:, columns]


def _for_scipy(values: Any) -> Any:
    return values.astype(np.float32) if values.dtype == np.float16 else values
