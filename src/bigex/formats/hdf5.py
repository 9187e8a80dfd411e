"""HDF5 files: opening one anywhere, and reading a dense or sparse matrix in it by rows."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import dask.array as da
import numpy as np

from bigex.errors import BigexError
from bigex.formats.extras import extra
from bigex.store.location import Location
from bigex.store.parallel import load_lazily
from bigex.store.source import Axis


@contextmanager
def opened(location: Location) -> Iterator[Any]:
    """Open a file. Whatever goes wrong while reading it is reported as its fault."""
    h5py = extra("h5py", "h5")
    try:
        # A Python file works for URLs too, and is no rival for HDF5's lock if the user has it open.
        with location.open() as stream, h5py.File(stream) as file:
            yield file
    except BigexError:
        raise
    except (OSError, LookupError, RuntimeError, TypeError, ValueError) as error:
        raise location.unreadable(error) from None


def read_matrix(location: Location, node: Any) -> tuple[da.Array, Axis]:
    """A samples × genes matrix in bands along the axis that is quick to read, and that axis."""
    layout = node.attrs.get("encoding-type", node.attrs.get("h5sparse_format", "array"))
    is_sparse = layout != "array"
    stated = node.attrs.get("shape", node.attrs.get("h5sparse_shape"))
    shape = tuple(map(int, stated)) if is_sparse else node.shape
    dtype = (node["data"] if is_sparse else node).dtype.newbyteorder("=")
    if len(shape) != 2 or dtype.kind not in "biuf":
        raise BigexError(f"{location}: {node.name} is not a matrix of numbers.")
    if is_sparse:
        by_gene = layout.startswith("csc")
    else:  # each compressed piece should be inflated for one band only
        by_gene = bool(node.chunks) and node.chunks[0] * shape[1] > 8 * node.chunks[1] * shape[0]
    rows_are: Axis = "gene" if by_gene else "sample"
    shape = shape[::-1] if by_gene else shape
    read = partial(_sparse_rows, width=shape[1]) if is_sparse else _columns if by_gene else _rows
    load = partial(_load, location, node.name, read, dtype)
    return load_lazily(lambda rows: partial(load, rows), shape, dtype, rows_are), rows_are


def _load(location: Location, name: str, read: Any, dtype: np.dtype[Any], rows: slice) -> Any:
    with opened(location) as file:
        return read(file[name], rows).astype(dtype, copy=False)


def _rows(node: Any, rows: slice) -> Any:
    return node[rows]


def _columns(node: Any, columns: slice) -> Any:
    return node[:, columns].T


def _sparse_rows(node: Any, rows: slice, width: int) -> Any:
    from scipy.sparse import csr_array

    starts = node["indptr"][rows.start : rows.stop + 1]
    held = slice(starts[0], starts[-1])
    parts = node["data"][held], node["indices"][held], (starts - starts[0]).astype(np.int32)
    band = csr_array(parts, shape=(rows.stop - rows.start, width))
    band.check_format(full_check=True)  # SciPy would write wherever a damaged index points
    band.sum_duplicates()
    return band
