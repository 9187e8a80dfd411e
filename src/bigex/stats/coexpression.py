"""Some genes against all."""

from typing import Any

import xarray as xr

from bigex.engine.bands import collect_for
from bigex.errors import BigexError, naming, suggest
from bigex.kernels.coexpression import correlations, prepared
from bigex.steps.gene_names import find_each, listed_genes
from bigex.steps.labelled import unwrap
from bigex.steps.tables import table_of, with_new_axis
from bigex.store.stacking import arranged
from bigex.symbols import no_such_genes

METHODS = ("pearson", "spearman")


def correlate(X: Any, genes: Any, *, method: str = "pearson") -> xr.DataArray:
    """Correlate some genes with every gene, across the samples.

    Each pair uses the samples that have both values, as in pandas, and a gene that is constant
    there gives NaN. The named genes are read at once. For a lazy matrix the result is lazy, and
    goes through scratch in one pass.

    Parameters
    ----------
    genes
        One or several ids, or symbols from the annotations.
    method
        ``"pearson"``, or ``"spearman"``, which gives ties their average rank.

    Returns
    -------
    Float64 correlations with dims ``("query", "gene")``. The queries keep the names given.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"TP53": [1, 2, 3], "MYC": [2, 4, 9], "EGFR": [7, 5, 1]})
    >>> correlate(X, "TP53", method="spearman").sel(query="TP53").values.round(6)
    array([ 1.,  1., -1.])
    """
    if method not in METHODS:
        raise BigexError(f"There is no correlation called {method!r}. {suggest(method, METHODS)}")
    data, names, ranked = unwrap(X), listed_genes(genes), method == "spearman"
    table = table_of(data, "gene")
    if ((columns := find_each(table, names)) < 0).any():
        raise no_such_genes(table, names[columns < 0])
    block = collect_for("correlate", arranged(data.values, columns), 3, "Name fewer genes.")
    query = naming(prepared, block, data.samples, genes=list(names), ranked=ranked)._asdict()
    values = data.map_genes(correlations, height=len(names), dtype=float, ranked=ranked, **query)
    return with_new_axis(data, values, "sample", {"query": names}, "query")
