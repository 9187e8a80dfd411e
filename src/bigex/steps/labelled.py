"""Taking the labels off any kind of input, and putting them back on a result of the same kind."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from os import PathLike
from typing import Any, Self

import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray
from sklearn.utils import check_array

from bigex.engine.bands import Band, Matrix, Summary, fold, map_bands
from bigex.engine.budget import band_rows
from bigex.errors import BigexError, name_some, naming
from bigex.kernels.moments import Moments, combine, moments_of
from bigex.kernels.values import take_columns
from bigex.steps.ids import Ids, as_ids, index_along
from bigex.vocabulary import axis_of_heading, refuse_genes_in_rows


@dataclass(frozen=True)
class Labelled:
    """A float matrix with samples in rows, and the object that it came from.

    ``genes`` are the columns' ids as text, if they have any. ``columns`` says which of the
    original's columns they are, once some have been selected.
    """

    values: Matrix
    genes: Ids | None
    original: Any
    columns: NDArray[np.intp] | None = None

    @property
    def samples(self) -> Any:
        """The rows' ids, or else their positions."""
        ids = index_along(self.original, 0)
        return range(self.values.shape[0]) if ids is None else ids.to_numpy()

    @property
    def gene_names(self) -> Any:
        """The columns' ids, or else their positions."""
        return range(self.values.shape[1]) if self.genes is None else self.genes

    @cached_property
    def moments(self) -> Moments:
        """Each column's moments. One pass, unless the filter that chose the columns knew them."""
        known: dict[str, Moments] = getattr(self.values, "known_moments", {})
        if found := known.get(getattr(self.values, "name", "")):
            return Moments(*map(np.copy, found))  # they become attributes, which users may change
        return self.fold(moments_of, combine)

    def map(self, kernel: Callable[..., Band], *per_row: Any, **shared: Any) -> Matrix:
        """``map_bands``, with ids in place of positions in the kernel's complaints."""
        named = partial(naming, kernel)
        return map_bands(
            named, self.values, self.samples, *per_row, genes=self.gene_names, **shared
        )

    def fold(
        self,
        kernel: Callable[..., Summary],
        combine: Callable[[Summary, Summary], Summary],
        *per_row: Any,
        **shared: Any,
    ) -> Summary:
        """``fold``, with ids in place of positions in the kernel's complaints."""
        named, genes = partial(naming, kernel), self.gene_names
        return fold(named, combine, self.values, self.samples, *per_row, genes=genes, **shared)

    def select(self, columns: NDArray[np.intp]) -> Self:
        """Keep some columns, in the order given."""
        chosen = columns.astype(np.uint32)
        values: Any = map_bands(take_columns, self.values, width=len(chosen), columns=chosen)
        if "moments" in vars(self) and isinstance(values, da.Array):
            # By name, since assigning to a Dask array changes its name and its values in place.
            kept = Moments(*(statistic[columns] for statistic in self.moments))
            vars(values)["known_moments"] = {values.name: kept}
        return replace(
            self,
            values=values,
            genes=None if self.genes is None else self.genes[columns],
            columns=columns if self.columns is None else self.columns[columns],
        )

    def wrap(self, values: Matrix) -> Any:
        """Give new values for the same samples and genes, as the original's kind."""
        like, columns = self.original, slice(None) if self.columns is None else self.columns
        if isinstance(like, pd.DataFrame):
            return pd.DataFrame(values, like.index, like.columns[columns], copy=False)
        if isinstance(like, xr.DataArray):
            coords = like.coords.to_dataset()
            coords = coords.isel({like.dims[1]: columns}, missing_dims="ignore")
            return xr.DataArray(values, coords.coords, like.dims, like.name, like.attrs)
        return values

    def wrap_features(self, values: Matrix, dim: str, names: Any) -> Any:
        """Give new columns for the same samples, as the original's kind."""
        like = self.original
        if isinstance(like, pd.DataFrame):
            return pd.DataFrame(values, like.index, names, copy=False)
        if isinstance(like, xr.DataArray):
            coords = like.coords.to_dataset().drop_dims([like.dims[1]], errors="ignore")
            coords = coords.drop_vars(dim, errors="ignore").assign_coords({dim: names})
            return xr.DataArray(values, coords.coords, (like.dims[0], dim), like.name, like.attrs)
        return values


def unwrap(X: Any) -> Labelled:
    """Check a DataArray, Dask array, DataFrame or ndarray, reading nothing that is lazy."""
    values, genes = X, None
    if isinstance(X, xr.DataArray):
        X = samples_first(X)
        values, genes = X.data, index_along(X, 1)
    elif isinstance(X, pd.DataFrame):
        refuse_genes_in_rows(X)
        values, genes = _frame_values(X), X.columns
    elif isinstance(X, str | PathLike) or hasattr(X, "obs_names"):
        raise BigexError(
            f"Expected a matrix but found a {type(X).__name__}. bigex.open opens a store, and "
            "bigex.convert makes one from a file or an AnnData."
        )
    return Labelled(_as_floats(values), None if genes is None else as_ids(genes), X)


def samples_first(X: xr.DataArray) -> xr.DataArray:
    if X.ndim != 2:
        raise BigexError(
            f"Expected a matrix with dims ('sample', 'gene') but found {X.dims}. To keep one "
            "sample as a matrix, select it with a list: X.isel(sample=[0])."
        )
    rows, columns = (axis_of_heading(str(dim).removesuffix("s")) for dim in X.dims)
    X = X.T if rows != "sample" and (columns == "sample" or rows == "gene" != columns) else X
    if X.chunks is None and not X._in_memory:  # xarray opened a file, and would load it whole
        return X.chunk({X.dims[0]: band_rows(X.shape[1] * X.dtype.itemsize), X.dims[1]: -1})
    return X


def _frame_values(frame: pd.DataFrame) -> Any:
    values = frame.to_numpy()
    if values.dtype != object:
        return values
    try:
        return frame.to_numpy(np.float64, na_value=np.nan)
    except (TypeError, ValueError) as error:
        text = frame.select_dtypes(exclude=["number", "bool"]).columns
        raise BigexError(
            f"Columns that are not numbers cannot be genes: {name_some(text)}. Drop them, or move "
            "them to the index."
        ) from error


def _as_floats(values: Any) -> Matrix:
    if isinstance(values, da.Array | np.ndarray) and values.dtype.kind in "biuf":
        if np.isnan(values.shape).any():
            raise BigexError("The matrix's size is unknown. Call X.compute_chunk_sizes() first.")
        if values.ndim == 2 and values.size and not isinstance(values, np.ma.MaskedArray):
            dtype = np.float32 if values.dtype == np.float32 else np.float64
            if isinstance(values, np.ndarray):
                return np.asarray(values, dtype)
            lazy: da.Array = values if values.dtype == dtype else values.astype(dtype)
            return lazy
    if isinstance(values, da.Array):
        raise BigexError(
            f"Expected a matrix of numbers with at least one sample and one gene, but found "
            f"{values.dtype} with the shape {values.shape}."
        )
    if isinstance(values, np.ma.MaskedArray):
        values = np.ma.filled(values.astype(np.result_type(values, np.float32)), np.nan)
    try:
        return np.asarray(check_array(values, dtype=[float, np.float32], ensure_all_finite=False))
    except ValueError as error:
        raise BigexError(str(error)) from error
