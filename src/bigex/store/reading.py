"""Open a store as a lazy, labelled matrix."""

from collections.abc import Mapping
from typing import Any

import xarray as xr

from bigex.store.chunks import open_grid
from bigex.store.labels import read_column
from bigex.store.lazy import Selection
from bigex.store.location import Location, Where, locate
from bigex.store.schema import VARIABLE, DamagedStore, Header, read_header


def open_store(store: Where, *, storage_options: Mapping[str, Any] | None = None) -> xr.DataArray:
    """Open a store, reading its ids and annotations but none of its values.

    Parameters
    ----------
    store
        A path, or an fsspec URL such as ``s3://bucket/gtex.zarr``.
    storage_options
        Passed to the URL's file system.

    Returns
    -------
    A matrix with dims ``("sample", "gene")``, backed by Dask. Annotations are its coordinates,
    and missing text is NaN. Every chunk is checked as it is read, and a selection of samples or
    genes reads only the chunks that hold it.

    Examples
    --------
    >>> import bigex as bx, pandas as pd
    >>> path = getfixture("tmp_path") / "counts.zarr"
    >>> bx.write(pd.DataFrame({"TP53": [3, 5], "MYC": [0, 8]}, index=["a", "b"]), path)
    >>> bx.open(path).sel(gene="TP53").values
    array([3., 5.], dtype=float32)
    """
    folder, header, coords = _read_labels(locate(store, storage_options))
    n_samples, n_genes = header.shape
    whole = Selection(open_grid(folder, header), header.id, range(n_samples), range(n_genes))
    return xr.DataArray(whole.lazy(), dims=header.dims, name=VARIABLE).assign_coords(coords)


def _read_labels(store: Location) -> tuple[Location, Header, dict[str, Any]]:
    """Starts again if the annotations are changed while they are read."""
    folder, header = read_header(store)
    while True:
        try:
            labels = {
                c.name: (c.axis, read_column(folder, c, header.is_compressed))
                for c in header.columns
            }
        except DamagedStore:
            if (latest := read_header(store)) == (folder, header):
                raise
            folder, header = latest
        else:
            return folder, header, labels


open = open_store
