"""AnnData's h5ad files, dense or sparse, read and written by bands."""

import warnings
from pathlib import Path
from typing import Any
from uuid import uuid4

import dask.array as da
import numpy as np
import pandas as pd

from bigex.engine.bands import iter_bands
from bigex.errors import BigexError, name_some, suggest
from bigex.formats.extras import extra
from bigex.formats.hdf5 import opened, read_matrix
from bigex.formats.orientation import oriented_already
from bigex.formats.request import Request
from bigex.progress import say
from bigex.store.location import Location
from bigex.store.source import Source

#: Where raw keeps its own genes, today and in anndata 0.6.
_RAW_GENES = {"raw/X": "raw/var", "raw.X": "raw.var"}


def read(location: Location, request: Request, _tables: object) -> Source:
    """Read ``X``, or a layer by its name, or ``raw``."""
    with opened(location) as file:
        if "obs" not in file or "var" not in file:
            raise BigexError(f"{location} is an HDF5 file, but neither h5ad nor GCTX.")
        matrices = _matrices(file)
        layer = _choose(location, request.layer, list(matrices))
        values, rows_are = read_matrix(location, file[matrices[layer]])
        tables = _table(file, "obs"), _table(file, _RAW_GENES.get(matrices[layer], "var"))
    origin = {"source": location, "format": "h5ad", "layer": layer}
    source = Source(rows_are, values.shape[1], values, lambda: tables, len(values), origin)
    return oriented_already(source, request)


def write(x: da.Array, samples: pd.DataFrame, genes: pd.DataFrame, path: Path, **_: Any) -> None:
    h5py, io = extra("h5py", "h5"), extra("anndata.io", "h5")
    # Through a Python file, a full disk is an ordinary error and not a crash inside HDF5.
    with path.open("w+b") as stream, h5py.File(stream, "w") as file:
        file.attrs.update({"encoding-type": "anndata", "encoding-version": "0.1.0"})
        _write_table(file, "obs", samples)
        _write_table(file, "var", genes)
        for name in ("layers", "obsm", "obsp", "uns", "varm", "varp"):
            io.write_elem(file, name, {})
        matrix = file.create_dataset("X", x.shape, x.dtype)
        matrix.attrs.update({"encoding-type": "array", "encoding-version": "0.2.0"})
        start = 0
        for band in iter_bands(x):
            matrix[start : start + len(band)] = band
            start += len(band)


def _matrices(file: Any) -> dict[str, str]:
    """The path of each matrix, by the name that chooses it."""
    found: dict[str, str] = {}
    layers = [(name, f"layers/{name}") for name in file.get("layers", ())]
    for name, path in [("X", "X"), *(("raw", path) for path in _RAW_GENES), *layers]:
        if path in file and file[path].attrs.get("encoding-type") != "null":
            found[path if name in found else name] = path
    return found


def _choose(location: Location, layer: str | None, found: list[str]) -> str:
    if not found:
        raise BigexError(f"{location} holds no matrix: it has no X, no raw and no layers.")
    if layer is None and "X" not in found:
        raise BigexError(f"{location} has no X. Choose {name_some(found, 20)} with --layer.")
    if layer is None and len(found) > 1:
        say(f"Reading X of {location}. --layer can choose {name_some(found[1:], 20)} instead.")
    if layer is not None and layer not in found:
        raise BigexError(f"{location} has no layer {layer!r}. {suggest(layer, found)}")
    return layer or "X"


def _table(file: Any, key: str) -> pd.DataFrame:
    anndata = extra("anndata", "h5")
    with warnings.catch_warnings(action="ignore", category=anndata.OldFormatWarning):
        table = anndata.io.read_elem(file[key])
    if isinstance(table, pd.DataFrame):
        return table
    # anndata 0.6 kept each table as records, ids first, and the names of its categories in uns.
    ids, *names = table.dtype.names
    columns = {name: table[name] for name in names}
    for name, codes in columns.items():
        if codes.dtype.kind in "iu" and (path := f"uns/{name}_categories") in file:
            categories = np.atleast_1d(file[path][()])
            if codes.max(initial=0) < len(categories):  # else they belong to the other table
                columns[name] = pd.Series(categories, dtype=object).reindex(codes).to_numpy()
    return pd.DataFrame(columns, table[ids])


def _write_table(file: Any, key: str, table: pd.DataFrame) -> None:
    """Write columns under their numbers and then rename them, since anndata refuses ``ER/PR``."""
    prefix = uuid4().hex
    columns = {f"{prefix}{at}": _writable(column) for at, (_, column) in enumerate(table.items())}
    extra("anndata.io", "h5").write_elem(file, key, pd.DataFrame(columns, index=table.index))
    group, names = file[key], list[str]()
    for temporary, wanted in zip(columns, table.columns, strict=True):
        name, parts = wanted, wanted.split("/")
        taken = {"", ".", "_index", *table.columns, *names}
        paths = {"/".join(parts[:stop]) for stop in range(1, len(parts))}
        if paths & taken or {"", ".", "_index"} & set(parts):
            name = wanted.replace("/", "_")
            while name in taken:
                name += "_"
            say(f"The annotation {wanted!r} is written as {name!r}: h5ad cannot hold its name.")
        group.move(temporary, name)
        names.append(name)
    if names:
        group.attrs["column-order"] = names


def _writable(column: pd.Series) -> Any:
    """h5ad has no times, and has missing text only among categories."""
    if column.dtype.kind == "M":
        column = column.astype(str).where(column.notna())
    if column.dtype.kind != "O":
        return column
    return pd.Categorical(column, pd.Index(sorted(set(column.dropna())), dtype=object))
