"""Write a matrix as a store, as text or as h5ad."""

import re
from collections.abc import Mapping
from typing import Any, Literal

from bigex.errors import BigexError
from bigex.formats.table import Format, written_as
from bigex.progress import doing
from bigex.store import writing
from bigex.store.atomic import check_file, replacing_file
from bigex.store.location import Where, locate

#: A folder of such a name would only mislead.
_UNWRITTEN = re.compile(
    r"\.(gctx|parquet|xlsx?|h5|hdf5|loom|mtx|rds|npy|feather|zip|tar|gz|bz2|xz|zst)$", re.IGNORECASE
)


def write(
    X: Any,
    dest: Where,
    *,
    overwrite: bool = False,
    samples_in: Literal["rows", "columns"] | None = None,
    digits: int | None = None,
    storage_options: Mapping[str, Any] | None = None,
) -> None:
    """Write a matrix in one pass. ``dest`` appears only when it is complete.

    Parameters
    ----------
    X
        A DataArray with dims ``("sample", "gene")`` or ``("sample", "component")``, an AnnData,
        or a DataFrame with samples in rows. It may be a view of the store that it replaces.
    dest
        A path or URL. The suffixes ``.gct``, ``.tsv``, ``.txt`` and ``.csv`` give text, which a
        further ``.gz``, ``.bz2``, ``.xz`` or ``.zst`` compresses. ``.h5ad`` gives h5ad, and any
        other name a store. A store holds float32, unless that would change an integer or overflow.
    overwrite
        Whether to replace an earlier file or store. No other folder is ever replaced.
    samples_in
        Which way round text is. The default is columns, but rows for PCA scores.
    digits
        Round text to this many significant digits. By default it reads back equal.
    storage_options
        Passed to the URL's file system.

    Examples
    --------
    >>> import pandas as pd
    >>> path = getfixture("tmp_path") / "counts.csv"
    >>> write(pd.DataFrame({"TP53": [3, 5.5], "=1+1": [0, 8]}, index=["a", "b"]), path)
    >>> print(path.read_text())
    gene,a,b
    TP53,3,5.5
    '=1+1,0,8
    """
    from bigex.formats.memory import as_lazy, plain_tables, read_memory, take_apart
    from bigex.vocabulary import refuse_genes_in_rows

    dest = locate(dest, storage_options)
    as_file = file_format(dest)
    if samples_in not in (None, "rows", "columns"):
        raise BigexError(f"samples_in must be 'rows' or 'columns', not {samples_in!r}.")
    if digits is not None and (digits not in range(1, 18) or not as_file or as_file.kind != "text"):
        raise BigexError(f"digits is for text, and from 1 to 17. Found {digits!r} for {dest}.")
    refuse_genes_in_rows(X)
    with doing(f"Writing {dest.name}"):
        if as_file is None:
            writing.write_source(read_memory(X), dest, overwrite=overwrite)
            return
        values, tables = take_apart(X)
        x, (samples, genes) = as_lazy(values), plain_tables(tables)
        in_rows = samples_in == "rows" if samples_in else "component" in tables
        rows_are = "sample" if in_rows else "gene"
        with replacing_file(dest, overwrite=overwrite) as path:
            as_file.write(x, samples, genes, path, rows_are=rows_are, digits=digits)


def check_destination(dest: Where, *, overwrite: bool) -> None:
    """Raise now if ``write`` would refuse ``dest`` after long work."""
    check = check_file if file_format(dest) else writing.check_destination
    check(locate(dest), overwrite=overwrite)


def file_format(dest: Where) -> Format | None:
    """The format that a name asks for, or None for a store."""
    found = written_as(locate(dest).name)
    if not found and _UNWRITTEN.search(locate(dest).name):
        raise BigexError(
            f"Cannot write {dest} in the format that its name suggests. End the name with .zarr, "
            ".h5ad, .gct, .tsv or .csv; text may add .gz, .bz2, .xz or .zst."
        )
    return found
