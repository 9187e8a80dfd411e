"""What every input format gives the store's writer."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bigex.store.schema import DIMS

if TYPE_CHECKING:
    import dask.array as da
    from scipy.sparse import csr_array

Axis = Literal["sample", "gene"]
Block: TypeAlias = "NDArray[Any] | csr_array"

_DENSE_AT_ONCE = 2**20


@dataclass
class Source:
    """A matrix that arrives as blocks of whole rows.

    Attributes
    ----------
    rows_are
        What each row of a block is. The columns are the other axis.
    n_columns
        The width of every block.
    blocks
        Either a stream of arrays of any height, all float32 or all float64, each of which may be
        overwritten as soon as the next is asked for. Or a Dask array of any numbers, which a
        cluster writes in parallel, as float32 unless that would change an integer or overflow.
        In both, a block may be a ``scipy.sparse.csr_array`` with valid indices. In a stream, it
        may be far taller than would fit in memory if it were dense.
    labels
        Called after the last block. Gives the samples and the genes, each as a table of
        annotations indexed by text ids.
    n_rows
        The height, if it is known. It guides the chunk shape, and shows whether the disk has room.
    origin
        Plain JSON facts about the input, kept in the store for ``bigex info``.
    dims
        The names of the axes in the store. PCA scores have components in place of genes.
    notes
        What to tell the user. It grows until the labels have been asked for.
    samples
        Given where they are known before the values, so that a sample table that does not fit is
        refused at once.
    is_estimated
        Whether ``n_rows`` may be far from the truth, so that nothing is refused because of it.
    """

    rows_are: Axis
    n_columns: int
    blocks: "Iterator[Block] | da.Array"
    labels: Callable[[], tuple[pd.DataFrame, pd.DataFrame]]
    n_rows: int | None
    origin: dict[str, Any]
    dims: tuple[str, str] = DIMS
    notes: list[str] = field(default_factory=list)
    samples: pd.DataFrame | None = None
    is_estimated: bool = False

    def with_text_ids(self, notes: list[str]) -> "Source":
        """For a source whose labels are known now, with ids of any type."""
        samples, genes = (
            table.set_axis(pd.Index([_text(name) for name in table.index], dtype=object))
            for table in self.labels()
        )
        return replace(self, labels=lambda: (samples, genes), notes=notes, samples=samples)


def dense_blocks(blocks: Iterator[Block]) -> Iterator[NDArray[Any]]:
    """The same rows, with each sparse block made dense a few rows at a time."""
    for block in blocks:
        if isinstance(block, np.ndarray):
            yield block
            continue
        step = max(_DENSE_AT_ONCE // block.shape[1], 1)
        for start in range(0, block.shape[0], step):
            yield block[start : start + step].toarray()


def _text(name: object) -> str:
    return name.decode() if isinstance(name, bytes) else "" if pd.isna(name) is True else str(name)
