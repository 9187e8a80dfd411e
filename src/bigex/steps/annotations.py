"""One value for each sample: a label, a group or a covariate, by its name or as an array."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from bigex.errors import BigexError, name_some
from bigex.steps.ids import index_along, sample_positions
from bigex.steps.labelled import Labelled, coordinate, samples_first


def per_sample(X: Any, y: Any, what: str = "label") -> NDArray[Any]:
    """``in_sample_order``, as an array in which none may be missing."""
    y = in_sample_order(X := samples_first(X), y, what)
    values = np.asarray(y)
    missing = pd.isna(np.asarray(y, dtype=object) if values.dtype.kind == "U" else values)
    if len(rows := np.nonzero(missing)[0]):
        ids = index_along(X, 0)
        raise BigexError(
            f"{len(rows):,} samples have a missing {what} (NaN): "
            f"{name_some(rows if ids is None else ids[rows])}. Give each of them a {what}, or "
            "leave them out."
        )
    return values


def in_sample_order(X: Any, y: Any, what: str = "label") -> Any:
    """A coordinate by its name, or the values ``y``, matched by id if both sides have ids."""
    y = coordinate(X, y) if isinstance(y, str) else y
    ids, own = index_along(X, 0), index_along(y, 0)
    if ids is not None and own is not None:
        rows = sample_positions(ids, own, what)
        y = y if rows is None else getattr(y, "iloc", y)[rows]
    shape, n_samples = np.asarray(y).shape, (X if hasattr(X, "shape") else np.asarray(X)).shape[0]
    if shape[:1] != (n_samples,):
        transposed = shape == getattr(X, "shape", ())[1:]
        advice = " Samples must be in rows: pass X.T." if transposed else ""
        found = shape[0] if shape else 1
        raise BigexError(f"Found {found:,} {what}s for {n_samples:,} samples.{advice}")
    return y


def as_series(values: Any) -> pd.Series:
    """An annotation in which an empty text is missing, and a date is text.

    >>> as_series(np.array(["2024-01-31", "NaT"], "M8[s]")).tolist()
    ['2024-01-31', nan]
    """
    series = values.to_series() if isinstance(values, xr.DataArray) else pd.Series(values)
    if series.dtype.kind in "mM":  # spelt one by one, a date is the same in any set of samples
        spelt = series.astype(object).map(lambda time: str(time).removesuffix(" 00:00:00"))
        return spelt.mask(series.isna())
    return series.mask(series.astype(object).isin([""]))


def complete_annotation(data: Labelled, name: str) -> pd.Series:
    """The annotation called ``name``, which no sample may lack."""
    values = as_series(data.annotation(name))
    if len(lacking := np.asarray(data.samples)[values.isna().to_numpy()]):
        raise BigexError(
            f"{len(lacking):,} samples have no {name}: {name_some(lacking)}. Give each of them "
            f"one, with `bigex annotate`, or leave them out, as with --where '{name}!='."
        )
    return values
