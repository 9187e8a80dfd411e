"""Matrices for tests: every kind of container, random chunkings, and reads that can be counted."""

from functools import partial

import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr
from hypothesis import strategies as st

from bigex.engine.graphs import from_bands

seeds = st.integers(0, 2**32 - 1)
KINDS = ["ndarray", "DataFrame", "dask", "DataArray"]


def labelled(values, chunks=None):
    """A lazy DataArray with the ids s0, s1, ... and g0, g1, ..."""
    n, d = values.shape
    chunks = chunks or (max(7, n // 10), max(5, d // 6))  # more blocks would only take longer
    coords = {"sample": [f"s{i}" for i in range(n)], "gene": [f"g{j}" for j in range(d)]}
    lazy = values if isinstance(values, da.Array) else da.from_array(values, chunks=chunks)
    return xr.DataArray(lazy, coords, ("sample", "gene"))


def as_kind(values, kind):
    X = labelled(values)
    frame = pd.DataFrame(values, X.indexes["sample"], X.indexes["gene"])
    return {"ndarray": values, "DataFrame": frame, "dask": X.data, "DataArray": X}[kind]


def chunked_at_random(values, rng):
    cuts = (np.unique([0, n, *rng.integers(n, size=rng.integers(5))]) for n in values.shape)
    return da.from_array(values, chunks=tuple(tuple(np.diff(axis).tolist()) for axis in cuts))


def expression(rng, n=40, d=30, *, missing=0.0, dtype=np.float64):
    """Skewed values with zeros and ties."""
    values = rng.poisson(rng.lognormal(1, 2, d) * rng.lognormal(0, 1, (n, d))) / 4
    values[rng.random((n, d)) < missing] = np.nan
    return values.astype(dtype)


class Counted:
    """A lazy matrix ``X`` that counts the passes made over it."""

    def __init__(self, values, height=10):
        self.values, self.rows_read = values, 0
        starts = range(0, len(values), height)
        loaders = [partial(self._read, slice(start, start + height)) for start in starts]
        heights = [min(height, len(values) - start) for start in starts]
        self.X = labelled(from_bands(loaders, heights, values.shape[1], values.dtype))

    @property
    def passes(self):
        return self.rows_read / len(self.values)

    def _read(self, rows):
        band = self.values[rows].copy()
        self.rows_read += len(band)
        return band
