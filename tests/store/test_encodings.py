"""Whichever encoding the values get, they come back bit for bit, and plain Zarr reads them too."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import xarray as xr
import zarr
from scipy.sparse import csr_array
from stores import encoded_as, faults, matrix, stream

import bigex as bx
from bigex.store.location import locate
from bigex.store.parallel import load_lazily
from bigex.store.schema import read_header
from bigex.store.writing import write_source


def header_of(path):
    return read_header(locate(path))[1]


def assert_holds(path, expected):
    read = bx.open(path).values
    np.testing.assert_array_equal(read, expected, strict=True)
    np.testing.assert_array_equal(np.signbit(read), np.signbit(expected))
    np.testing.assert_array_equal(xr.open_zarr(path, chunks=None).expression, expected)
    assert faults(path) == []


def sparse_bands(X):
    def loader(rows):
        return lambda: csr_array(X.values[rows])

    return stream(X, blocks=load_lazily(loader, X.shape, X.dtype, "sample"))


def halves(X, path):
    bx.write(X[:20], path.with_name("top.zarr"))
    bx.write(X[20:], path.with_name("bottom.zarr"))
    parts = [bx.open(path.with_name(f"{name}.zarr")) for name in ("top", "bottom")]
    bx.write(bx.concat(parts, scale="counts"), path)


def reordered(X, path):
    order = np.random.default_rng(0).permutation(len(X))
    bx.write(X[order], path.with_name("shuffled.zarr"))
    bx.write(bx.open(path.with_name("shuffled.zarr"))[np.argsort(order)], path)


def summed(X, path):
    """Each gene is there twice, first as zeros."""
    frame = X.to_pandas()
    bx.convert(
        pd.concat([frame.mask(frame.notna(), 0), frame], axis=1),
        path,
        duplicates="sum",
        samples_in="rows",
    )


def through(source):
    return lambda X, path: write_source(source(X), path, overwrite=False)


WRITERS = {
    "samples": through(stream),
    "genes": through(lambda X: stream(X, "gene")),
    "sparse blocks": through(lambda X: stream(X, blocks=iter([csr_array(X.values)]))),
    "sparse bands": through(sparse_bands),
    "array": bx.write,
    "array of genes": lambda X, path: bx.write(X.chunk(gene=7), path),
    "merged": halves,
    "reordered": reordered,
    "summed": summed,
}


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize(
    ("last", "dtype", "encoding"),
    [
        (np.nan, "float32", "counts"),
        (2**31 - 1, "float64", "counts"),
        (0.5, "float32", "raw"),
        (-1, "float32", "raw"),
        (np.inf, "float32", "raw"),
        (2**31, "float32", "raw"),
    ],
)
def test_the_last_value_is_never_lost(tmp_path, writer, last, dtype, encoding):
    X = encoded_as("counts", dtype=dtype)
    X[-1, -1] = last
    WRITERS[writer](X, tmp_path / "x.zarr")
    assert_holds(tmp_path / "x.zarr", X.values)
    assert header_of(tmp_path / "x.zarr").encoding == encoding


@pytest.mark.parametrize("odd", [0.5, -0.0, -(2.0**31), 1e-45, 3e38])
def test_a_value_that_the_first_look_passes_over_is_kept(tmp_path, monkeypatch, odd):
    monkeypatch.setattr("bigex.store.chunks.CHUNK_BYTES", 4096)
    monkeypatch.setattr("bigex.store.chunks.ROW_BYTES", 40_000)
    X = encoded_as("counts", 40, 700)
    X[25, 698] = odd
    write_source(stream(X), tmp_path / "x.zarr", overwrite=False)
    assert_holds(tmp_path / "x.zarr", X.values)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    ("parts", "encoding"),
    [
        (["counts"], "counts"),
        (["raw"], "raw"),
        (["sparse"], "sparse"),
        (["raw", "sparse", "sparse", "sparse", "counts"], "sparse"),
        (["sparse", "raw", "counts", "raw", "raw"], "raw"),
    ],
)
def test_most_of_the_matrix_decides_the_encoding(tmp_path, parts, dtype, encoding):
    values = np.vstack(
        [encoded_as(part, 16, seed=at, dtype=dtype) for at, part in enumerate(parts)]
    )
    X = matrix(len(values)).copy(data=values)
    header = write_source(stream(X), path := tmp_path / "x.zarr", overwrite=False)
    assert_holds(path, values)
    assert (header.encoding, header.format_version) == (encoding, 1 if encoding == "raw" else 2)
    size = sum(file.stat().st_size for file in path.glob("expression/c/*/*"))
    assert header.size == (None if encoding == "raw" else size)


def test_other_programs_can_subtract_counts_and_see_a_missing_chunk(tmp_path):
    bx.write(X := encoded_as("counts"), path := tmp_path / "x.zarr")
    for plain in xr.open_zarr(path).expression.data, da.from_zarr(zarr.open(path)["expression"]):
        np.testing.assert_array_equal(plain[0] - plain[1], X[0] - X[1])
    (path / "expression/c/0/0").unlink()
    assert xr.open_zarr(path).expression[0, 0].isnull()
