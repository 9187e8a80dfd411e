"""The ways in which the values of a chunk become bytes. ``schema`` names each one's Zarr codecs."""

from typing import Any

import numpy as np
from numcodecs import Blosc, blosc
from numpy.typing import DTypeLike, NDArray

from bigex.kernels.scales import LARGEST_LOGGED, Seen, survey
from bigex.store import checksums
from bigex.store.entries import Entries
from bigex.store.schema import BLOSC_LEVEL

Places = NDArray[np.intp] | slice

#: The most that Blosc adds to what does not shrink.
OVERHEAD = 16
#: Floats are compressed if this share of them is zero or missing, which shrinks them threefold.
SPARSE_SHARE = 0.75

# Blosc's own threads would multiply with ours, and would take turns at a lock.
blosc.use_threads = False


class NoCounts(Exception):
    """Raised on a value that int32 would change."""


class Raw:
    """Floats as they are. Like each encoding, it reuses its buffers from chunk to chunk."""

    def __init__(self, chunks: tuple[int, int], dtype: DTypeLike) -> None:
        dtype = np.dtype(dtype).newbyteorder("<")
        self._file = np.empty(chunks[0] * chunks[1] * dtype.itemsize + checksums.SIZE, np.uint8)
        self._floats = self._file[: -checksums.SIZE].view(dtype).reshape(chunks)

    def encode(self, part: NDArray[Any], seen: Seen) -> tuple[memoryview, Seen]:
        """A chunk's file, with room for its checksum, and what has now been ``seen`` of the scale.

        ``part`` is samples × genes, and smaller than a chunk at the edges.
        """
        if part.shape != self._floats.shape:
            self._floats.fill(np.nan)
        target = self._floats[: part.shape[0], : part.shape[1]]
        if part.strides[1] > part.strides[0]:
            _transpose_into(target, part.T)
        else:
            target[:] = part
        return self._file.data, survey(self._floats, seen)

    def decode(
        self, content: memoryview, samples: Places, genes: Places, out: NDArray[Any]
    ) -> None:
        """Put these samples × genes of a chunk in ``out``."""
        chunk = np.frombuffer(content, self._floats.dtype).reshape(self._floats.shape)
        out[:] = chunk[samples][:, genes]


class Sparse(Raw):
    """Floats that are mostly zeros. Shuffling would spread each other value over four places."""

    def encode(self, part: NDArray[Any], seen: Seen) -> tuple[memoryview, Seen]:
        _, seen = super().encode(part, seen)
        return _compressed(self._floats, Blosc.NOSHUFFLE), seen

    def decode(
        self, content: memoryview, samples: Places, genes: Places, out: NDArray[Any]
    ) -> None:
        blosc.decompress(content, self._floats)
        out[:] = self._floats[samples][:, genes]


class Counts:
    """Integers, gene by gene, since a gene's counts are more alike than a sample's."""

    def __init__(self, chunks: tuple[int, int], dtype: DTypeLike) -> None:
        self._floats, self._counts = np.empty(chunks[::-1], dtype), np.empty(chunks[::-1], "<i4")

    def encode(self, part: NDArray[Any], seen: Seen) -> tuple[memoryview, Seen]:
        from bigex.kernels.integers import to_integers

        if part.T.shape != self._floats.shape:
            self._floats.fill(np.nan)
        _transpose_into(self._floats[: part.shape[1], : part.shape[0]], part)
        if (largest := to_integers(self._floats.ravel(), self._counts.ravel())) < 0:
            raise NoCounts
        seen |= Seen.LARGE if largest > LARGEST_LOGGED else Seen.NOTHING
        return _compressed(self._counts, Blosc.SHUFFLE), seen

    def decode(
        self, content: memoryview, samples: Places, genes: Places, out: NDArray[Any]
    ) -> None:
        blosc.decompress(content, self._counts)
        if isinstance(samples, slice):
            _transpose_into(out, self._counts[genes, samples])
            return
        chosen = self._counts[genes]
        every = self._floats.ravel()[: chosen.size].reshape(chosen.T.shape)
        _transpose_into(every, chosen)
        out[:] = every[samples]


ENCODINGS: dict[str, type[Raw] | type[Counts]] = {"raw": Raw, "sparse": Sparse, "counts": Counts}


def suited(values: NDArray[Any] | Entries) -> tuple[bool, bool]:
    """Whether a block looks like counts, and whether it looks sparse, by some of its values.

    >>> suited(np.array([[0, 0, np.nan, 0.5]])), suited(np.array([[0, 3, 5]]))
    ((False, True), (True, False))
    """
    # Odd steps do not fall in with columns that alternate.
    some = np.asarray(values[:: values.shape[0] // 32 | 1, :: values.shape[1] // 256 | 1])
    return Seen.NO_COUNT not in survey(some), bool((abs(some) > 0).mean() <= 1 - SPARSE_SHARE)


def _transpose_into(target: NDArray[Any], source: NDArray[Any]) -> None:
    from bigex.kernels.tiles import transpose_into  # reading floats does without Numba

    transpose_into(target, source)


def _compressed(chunk: NDArray[Any], shuffle: int) -> memoryview:
    content = Blosc("lz4", BLOSC_LEVEL, shuffle).encode(chunk)
    return memoryview(bytearray().join([content, bytes(checksums.SIZE)]))
