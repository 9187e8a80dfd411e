"""Convert text that a test wrote, and compare the result."""

import numpy as np

import bigex as bx


def convert(folder, content, name="matrix.txt", **options):
    source = folder / name
    source.write_bytes(content.encode() if isinstance(content, str) else content)
    for option in ("samples", "genes"):
        if isinstance(table := options.get(option), str | bytes):
            options[option] = folder / f"{option}.txt"
            options[option].write_bytes(table.encode() if isinstance(table, str) else table)
    return bx.convert(source, folder / "matrix.zarr", overwrite=True, **options)


def assert_matrix(X, values, samples, genes):
    """``values`` has samples in rows."""
    assert list(X["sample"].values) == list(samples)
    assert list(X["gene"].values) == list(genes)
    np.testing.assert_array_equal(X.values, np.asarray(values, X.dtype))


def listed(coordinate):
    return [None if value != value else value for value in coordinate.values.tolist()]


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode() if isinstance(text, str) else text)
    return [folder / name for name in files]
