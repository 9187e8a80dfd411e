"""Dask arrays in bands, which are blocks of whole rows, and the graphs that compute them.

An operation is a ``blockwise`` layer with a name made from its inputs. So Dask fuses a chain of
them into one task a band, and computes once what several results share.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate, pairwise
from typing import Any, TypeAlias, cast
from uuid import uuid4

import dask.array as da
import numpy as np
from dask.core import flatten
from dask.highlevelgraph import HighLevelGraph
from dask.layers import ArrayBlockwiseDep
from dask.task_spec import DataNode, TaskRef
from dask.tokenize import tokenize
from dask.utils import funcname
from numpy.typing import DTypeLike, NDArray

from bigex.engine import budget
from bigex.engine.cluster import share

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
        own = (values[rows] for values in self.per_row)
        return _on_band(self.function, x[rows], *own, **self.shared)

    def lazily(
        self, x: da.Array, width: int = 1, dtype: DTypeLike = object, heights: Sequence[int] = ()
    ) -> da.Array:
        """The result for each band of ``x``. By default that is any object, and not a band."""
        shared = dict(self.shared)
        name = f"{_name(self.function)}-{tokenize(x.name, self.function, self.per_row, shared)}"
        sent = {key: ref for key, value in shared.items() if (ref := share(value)) is not None}
        inline = {key: value for key, value in shared.items() if key not in sent}
        calls = [
            partial(
                _in_task,
                self.function,
                [values[rows] for values in self.per_row],
                inline,
                list(sent),
            )
            for rows in spans(x.chunks[0])
        ]
        arguments = [x, "ij", *(part for ref in sent.values() for part in (ref, None))]
        return _blockwise(calls, heights or x.chunks[0], width, dtype, name, *arguments)


def from_bands(
    loaders: Sequence[Callable[[], Band]],
    heights: Sequence[int],
    width: int,
    dtype: DTypeLike,
    token: object = None,
) -> da.Array:
    """A lazy matrix whose bands come from ``loaders``. ``token`` identifies their values."""
    return _blockwise(
        loaders,
        heights,
        width,
        dtype,
        f"load-{uuid4().hex if token is None else tokenize(token, heights)}",
    )


def from_results(results: Sequence[Any], heights: Sequence[int], name: str) -> da.Array:
    """An object for each band, or the future of one, as ``Call.lazily`` takes them."""
    keys = [(name, band, 0) for band in range(len(results))]
    graph = {
        key: result if isinstance(result, TaskRef) else DataNode(key, result)
        for key, result in zip(keys, results, strict=True)
    }
    return from_graph(graph, name, heights, 1, object)


def from_graph(
    graph: Graph, name: str, heights: Sequence[int], width: int, dtype: DTypeLike, *used: da.Array
) -> da.Array:
    """The matrix whose bands are the keys ``(name, band, 0)``, made from the arrays ``used``."""
    layers = HighLevelGraph.from_collections(name, graph, cast("Any", used))
    return da.Array(layers, name, (tuple(heights), (width,)), meta=np.empty((0, 0), dtype))


def banded(x: da.Array, row_bytes: int = 0) -> da.Array:
    """Any Dask array, in bands that stay small even if each row grows to ``row_bytes``."""
    row_bytes = max(row_bytes, x.shape[1] * x.itemsize)
    if is_sparse := hasattr(da.utils.meta_from_array(x), "tocsr"):
        x = _split(x, row_bytes)
    if is_sparse or x.numblocks[1] > 1:  # an array may have sparse blocks without saying so
        x = x.map_blocks(dense, meta=np.empty((0, 0), x.dtype))
    if x.numblocks[1] > 1:
        rows = budget.band_rows(row_bytes)
        x = x.rechunk((rows, -1), block_size_limit=rows * row_bytes)
    x = _split(x, row_bytes)
    return x if all(x.chunks[0]) else x.blocks[np.flatnonzero(x.chunks[0])]


def _split(x: da.Array, row_bytes: int) -> da.Array:
    if x.chunksize[0] * row_bytes <= budget.LARGEST_BAND:
        return x
    most = budget.band_rows(row_bytes)
    heights = tuple(part for height in x.chunks[0] for part in even_heights(height, most))
    split: da.Array = x.rechunk({0: heights}, method="tasks")
    return split


def dense(block: Any) -> Any:
    return block.tocsr().toarray() if hasattr(block, "tocsr") else block


def optimized(*arrays: da.Array) -> tuple[Graph, list[list[Any]]]:
    """One graph for all the arrays, and the keys of each one's bands."""
    keys = [list(flatten(x.__dask_keys__())) for x in arrays]
    return dict(da.optimize(HighLevelGraph.merge(*(x.dask for x in arrays)), keys)), keys


def band_bytes(x: da.Array) -> int:
    """The size of the largest dense block on the way to a band of ``x``."""
    blocks = (layer.collection_annotations or {} for layer in x.dask.layers.values())
    sizes = (
        np.prod(block["chunksize"], dtype=float) * block["dtype"].itemsize
        for block in blocks
        if "sparse" not in str(block.get("chunk_type", "sparse"))
    )
    return int(np.nanmax([0, *sizes]))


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
    """An argument of ``blockwise`` with a value for each band. Its name spares hashing them."""

    def __init__(self, chunks: Any, values: Sequence[Any], name: str) -> None:
        super().__init__(chunks)
        self.values, self.name = values, name

    def __getitem__(self, block: tuple[int, ...]) -> Any:
        return self.values[block[0]]

    def __dask_tokenize__(self) -> str:
        return f"each-{self.name}"


def _blockwise(
    calls: Sequence[Any], heights: Sequence[int], width: int, dtype: Any, name: str, *arguments: Any
) -> da.Array:
    """Give each band a function of its own, which carries only what that band needs."""
    chunks = (tuple(heights), (width,))
    each = _EachBand(chunks, calls, name)
    how = {"name": name, "align_arrays": False, "meta": np.empty((0, 0), dtype)}
    result: da.Array = da.blockwise(_call, "ij", each, "ij", *arguments, **how)
    return result


def _call(function: Callable[..., Any], *arguments: Any) -> Any:
    return function(*arguments)


def _in_task(function: Any, own: Any, inline: Any, names: Any, band: Any, *sent: Any) -> Any:
    return _on_band(function, band, *own, **inline, **dict(zip(names, sent, strict=True)))


def _on_band(function: Callable[..., Any], band: Any, /, *own: Any, **shared: Any) -> Any:
    if isinstance(band := dense(band), np.ndarray) and not hasattr(function, "any_layout"):
        band = np.ascontiguousarray(band)
    return function(band, *own, **shared)


def _name(function: Any) -> str:
    """What Dask's dashboard and profiler call the tasks: the kernel, and not what wraps it."""
    while isinstance(function, partial) and function.args and callable(function.args[0]):
        function = function.args[0]
    return str(funcname(function)).strip("_<>")
