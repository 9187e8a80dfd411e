"""Taking the labels off any kind of input, and putting them back on a result of the same kind."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from os import PathLike
from typing import Any, Self, cast

import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray
from sklearn.utils import check_array

from bigex.engine.bands import densified, map_bands, take_rows
from bigex.engine.budget import band_rows
from bigex.engine.genes import PerGene, map_genes
from bigex.engine.graphs import Band, Matrix
from bigex.engine.reductions import reduce
from bigex.errors import BigexError, name_some, naming, suggest
from bigex.kernels.moments import MOMENTS, Moments
from bigex.kernels.reductions import Reduction
from bigex.kernels.values import take_columns
from bigex.matching import as_ids
from bigex.steps.ids import Ids, Rows, index_along
from bigex.vocabulary import axis_of_heading, refuse_genes_in_rows


@dataclass(frozen=True)
class Labelled:
    """A float matrix with samples in rows, and the object that it came from.

    ``genes`` are the columns' ids as text, if they have any. ``columns`` says which of the
    original's columns they are, once some have been selected. ``set_aside`` has the columns of a
    DataFrame that are annotations.
    """

    values: Matrix
    genes: Ids | None
    original: Any
    columns: NDArray[np.intp] | None = None
    set_aside: Mapping[str, pd.Series] = field(default_factory=dict)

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
        return cast("Moments", self.reduce(MOMENTS))

    def map(self, kernel: Callable[..., Band], *per_row: Any, **shared: Any) -> Matrix:
        """``map_bands``, with ids in place of positions in the kernel's complaints."""
        named = partial(naming, kernel)
        return map_bands(
            named, self.values, self.samples, *per_row, genes=self.gene_names, **shared
        )

    def map_genes(self, kernel: Callable[..., Band], *per_sample: Any, **shared: Any) -> Matrix:
        """The same for a kernel that needs whole genes."""
        named, genes = partial(naming, kernel), PerGene(self.gene_names)
        return map_genes(named, self.values, self.samples, *per_sample, genes=genes, **shared)

    def reduce(
        self, reduction: Reduction, *per_sample: Any, by: Rows | None = None, **shared: Any
    ) -> Any:
        """Summarize each gene in one pass. With ``by``, do so for each group.

        ``by`` has each sample's group as a code from 0, or -1 to leave the sample out.
        """
        if by is not None:
            reduction, per_sample = reduction.by_group(int(by.max()) + 1), (by, *per_sample)
        named = replace(reduction, summarize=partial(naming, reduction.summarize))
        genes = PerGene(self.gene_names)
        return reduce(named, self.values, self.samples, *per_sample, genes=genes, **shared)

    def annotation(self, name: str) -> pd.Series:
        """A coordinate of a DataArray, or a column or index level of a DataFrame."""
        X = self.original
        if name in self.set_aside:
            return self.set_aside[name]
        if isinstance(X, pd.DataFrame):
            if name not in X.index.names:
                known = [*filter(None, X.index.names), *X.columns]
                raise BigexError(f"The samples have no column {name!r}. {suggest(name, known)}")
            return X.index.get_level_values(name).to_series(X.index)
        if not isinstance(X, xr.DataArray):
            raise BigexError(
                f"A plain array has no annotation {name!r}. Pass a DataArray with that coordinate, "
                "or a DataFrame with that column."
            )
        return pd.Series(coordinate(X, name).to_numpy(), index_along(X, 0), name=name)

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
            return _named_like(like, values, like.dims, coords.coords)
        return values

    def wrap_features(self, values: Matrix, dim: Any, names: Any) -> Any:
        """Give new columns for the same samples, as the original's kind. ``dim`` may be None."""
        like = self.original
        if isinstance(like, pd.DataFrame):
            return pd.DataFrame(values, like.index, names, copy=False)
        if isinstance(like, xr.DataArray):
            dim = dim or like.dims[1]
            coords = like.coords.to_dataset().drop_dims([like.dims[1]], errors="ignore")
            coords = coords.drop_vars(dim, errors="ignore").assign_coords({dim: names})
            return _named_like(like, values, (like.dims[0], dim), coords.coords)
        return values


def _named_like(like: xr.DataArray, values: Matrix, dims: Any, coords: Any) -> xr.DataArray:
    """With a copy of each annotation. The constructor's would go through every string in turn."""
    named = xr.DataArray(values, dims=dims, attrs=like.attrs).assign_coords(coords)
    named.name = like.name  # even None, for which the constructor takes a Dask array's own
    own = {name: coord.variable for name, coord in coords.items() if name not in coords.xindexes}
    return named.assign_coords({name: v.copy(False, v.data.copy()) for name, v in own.items()})


def unwrap(X: Any, annotations: Collection[str] = ()) -> Labelled:
    """Check a matrix of any kind, reading nothing that is lazy. ``annotations`` are no genes."""
    values, genes, set_aside = X, None, {}
    if isinstance(X, xr.DataArray):
        X = samples_first(X)
        values, genes = X.data, index_along(X, 1)
    elif isinstance(X, pd.DataFrame):
        refuse_genes_in_rows(X)
        set_aside = {name: X[name] for name in annotations if name in X.columns}
        X = X.drop(columns=list(set_aside)) if set_aside else X
        values, genes = _frame_values(X), X.columns
    elif isinstance(X, str | PathLike) or hasattr(X, "obs_names"):
        raise BigexError(
            f"Expected a matrix but found a {type(X).__name__}. bigex.open opens a store, and "
            "bigex.convert makes one from a file or an AnnData."
        )
    ids = None if genes is None else as_ids(genes)
    return Labelled(_as_floats(densified(values)), ids, X, set_aside=set_aside)


def samples_first(X: Any) -> Any:
    if not isinstance(X, xr.DataArray):  # no other kind can say that it is the other way round
        return X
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


def coordinate(X: Any, name: str) -> xr.DataArray:
    """The sample annotation called ``name``."""
    if not isinstance(X, xr.DataArray):
        raise BigexError(f"{name!r} must be a coordinate of a DataArray. Pass an array instead.")
    rows = samples_first(X).dims[:1]
    known = [key for key, values in X.coords.items() if values.dims == rows]
    if name not in known:
        bare = "They have ids only: give a sample table with --samples, or add one with annotate."
        advice = bare if set(known) <= set(rows) else suggest(name, known)
        raise BigexError(f"The samples have no column {name!r}. {advice}")
    return X[name]


def take_samples(X: Any, rows: Rows) -> Any:
    """Select ascending ``rows`` from a matrix of any kind, reading nothing."""
    if isinstance(X, pd.DataFrame):
        return X.iloc[rows]
    if isinstance(X, da.Array):
        return take_rows(X, rows)
    if isinstance(X, xr.DataArray):
        coords = X.coords.to_dataset().isel({X.dims[0]: rows}, missing_dims="ignore").coords
        return _named_like(X, take_rows(X.data, rows), X.dims, coords)
    return X.tocsr()[rows] if hasattr(X, "tocsr") else np.asarray(X)[rows]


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
