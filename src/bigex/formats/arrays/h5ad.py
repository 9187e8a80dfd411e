"""AnnData's h5ad files, read and written by bands."""

from pathlib import Path
from typing import Any
from uuid import uuid4

import dask.array as da
import pandas as pd

from bigex.engine.bands import iter_bands
from bigex.engine.budget import give_back
from bigex.formats.arrays.annotated import is_annotated, read_group
from bigex.formats.arrays.opening import opened
from bigex.formats.extras import extra
from bigex.formats.request import Request
from bigex.progress import say
from bigex.store.location import Location
from bigex.store.source import Source


def recognises(location: Location) -> bool:
    with opened(location) as file:
        return is_annotated(file)


def read(location: Location, request: Request, _tables: object) -> Source:
    with opened(location) as file:
        return read_group(location, file, request.layer, request)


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


def _write_table(file: Any, key: str, table: pd.DataFrame) -> None:
    """Write one column at a time, and name it afterwards, since anndata refuses ``ER/PR``."""
    io, temporary = extra("anndata.io", "h5"), uuid4().hex
    io.write_elem(file, key, table[[]])
    group, names = file[key], list[str]()
    for wanted, column in table.items():
        give_back()
        io.write_elem(group, temporary, _writable(column))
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
        return column.to_numpy()
    codes, texts = pd.factorize(column.to_numpy(object), sort=True)
    return pd.Categorical.from_codes(codes, pd.Index(texts, dtype=object))
