"""Sources whose labels come before their values, and of which any part can be read alone."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bigex.formats.request import StartOver
from bigex.store.precision import as_float
from bigex.store.source import Axis, Source
from bigex.store.streaming import check_length

Indices = NDArray[np.intp]


class Matrix(Protocol):
    def __call__(self, samples: Indices, genes: Indices, /, *, as_stream: bool) -> tuple[Axis, Any]:
        """What the rows are, and the blocks, for these positions. Nothing is read yet.

        The positions ascend, but a sparse matrix takes its genes in any order.
        """


@dataclass(kw_only=True)
class Indexed(Source):
    """
    Attributes
    ----------
    unread, describe
        A reader may put off some annotations until the samples have been chosen. These are their
        names, and what adds them to the table of the samples at some positions.
    """

    matrix: Matrix
    unread: Sequence[str] = ()
    describe: Callable[[pd.DataFrame, Indices], pd.DataFrame] = lambda table, _: table

    @classmethod
    def of(
        cls,
        matrix: Matrix,
        samples: pd.DataFrame,
        genes: pd.DataFrame,
        origin: dict[str, Any],
        notes: list[str] | None = None,
    ) -> Self:
        check_length(len(samples), "sample")
        check_length(len(genes), "gene")
        rows_are, blocks = matrix(np.arange(len(samples)), np.arange(len(genes)), as_stream=False)
        height, width = map(len, (samples, genes) if rows_are == "sample" else (genes, samples))
        whole = cls(
            rows_are, width, blocks, lambda: (samples, genes), height, origin, matrix=matrix
        )
        return replace(whole, notes=[] if notes is None else notes, samples=samples)

    def part(self, samples: Indices, genes: Indices) -> Self:
        """These samples and genes, by their positions."""

        def matrix(rows: Indices, columns: Indices, *, as_stream: bool) -> tuple[Axis, Any]:
            return self.matrix(samples[rows], genes[columns], as_stream=as_stream)

        of_samples, of_genes = self.labels()
        tables = self.describe(of_samples.iloc[samples], samples), of_genes.iloc[genes]
        return self.of(matrix, *tables, self.origin, self.notes)


def narrowed(values: NDArray[Any], dtype: str) -> NDArray[Any]:
    """The values in the type of the stream, which starts over if float32 would change them."""
    if (stored := as_float(values, dtype)) is None:
        raise StartOver({"dtype": "float64"})
    return stored
