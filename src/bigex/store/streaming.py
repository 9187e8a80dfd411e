"""Cut a stream of rows into chunks, writing one slab of them while the next fills."""

from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, pairwise
from typing import Any

import numpy as np

from bigex.engine import budget
from bigex.engine.streams import slab_rows
from bigex.errors import BigexError
from bigex.store import chunks as layout
from bigex.store.chunks import chunk_shape
from bigex.store.entries import Entries
from bigex.store.location import Location
from bigex.store.room import check_room, free_bytes
from bigex.store.slabs import Records, Slab, Written, settled, write_as, write_slab
from bigex.store.source import Block, Source, dense_blocks

#: Far above any real study, and low enough that the labels fit in memory.
LONGEST_AXIS = 10_000_000
#: Compressing is slower than the quickest readers, but not by more than this.
MOST_WRITERS = 4
#: How much further than the first slab the rest is taken to shrink. Genes may be sorted by level.
_DOUBT = {"sample": 2, "gene": 8}


def check_length(length: int, axis: str) -> None:
    if length > LONGEST_AXIS:
        raise BigexError(
            f"The matrix has more than {LONGEST_AXIS:,} {axis}s, the most that a store holds. "
            "Split it, or check that the file is an expression matrix."
        )
    if length == 0:
        raise BigexError(f"The matrix has no {axis}s, so there is nothing to write.")


def write_stream(source: Source, blocks: Iterator[Block], folder: Location) -> Written:
    by_gene = source.rows_are == "gene"
    first = next(blocks, np.empty((0, source.n_columns), np.float32))
    dtype, width = first.dtype, source.n_columns
    widest = slab_rows(width * dtype.itemsize) if by_gene else None

    def choose(n_rows: int | None) -> tuple[int, int]:
        n_samples, n_genes = (width, n_rows) if by_gene else (n_rows, width)
        return chunk_shape(n_samples, n_genes, dtype.itemsize, widest=widest)

    # An estimate that is far too low must not make tiny chunks.
    chunks = choose(source.n_rows)
    if not by_gene and chunks[0] == source.n_rows:
        chunks = choose(None)
    regroup = _slabs if by_gene or isinstance(first, np.ndarray) else _sparse_slabs
    blocks = chain([first], blocks)
    del first
    pending: list[Future[Records]] = []
    slabs: list[Records] = []
    n_rows, writers = 0, min(budget.cores(), MOST_WRITERS)

    def wait() -> None:
        if pending:
            slabs.append(np.concatenate([part.result() for part in pending], axis=int(not by_gene)))

    with ThreadPoolExecutor(writers, thread_name_prefix="bigex-write") as pool:
        for number, slab in enumerate(regroup(blocks, (chunks[by_gene], width), dtype)):
            n_rows += slab.shape[0]
            check_length(n_rows, source.rows_are)
            if n_rows < chunks[by_gene]:
                chunks = choose(n_rows)
            values = np.transpose(slab) if by_gene else slab
            if number == 0:
                _check_room(source, values, folder, chunks)
            wait()
            shares = _shares(values, number, chunks, by_gene, writers)
            pending = [pool.submit(write_slab, part, folder, chunks, at) for part, at in shares]
        wait()
    check_length(n_rows, source.rows_are)
    shape = (width, n_rows) if by_gene else (n_rows, width)
    records = np.concatenate(slabs, axis=int(by_gene))
    return _shortened(settled(folder, shape, chunks, dtype.name, records))


def _slabs(blocks: Iterator[Block], shape: tuple[int, int], dtype: np.dtype[Any]) -> Iterator[Slab]:
    """Regroup rows into two buffers in turn. Only the last slab may be short."""
    slab, spare = np.empty(shape, dtype), np.empty(shape, dtype)
    filled = 0
    for block in dense_blocks(blocks):
        while len(block):
            taken = min(len(block), len(slab) - filled)
            np.copyto(slab[filled : filled + taken], block[:taken], casting="no")
            block, filled = block[taken:], filled + taken
            if filled == len(slab):
                yield slab
                slab, spare, filled = spare, slab, 0
    if filled:
        yield slab[:filled]


def _sparse_slabs(
    blocks: Iterator[Block], shape: tuple[int, int], dtype: np.dtype[Any]
) -> Iterator[Slab]:
    from scipy.sparse import csr_array, vstack

    pieces, filled = [], 0
    for block in blocks:
        start = 0
        while taken := min(block.shape[0] - start, shape[0] - filled):
            # A slice of a sparse block is a copy, so the source may overwrite its own.
            pieces.append(csr_array(block[start : start + taken]).astype(dtype, "no", copy=False))
            start, filled = start + taken, filled + taken
            if filled == shape[0]:
                yield Entries.of(vstack(pieces))
                pieces, filled = [], 0
    if filled:
        yield Entries.of(vstack(pieces))


def _shares(
    values: Slab, number: int, chunks: tuple[int, int], by_gene: bool, count: int
) -> Iterator[tuple[Slab, tuple[int, int]]]:
    """A slab of samples × genes in up to ``count`` parts, each with its corner in the grid."""
    step = chunks[not by_gene]
    edges = np.linspace(0, -(-values.shape[not by_gene] // step), count + 1).astype(int)
    for first, last in pairwise(np.unique(edges).tolist()):
        own = slice(first * step, last * step)
        yield (values[own, :], (first, number)) if by_gene else (values[:, own], (number, first))


def _check_room(source: Source, first: Slab, folder: Location, chunks: tuple[int, int]) -> None:
    n_rows = 0 if source.is_estimated else source.n_rows or 0
    if n_rows * source.n_columns * first.dtype.itemsize > free_bytes(folder):
        n_slabs = n_rows / first.shape[source.rows_are == "gene"]
        check_room(
            folder, write_slab(first, None, chunks, (0, 0)), n_slabs, _DOUBT[source.rows_are]
        )


def _shortened(written: Written) -> Written:
    """Cut the chunks shorter if so many genes came that no reader could hold a row of them."""
    (n_samples, n_genes), grid = written.shape, written.grid
    (height, width), itemsize = grid.chunks, np.dtype(grid.dtype).itemsize
    if height == 1 or height * n_genes * itemsize <= 3 * layout.ROW_BYTES:
        return written
    chunks = chunk_shape(n_samples, n_genes, itemsize)[0], width
    columns = []
    for number, start in enumerate(range(0, n_genes, width)):
        values = grid.read(range(n_samples), range(start, min(start + width, n_genes)))
        columns.append(write_as(grid.encoding, values, grid.folder, chunks, (0, number)))
    return settled(grid.folder, written.shape, chunks, grid.dtype, np.hstack(columns))
