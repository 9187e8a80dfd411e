"""Loom: a dense matrix of genes × cells, its layers, and attributes of the rows and columns."""

import html
import re
from typing import Any

import pandas as pd

from bigex.errors import name_some
from bigex.formats.arrays.annotated import choose_layer
from bigex.formats.arrays.dense import Dense
from bigex.formats.arrays.opening import is_array, opened
from bigex.formats.arrays.vectors import labelled, vectors_in, whole_vector
from bigex.formats.features import note_mixture
from bigex.formats.indexed import Indexed
from bigex.formats.orientation import oriented_already
from bigex.formats.request import Request
from bigex.store.location import Location
from bigex.store.source import Source

_MAIN = "matrix"
#: The format names no ids. These are loompy's conventions, then anndata's, Seurat's and others'.
_IDS = {
    "col_attrs": ("CellID", "obs_names", "cell_names", "cell_id", "colnames", "barcode", "Barcode"),
    "row_attrs": ("Accession", "ensembl_ids", "Gene", "var_names", "gene_names", "rownames"),
}
#: Loom writes what is not ASCII as XML does.
_ENTITY = re.compile(r"&(#\d+|#x[\da-fA-F]+|amp|lt|gt|quot|apos);")


def recognises(location: Location) -> bool:
    with opened(location) as file:
        return is_array(file.get(_MAIN)) and all(name in file for name in _IDS)


def read(location: Location, request: Request, _tables: object) -> Source:
    notes: list[str] = []
    with opened(location) as file:
        paths = {_MAIN: _MAIN} | {name: f"layers/{name}" for name in file.get("layers", ())}
        layer = choose_layer(location, request.layer, _MAIN, list(paths), notes)
        matrix = Dense(location, file[paths[layer]], "gene", request)
        samples, genes = (
            _table(file[name], ids, length, notes)
            for (name, ids), length in zip(_IDS.items(), matrix.shape, strict=True)
        )
    origin = {"source": location, "format": "loom", "layer": layer}
    notes += note_mixture(genes)
    return oriented_already(Indexed.of(matrix, samples, genes, origin, notes), request)


def _table(group: Any, ids: tuple[str, ...], length: int, notes: list[str]) -> pd.DataFrame:
    vectors = vectors_in(group)
    for name, node in vectors.items():
        if len(node) != length:
            raise ValueError(f"{group.name}/{name} has {len(node):,} entries for {length:,}")
    if others := [name for name in group if name not in vectors]:
        notes.append(f"Left out {name_some(others)}: an annotation has one value for each id.")
    columns = {name: whole_vector(node, _unescaped) for name, node in vectors.items()}
    return labelled(columns, ids, length)


def _unescaped(text: str) -> str:
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text) if "&" in text else text
