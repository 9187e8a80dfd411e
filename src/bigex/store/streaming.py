"""Cut a stream of rows into chunks, writing one slab of them while the next fills."""

from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bigex.engine.streams import slab_rows
from bigex.errors import BigexError
from bigex.kernels.scales import Seen
from bigex.kernels.surveys import survey_quickly
from bigex.store import chunks as layout
from bigex.store.chunks import Checksums, Grid, chunk_shape, write_chunks
from bigex.store.location import Location
from bigex.store.source import Block, Source, dense_blocks

#: Far above any real study, and low enough that the labels fit in memory.
LONGEST_AXIS = 10_000_000


@dataclass(frozen=True)
class Written:
    shape: tuple[int, int]
    grid: Grid


def check_length(length: int, axis: str) -> None:
    if length > LONGEST_AXIS:
        raise BigexError(
            f"The matrix has more than {LONGEST_AXIS:,} {axis}s, the most that a store holds. "
            "Split it, or check that the file is an expression matrix."
        )
    if length == 0:
        raise BigexError(f"The matrix has no {axis}s, so there is nothing to write.")


def write_stream(source: Source, given: Iterator[Block], folder: Location) -> Written:
    blocks = dense_blocks(given)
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
    blocks = chain([first], blocks)
    del first
    writes: list[Future[tuple[Checksums, Seen]]] = []
    n_rows = 0
    with ThreadPoolExecutor(1, thread_name_prefix="bigex-write") as writer:
        for number, slab in enumerate(_slabs(blocks, (chunks[by_gene], width), dtype)):
            n_rows += len(slab)
            check_length(n_rows, source.rows_are)
            if n_rows < chunks[by_gene]:
                chunks = choose(n_rows)
            seen = writes[-1].result()[1] if writes else Seen.NOTHING
            values, corner = (slab.T, (0, number)) if by_gene else (slab, (number, 0))
            writes.append(
                writer.submit(write_chunks, values, folder, chunks, corner, seen, survey_quickly)
            )
    check_length(n_rows, source.rows_are)
    expected = np.concatenate([write.result()[0] for write in writes], axis=int(by_gene))
    shape = (width, n_rows) if by_gene else (n_rows, width)
    scale = writes[-1].result()[1].scale()
    return _shortened(Written(shape, Grid(folder, chunks, dtype.name, expected, scale=scale)))


def _slabs(
    blocks: Iterator[NDArray[Any]], shape: tuple[int, int], dtype: np.dtype[Any]
) -> Iterator[NDArray[Any]]:
    """Regroup rows into two buffers in turn. Only the last slab may be short."""
    slab, spare = np.empty(shape, dtype), np.empty(shape, dtype)
    filled = 0
    for block in blocks:
        while len(block):
            taken = min(len(block), len(slab) - filled)
            np.copyto(slab[filled : filled + taken], block[:taken], casting="no")
            block, filled = block[taken:], filled + taken
            if filled == len(slab):
                yield slab
                slab, spare, filled = spare, slab, 0
    if filled:
        yield slab[:filled]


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
        columns.append(write_chunks(values, grid.folder, chunks, (0, number))[0])
    return replace(written, grid=replace(grid, chunks=chunks, expected=np.hstack(columns)))
