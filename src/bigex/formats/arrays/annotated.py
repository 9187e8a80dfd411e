"""AnnData's layout, in HDF5 as h5ad or in Zarr: X, raw and layers, dense or sparse."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from bigex.errors import BigexError, name_some, suggest
from bigex.formats.arrays.compressed import Compressed
from bigex.formats.arrays.dense import Dense
from bigex.formats.arrays.opening import is_array, is_in_zarr, opened
from bigex.formats.arrays.stored import Stored
from bigex.formats.extras import extra
from bigex.formats.features import note_mixture
from bigex.formats.indexed import Indexed
from bigex.formats.orientation import oriented_already
from bigex.formats.request import Request
from bigex.store.location import Location
from bigex.store.source import Source

#: Where raw keeps its own genes, today and in anndata 0.6.
_RAW_GENES = {"raw/X": "raw/var", "raw.X": "raw.var"}


def is_annotated(group: Any) -> bool:
    """A MuData file has ``obs`` and ``var`` too, but its matrices in an AnnData each."""
    return "obs" in group and "var" in group and "mod" not in group


def read(folder: Location, request: Request, _tables: object) -> Source:
    with opened(folder, is_zarr=True) as group:
        if not is_annotated(group):
            raise BigexError(
                f"{folder} is in Zarr, but is neither a store nor an AnnData. If xarray opens it, "
                "pass the DataArray to bigex.convert. If it holds an AnnData, give that folder."
            )
        return read_group(folder, group, request.layer, request)


def read_group(location: Location, group: Any, layer: str | None, request: Request) -> Source:
    """Read ``X``, or a layer by its name, or ``raw``."""
    found = matrices(group)
    notes: list[str] = []
    path = found[layer := choose_layer(location, layer, "X", list(found), notes)]
    matrix = _matrix(location, group[path], request)
    samples, genes = _table(group, "obs"), _table(group, _RAW_GENES.get(path, "var"))
    matrix.check_labels(len(samples), len(genes))
    kind = "AnnData in Zarr" if is_in_zarr(group) else "h5ad"
    origin = {"source": location, "format": kind, "layer": layer}
    notes += note_mixture(genes)
    return oriented_already(Indexed.of(matrix, samples, genes, origin, notes), request)


def matrices(group: Any) -> dict[str, str]:
    """The path of each matrix, by the name that chooses it."""
    found: dict[str, str] = {}
    layers = [(name, f"layers/{name}") for name in sorted(group.get("layers", ()))]
    for name, path in [("X", "X"), *(("raw", path) for path in _RAW_GENES), *layers]:
        if path in group and group[path].attrs.get("encoding-type") != "null":
            found[path if name in found else name] = path
    return found


def choose_layer(
    location: Location, layer: str | None, main: str, found: list[str], notes: list[str]
) -> str:
    """The matrix that was asked for, or else the ``main`` one, which is the first ``found``."""
    if not found:
        raise BigexError(f"{location} holds no matrix: it has no X, no raw and no layers.")
    if layer is None and main not in found:
        raise BigexError(f"{location} has no {main}. Choose {name_some(found, 20)} with --layer.")
    if layer is not None and layer not in found:
        raise BigexError(f"{location} has no layer {layer!r}. {suggest(layer, found)}")
    if layer is None and len(found) > 1:
        others = name_some(found[1:], 20)
        notes.append(f"Read {main} of {location}. --layer can choose {others} instead.")
    return layer or main


def _matrix(location: Location, node: Any, request: Request) -> Stored:
    if is_array(node):
        return Dense(location, node, "sample", request)
    layout = node.attrs.get("encoding-type", node.attrs.get("h5sparse_format"))
    shape = node.attrs.get("shape", node.attrs.get("h5sparse_shape"))
    return Compressed(location, node, "gene" if "csc" in str(layout) else "sample", shape, request)


def _table(group: Any, key: str) -> pd.DataFrame:
    anndata = extra("anndata", "h5")
    with warnings.catch_warnings(action="ignore", category=anndata.OldFormatWarning):
        table = anndata.io.read_elem(group[key])
    if isinstance(table, pd.DataFrame):
        return table
    # anndata 0.6 kept each table as records, ids first, and the names of its categories in uns.
    ids, *names = table.dtype.names
    columns = {name: table[name] for name in names}
    for name, codes in columns.items():
        if codes.dtype.kind in "iu" and (path := f"uns/{name}_categories") in group:
            categories = np.atleast_1d(group[path][()])
            if codes.max(initial=0) < len(categories):  # else they belong to the other table
                columns[name] = pd.Series(categories, dtype=object).reindex(codes).to_numpy()
    return pd.DataFrame(columns, table[ids])
