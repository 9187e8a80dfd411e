"""The ids of a matrix's samples and genes, and finding them in another order."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from bigex.errors import BigexError, name_some
from bigex.matching import as_ids, as_text, match_ids
from bigex.vocabulary import axis_of_heading

Ids = NDArray[np.object_]
Rows = NDArray[np.intp]

#: A cross-validation passes on part of a column, with the row numbers that it had in the whole.
#: That whole is taken to be at most this many times as long, or of this many rows.
MOST_FOLDS, SHORT_COLUMN = 20, 1000


def index_along(X: Any, axis: int) -> pd.Index | None:
    """The ids of the rows or the columns of any kind of matrix or vector, if it has any."""
    if isinstance(X, pd.DataFrame | pd.Series):
        return X.axes[axis]
    if not isinstance(X, xr.DataArray) or X.ndim <= axis:
        return None
    dim = X.dims[axis]
    if dim in X.coords:
        return X.indexes[dim] if dim in X.xindexes else X.coords[dim].variable.to_index()
    own, wanted = annotations_along(X, axis).items(), ("sample", "gene")[axis]
    named = (pd.Index(ids, name=key) for key, ids in own if axis_of_heading(str(key)) == wanted)
    return next((ids for ids in named if ids.is_unique), None)


def annotations_along(X: Any, axis: int) -> dict[Any, NDArray[Any]]:
    """The coordinates of a DataArray's rows or columns, without their ids. Others have none."""
    if not isinstance(X, xr.DataArray):
        return {}
    own, dims = X.coords.variables.items(), (X.dims[axis],)
    return {name: values.to_numpy() for name, values in own if values.dims == dims != (name,)}


def sample_positions(samples: pd.Index, own: pd.Index, what: str) -> Rows | None:
    """Where each sample is among values with the index ``own``, or None to go by position."""
    if own.equals(samples):
        return None
    counting = _counts_rows(samples) or _counts_rows(own)
    if counting and not all(as_text(name).isdigit() for name in (*samples[:1], *own[:1])):
        return None
    rows = max((_rows(ids, keys) for ids, keys in _readings(samples, own)), key=_count_found)
    if counting:
        if len(own) == len(samples) == _count_found(rows) and (np.diff(rows) != 1).any():
            raise BigexError(
                f"The samples are numbered {name_some(samples)} and the {what}s "
                f"{name_some(own)}, which may be ids or row numbers. Put both in one order, or "
                "pass a plain array to match them by position."
            )
        return None
    if _count_found(rows) == len(samples):
        return rows
    if not _count_found(rows) and _is_part_of_a_column(own) and not _reorders(own, samples):
        return None
    raise BigexError(
        f"The {what}s are for other samples: their index has {name_some(own)}, and no single entry "
        f"for {name_some(samples[rows < 0])}. To match them by position, pass a plain array."
    )


def gene_positions(wanted: Ids, genes: Ids, step: str) -> Rows:
    """Where each of the genes that ``step`` was fitted on is among ``genes``."""
    refuse_numbered(wanted, genes)
    index = pd.Index(genes, dtype=object)
    if len(unclear := wanted[pd.Index(wanted, dtype=object).isin(index[index.duplicated()])]):
        raise BigexError(
            f"Genes cannot be matched by id, because ids repeat: {name_some(np.unique(unclear))}. "
            "Make them unique, as bigex.convert does."
        )
    single = np.flatnonzero(~index.duplicated())
    positions = index[single].get_indexer(wanted)
    if len(absent := wanted[(positions < 0) | unmatchable(wanted, genes)]):
        raise BigexError(
            f"{len(absent):,} of the {len(wanted):,} genes that {step} was fitted on are missing: "
            f"{name_some(absent)}. bigex.align(X, model) matches other versions of the ids, and "
            "can fill in the rest."
        )
    return np.asarray(single[positions])


def are_numbered(genes: Ids) -> NDArray[np.bool_]:
    """Which ids say only where a gene stood: ``gene_7`` from a conversion, or pandas' 0, 1, 2."""
    ids = pd.Series(genes, dtype=object)
    if genes[0] == "0" and (ids == ids.index.map(str)).all():
        return np.ones(len(ids), bool)
    # Conversion counts from 1, so ids that count from 0 are the file's own.
    return np.asarray(ids.str.fullmatch(r"gene_\d+") & ("gene_0" not in genes), bool)


def unmatchable(wanted: Ids, genes: Ids) -> NDArray[np.bool_]:
    """The wanted genes that have only a position, which says nothing in a list of another size."""
    if len(wanted) == len(genes) or "gene_0" in genes:
        return np.zeros(len(wanted), bool)
    return are_numbered(wanted)


def refuse_numbered(wanted: Ids, genes: Ids) -> None:
    if unmatchable(wanted, genes).all():
        raise BigexError(
            f"The model's genes have no ids, only the numbers {name_some(wanted)}, so they match "
            f"by position. But it has {len(wanted):,} genes and the matrix has {len(genes):,}. "
            "Give both a column of gene ids."
        )


def _readings(samples: pd.Index, own: pd.Index) -> list[tuple[Ids, Ids]]:
    """Each way to read both indexes as ids. Of several levels, any one may be the id."""

    def levels(index: pd.Index) -> list[pd.Index]:
        each = [index.get_level_values(level) for level in range(index.nlevels)]
        return [index.to_flat_index(), *(level for level in each if level.is_unique)]

    def spelled(index: pd.Index, other: pd.Index) -> Ids:
        if other.inferred_type not in ("integer", "floating"):
            return as_ids(index)
        # Read as numbers, ids lose their leading zeros.
        return np.asarray(pd.Series(as_ids(index)).str.replace(r"^0+(?=\d+$)", "", regex=True))

    pairs = [(samples, own)]
    if samples.nlevels + own.nlevels > 2:
        pairs = [(ids, keys) for ids in levels(samples) for keys in levels(own)]
    return [(spelled(ids, keys), spelled(keys, ids)) for ids, keys in pairs]


def _rows(ids: Ids, keys: Ids) -> Rows:
    found, _ = match_ids(list(ids), list(keys))
    return np.array([rows[0] if len(rows := found.get(name, [])) == 1 else -1 for name in ids])


def _count_found(rows: Rows) -> int:
    return int(np.count_nonzero(rows >= 0))


def _counts_rows(index: pd.Index) -> bool:
    return index.inferred_type == "integer" and np.array_equal(index, np.arange(len(index)))


def _is_part_of_a_column(index: pd.Index) -> bool:
    ascending = index.inferred_type == "integer" and index.is_monotonic_increasing
    longest = max(MOST_FOLDS * len(index), SHORT_COLUMN)
    return ascending and index.name is None and (index[-1] < longest or len(index) == 1)


def _reorders(numbers: pd.Index, samples: pd.Index) -> bool:
    """Whether the ids end in just these numbers, in another order, as S2, S3, S1 do in 1, 2, 3."""
    ends = pd.Series(as_ids(samples)).str.extract(r"(\d+)$")[0].astype(float).to_numpy()
    return np.array_equal(np.sort(ends), numbers) and not np.array_equal(ends, numbers)
