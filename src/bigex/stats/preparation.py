"""From a matrix on any scale to the values that are tested."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bigex.engine.bands import collect, most_rows, take_rows
from bigex.engine.genes import stage_transposed
from bigex.errors import BigexError
from bigex.kernels.counts import MILLION
from bigex.kernels.depths import floored_sizes
from bigex.kernels.groups import pool
from bigex.kernels.logarithms import Logarithm, counts_from, find_logarithm
from bigex.progress import doing, say
from bigex.stats.scale import Scale
from bigex.steps.expression import ExpressionFilter
from bigex.steps.ids import Rows
from bigex.steps.labelled import Labelled, take_samples, unwrap
from bigex.steps.values import Clip

#: Linear values are filtered as if they were counts in libraries of this size. At the default
#: ``min_count``, a gene must then reach one part in a million.
NOMINAL_LIBRARY = 10 * MILLION
#: With a larger share of negative values, a matrix is more likely centred than linear.
CENTRED = 0.4
#: Logged counts are looked for in this many samples, or more of a panel, and in this many values.
SURVEYED_SAMPLES, SURVEYED_VALUES = 8, 40_000


def as_data_array(data: Labelled, rows: Rows) -> xr.DataArray:
    """Some samples of any kind of matrix, with the genes' ids or positions as a coordinate."""
    X = data.original
    genes = X.columns.to_flat_index() if isinstance(X, pd.DataFrame) else data.gene_names
    if not isinstance(X, xr.DataArray):
        X = xr.DataArray(data.values, {"sample": np.asarray(data.samples)}, ("sample", "gene"))
    if X.dims[1] not in X.coords or X[X.dims[1]].dtype != object:
        X = X.drop_vars([X.dims[1]], errors="ignore").assign_coords({X.dims[1]: np.asarray(genes)})
    return X if len(rows) == len(X) else take_samples(X, rows)


def logarithm_of(X: Any) -> Logarithm | None:
    """How log values were made from raw counts, if a few samples show that they were."""
    values = unwrap(X).values
    n = min(max(SURVEYED_SAMPLES, SURVEYED_VALUES // values.shape[1]), most_rows(values), len(X))
    few = collect(take_rows(values, np.linspace(0, len(X) - 1, n).astype(np.intp)))
    return find_logarithm(few[:, :: max(few.size // SURVEYED_VALUES, 1)])


def unlogged(X: xr.DataArray, logarithm: Logarithm) -> xr.DataArray:
    return X.copy(deep=False, data=unwrap(X).map(counts_from, logarithm=logarithm))


def pool_samples(X: xr.DataArray, units: Rows, scale: Scale) -> xr.DataArray:
    """One row for each unit, under its first sample's id.

    Counts are added up, which is their mean in a library that is as deep as all of them.
    """
    firsts = np.unique(units, return_index=True)[1]
    with doing("Averaging each subject's samples"):
        values = unwrap(X).map_genes(pool, units, height=len(firsts), add_up=scale == "counts")
        values = stage_transposed(values.T)
    values = np.ascontiguousarray(values) if isinstance(values, np.ndarray) else values
    pooled: xr.DataArray = take_samples(X, firsts).copy(deep=False, data=values)
    return pooled


def expressed(
    X: xr.DataArray, classes: Rows, scale: Scale, min_count: float, *, is_guess: bool
) -> xr.DataArray:
    """The genes worth testing in counts or linear values, with negative intensities floored."""
    if scale == "linear":
        with doing("Measuring the samples"):
            sizes, negative = collect(unwrap(X).map(floored_sizes, width=2, dtype=float)).T
        if is_guess and negative.sum() > CENTRED * X.size:
            raise BigexError(
                f"{negative.sum() / X.size:.0%} of the values are negative, as in z-scores or log "
                "ratios, but some are too large for logarithms. Pass --scale log (scale= in "
                "Python) to test them as they are, or --scale linear if they are intensities."
            )
        if count := int(negative.sum()):
            say(f"Raised {count:,} negative values to 0, which is {count / X.size:.1%} of all.")
            X = Clip(min=0).transform(X)
        min_count *= float(np.median(sizes)) / NOMINAL_LIBRARY
    if not min_count:
        return X
    X = X.assign_coords(compared_class=(X.dims[0], classes.astype(str)))
    kept: xr.DataArray = ExpressionFilter("compared_class", min_count=min_count).fit_transform(X)
    return kept
