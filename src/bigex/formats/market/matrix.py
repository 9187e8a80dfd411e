"""A Matrix Market file as a source of sparse rows of samples."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import Any

import pandas as pd
from scipy.sparse import csr_array

from bigex.errors import BigexError
from bigex.formats import sparse
from bigex.formats.features import of_one_type
from bigex.formats.indexed import Indexed, Indices
from bigex.formats.market.entries import is_matrix_market, read_entries, read_header
from bigex.formats.market.lists import Lines, Listed, read_lines
from bigex.formats.orientation import Orientation, orient
from bigex.formats.request import Request, option
from bigex.formats.samples.tables import SampleTable
from bigex.store.location import Location
from bigex.store.source import Axis, Source

recognises = is_matrix_market


def read(file: Location, request: Request, tables: Sequence[SampleTable]) -> Source:
    header = read_header(file)
    if isinstance(file, Listed) and file.samples and file.genes:
        lists = [read_lines(own, request.encoding) for own in (file.samples, file.genes)]
        way = _way_of_lists(file, header.shape, lists, request)
        notes = [way.note]
    else:
        lists, way = [], _way_alone(header.shape, request, tables)
        notes = [way.note, "Found no lists of barcodes and features beside the matrix."]
    shape = header.shape if way.rows_are == "sample" else header.shape[::-1]
    samples, genes = (pd.DataFrame(index=pd.Index([""] * n, dtype=object)) for n in shape)
    if lists:
        samples, genes = lists[0].table(shape[0], "sample"), lists[1].table(shape[1], "gene")

    def stream(rows: Indices, columns: Indices) -> Iterator[csr_array]:
        gather, n_repeats = sparse.in_any_order if request.is_unordered else sparse.in_order, 0
        with closing(read_entries(file, header, request)) as read:
            pieces = (own if way.rows_are == "sample" else own.transposed() for own in read)
            for gathered in gather(sparse.renumbered(pieces, shape, rows, columns), len(rows)):
                block, repeats = gathered.block(len(columns))
                n_repeats += repeats
                yield sparse.with_type(block, request.dtype)
        if n_repeats and request.duplicates == "error":
            raise BigexError(f"{file} gives {n_repeats:,} entries for a cell that has one already.")
        if n_repeats:
            notes.append(
                f"{n_repeats:,} entries of {file.name} are for a cell that has one already. Each "
                "is added to it, as in SciPy and R."
            )

    def matrix(rows: Indices, columns: Indices, *, as_stream: bool) -> tuple[Axis, Any]:
        return "sample", stream(rows, columns)

    origin = {"source": str(file), "format": "Matrix Market", "rows": f"{way.rows_are}s"}
    return of_one_type(Indexed.of(matrix, samples, genes, origin, notes), request)


def _way_alone(
    shape: tuple[int, int], request: Request, tables: Sequence[SampleTable]
) -> Orientation:
    if not request.samples_in:
        for table in tables:
            if table.fits(shape[0]) and not table.fits(shape[1]):
                return Orientation("sample", "because there is one label for each row", False)
    return orient(request, (), [], [], [], is_complete=True)


def _way_of_lists(
    file: Location, shape: tuple[int, int], lists: list[Lines], request: Request
) -> Orientation:
    """Cell Ranger's rows are genes. Those of kb-python and Parse Biosciences are cells."""
    (samples, genes), (height, width) = lists, shape
    ways: dict[str, tuple[Axis, int, int]] = {
        "columns": ("gene", width, height),
        "rows": ("sample", height, width),
    }
    fitting = {
        name: rows_are
        for name, (rows_are, n_samples, n_genes) in ways.items()
        if samples.fits(n_samples) and genes.fits(n_genes) and request.samples_in in (None, name)
    }
    if not fitting:
        asked = f", with {option('samples_in', request.samples_in)}" * bool(request.samples_in)
        raise BigexError(
            f"{file} has {height:,} rows and {width:,} columns{asked}, but {genes.file.name} has "
            f"{len(genes):,} lines and {samples.file.name} has {len(samples):,}. Check that they "
            "belong together, and have a line for each gene or sample and nothing else."
        )
    if len(fitting) > 1:
        return Orientation("gene", "as 10x Genomics writes them", False)
    return Orientation(fitting.popitem()[1], "because of the lengths of the lists")
