"""Keep text as text in files that people open in a spreadsheet, which runs ``=1+1``."""

import functools
import operator
import re
from collections.abc import Callable

import numpy as np
import pandas as pd
from xopen import xopen

from bigex.store.atomic import replacing_file
from bigex.store.location import Where

CELLS_AT_ONCE = 2**18
#: Python spells this many in a tenth of a second, where the kernel may take seconds to compile.
FEW_NUMBERS = 150_000

# Text that already looks guarded gets one more mark, so that every text reads back as it was.
_FORMULA = re.compile(r"'*(\s*[=+\-@]|[\t\r])")
_NUMBER = re.compile(r"[+-](\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|[+-]")
_NEEDS_QUOTES = re.compile(r'[\t"\r\n]|^[#!\s]|\s$')
_BREAKS_GCT = re.compile(r'[\t\r\n]|^[" ]| $')


def guard(text: str) -> str:
    """Put an apostrophe before what a spreadsheet would take for a formula.

    >>> guard("=1+1"), guard("TP53"), guard("-1.5"), guard("-")
    ("'=1+1", 'TP53', '-1.5', '-')
    """
    return f"'{text}" if _is_formula(text) else text


def unguard(text: str) -> str:
    """Undo ``guard``.

    >>> unguard("'=1+1"), unguard("'tis")
    ('=1+1', "'tis")
    """
    return text[1:] if text.startswith("'") and _is_formula(text[1:]) else text


def as_cell(text: str, separator: str) -> bytes:
    """Text as it stands in a file: guarded, and quoted if a reader could split, trim or skip it."""
    text = guard(text)
    return _quoted(text) if separator in text or _NEEDS_QUOTES.search(text) else text.encode()


def as_gct_cell(text: str) -> bytes:
    """Text as it is, since readers of GCT take a guard or a quote for part of the name.

    Only what would not read back otherwise gets either.

    >>> as_gct_cell("+dox"), as_gct_cell('5" dish'), as_gct_cell("'+dox")
    (b'+dox', b'5" dish', b"''+dox")
    """
    text = text if unguard(text) == text else guard(text)
    return _quoted(text) if _BREAKS_GCT.search(text) else text.encode()


def write_table(table: pd.DataFrame, dest: Where, *, overwrite: bool, index: bool = True) -> None:
    """Write a table with its text guarded: as CSV if the name has ``.csv``, else as TSV."""
    with replacing_file(dest, overwrite=overwrite) as path, xopen(path, "wb", threads=0) as file:
        separator = "," if ".csv" in path.name.lower() else "\t"
        spell = functools.cache(functools.partial(as_cell, separator=separator))
        step = CELLS_AT_ONCE // (table.shape[1] + 1) + 1
        for start in range(0, max(len(table), 1), step):
            piece = table.iloc[start : start + step]
            piece = piece.reset_index(allow_duplicates=True) if index else piece
            if not start:
                file.write(separator.encode().join(map(spell, map(str, piece.columns))) + b"\n")
            file.write(_lines(piece, spell, separator))


def _lines(table: pd.DataFrame, spell: Callable[[str], bytes], separator: str) -> bytes:
    """Numbers at the right, which are the bulk of a long table, are written apart."""
    exact = (np.dtype(np.float64), np.dtype(np.int32))
    split = max((i + 1 for i, dtype in enumerate(table.dtypes) if dtype not in exact), default=1)
    texts = (
        cells.astype(str).where(cells.notna(), "") for _, cells in table.iloc[:, :split].items()
    )
    starts = map(separator.encode().join, zip(*(map(spell, text) for text in texts), strict=True))
    numbers = _numbers(table.iloc[:, split:].to_numpy(float), separator)
    return b"".join(map(operator.add, starts, numbers.splitlines(True)))


def _numbers(values: np.ndarray, separator: str) -> bytes:
    if values.size <= FEW_NUMBERS:
        rows = (separator.join(["", *map(repr, row)]) + "\n" for row in (values + 0).tolist())
        return re.sub(r"\.0\b|nan", "", "".join(rows)).encode()
    from bigex.kernels.formatting import format_rows

    return b"".join(format_rows(values, separator)).replace(b"NA", b"")


def _quoted(text: str) -> bytes:
    return ('"' + text.replace('"', '""') + '"').encode()


def _is_formula(text: str) -> bool:
    return bool(_FORMULA.match(text)) and not _NUMBER.fullmatch(text)
