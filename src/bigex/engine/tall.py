"""A centred matrix that is never made whole, and the passes that multiply it."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import dask.array as da
import numpy as np

from bigex.engine import budget
from bigex.engine.bands import iter_results, map_bands, merge_bands
from bigex.engine.cluster import active_client
from bigex.engine.graphs import Call, Matrix, band_bytes, even_heights, spans, task_bytes
from bigex.engine.reductions import COPIES, reduce
from bigex.engine.threads import threaded
from bigex.errors import BigexError
from bigex.kernels import Array
from bigex.kernels.grams import PANEL, Gram
from bigex.kernels.projections import (
    band_gram,
    centred,
    gram_product,
    join_grams,
    self_centred,
    times,
)
from bigex.kernels.reductions import Reduction

#: The products of more rows than this are added up in float64.
MOST_IN_FLOAT32 = 2**16
#: Adding to a Gram matrix costs little beside the products of this many rows.
GRAM_ROWS = 2048


class Tall(NamedTuple):
    """``matrix`` less the outer product of two float64 vectors, one of which is all ones."""

    matrix: Matrix
    left: Array
    right: Array

    def reduce(self, kernel: Any, combine: Any, bytes_per_column: int, **shared: Any) -> Any:
        reduction = Reduction(kernel, combine, bytes_per_column, whole_samples=True)
        return reduce(reduction, self.matrix, self.left, right=self.right, **shared)

    def images(self, rows: Array) -> Matrix:
        """tall · rowsᵀ, in the precision of the rows."""
        how = {"right": self.right, "vectors": rows}
        return map_bands(times, self.matrix, self.left, width=len(rows), dtype=rows.dtype, **how)

    def times_gram(self, rows: Array) -> Array:
        """rows · tallᵀ · tall, in the precision of the rows. One pass."""
        product = self.reduce(gram_product, operator.add, len(rows) * rows.itemsize, vectors=rows)
        return np.asarray(product[:, :-1] - product[:, -1:] * self.right, rows.dtype)

    def gram(self, precision: Any) -> Gram:
        """tallᵀ · tall. One pass."""
        return _added_up(centred, self.matrix, precision, self.left, right=self.right)[0]


def gram_and_moments(x: Matrix, precision: Any) -> tuple[Gram, Array, float]:
    """The centred Gram matrix, the mean and the total variance, all from one pass.

    Each band is centred on its own mean, and the spread of those means is added last.
    """
    gram, notes = _added_up(self_centred, x, precision)
    counts, means, squares = map(np.array, zip(*notes, strict=True))
    mean = means[0] + counts @ (means - means[0]) / len(x)
    between = (means - mean) * np.sqrt(counts)[:, None]
    total = (squares.sum() + np.vdot(between, between)) / (len(x) - 1)
    return gram.add(between, threaded), mean, total


def holds_gram(x: Matrix, height: int, width: int, precision: Any) -> bool:
    """Whether the budget has room to make a Gram matrix of this width from ``x`` or ``x.T``."""
    if isinstance(x, np.ndarray):
        return True
    size = _bytes_per_column(height, width, precision) * width
    merged = min(GRAM_ROWS * width * np.dtype(precision).itemsize, budget.LARGEST_BAND)
    work = budget.BANDS_PER_TASK * max(merged, band_bytes(x))
    try:
        budget.check_workers(work + (COPIES - 1) * size)
    except BigexError:
        return False
    return size <= budget.SMALLEST_BAND or size + work <= budget.room()


def _added_up(
    prepare: Callable[..., Any], x: Matrix, precision: Any, *per_row: Any, **shared: Any
) -> tuple[Gram, list[Any]]:
    """``prepare`` gives a band to multiply and a list of notes, which are joined."""
    (height, width), shared = x.shape, shared | {"precision": precision}
    dtype, size = _total_type(height, precision), _bytes_per_column(height, width, precision)
    row_bytes = width * np.dtype(precision).itemsize
    if isinstance(x, da.Array):
        x = merge_bands(x, min(GRAM_ROWS, budget.band_rows(row_bytes, budget.LARGEST_BAND)))
    if isinstance(x, da.Array) and active_client():
        reduction = Reduction(partial(band_gram, prepare), partial(join_grams, dtype), size, True)
        found: tuple[Gram, list[Any]] = reduce(reduction, x, *per_row, **shared)
        return found

    # Threads share one total, where a reduction would give each task its own.
    with budget.reserved(size * width):
        gram, notes, call = Gram.zeros(width, dtype), [], Call(prepare, per_row, shared)
        if isinstance(x, da.Array):
            bands = iter_results(call.lazily(x), task_bytes(x))
        else:
            rows = max(GRAM_ROWS, budget.CACHED_BAND // row_bytes)
            bands = threaded(
                partial(call, x), spans(even_heights(height, rows)), threads=1, ahead=1
            )
        for band, note in bands:
            gram.add(band, threaded)
            notes += note
    return gram, notes


def _total_type(height: int, precision: Any) -> Any:
    return precision if height <= MOST_IN_FLOAT32 else np.float64


def _bytes_per_column(height: int, width: int, precision: Any) -> int:
    return int(np.dtype(_total_type(height, precision)).itemsize * (width + PANEL) // 2)
