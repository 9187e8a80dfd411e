"""The ids and annotations of an axis as a table, and a matrix from two such tables."""

from typing import Any, cast

import pandas as pd
import xarray as xr

from bigex.engine.graphs import Matrix
from bigex.matching import as_ids
from bigex.steps.ids import annotations_along, index_along
from bigex.steps.labelled import Labelled
from bigex.store.labels import coordinates
from bigex.store.schema import DIMS, VARIABLE
from bigex.store.source import Axis


def annotations_of(data: Labelled, axis: Axis) -> dict[Any, Any]:
    """The values of each annotation of an axis, by name."""
    X, number = data.original, DIMS.index(axis)
    columns = annotations_along(X, number)
    if isinstance(X, pd.DataFrame):
        index = X.axes[number]
        are_ids = index.nlevels == 1 and index.is_unique
        named = [] if are_ids else [name for name in index.names if name not in (None, axis)]
        columns = {name: index.get_level_values(name).to_numpy() for name in named}
        if axis == "sample":
            columns |= {name: own.to_numpy() for name, own in data.set_aside.items()}
    return columns


def ids_of(data: Labelled, axis: Axis) -> pd.Index:
    """The ids as text, or else the positions."""
    index = index_along(data.original, number := DIMS.index(axis))
    if index is None:
        index = pd.RangeIndex(data.values.shape[number])
    ids = index.get_level_values(0)
    ids = ids if index.nlevels == 1 or ids.is_unique else index.to_flat_index()
    return pd.Index(as_ids(ids), dtype=object, name=axis)


def table_of(data: Labelled, axis: Axis) -> pd.DataFrame:
    return pd.DataFrame(annotations_of(data, axis), ids_of(data, axis))


def matrix_of(values: Matrix, tables: dict[str, pd.DataFrame]) -> xr.DataArray:
    """Label values with a table for each dim, in the plain types that a store gives."""
    coords = {name: (axis, column) for name, axis, column in coordinates(tables)}
    return xr.DataArray(values, coords, tuple(tables), name=VARIABLE)


def with_new_axis(
    data: Labelled, values: Matrix, axis: Axis, coords: dict[str, Any], dim: str | None = None
) -> xr.DataArray:
    """Label values that have new entries along ``axis``, and the original's along the other.

    ``coords`` has the ids of the new entries, under the name of their dim, and their annotations.
    """
    X, dim, other = data.original, dim or axis, cast("Axis", DIMS[axis == "sample"])
    dims: tuple[Any, ...]
    given = getattr(X, "dims", None)
    if given == DIMS or (given == ("sample", "component") and axis == "sample"):
        dims = (dim, X.dims[1]) if axis == "sample" else ("sample", dim)
        kept = {name: own for name, own in X.coords.variables.items() if axis not in own.dims}
    else:
        dims, table = (dim, other)[:: 1 if axis == "sample" else -1], table_of(data, other)
        kept = {other: table.index.to_numpy()}
        kept |= {name: (other, column.to_numpy()) for name, column in table.items()}
    new = {name: (dim, own) for name, own in coords.items()}
    return xr.DataArray(values, kept | new, dims, name=VARIABLE)
