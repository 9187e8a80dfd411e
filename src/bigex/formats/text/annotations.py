"""Columns of text cells to a table of annotations."""

import re
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bigex.formats.spreadsheet import unguard
from bigex.formats.text.numbers import MISSING, Notation, is_missing
from bigex.vocabulary import names_text

Columns = Iterable[tuple[str, Sequence[str]]]

_CODE = re.compile(r"[-+]?0\d.*|\d+[eE]\d+|\d{16,}")  # 007, the well 1E3, a long barcode
_WHOLE = re.compile(r"[-+]?\d+")


def annotate(
    ids: Sequence[str], columns: Columns, notation: Notation, missing: Collection[str] = MISSING
) -> pd.DataFrame:
    """A column becomes numbers if that loses nothing, and otherwise stays text."""
    table: dict[str, NDArray[Any]] = {}
    for heading, cells in columns:
        table[free_name(unguard(heading), table)] = _typed(heading, cells, notation, missing)
    return pd.DataFrame(table, index=pd.Index([unguard(name) for name in ids], dtype=object))


def free_name(name: str, taken: Collection[str]) -> str:
    """The name, or if that is taken, the name with the first free number from 2."""
    free, number = name, 1
    while free in taken:
        number += 1
        free = f"{name}_{number}"
    return free


def _typed(
    heading: str, cells: Sequence[str], notation: Notation, missing: Collection[str]
) -> NDArray[Any]:
    absent, distinct = set(missing), set(cells)
    numbers = None if names_text(heading) else _numbers(distinct - absent, notation)
    if numbers:
        return np.array([numbers.get(cell, np.nan) for cell in cells])
    texts = {cell: unguard(cell) for cell in distinct - absent}
    return np.array([texts.get(cell, np.nan) for cell in cells], dtype=object)


def _numbers(cells: Iterable[str], notation: Notation) -> dict[str, float] | None:
    numbers: dict[str, float] = {}
    for cell in cells:
        if is_missing(cell):
            continue
        if _CODE.fullmatch(cell) or (value := notation.value(cell, "float64")) is None:
            return None
        numbers[cell] = int(cell) if _WHOLE.fullmatch(cell) else value
    return numbers
