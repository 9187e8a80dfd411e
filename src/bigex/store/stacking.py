"""Several matrices on top of each other, as one that passes a selection on to its parts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import dask.array as da
import numpy as np

from bigex.engine import budget
from bigex.engine.bands import map_bands, row_loader, take_rows
from bigex.engine.graphs import Band, Matrix, banded, even_heights, from_bands, spans
from bigex.kernels.values import take_columns
from bigex.store.chunks import Indices, Positions, as_indices
from bigex.store.lazy import StoreArray, selecting


def arranged(x: Matrix, columns: Indices, fill: float | None = np.nan) -> Matrix:
    """These columns in this order, with ``fill`` for -1. A store reads only what is needed."""
    absent = np.flatnonzero(columns < 0)
    is_small_pick = isinstance(x, np.ndarray) and 16 * len(columns) < x.shape[1]
    picks = is_small_pick or isinstance(x, StoreArray)
    if picks and 0 < len(used := np.unique(columns[columns >= 0])) < x.shape[1]:
        x, columns = x[:, used], np.where(columns < 0, -1, np.searchsorted(used, columns))
    if np.array_equal(columns, np.arange(x.shape[1])):
        return x
    taken = columns.clip(0).astype(np.uint32)
    return map_bands(_arrange, x, width=len(columns), taken=taken, absent=absent, fill=fill)


def stacked(parts: Sequence[Matrix], columns: Sequence[Indices], scale: str) -> Matrix:
    """Each part's ``columns``, or NaN for -1. The result is lazy if any part is."""
    if not any(isinstance(part, da.Array) for part in parts):
        return np.concatenate(list(map(arranged, parts, columns)))
    lazy = [part if isinstance(part, da.Array) else _in_bands(part) for part in parts]
    everything = range(sum(map(len, parts))), range(len(columns[0]))
    return Stack(lazy, columns, _Recorded(scale), *everything).lazy()


class _Recorded(NamedTuple):
    """What a store's grid knows of its values without reading them."""

    scale: str


@dataclass(frozen=True)
class Stack:
    """Some samples × genes of the stacked parts. It stands in for a store's ``Selection``."""

    parts: Sequence[da.Array]
    columns: Sequence[Indices]
    grid: _Recorded
    samples: Positions
    genes: Positions

    def lazy(self) -> da.Array:
        samples, genes = as_indices(self.samples), as_indices(self.genes)
        starts = np.cumsum([0, *map(len, self.parts)])
        owners = np.searchsorted(starts, samples, side="right") - 1
        dtype, pieces = np.result_type(*(part.dtype for part in self.parts)), []
        for owner in np.unique(owners):
            part = _rows(self.parts[owner], samples[owners == owner] - starts[owner])
            piece = da.asarray(arranged(part, self.columns[owner][genes]))
            pieces.append(banded(piece).astype(dtype))
        plain = da.concatenate(pieces)
        if (np.diff(owners) < 0).any():
            plain = plain[np.argsort(np.argsort(owners, kind="stable"))]
        return selecting(plain, self)


def _rows(x: da.Array, rows: Indices) -> Matrix:
    if not (np.diff(rows) > 0).all():
        return x[rows]  # type: ignore[no-any-return]
    return x if len(rows) == len(x) else take_rows(x, rows)


def _in_bands(values: Band) -> da.Array:
    heights = even_heights(len(values), budget.band_rows(values[0].nbytes))
    loaders = [row_loader(values, rows, np.array) for rows in spans(heights)]
    return from_bands(loaders, heights, values.shape[1], values.dtype)


def _arrange(band: Band, taken: Any, absent: Indices, fill: float | None) -> Band:
    result = take_columns(band, taken)
    if len(absent):
        result[:, absent] = fill
    return result
