"""Take out of a source the rows that are no genes or samples."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bigex.formats.columns.rows import MOST_ROWS, Rows
from bigex.store.source import Source


class Glimpse:
    """A few columns of each row that passes, unless the rows are too many."""

    def __init__(self) -> None:
        self._height = 0
        self._blocks: list[NDArray[Any]] = []

    def add(self, block: NDArray[Any]) -> None:
        self._height += len(block)
        if self._height <= MOST_ROWS:
            self._blocks.append(block.copy())

    @property
    def numbers(self) -> NDArray[Any] | None:
        return np.concatenate(self._blocks) if 0 < self._height <= MOST_ROWS else None


def without_rows(source: Source, rows: Rows) -> Source:
    """The source's blocks must be a stream."""
    if not rows:
        return source
    annotations: list[NDArray[Any]] = []

    def stream() -> Iterator[NDArray[Any]]:
        start = 0
        for block in source.blocks:
            stop = start + len(block)
            annotations.extend(
                block[at - start].copy() for at in rows.annotations if start <= at < stop
            )
            yield block[rows.kept(start, stop)]
            start = stop

    def labels() -> tuple[pd.DataFrame, pd.DataFrame]:
        samples, genes = source.labels()
        if source.rows_are == "sample":
            return rows.relabel(samples, genes, annotations)
        genes, samples = rows.relabel(genes, samples, annotations)
        return samples, genes

    return replace(source, blocks=stream(), labels=labels)
