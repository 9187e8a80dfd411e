"""Conditions on ids and annotations, such as ``tissue=Lung,Liver``, ``RIN>=6``, ``title~liver``."""

import csv
import operator
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bigex.errors import BigexError, name_some, suggest
from bigex.matching import as_text
from bigex.progress import say
from bigex.symbols import find_genes

Mask = NDArray[np.bool_]

_SIGN = r"\s*(==|!=|>=|<=|=|>|<|!~|~)\s*"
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


class UnknownColumn(BigexError):
    """A condition names a column that no table has."""


def meeting(
    tables: Mapping[str, pd.DataFrame],
    where: Sequence[str],
    among: Mapping[str, Mask] | None = None,
    others: Sequence[str] = (),
) -> dict[str, Mask]:
    """Which rows of each table meet every condition on it.

    ``tables`` has the samples and then the genes, by their dims. Only rows ``among`` those given
    are kept. ``others`` are columns that a mistyped name may have meant.

    >>> samples = pd.DataFrame({"title": ["Liver, day 2", "delivery"]}, ["a", "b"])
    >>> meeting({"sample": samples}, ["title~liver"])
    {'sample': array([ True, False])}
    """
    columns = {
        str(name): (dim, column)
        for dim, table in tables.items()
        for name, column in [(dim, table.index.to_series()), *table.items()]
    }
    kept = {dim: np.ones(len(table), bool) for dim, table in tables.items()} | dict(among or {})
    for condition in where:
        name, sign, text = _parsed(condition, list(columns), others)
        dim, column = columns[name]
        genes = tables[dim] if name in list(tables)[1:] else None
        kept[dim] = kept[dim] & (met := _meets(column.rename(name), sign, text, genes))
        if not kept[dim].any():
            before = " together with what comes before it" * bool(met.any())
            raise BigexError(f"No {dim} meets {condition!r}{before}. {_extent(column, name)}")
    return kept


def on_genes(where: Sequence[str], of_samples: list[str], of_genes: list[str]) -> list[str]:
    """The conditions that name a column of the genes."""
    return [own for own in where if _parsed(own, [*of_samples, *of_genes], ())[0] in of_genes]


def kept_notes(kept: Mapping[str, Mask]) -> list[str]:
    return [
        f"Kept {mask.sum():,} of {len(mask):,} {dim}s."
        for dim, mask in kept.items()
        if not mask.all()
    ]


def _parsed(condition: str, known: list[str], others: Sequence[str]) -> tuple[str, str, str]:
    """Known names are tried first, since one may have a sign in it, as ``age>50`` has."""
    for name in [*map(re.escape, sorted(known, key=len, reverse=True)), ".+?"]:
        if parts := re.fullmatch(rf"\s*({name}){_SIGN}(.*?)\s*", condition, re.DOTALL):
            if parts[1] not in known:
                raise UnknownColumn(
                    f"Neither the samples nor the genes have a column {parts[1]!r}. "
                    f"{suggest(parts[1], [*known, *others])}"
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
    if "~" in sign:
        return np.asarray(_mentions(texts, entries) == (sign == "~"))
    for entry in entries:
        if not (equal := texts == entry).any():
            if genes is not None and (found := find_genes(genes, [entry])[0]):
                equal.iloc[found] = True
            elif entry.casefold() in _MISSING:
                equal = column.isna()
            elif entry.casefold() in ("true", "false") and _holds_truths(texts):
                equal = texts.astype(str).str.casefold() == entry.casefold()
            elif column.dtype.kind == "O" or not (equal := column == _value(column, entry)).any():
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


def _mentions(texts: pd.Series, words: list[str]) -> Mask:
    """In any letter case, but not as part of a longer word or number: GSE1 is not in GSE12."""
    either = "|".join(map(re.escape, filter(None, words))) or "(?!)"
    pattern = re.compile(rf"(?<![^\W_])({either})(?![^\W_])", re.IGNORECASE)
    return np.asarray(texts.isin([own for own in texts.dropna().unique() if pattern.search(own)]))


def _holds_truths(texts: pd.Series) -> bool:
    """A column of flags in which none is raised has no mistyped value to point out."""
    return all(own.casefold() in ("true", "false") for own in texts.dropna().unique())


def _in_order(column: pd.Series, sign: str) -> pd.Series:
    """Text as numbers or as dates, which a sample table gives as text."""
    if column.dtype.kind != "O":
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
