"""From the entries of a sparse matrix, in any order, to blocks of whole rows."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from bigex.engine.scratch import Spilled
from bigex.engine.streams import check_room
from bigex.formats.indexed import Indices, narrowed
from bigex.formats.request import StartOver
from bigex.kernels.entries import append_rows, count_repeats, scatter

#: The entries in a block, and those that are sorted at once on their way to scratch.
BLOCK_LENGTH, RUN_LENGTH = 2**20, 2**22
#: An entry as it is gathered and sorted, at most.
_BYTES_PER_ENTRY = 32


class Entries(NamedTuple):
    rows: NDArray[Any]
    columns: NDArray[Any]
    values: NDArray[Any]

    def transposed(self) -> "Entries":
        return Entries(self.columns, self.rows, self.values)

    def where(self, chosen: Any) -> "Entries":
        return Entries(*(part[chosen] for part in self))


class Rows(NamedTuple):
    """Rows as CSR keeps them, with ``starts`` that rise from 0. A cell may be repeated."""

    starts: NDArray[Any]
    columns: NDArray[Any]
    values: NDArray[Any]

    def block(self, width: int) -> tuple[csr_array, int]:
        """The rows with the entries of each cell summed, and how many fewer that leaves."""
        if (repeats := count_repeats(self.starts, self.columns, width)) < 0:
            raise ValueError(f"an entry lies outside the {width:,} places of its row")
        values = self.values.astype(np.float64) if repeats else self.values
        columns, starts = (
            part.astype(np.int32, copy=False) for part in (self.columns, self.starts)
        )
        block = csr_array((values, columns, starts), shape=(len(starts) - 1, width))
        if repeats:
            block.sum_duplicates()
        return block, repeats


def with_type(block: csr_array, dtype: str) -> csr_array:
    block.data = narrowed(block.data, dtype)
    return block


def joined(parts: Iterable[Entries]) -> Entries:
    return Entries(*map(np.concatenate, zip(*parts, strict=True)))


def renumbered(
    pieces: Iterable[Entries], shape: tuple[int, int], rows: Indices, columns: Indices
) -> Iterator[Entries]:
    """The entries of these rows and columns, numbered by their places in the two lists."""
    places: list[NDArray[np.int32] | None] = []
    for length, chosen in zip(shape, (rows, columns), strict=True):
        place = np.full(length, -1, np.int32)
        place[chosen] = np.arange(len(chosen))
        places.append(None if np.array_equal(place, np.arange(length)) else place)
    for piece in pieces:
        for axis, numbers in enumerate(places):
            if numbers is not None:
                piece = piece._replace(**{Entries._fields[axis]: numbers[piece[axis]]})
                piece = piece.where(piece[axis] >= 0)
        yield piece


def in_order(pieces: Iterable[Entries], height: int) -> Iterator[Rows]:
    """Entries that come row by row need no scratch. If these do not, reading starts over."""
    first, waiting = 0, Entries(*(np.empty(0, dtype) for dtype in ("int32", "int32", "float32")))
    for piece in pieces:
        if len(piece.rows):
            held = joined([waiting, piece])
            if (held.rows[1:] < held.rows[:-1]).any():
                raise StartOver({"is_unordered": True})
            check_room(len(waiting.rows) * _BYTES_PER_ENTRY)
            last = int(held.rows[-1])
            starts = held.rows.searchsorted(np.arange(first, last + 1, dtype=np.int32))
            if last > first:
                yield Rows(starts, held.columns[: starts[-1]], held.values[: starts[-1]])
            first, waiting = last, held.where(slice(starts[-1], None))
    yield Rows(waiting.rows.searchsorted(np.arange(first, height + 1)), *waiting[1:])


def in_any_order(pieces: Iterable[Entries], height: int) -> Iterator[Rows]:
    """Sort runs of entries into scratch, and then gather each block's rows from all of them."""
    check_room(RUN_LENGTH * _BYTES_PER_ENTRY)
    counts = np.zeros(height, np.int64)
    runs = [_Run(batch, counts) for batch in _batches(pieces)]
    starts, dtype = _starts(counts), runs[0].dtype if runs else np.float32
    cuts = np.flatnonzero(np.diff(starts[:-1] // BLOCK_LENGTH)) + 1
    for first, stop in pairwise([0, *cuts.tolist(), height]):
        check_room((length := int(starts[stop] - starts[first])) * _BYTES_PER_ENTRY)
        own = starts[first : stop + 1] - starts[first]
        rows, free = Rows(own, np.empty(length, np.int32), np.empty(length, dtype)), own.copy()
        for run in runs:
            run.copy(range(first, stop), free, rows)
        yield rows


class _Run:
    """Entries in scratch, as the CSR rows from the first to the last that has any.

    Making one adds its entries to the ``counts`` of their rows.
    """

    def __init__(self, pieces: list[Entries], counts: NDArray[np.int64]) -> None:
        first = min(int(piece.rows.min()) for piece in pieces)
        stop = max(int(piece.rows.max()) for piece in pieces) + 1
        own = np.zeros(stop - first, np.int64)
        for piece in pieces:
            own += np.bincount(piece.rows - first, minlength=len(own))
        counts[first:stop] += own
        self._rows, self.dtype = range(first, stop), pieces[0].values.dtype
        starts = _starts(own).astype(np.int32)
        to, free = (np.empty(starts[-1], np.int32), np.empty(starts[-1], self.dtype)), starts.copy()
        while pieces:
            piece = pieces.pop()
            scatter(piece.rows - first, piece.columns, piece.values, free, to)
        self._parts = [Spilled(part) for part in (starts, *to)]

    def copy(self, rows: range, free: NDArray[np.int64], to: Rows) -> None:
        first, stop = max(rows.start, self._rows.start), min(rows.stop, self._rows.stop)
        if first < stop:
            starts, columns, values = (part() for part in self._parts)
            starts = starts[first - self._rows.start : stop - self._rows.start + 1]
            append_rows(starts, columns, values, free[first - rows.start :], (to[1], to[2]))


def _batches(pieces: Iterable[Entries]) -> Iterator[list[Entries]]:
    batch: list[Entries] = []
    length = 0
    for piece in pieces:
        if len(piece.rows):
            batch.append(piece)
        if (length := length + len(piece.rows)) >= RUN_LENGTH:
            yield batch
            batch, length = [], 0
    if batch:
        yield batch


def _starts(counts: NDArray[np.int64]) -> NDArray[np.int64]:
    return np.concatenate([[0], np.cumsum(counts)])
