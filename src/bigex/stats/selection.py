"""Choosing the samples and genes of a matrix, by conditions and by lists of genes."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr

from bigex.conditions import Mask, kept_notes, meeting
from bigex.errors import name_some
from bigex.progress import say
from bigex.steps.labelled import unwrap
from bigex.steps.tables import table_of
from bigex.symbols import find_genes, no_such_genes


def select(
    X: xr.DataArray, where: Sequence[str] = (), gene_lists: Sequence[Sequence[str]] = ()
) -> xr.DataArray:
    """The samples and genes that meet every condition, in their order. Nothing is read.

    Parameters
    ----------
    where
        Conditions on the ids or an annotation of either axis.
    gene_lists
        Lists of ids or symbols, such as the columns of a table. The one that names most genes is
        taken, and only those genes are kept.

    Examples
    --------
    >>> X = xr.DataArray(np.ones((3, 1)), {"RIN": ("sample", [5.5, 7, 9])}, ("sample", "gene"))
    >>> select(X, ["RIN>=6", "RIN!=9"])["RIN"].values
    array([7.])
    """
    data, dims = unwrap(X), list(map(str, X.dims))
    tables = dict(zip(dims, (table_of(data, "sample"), table_of(data, "gene")), strict=True))
    listed = {dims[1]: listed_among(tables[dims[1]], gene_lists)} if gene_lists else {}
    kept = meeting(tables, where, listed)
    for note in kept_notes(kept):
        say(note)
    return X.isel({dim: np.flatnonzero(mask) for dim, mask in kept.items() if not mask.all()})


def listed_among(genes: pd.DataFrame, lists: Sequence[Sequence[str]]) -> Mask:
    """The genes that the best of these lists names."""
    tried = [(names, find_genes(genes, names)) for names in lists]
    names, found = max(tried, key=lambda pair: sum(map(bool, pair[1])))
    if not any(found):
        raise no_such_genes(genes, names)
    if lacking := [name for name, positions in zip(names, found, strict=True) if not positions]:
        say(
            f"{len(lacking):,} of the {len(names):,} listed genes are not in the matrix: "
            f"{name_some(lacking)}."
        )
    return np.isin(np.arange(len(genes)), [at for positions in found for at in positions])
