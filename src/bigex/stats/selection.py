"""Choosing samples and genes by conditions such as ``tissue=Lung,Liver``, ``RIN>=6``."""

import csv
import operator
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from bigex.errors import BigexError, name_some, suggest
from bigex.progress import say
from bigex.steps.gene_names import find_genes, no_such_genes
from bigex.steps.ids import as_text
from bigex.steps.labelled import unwrap
from bigex.steps.tables import table_of

Mask = NDArray[np.bool_]

_SIGN = r"\s*(==|!=|>=|<=|=|>|<)\s*"
_DATE = r"\d{4}-\d\d-\d\d"
_ORDERS: dict[str, Callable[[Any, Any], Any]] = {
    ">=": operator.ge,
    "<=": operator.le,
    ">": operator.gt,
    "<": operator.lt,
}
#: These stand for a missing value, unless the column has them as text.
_MISSING = ("", "na", "nan")
_TRUTHS = {"true": True, "false": False, "t": True, "f": False, "1": True, "0": False}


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
    data = unwrap(X)
    tables = dict(zip(X.dims, (table_of(data, "sample"), table_of(data, "gene")), strict=True))
    columns = {
        str(name): (dim, column)
        for dim, table in tables.items()
        for name, column in [(dim, table.index.to_series()), *table.items()]
    }
    kept = {dim: np.ones(len(table), bool) for dim, table in tables.items()}
    if gene_lists:
        kept[X.dims[1]] = listed_among(tables[X.dims[1]], gene_lists)
    for condition in where:
        name, sign, text = _parsed(condition, list(columns))
        dim, column = columns[name]
        genes = tables[dim] if name == X.dims[1] else None
        kept[dim] &= (meeting := _meets(column.rename(name), sign, text, genes))
        if not kept[dim].any():
            others = " together with what comes before it" * bool(meeting.any())
            raise BigexError(f"No {dim} meets {condition!r}{others}. {_extent(column, name)}")
    for dim, mask in kept.items():
        if not mask.all():
            say(f"Kept {mask.sum():,} of {len(mask):,} {dim}s.")
            X = X.isel({dim: np.flatnonzero(mask)})
    return X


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


def _parsed(condition: str, known: list[str]) -> tuple[str, str, str]:
    """Known names are tried first, since one may have a sign in it, as ``age>50`` has."""
    for name in [*map(re.escape, sorted(known, key=len, reverse=True)), ".+?"]:
        if parts := re.fullmatch(rf"\s*({name}){_SIGN}(.*?)\s*", condition, re.DOTALL):
            if parts[1] not in known:
                raise BigexError(
                    f"Neither the samples nor the genes have a column {parts[1]!r}. "
                    f"{suggest(parts[1], known)}"
                )
            return parts[1], parts[2], parts[3]
    raise BigexError(
        f"{condition!r} is no condition. Write one as tissue=Lung,Liver or tissue!=Blood or "
        "'RIN>=6'. The shell takes < and > for itself unless they are in quotes."
    )


def _meets(column: pd.Series, sign: str, text: str, genes: pd.DataFrame | None) -> Mask:
    """If the column holds the ids of ``genes``, their symbols will do too."""
    if sign in _ORDERS:
        column = _in_order(column, sign)
        return np.asarray(_ORDERS[sign](column, _value(column, text)))
    texts = column.astype(object).map(as_text, na_action="ignore")
    whole = (texts == text).any() or not text
    listed = (
        [text] if whole else next(csv.reader([" ".join(text.splitlines())], skipinitialspace=True))
    )
    entries, meeting = [entry.strip() for entry in listed], np.zeros(len(column), bool)
    for entry in entries:
        if not (equal := texts == entry).any():
            if genes is not None and (found := find_genes(genes, [entry])[0]):
                equal.iloc[found] = True
            elif entry.casefold() in _MISSING:
                equal = column.isna()
            elif column.dtype == object or not (equal := column == _value(column, entry)).any():
                raise BigexError(
                    f"No value of {column.name!r} is {entry!r}. "
                    f"{suggest(entry, texts.dropna().unique())}"
                )
        meeting |= equal.to_numpy()
    folded = {entry.casefold() for entry in entries}
    if alike := [own for own in texts[~meeting].dropna().unique() if own.casefold() in folded]:
        say(
            f"{column.name!r} also has {name_some(alike)}, in another letter case, which counts as "
            "another value. List both if they are the same."
        )
    return ~meeting if sign == "!=" else meeting


def _in_order(column: pd.Series, sign: str) -> pd.Series:
    """Text as numbers or as dates, which a sample table gives as text."""
    if column.dtype != object:
        return column
    if column.dropna().astype(str).str.match(_DATE).all():
        with suppress(ValueError):
            return pd.to_datetime(column, format="ISO8601", utc=True).dt.tz_localize(None)
    numbers = pd.to_numeric(column, errors="coerce")
    if len(text := column[numbers.isna() & column.notna()].unique()):
        raise BigexError(
            f"{sign} compares numbers, but {column.name!r} has text: {name_some(text)}. List the "
            f"values that you want, as in '{column.name}={text[0]}'."
        )
    return numbers


def _value(column: pd.Series, text: str) -> Any:
    """What was typed, as the kind of value that the column holds."""
    kind = column.dtype.kind
    try:
        if kind == "b":
            return _TRUTHS[text.casefold()]
        if kind == "M":
            return pd.to_datetime(text, format="ISO8601").tz_localize(None)
        return column.dtype.type(text) if kind == "f" else float(text)
    except (KeyError, ValueError):
        holds = {"b": "true or false", "M": "dates, as in 2024-01-31"}.get(kind, "numbers")
        raise BigexError(f"{column.name!r} holds {holds}, and {text!r} is not one.") from None


def _extent(column: pd.Series, name: str) -> str:
    if column.dtype.kind in "iufM" and column.notna().any():
        return f"{name!r} runs from {column.min()} to {column.max()}."
    return f"{name!r} has {name_some(column.dropna().unique()) or 'no values'}."
