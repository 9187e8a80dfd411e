"""Small labelled matrices and stores for the tests of reading and writing."""

from contextlib import contextmanager
from unittest import mock

import numpy as np
import pandas as pd
import xarray as xr

import bigex as bx
from bigex.engine import budget
from bigex.store import chunks
from bigex.store.location import locate
from bigex.store.schema import read_header
from bigex.store.source import Source
from bigex.store.verifying import find_faults


@contextmanager
def tiny_blocks():
    """Give a matrix of a few thousand values many chunks and many bands."""
    with (
        mock.patch.multiple(chunks, CHUNK_BYTES=256, ROW_BYTES=1024),
        mock.patch.object(budget, "band_rows", lambda size, *_, **__: max(2048 // size, 1)),
    ):
        yield


def matrix(n_samples=37, n_genes=53, *, seed=0, dtype="float32"):
    random = np.random.default_rng(seed)
    values = random.lognormal(size=(n_samples, n_genes)).astype("float32").astype(dtype)
    coords = {
        "sample": np.array([f"s{number}" for number in range(n_samples)], object),
        "gene": np.array([f"g{number}" for number in range(n_genes)], object),
        "tissue": ("sample", random.choice(["lung", "skin"], n_samples).astype(object)),
        "length": ("gene", random.integers(100, 9000, n_genes)),
    }
    return xr.DataArray(values, coords, ("sample", "gene"), name="expression")


def encoded_as(encoding, *shape, **how):
    """A ``matrix`` whose store gets this encoding."""
    X = matrix(*shape, **how)
    return {"raw": X, "counts": (X * 9).round(), "sparse": X.where(X > 5, 0)}[encoding]


def stream(X, rows_are="sample", *, blocks=None, n_rows=None):
    """A matrix as a source that gives its rows once, in order."""
    values = X.values if rows_are == "sample" else X.values.T
    tables = tuple(pd.DataFrame(index=X[dim].values) for dim in X.dims)
    blocks = iter(np.array_split(values, 5)) if blocks is None else blocks
    return Source(rows_are, values.shape[1], blocks, lambda: tables, n_rows, {})


def flip_a_byte(path, at=0):
    content = bytearray(path.read_bytes())
    content[at] ^= 1
    path.write_bytes(content)


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def faults(store, options=None):
    return list(find_faults(*read_header(locate(store, options))))


def check_interrupted_annotation(store, interrupt, turn, options=None):
    """Add, replace and drop through ``interrupt``, which tells whether it cut that short.

    Gives whether the new annotations are in force, or None if nothing was cut short. The turns take
    it in turn to go on by overwriting the store, and by annotating it again.
    """
    old, remote = matrix(3, 2), {"storage_options": options}
    new = old.drop_vars("length").assign_coords(tissue=("sample", np.array([*"xyz"], object)))
    new = new.assign_coords(age=("sample", [1, 2, 3]))
    table = new.coords.to_dataset()[["tissue", "age"]].to_dataframe()
    bx.write(old, store, overwrite=True, **remote)
    if not interrupt(lambda: bx.annotate(store, samples=table, drop="length", **remote)):
        return None
    found = bx.open(store, **remote)
    is_new = "age" in found.coords
    xr.testing.assert_identical(found, new if is_new else old)
    plain = xr.open_zarr(store, chunks=None, **remote)["expression"]
    seen = {own.attrs["long_name"]: own.values.tolist() for own in plain.coords.values()}
    assert seen == {name: own.values.tolist() for name, own in found.coords.items()}
    assert not faults(store, options)
    if turn % 2:
        bx.annotate(store, samples=table, drop=[] if is_new else "length", **remote)
        xr.testing.assert_identical(bx.open(store, **remote), new)
        assert len(locate(store, options).names()) == 6
        assert not faults(store, options)
    return is_new
