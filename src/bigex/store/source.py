"""What every input format gives the store's writer."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

import pandas as pd
from numpy.typing import NDArray

Axis = Literal["sample", "gene"]


@dataclass
class Source:
    """A matrix that arrives once, in order, as blocks of whole rows.

    Attributes
    ----------
    rows_are
        What each row of a block is. The columns are the other axis.
    n_columns
        The width of every block.
    blocks
        Arrays of any height. Each is float32, or float64 where float32 would change an integer or
        overflow. A block may be overwritten as soon as the next is asked for.
    labels
        Called after the last block. Gives the samples and the genes, each as a table of
        annotations indexed by text ids.
    n_rows
        The expected height, if the format tells. It guides the chunk shape only.
    origin
        Plain JSON facts about the input, kept in the store for ``bigex info``.
    """

    rows_are: Axis
    n_columns: int
    blocks: Iterator[NDArray[Any]]
    labels: Callable[[], tuple[pd.DataFrame, pd.DataFrame]]
    n_rows: int | None
    origin: dict[str, Any]
