"""Several matrices of 10x Genomics, one for each library, as one with the cells of all."""

import re
from collections.abc import Iterator, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np
import pandas as pd

from bigex.errors import BigexError, name_some
from bigex.formats.indexed import Indexed, Indices
from bigex.formats.request import option
from bigex.formats.text.merging import gene_keys, sample_names
from bigex.store.location import Location
from bigex.store.source import Axis

#: As in a merge of stores.
COHORT = "cohort"
#: What Cell Ranger and its like call a matrix and its folders.
_STOCK = re.compile(
    r"(^|[._-]?)((sample_)?(filtered|raw)[._-])?((feature|gene)_bc_matri(x|ces)(_h5)?|matrix)?"
    r"\.(mtx|h5)(\.\w+)?$"
    r"|/(outs|count|Solo\.out|Gene|filtered|raw|\w*(filtered|raw)_(feature|gene)_bc_matri\w+)(?=/)"
)


def stacked(files: Sequence[Location], parts: Sequence[Indexed]) -> Indexed:
    """Each barcode gets its library's name before it, since libraries share barcodes."""
    names = sample_names([_plainly_named(file) for file in files])
    if len(set(names)) < len(names):
        names = sample_names(files)
    of_samples, of_genes = zip(*(part.labels() for part in parts), strict=True)
    notes = [
        f"Read {len(parts):,} matrices, which the annotation {COHORT!r} tells apart: "
        f"{name_some(names)}. To read one alone, pass {option('member', 'NAME')}."
    ]
    notes += dict.fromkeys(note for part in parts for note in part.notes)
    places = _shared_genes(files, of_genes, notes)
    samples = pd.concat(map(_prefixed, names, of_samples))
    edges = np.cumsum([0, *map(len, of_samples)])
    n_told = [len(part.notes) for part in parts]

    def stream(rows: Indices, columns: Indices) -> Iterator[Any]:
        chosen = np.split(rows, rows.searchsorted(edges[1:-1]))
        for part, first, own, genes, told in zip(
            parts, edges, chosen, places, n_told, strict=False
        ):
            if len(own):
                yield from part.matrix(own - first, genes[columns], as_stream=True)[1]
                notes.extend(part.notes[told:])

    def matrix(rows: Indices, columns: Indices, *, as_stream: bool) -> tuple[Axis, Any]:
        return "sample", stream(rows, columns)

    origin = parts[0].origin | {"files": len(files)}
    return Indexed.of(matrix, samples, of_genes[0].iloc[places[0]], origin, notes)


def _plainly_named(file: Location) -> Location:
    return Location(file.path, _STOCK.sub("", file.shown).rstrip("/"))


def _prefixed(name: str, samples: pd.DataFrame) -> pd.DataFrame:
    barcodes = samples.index.to_numpy()
    ids = pd.Index([barcode and f"{name}_{barcode}" for barcode in barcodes], dtype=object)
    return samples.set_axis(ids).assign(**{COHORT: name})


def _shared_genes(
    files: Sequence[Location], tables: Sequence[pd.DataFrame], notes: list[str]
) -> list[Indices]:
    """Where the genes that all the files have lie in each."""
    if all(table.index.equals(tables[0].index) for table in tables) and any(tables[0].index):
        return [np.arange(len(tables[0]))] * len(tables)
    keys = list(map(gene_keys, tables))
    for file, table, own in zip(files, tables, keys, strict=True):
        if not any(table.index):
            raise BigexError(
                f"{file} has no list of genes beside it to merge by. Add that, or choose one "
                f"matrix with {option('member', 'NAME')}."
            )
        if not own.isin(keys[0]).any():
            raise BigexError(
                f"{file} has no gene in common with {files[0]}: it has {name_some(table.index)} "
                f"where that has {name_some(tables[0].index)}. Choose one with "
                f"{option('member', 'NAME')}."
            )
    shared = reduce(partial(pd.Index.intersection, sort=False), keys)
    if len(shared) < (most := max(map(len, keys))):
        notes.append(
            f"Kept the {len(shared):,} genes that all the matrices have, of up to {most:,}."
        )
    return [own.get_indexer(shared) for own in keys]
