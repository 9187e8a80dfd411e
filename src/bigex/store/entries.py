"""Sparse rows on their way to chunks. Each chunk is made dense alone, in the processor's cache."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from bigex.store.precision import as_float

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True)
class Entries:
    """A rectangle of a CSR block with sorted indices. Slicing it copies nothing."""

    block: "csr_array"
    rows: range
    columns: range

    @classmethod
    def of(cls, block: "csr_array") -> Self:
        if not block.has_canonical_format:
            (block := block.copy()).sum_duplicates()
        return cls(block, *map(range, block.shape))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), len(self.columns)

    @property
    def dtype(self) -> Any:
        return self.block.dtype

    def as_float(self, dtype: str) -> Self | None:
        """None if float32 would change an integer or overflow."""
        if (data := as_float((block := self.block).data, dtype)) is None:
            return None
        return replace(self, block=type(block)((data, block.indices, block.indptr), block.shape))

    def __getitem__(self, part: tuple[slice, slice]) -> Self:
        return replace(self, rows=self.rows[part[0]], columns=self.columns[part[1]])

    def __array__(self, dtype: None = None, copy: bool | None = None) -> NDArray[Any]:
        """With each gene's values side by side, as a chunk of counts has them."""
        from bigex.kernels.transposing import scatter

        dense, block, rows = np.zeros(self.shape, self.dtype, "F"), self.block, self.rows
        starts, stops = (ends[rows.start :: rows.step] for ends in (block.indptr, block.indptr[1:]))
        scatter(
            dense, starts, stops, block.indices, block.data, self.columns.start, self.columns.step
        )
        return dense
