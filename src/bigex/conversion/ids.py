"""Ids that are absent, repeated, or spoiled by a spreadsheet."""

import re
from collections import Counter

import pandas as pd

from bigex.errors import BigexError, name_some
from bigex.formats.request import option
from bigex.formats.text.annotations import free_name

_MONTH = r"(jan|feb|mar|apr|sep|oct|nov|dec)"
_DATE = re.compile(
    rf"\d\d?[-./ ]+{_MONTH}[a-z]?\.?([-./ ]\d+)?|{_MONTH}-\d\d|\d{{4}}-\d\d-\d\d( 00:00:00)?"
    r"|\d\d?[./]\d\d?[./]\d{4}",
    re.IGNORECASE,
)


def repeated(ids: pd.Index) -> list[str]:
    """Rows without an id are not repeats of each other."""
    return [name for name in ids[ids.duplicated()].unique() if name != ""]


def refuse_repeats(where: object, table: pd.DataFrame, axis: str) -> None:
    if names := repeated(table.index):
        raise BigexError(
            f"{where} repeats {len(names):,} {axis} ids: {name_some(names)}. Pass "
            f"{option('duplicates', 'keep')}, or first, drop or mean. For counts there is sum too."
        )


def made_unique(table: pd.DataFrame, axis: str, notes: list[str]) -> pd.DataFrame:
    """Number the rows that have no id, and the later rows of an id that is repeated."""
    ids, repeats = table.index.tolist(), repeated(table.index)
    n_absent = ids.count("")
    if not repeats and not n_absent:
        return table
    taken, seen, unique = set(ids), Counter[str](), []
    for position, name in enumerate(ids, start=1):
        seen[name] += 1
        if not name or seen[name] > 1:
            name = free_name(f"{name}_{seen[name]}" if name else f"{axis}_{position}", taken)
            taken.add(name)
        unique.append(name)
    if n_absent:
        example = unique[ids.index("")]
        notes.append(
            f"{n_absent:,} {axis}s have no id, and are named by position, like {example!r}."
        )
    if repeats:
        original = free_name(f"original_{axis}", table.columns)
        table = table.assign(**{original: ids})
        notes.append(
            f"{len(repeats):,} {axis} ids are repeated: {name_some(repeats)}. Each repeat is kept "
            f"under a numbered name, with the id as written in {original!r}. --duplicates "
            "(in Python, duplicates=) merges them, where sum suits counts alone and mean the rest."
        )
    return table.set_axis(pd.Index(unique, dtype=object))


def note_dates(genes: pd.DataFrame, notes: list[str]) -> None:
    if dates := list(filter(_DATE.fullmatch, genes.index)):
        notes.append(
            f"{len(dates):,} gene ids look like symbols that a spreadsheet turned into dates: "
            f"{name_some(dates)}. They are kept as written, since 1-Mar may be MARCH1 or MARC1."
        )
