"""Work on whole genes, for which a lazy matrix is regrouped by way of scratch, in one pass."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import dask.array as da
import numpy as np
from dask.task_spec import Task, TaskRef
from dask.tokenize import tokenize
from numpy.typing import DTypeLike

from bigex.engine import budget
from bigex.engine.bands import iter_results, merge_bands
from bigex.engine.cluster import active_client
from bigex.engine.graphs import Band, Call, Matrix, even_heights, from_graph, spans, task_bytes
from bigex.engine.scratch import InMemory, Spilled
from bigex.engine.staging import keeper, stage_results
from bigex.engine.threads import threaded
from bigex.kernels.jit import any_layout
from bigex.progress import doing

Order = Literal["C", "F"]

#: Fewer genes than this would leave most of each cache line unused.
NARROWEST = 16


@dataclass(frozen=True)
class PerGene:
    """An argument with the genes on its last axis, of which a kernel gets those of its block."""

    values: Any

    def __getitem__(self, genes: slice) -> "PerGene":
        is_array = isinstance(self.values, np.ndarray)
        return PerGene(self.values[..., genes] if is_array else self.values[genes])


def map_genes(
    kernel: Callable[..., Band],
    x: Matrix,
    *per_sample: Any,
    height: int | None = None,
    dtype: DTypeLike | None = None,
    **shared: Any,
) -> Matrix:
    """Put ``kernel(block, *per_sample, **shared)`` side by side, over blocks of whole genes.

    A block has samples in rows, in any memory order. ``height`` and ``dtype`` describe the result
    where it differs from ``x``. A lazy matrix gives a lazy result, and is not read.
    """
    height, dtype = len(x) if height is None else height, x.dtype if dtype is None else dtype
    row_bytes = height * np.dtype(dtype).itemsize
    call = on_genes(kernel, per_sample, shared, row_bytes, (height, dtype))
    if isinstance(x, da.Array):
        lazy: da.Array = call.lazily(_regrouped(x, "F", row_bytes, eager=False), height, dtype).T
        return lazy
    result = np.empty((x.shape[1], height), dtype)

    def fill(genes: slice) -> None:
        result[genes] = call(x.T, genes)

    list(threaded(fill, gene_spans(x.T, row_bytes)))
    return result.T


def stage_transposed(x: Matrix, order: Order = "C", row_bytes: int = 0) -> Matrix:
    """Give ``x.T`` in bands of its own rows, after one pass now. Each may grow to ``row_bytes``."""
    return _regrouped(x, order, row_bytes, eager=True) if isinstance(x, da.Array) else x.T


def iter_genes(x: da.Array) -> Iterator[Band]:
    """The bands of ``x.T`` in order."""
    with doing("Regrouping by gene"):
        genes = _regrouped(x, "C", 0, eager=True)
    return iter_results(genes, task_bytes(genes, 0))


def on_genes(
    kernel: Callable[..., Any],
    per_sample: Sequence[Any],
    shared: dict[str, Any],
    work_bytes: int,
    as_rows: tuple[int, DTypeLike] | None = None,
) -> Call:
    """A call on bands of ``x.T``, which lists the kernel's results for a few genes at a time.

    With ``as_rows``, a width and a type, it puts them in a band with a row for each gene.
    """
    per_gene = {key: value for key, value in shared.items() if isinstance(value, PerGene)}
    whole = {key: value for key, value in shared.items() if key not in per_gene}
    whole |= {f"per_sample_{at}": values for at, values in enumerate(per_sample)}
    function = partial(_in_blocks, kernel, list(per_gene), len(per_sample), work_bytes, as_rows)
    return Call(any_layout(function), list(per_gene.values()), whole)


def gene_spans(genes: Band, work_bytes: int) -> list[slice]:
    """Runs of the rows of ``genes`` that stay in the processor's cache, with their work."""
    most = budget.CACHED_BAND // (genes.shape[1] * genes.itemsize + work_bytes)
    return spans(even_heights(len(genes), max(most, min(NARROWEST, 8 * most))))


def _in_blocks(
    kernel: Any,
    names: list[str],
    n_per_sample: int,
    work_bytes: int,
    as_rows: tuple[int, DTypeLike] | None,
    genes: Band,
    /,
    *per_gene: PerGene,
    **shared: Any,
) -> Any:
    per_sample = [shared.pop(f"per_sample_{at}") for at in range(n_per_sample)]

    def of(run: slice) -> Any:
        own = {name: values[run].values for name, values in zip(names, per_gene, strict=True)}
        return kernel(genes[run].T, *per_sample, **own, **shared)

    runs = gene_spans(genes, work_bytes)
    if as_rows is None:
        return list(map(of, runs))
    band = np.empty((len(genes), as_rows[0]), as_rows[1])
    for run in runs:
        band[run] = of(run).T
    return band


def _regrouped(x: da.Array, order: Order, row_bytes: int, eager: bool) -> da.Array:
    """Each band is kept as tiles, one for each band of the result, which then fetches its own."""
    down, across = (
        budget.band_rows(size, budget.LARGEST_BAND)
        for size in (len(x) * x.itemsize + row_bytes, x.shape[1] * x.itemsize)
    )
    if x.numblocks[0] == 1 < x.numblocks[1] and x.chunksize[1] <= down:
        transposed: da.Array = x.T
        return transposed
    x, heights = merge_bands(x, across), even_heights(x.shape[1], down)
    how = {"widths": heights, "keep": keeper(x.nbytes) if eager else Spilled}
    kept = Call(_keep_tiles, (), how).lazily(x)
    kept = stage_results(kept, x).handles if eager else kept

    name, graph = f"transpose-{tokenize(kept.name, order)}", dict[Any, Any]()
    for number, genes in enumerate(spans(heights)):
        tiles: list[Any] = []
        for band, height in enumerate(x.chunks[0]):
            key = (f"tile-{name}", number, band)
            tiles.append(Task(key, _Tile, TaskRef((kept.name, band, 0)), height, genes))
            if active_client():  # cut each tile where its band lies, and move only the tile
                graph[key], tiles[-1] = tiles[-1], TaskRef(key)
        gather = partial(_gather, (heights[number], len(x)), x.dtype, order)
        graph[name, number, 0] = Task((name, number, 0), gather, *tiles)
    return from_graph(graph, name, heights, len(x), x.dtype, kept)


@dataclass(frozen=True)
class _Tile:
    """Some genes of a kept band, mapped only while they are used. It travels as its values."""

    load: Callable[[], Band]
    height: int
    genes: slice

    def __call__(self) -> Band:
        flat = self.load()[self.height * self.genes.start : self.height * self.genes.stop]
        return flat.reshape(self.height, -1)

    def __reduce__(self) -> tuple[Any, ...]:
        return InMemory, (self(),)

    def __sizeof__(self) -> int:
        """Or Dask would take tiles to weigh nothing, and fetch gigabytes of them in one message."""
        return self().nbytes


def _keep_tiles(band: Band, widths: list[int], keep: Any) -> Any:
    tiles = np.empty(band.size, band.dtype)
    for genes in spans(widths):
        _Tile(InMemory(tiles), len(band), genes)()[:] = band[:, genes]
    return keep(tiles)


def _gather(shape: tuple[int, int], dtype: DTypeLike, order: Order, *tiles: Any) -> Band:
    genes, start = np.empty(shape, dtype, order), 0
    for tile in tiles:
        values = tile()
        genes[:, start : start + len(values)] = values.T
        start += len(values)
    return genes
