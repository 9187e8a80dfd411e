"""Matrices that are Python objects already: DataArray, DataFrame and AnnData."""

from collections.abc import Hashable
from functools import partial
from typing import TYPE_CHECKING, Any

import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from bigex.engine.bands import densified, row_loader
from bigex.errors import BigexError, name_some
from bigex.formats.extras import extra
from bigex.progress import say
from bigex.store.labels import coordinates
from bigex.store.parallel import load_lazily
from bigex.store.schema import DIMS
from bigex.store.source import Axis, Source

if TYPE_CHECKING:
    from anndata import AnnData

SCORE_DIMS = ("sample", "component")


def read_memory(matrix: object) -> Source:
    """A matrix as a source. Unless its dims say otherwise, its rows are the samples."""
    values, tables = take_apart(matrix)
    (_, samples), (feature, genes) = tables.items()
    rows_are: Axis = "sample"
    if isinstance(values, da.Array) and values.numblocks[1] > values.numblocks[0] == 1:
        values, rows_are = values.T, "gene"
    return Source(
        rows_are=rows_are,
        n_columns=values.shape[1],
        blocks=as_lazy(values, rows_are),
        labels=lambda: (samples, genes),
        n_rows=values.shape[0],
        origin={"format": type(matrix).__name__},
        dims=("sample", feature),
    )


def take_apart(matrix: Any) -> tuple[Any, dict[str, pd.DataFrame]]:
    """The values as samples × genes, and the table of ids and annotations for each axis."""
    if isinstance(matrix, xr.DataArray):
        if set(matrix.dims) == {"query", "gene"}:  # correlations: the queries stand as samples
            matrix = matrix.rename(query="sample")
        dims = next((dims for dims in (DIMS, SCORE_DIMS) if set(dims) == set(matrix.dims)), None)
        if dims is None:
            raise BigexError(
                f"Expected the dims {DIMS} but found {matrix.dims}. Rename them with .rename, and "
                "select with a list, such as gene=['TP53'], to keep an axis of length one."
            )
        # Asking for the data of a variable that xarray opened without Dask would load it whole.
        values, tables = (
            matrix.variable.transpose(*dims),
            {dim: _table(matrix, dim) for dim in dims},
        )
        values = values.data if values.chunks else values
        if both := [name for name, coord in matrix.coords.items() if coord.ndim != 1]:
            say(f"Left out {name_some(both)}: an annotation belongs to exactly one axis.")
    elif isinstance(matrix, pd.DataFrame):
        values = matrix
        tables = {"sample": index_table(matrix.index), "gene": index_table(matrix.columns)}
    elif all(hasattr(matrix, name) for name in ("X", "obs", "var")):
        if matrix.X is None:
            raise BigexError("The AnnData has no X. Set X to the layer that you want.")
        values, tables = matrix.X, {"sample": matrix.obs, "gene": matrix.var}
    else:
        raise BigexError(
            f"Expected a DataArray, DataFrame or AnnData but found {type(matrix).__name__}. "
            "Label an array with xarray.DataArray(values, dims=('sample', 'gene'))."
        )
    for axis, length in zip(tables, values.shape, strict=True):
        if length == 0:
            raise BigexError(f"The matrix has no {axis}s, so there is nothing to write.")
    return values, tables


def as_lazy(values: Any, rows_are: Axis = "sample") -> da.Array:
    """Any matrix of numbers, dense or sparse, as a dense Dask array. Nothing is copied yet."""
    dtype = number_type(values.dtypes) if isinstance(values, pd.DataFrame) else values.dtype
    if dtype.kind not in "biuf":
        raise BigexError(f"The matrix holds {dtype} values. Only real numbers can be written.")
    if isinstance(values := densified(values), da.Array):
        return values
    loader = partial(
        row_loader, getattr(values, "iloc", values), convert=partial(dense, dtype=dtype)
    )
    return load_lazily(loader, values.shape, dtype, rows_are)


def number_type(dtypes: pd.Series) -> np.dtype[Any]:
    """The one type that holds every column of a table."""
    if len(text := dtypes.index[[dtype.kind not in "biuf" for dtype in dtypes]]):
        raise BigexError(
            f"Some columns do not hold numbers: {name_some(text)}. Drop them, or use bx.convert, "
            "which keeps them as annotations."
        )
    # The types that are pandas' own can hold missing values.
    return np.result_type(*(t if isinstance(t, np.dtype) else np.float64 for t in set(dtypes)))


def dense(rows: Any, dtype: np.dtype[Any]) -> NDArray[Any]:
    if isinstance(rows, pd.DataFrame):
        return np.asarray(rows.astype(dtype))
    if isinstance(rows, xr.Variable):
        rows = rows.to_numpy()
    if np.ma.is_masked(rows):
        raise BigexError("Masked values would be lost. Fill them first, with .filled(numpy.nan).")
    return np.asarray(rows.toarray() if hasattr(rows, "toarray") else rows, dtype)


def index_table(index: pd.Index) -> pd.DataFrame:
    """Ids with no annotations. Of several levels, the first is the id and the rest annotate."""
    if index.nlevels == 1:
        return pd.DataFrame(index=index)
    levels = index.to_frame(index=False, allow_duplicates=True)
    return levels.iloc[:, 1:].set_index(index.get_level_values(0))


def plain_tables(tables: dict[str, pd.DataFrame]) -> list[pd.DataFrame]:
    """The tables as a store would give them back: text ids, plain types and distinct names."""
    columns: dict[str, dict[str, NDArray[Any]]] = {axis: {} for axis in tables}
    for name, axis, values in coordinates(tables):
        columns[axis][name] = values
    ids = {axis: pd.Index(columns[axis].pop(axis), dtype=object) for axis in tables}
    return [pd.DataFrame(columns[axis], index=ids[axis], copy=False) for axis in tables]


def to_anndata(X: xr.DataArray) -> "AnnData":
    """Wrap a matrix as an AnnData, with its annotations as ``obs`` and ``var``.

    A lazy matrix stays lazy: ``X`` of the result is its Dask array, and nothing is read.

    Examples
    --------
    >>> X = xr.DataArray(da.ones((2, 3)), {"tissue": ("sample", ["lung", "skin"])}, DIMS)
    >>> to_anndata(X)
    AnnData object with n_obs × n_vars = 2 × 3
        obs: 'tissue'...
    """
    anndata = extra("anndata", "h5")
    values, tables = take_apart(X)
    values = values.data if isinstance(values, xr.Variable) else values
    return anndata.AnnData(values, *plain_tables(tables))


def _table(matrix: xr.DataArray, dim: Hashable) -> pd.DataFrame:
    ids = matrix[dim].to_index()
    along = {name: coord for name, coord in matrix.coords.items() if coord.dims == (dim,)}
    columns = {name: coord.to_numpy() for name, coord in along.items() if name != dim}
    return pd.DataFrame(columns, index=ids.get_level_values(0), copy=False)
