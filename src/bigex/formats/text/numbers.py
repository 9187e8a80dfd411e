"""Every spelling of a number or a missing value, for the cells that the kernel does not settle."""

import math
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal

import numpy as np

from bigex.errors import BigexError
from bigex.formats.request import StartOver, option

MISSING = (
    *("", "NA", "NaN", "nan", "N/A", "n/a", "#N/A", "<NA>", "null", "NULL", "-nan"),
    *("[Not Available]", "[Not Applicable]"),
)
#: What words in a number cell mean, in any letter case.
WORDS = {word.lower(): math.nan for word in MISSING} | {
    sign + word: float(sign + word) for sign in ("", "-", "+") for word in ("inf", "infinity")
}

#: A number with either decimal mark, and perhaps marks between its thousands.
NUMERIC = re.compile(r"[-+−]?(\d++([.,'\s]\d{3}){0,9}([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?")
_PLAIN = re.compile(r"[-+]?([0-9]++(\.[0-9]*+)?|\.[0-9]+)([eE][-+]?[0-9]+)?")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([,' ])\d{3}(\1\d{3}){0,9}(\.\d*)?")
_EITHER = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")
_SWAP_MARKS = str.maketrans(".,", ",.")


@dataclass(frozen=True)
class Notation:
    """The decimal mark, and whether the other mark is known to stand between thousands."""

    decimal: str = "."
    grouped: bool = False

    def plain(self, cell: str) -> str | None:
        """Respell a number as ``float`` reads it. None if it is no number in this notation.

        >>> Notation(",").plain("−1.234,5"), Notation(",").plain("1.234")
        ('-1234.5', None)
        """
        text = cell.strip().replace("−", "-")
        if not text.isascii() and NUMERIC.fullmatch(text):
            text = unicodedata.normalize("NFKC", text)
        if self.decimal == ",":
            text = text.translate(_SWAP_MARKS)
        if _PLAIN.fullmatch(text):
            return text
        if (match := _GROUPED.fullmatch(text)) and (self.grouped or not _EITHER.fullmatch(text)):
            return text.replace(match[1], "")
        return None

    def value(self, cell: str, dtype: str) -> float | None:
        """The correctly rounded value of a cell, or None if it holds none."""
        if (word := WORDS.get(cell.strip().lower())) is not None:
            return word
        text = self.plain(cell)
        if text is None or math.isinf(value := float(text)):
            return None
        return value if dtype == "float64" else _single(text, value)


def _single(text: str, value: float) -> float:
    if value.is_integer() and (
        abs(value) > 2.0**128 - 2.0**104 or float(np.float32(value)) != value
    ):
        raise StartOver({"dtype": "float64"})
    below, above = (float(np.float32(math.nextafter(value, way))) for way in (-math.inf, math.inf))
    if below == above or value != (below + above) / 2 or Decimal(text) == Decimal(value):
        return float(np.float32(value))
    # Rounding to float64 landed on a tie between two float32 values, which the text can break.
    return above if Decimal(text) > Decimal(value) else below


def is_missing(cell: str) -> bool:
    return math.isnan(WORDS.get(cell.lower(), 0.0))


def find_notation(
    where: object, cells: Iterable[str], separator: str, given: str | None
) -> Notation:
    """Work out the notation from some numbers, and refuse to guess if they are all like 1,234."""
    if given:
        return Notation(given, grouped=True)
    cells = list(cells)
    marked = [cell for cell in cells if ("," in cell or "." in cell) and NUMERIC.fullmatch(cell)]
    usual = "," if separator == ";" else "."
    unusual = [cell for cell in marked if usual.translate(_SWAP_MARKS) in cell]
    telling = [cell for cell in marked if not _EITHER.fullmatch(cell)]
    if not unusual and (telling or not _look_like_counts(cells, marked)):
        return Notation(usual)
    if not telling:
        raise BigexError(
            f"{where}: the mark in {(unusual or marked)[0]!r} may be for decimals or thousands. "
            f"Name the decimal mark: pass {option('decimal', '.')} or --decimal ,"
        )
    decimal = max(".,", key=lambda mark: sum(bool(Notation(mark).plain(c)) for c in telling))
    other = decimal.translate(_SWAP_MARKS)
    return Notation(decimal, any(other in c and Notation(decimal).plain(c) for c in telling))


def _look_like_counts(cells: list[str], marked: list[str]) -> bool:
    """Whether numbers such as 1.230 stand among whole ones that all stay below a thousand."""
    whole = [cell for cell in cells if cell.isdigit() and cell != "0"]
    if not whole or max(map(len, whole)) > 3:
        return False
    return any(cell.endswith("0") for cell in marked) or 10 <= len(marked) <= len(whole)


def is_number(cell: str) -> bool:
    """Whether a cell is a number in some notation."""
    return bool(NUMERIC.fullmatch(cell)) or math.isinf(WORDS.get(cell.lower(), 0.0))
