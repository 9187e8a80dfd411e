"""Mapping a matrix by blocks of whole columns, for statistics that need every row at once."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import dask.array as da
import numpy as np

from bigex.engine import budget
from bigex.engine.bands import CACHED_BAND, Band, Matrix, collect, map_bands
from bigex.engine.plans import even_heights, spans
from bigex.engine.running import threaded
from bigex.engine.staging import stage_transposed
from bigex.errors import naming

#: Fewer columns than this would leave most of each cache line unused.
NARROWEST = 16


def map_columns(
    kernel: Callable[..., Band],
    x: Matrix,
    samples: Sequence[Any],
    genes: Sequence[Any],
    *,
    shape: tuple[int, ...],
    work_bytes: int,
    **shared: Any,
) -> Band:
    """Compute ``kernel(columns, **shared)`` into memory, as float64 of ``(*shape, genes)``.

    The kernel gets a view in any memory order, and may take ``work_bytes`` for each column. A lazy
    matrix is read once and staged transposed. ``samples`` and ``genes`` are for complaints.
    """
    most = max(NARROWEST, CACHED_BAND // (len(x) * x.itemsize + work_bytes))
    if isinstance(x, da.Array):
        on_band = partial(_in_blocks, kernel, most, width := int(np.prod(shape)))
        turned = stage_transposed(x)
        rows = map_bands(
            on_band, turned, genes, width=width, dtype=float, samples=samples, **shared
        )
        return collect(rows).T.reshape(*shape, -1)

    result = np.empty((*shape, x.shape[1]))

    def fill(block: slice) -> None:
        result[..., block] = naming(kernel, x[:, block], samples, genes=genes[block], **shared)

    list(threaded(fill, spans(even_heights(x.shape[1], most)), budget.cores()))
    return result


def _in_blocks(
    kernel: Callable[..., Band],
    most: int,
    width: int,
    band: Band,
    genes: Sequence[Any],
    samples: Sequence[Any],
    **shared: Any,
) -> Band:
    result = np.empty((len(band), width))
    for block in spans(even_heights(len(band), most)):
        values = naming(kernel, band[block].T, samples, genes=genes[block], **shared)
        result[block] = values.reshape(width, -1).T
    return result
