"""Convert text that a test wrote, and compare the result."""

import numpy as np

import bigex as bx


def convert(folder, content, name="matrix.txt", **options):
    source = folder / name
    source.write_bytes(content.encode() if isinstance(content, str) else content)
    if isinstance(table := options.get("samples"), str):
        options["samples"] = folder / "samples.txt"
        options["samples"].write_bytes(table.encode())
    return bx.convert(source, folder / "matrix.zarr", overwrite=True, **options)


def assert_matrix(X, values, samples, genes):
    """``values`` has samples in rows."""
    assert list(X["sample"].values) == list(samples)
    assert list(X["gene"].values) == list(genes)
    np.testing.assert_array_equal(X.values, np.asarray(values, X.dtype))


def listed(coordinate):
    return [None if value != value else value for value in coordinate.values.tolist()]
