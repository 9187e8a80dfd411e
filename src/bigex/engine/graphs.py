"""Dask arrays in bands, which are blocks of whole rows, and the graphs that compute them.

An operation is a ``blockwise`` layer with a name made from its inputs. So Dask fuses a chain of
them into one task a band, and computes once what several results share.
"""

import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import accumulate, pairwise
from typing import Any, TypeAlias, cast
from uuid import uuid4

import dask.array as da
import numpy as np
from dask.core import flatten
from dask.highlevelgraph import HighLevelGraph
from dask.layers import ArrayBlockwiseDep
from dask.tokenize import tokenize
from dask.utils import funcname
from numpy.typing import DTypeLike, NDArray

from bigex.engine import budget
from bigex.engine.cluster import share
from bigex.kernels.transposing import contiguous

Band: TypeAlias = NDArray[Any]
Matrix: TypeAlias = NDArray[Any] | da.Array
Graph: TypeAlias = dict[Any, Any]


@dataclass(frozen=True)
class Call:
    """``function(band, *per_row[rows], **shared)``, for any band of a matrix.

    The band is C-contiguous, unless the function is marked as taking ``any_layout``.
    """

    function: Callable[..., Any]
    per_row: Sequence[Any] = ()
    shared: Mapping[str, Any] = field(default_factory=dict)

    def __call__(self, x: Band, rows: slice) -> Any:
        return self.of_rows(rows).apply(x[rows])

    def of_rows(self, rows: slice) -> "Call":
        return Call(self.function, [values[rows] for values in self.per_row], self.shared)

    def apply(self, band: Any, *sent: tuple[str, Any]) -> Any:
        if isinstance(band := dense(band), np.ndarray) and not hasattr(self.function, "any_layout"):
            band = contiguous(band)
        return self.function(band, *self.per_row, **self.shared, **dict(sent))

    def lazily(
        self, x: da.Array, width: int = 1, dtype: DTypeLike = object, heights: Sequence[int] = ()
    ) -> da.Array:
        """The result for each band of ``x``. By default that is any object, and not a band."""
        name = f"{_name(self.function)}-{tokenize(x.name, self)}"
        sent = {key: ref for key, value in self.shared.items() if (ref := share(key, value))}
        inline = replace(self, shared={k: v for k, v in self.shared.items() if k not in sent})
        calls = [inline.of_rows(rows).apply for rows in spans(x.chunks[0])]
        arguments = [x, "ij", *(part for ref in sent.values() for part in (ref, None))]
        return _EachBand(calls, heights or x.chunks[0], width, name).called(dtype, *arguments)


def from_bands(
    loaders: Sequence[Any], heights: Sequence[int], width: int, dtype: DTypeLike, token: Any = None
) -> da.Array:
    """A lazy matrix whose bands come from calling ``loaders``. ``token`` identifies the values."""
    name = f"load-{uuid4().hex if token is None else tokenize(token, heights)}"
    return _EachBand(loaders, heights, width, name).called(dtype)


def from_graph(
    graph: Graph, name: str, heights: Sequence[int], width: int, dtype: DTypeLike, *used: da.Array
) -> da.Array:
    """The matrix whose bands are the keys ``(name, band, 0)``, made from the arrays ``used``."""
    layers = HighLevelGraph.from_collections(name, graph, cast("Any", used))
    return da.Array(layers, name, (tuple(heights), (width,)), meta=np.empty((0, 0), dtype))


def banded(x: da.Array, row_bytes: int = 0) -> da.Array:
    """Any Dask array, in bands that stay small even if each row grows to ``row_bytes``."""
    row_bytes = max(row_bytes, x.shape[1] * x.itemsize)
    is_sparse = hasattr(da.utils.meta_from_array(x), "tocsr")
    if (is_sparse or x.numblocks[1] == 1) and x.chunksize[0] * row_bytes > budget.LARGEST_BAND:
        x = split_bands(x, budget.band_rows(row_bytes))
    if is_sparse or x.numblocks[1] > 1:  # an array may have sparse blocks without saying so
        x = x.map_blocks(dense, meta=np.empty((0, 0), x.dtype))
    if x.numblocks[1] > 1:
        rows = budget.band_rows(row_bytes)
        x = x.rechunk((rows, -1), block_size_limit=rows * row_bytes)
    return x if all(x.chunks[0]) else x.blocks[np.flatnonzero(x.chunks[0])]


def split_bands(x: da.Array, most: int) -> da.Array:
    heights = tuple(part for height in x.chunks[0] for part in even_heights(height, most))
    return cast("da.Array", x.rechunk({0: heights}, method="tasks"))


def dense(block: Any) -> Any:
    return block.tocsr().toarray() if hasattr(block, "tocsr") else block


def optimized(*arrays: da.Array) -> tuple[Graph, list[list[Any]]]:
    """One graph for all the arrays, and the keys of each one's bands."""
    keys = [list(flatten(x.__dask_keys__())) for x in arrays]
    return dict(da.optimize(HighLevelGraph.merge(*(x.dask for x in arrays)), keys)), keys


def band_bytes(x: da.Array) -> int:
    """The size of the largest dense block on the way to a band of ``x``, or a small one."""
    blocks = (layer.collection_annotations or {} for layer in x.dask.layers.values())
    sizes = (
        np.prod(block["chunksize"], dtype=float) * block["dtype"].itemsize
        for block in blocks
        if "sparse" not in str(block.get("chunk_type", "sparse"))
    )
    return int(np.nanmax([budget.SMALLEST_BAND, *sizes]))


def task_bytes(x: da.Array, width: int | None = None) -> int:
    """The most memory that computing one band of ``x`` takes."""
    columns = x.shape[1] if width is None else width
    return budget.BANDS_PER_TASK * band_bytes(x) + budget.BYTES_PER_COLUMN * columns


def spans(heights: Sequence[int]) -> list[slice]:
    """The rows of each band.

    >>> spans([2, 3])
    [slice(0, 2, None), slice(2, 5, None)]
    """
    return [slice(start, stop) for start, stop in pairwise(accumulate(heights, initial=0))]


def even_heights(n_rows: int, most: int) -> list[int]:
    """Cut rows into the fewest bands of at most ``most`` rows, all alike.

    >>> even_heights(10, 4)
    [4, 3, 3]
    """
    count = -(-n_rows // max(most, 1))
    return [n_rows // count + (band < n_rows % count) for band in range(count)]


class _EachBand(ArrayBlockwiseDep):
    """A function for each band, which carries only what that band needs."""

    def __init__(self, functions: Sequence[Any], heights: Sequence[int], width: int, name: str):
        super().__init__((tuple(heights), (width,)))
        self.functions, self.name = functions, name

    def __getitem__(self, block: tuple[int, ...]) -> Any:
        return self.functions[block[0]]

    def __dask_tokenize__(self) -> str:
        return f"each-{self.name}"  # or Dask would hash what they share once for every band

    def called(self, dtype: DTypeLike, *arguments: Any) -> da.Array:
        how = {"name": self.name, "align_arrays": False, "meta": np.empty((0, 0), dtype)}
        return cast("da.Array", da.blockwise(operator.call, "ij", self, "ij", *arguments, **how))


def _name(function: Any) -> str:
    """What Dask's dashboard and profiler call the tasks: the kernel, and not what wraps it."""
    while isinstance(function, partial) and function.args and callable(function.args[0]):
        function = function.args[0]
    return str(funcname(function)).strip("_<>")
