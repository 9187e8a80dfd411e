"""Columns of text cells to a table of annotations."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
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
#: cmapPy's word, the GDC's dashes, a spreadsheet's errors, and cBioPortal's bracketed words.
_PLACEHOLDER = re.compile(
    r"na|'--|#(DIV/0|VALUE|REF|NUM)!|#NAME\?"
    r"|(?i:\[(not[ _](available|applicable|evaluated|reported|submitted)"
    r"|pending|discrepancy|completed|unknown|redacted|null|n/?a)\])"
)
#: Missing among numbers, but among words a label: a genotype may be null.
_NULLS = frozenset({"null", "NULL", "--", "."})
_ODD_SPACES = str.maketrans("\u00a0\u2007\u202f", "   ", "\u200b\u2060\ufeff")


def annotate(
    ids: Sequence[str], columns: Columns, notation: Notation, missing: Collection[str] = MISSING
) -> pd.DataFrame:
    """A column becomes numbers if that loses nothing, and otherwise stays text."""
    table: dict[str, NDArray[Any]] = {}
    for heading, cells in columns:
        name = as_meant(heading)
        table[free_name(name, table)] = _typed(name, cells, notation, missing)
    return pd.DataFrame(table, index=pd.Index([as_meant(name) for name in ids], dtype=object))


def as_meant(cell: str) -> str:
    """The text of a cell, with plain spaces and without the mark that guards a formula."""
    return unguard(plainly_spaced(cell))


def plainly_spaced(text: str) -> str:
    """No-break spaces as spaces, and so dropped at the ends. Those of no width go altogether.

    >>> plainly_spaced("solid\\xa0tumour\\xa0")
    'solid tumour'
    """
    if text.isascii() or (plain := text.translate(_ODD_SPACES)) == text:
        return text
    return plain.strip(" ")


def stands_for_nothing(text: str, missing: Collection[str] = MISSING) -> bool:
    """Whether a cell is missing even in a column of words."""
    return text not in _NULLS and (text in missing or bool(_PLACEHOLDER.fullmatch(text)))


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
    absent = set(missing)
    texts = {cell: plainly_spaced(cell) for cell in set(cells)}
    texts = {cell: text for cell, text in texts.items() if not stands_for_nothing(text, absent)}
    numbers = _numbers(texts, notation)
    if numbers and not names_text(heading):
        return np.array([numbers.get(cell, np.nan) for cell in cells])
    labels = {cell: unguard(texts[cell]) for cell in numbers or texts}
    return np.array([labels.get(cell, np.nan) for cell in cells], dtype=object)


def _numbers(texts: Mapping[str, str], notation: Notation) -> dict[str, float] | None:
    """The value of each cell that has one, or None if the column is not one of numbers."""
    numbers: dict[str, float] = {}
    for cell, text in texts.items():
        if is_missing(text) or text in _NULLS:
            continue
        if _CODE.fullmatch(text) or (value := notation.value(text, "float64")) is None:
            return None
        numbers[cell] = int(text) if _WHOLE.fullmatch(text) else value
    return numbers
