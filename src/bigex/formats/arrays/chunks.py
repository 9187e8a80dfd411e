"""Parts of an array in a file, read so that no compressed chunk is inflated twice."""

import math
import zlib
from collections.abc import Sequence
from contextlib import suppress
from itertools import product
from typing import Any

import numpy as np
from numcodecs import Shuffle
from numpy.typing import NDArray

from bigex.formats.arrays.opening import is_in_zarr
from bigex.formats.indexed import Indices
from bigex.store.chunks import compact

_inflater: Any = zlib
with suppress(ModuleNotFoundError):  # xopen brings it on the processors that it is made for
    from isal import isal_zlib as _inflater

_DEFLATE, _SHUFFLE = 1, 2
#: A call to h5py or zarr costs as much as reading about this many values.
WORTH_A_CALL = 2**16


class Chunked:
    """``unit`` is the shape that is read at once: a chunk, or several if they are not compressed.

    HDF5 inflates with zlib, under one lock for all threads. So its usual filters are undone here.
    """

    def __init__(self, node: Any) -> None:
        self.node, self.shape, self._stored = node, tuple(node.shape), node.dtype
        self.dtype: np.dtype[Any] = node.dtype.newbyteorder("=")
        self._filters = [] if is_in_zarr(node) else _filters(node)
        self.is_packed = is_in_zarr(node) or bool(self._filters)
        is_usual = self._filters in ([_DEFLATE], [_SHUFFLE, _DEFLATE])
        self._is_direct = is_usual and self.dtype.kind in "iuf"
        height, *rest = node.chunks or (1, *self.shape[1:])
        times = 1 if self._is_direct else max(WORTH_A_CALL // (height * math.prod(rest)), 1)
        self.unit: tuple[int, ...] = (height * times, *rest)

    def take(self, *wanted: Indices) -> NDArray[Any]:
        """The values at these ascending positions along each axis."""
        values = np.empty([len(own) for own in wanted], self.dtype)
        for cuts in product(*map(_cuts, wanted, self.unit)):
            spans, insides, places = zip(*cuts, strict=True)
            part = self._read(spans)
            for axis, inside in enumerate(insides):
                part = part[(slice(None),) * axis + (inside,)]
            values[places] = part
        return values

    def between(self, start: int, stop: int) -> NDArray[Any]:
        """A run of a vector."""
        if not self._is_direct or start == stop:
            return np.asarray(self.node[start:stop], self.dtype)
        (size,) = self.unit
        edges = range(start - start % size, stop, size)
        parts = [self._read([slice(max(at, start), min(at + size, stop))]) for at in edges]
        return np.concatenate(parts, dtype=self.dtype)

    def _read(self, spans: Sequence[slice]) -> Any:
        """A part of one unit."""
        if self._is_direct:
            pairs = list(zip(spans, self.unit, strict=True))
            corner = tuple(span.start - span.start % size for span, size in pairs)
            if (chunk := self._inflated(corner)) is not None:
                pairs = list(zip(spans, corner, strict=True))
                return chunk[tuple(slice(span.start - at, span.stop - at) for span, at in pairs)]
        return self.node[tuple(spans)]

    def _inflated(self, corner: tuple[int, ...]) -> NDArray[Any] | None:
        """None for a chunk that was never written, or is stored in a way of its own."""
        try:
            skipped, packed = self.node.id.read_direct_chunk(corner)
        except (RuntimeError, OSError):
            return None
        if skipped:
            return None
        size = math.prod(self.unit) * self.dtype.itemsize
        inflater = _inflater.decompressobj()
        try:
            content = inflater.decompress(packed, size + 1)
        except _inflater.error as error:
            raise ValueError(f"{self.node.name} does not inflate ({error})") from None
        if len(content) != size or not inflater.eof:
            return None
        if _SHUFFLE in self._filters:
            content = Shuffle(self.dtype.itemsize).decode(content)
        return np.frombuffer(content, self._stored).reshape(self.unit)


class Cursor:
    """Reads ascending runs of a vector, keeping the rest of the last chunk for the next run.

    Zarr reads a chunk that is lost as zeros. ``met_blank`` tells whether one may have been.
    """

    def __init__(self, vector: Chunked) -> None:
        self._vector, self._end, self.met_blank = vector, 0, False
        self._rest: NDArray[Any] = np.empty(0, vector.dtype)

    def between(self, start: int, stop: int) -> NDArray[Any]:
        if not self._vector.is_packed:
            return self._vector.between(start, stop)
        held = self._rest[len(self._rest) - max(self._end - start, 0) :]
        if stop > self._end:
            (unit,), node = self._vector.unit, self._vector.node
            first = max(start - start % unit, self._end)
            end = min(stop + -stop % unit, self._vector.shape[0])
            fresh = self._vector.between(first, end)
            if is_in_zarr(node):
                chunks = np.split(fresh, range(node.chunks[0], len(fresh), node.chunks[0]))
                self.met_blank |= any(len(chunk) and not chunk.any() for chunk in chunks)
            fresh = fresh[max(start - first, 0) :]
            held, self._end = np.concatenate([held, fresh]) if len(held) else fresh, end
        self._rest = held[stop - start :]
        return held[: stop - start]


def grouped(positions: Indices, size: int) -> list[Indices]:
    """Ascending positions, cut at each multiple of ``size``."""
    return np.split(positions, np.flatnonzero(np.diff(positions // size)) + 1)


def _cuts(positions: Indices, size: int) -> list[tuple[slice, Any, slice]]:
    """For each unit along an axis: what to read, what to keep of that, and where that goes."""
    cuts, done = [], 0
    for own in grouped(positions, size):
        first, stop = int(own[0]), int(own[-1]) + 1
        cuts.append(
            (slice(first, stop), compact(own - first), slice(done, done := done + len(own)))
        )
    return cuts


def _filters(node: Any) -> list[int]:
    settings = node.id.get_create_plist()
    return [settings.get_filter(at)[0] for at in range(settings.get_nfilters())]
