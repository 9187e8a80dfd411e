"""Text that repeats, as numbers: each distinct string is kept once."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from bigex.kernels.interning import EMPTY, intern_rows, rehash


class Interner:
    """Numbers rows of ``width`` cells by what the ``wanted`` ones hold, in order of appearance.

    >>> genes = Interner([0], 2)
    >>> genes.codes(b"TP53\\0a\\0MYC\\0a\\0TP53\\0b\\0").tolist(), genes.columns()
    ([0, 1, 0], [['TP53', 'MYC']])
    """

    def __init__(self, wanted: Sequence[int], width: int) -> None:
        self._wanted = np.isin(np.arange(width), wanted)
        self._arena, self._edges = np.empty(0, np.uint8), np.zeros(1, np.int64)
        self._slots, self._count = np.empty(0, np.int32), 0

    def __len__(self) -> int:
        return self._count

    @property
    def n_bytes(self) -> int:
        return int(self._edges[self._count])

    def codes(self, cells: bytes) -> NDArray[np.int32]:
        """``cells`` are whole rows, and each cell ends in NUL."""
        text = np.frombuffer(cells, np.uint8)
        codes = np.empty((len(text) - np.count_nonzero(text)) // len(self._wanted), np.int32)
        self._make_room(len(codes), len(text))
        table = self._arena, self._edges, self._slots
        self._count = intern_rows(text, self._wanted, *table, self._count, codes)
        return codes

    def columns(self) -> list[list[str]]:
        """For each wanted column, from left to right, its cell in each distinct row."""
        cells = self._arena[: self.n_bytes].tobytes().decode().split("\0")[:-1]
        width = int(self._wanted.sum())
        return [cells[at::width] for at in range(width)]

    def _make_room(self, n_rows: int, n_bytes: int) -> None:
        if (size := self.n_bytes + n_bytes + 1) > len(self._arena):
            arena = np.empty(size + size // 2, np.uint8)
            arena[: self.n_bytes] = self._arena[: self.n_bytes]
            self._arena = arena
        if (most := self._count + n_rows + 1) > len(self._slots) // 2:
            self._slots = np.full(2 << most.bit_length(), EMPTY, np.int32)
            edges = np.empty(len(self._slots) // 2 + 1, np.int64)
            edges[: self._count + 1] = self._edges[: self._count + 1]
            self._edges = edges
            rehash(self._arena, self._edges, self._slots, self._count)
