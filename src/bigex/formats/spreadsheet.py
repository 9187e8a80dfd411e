"""Keep text as text in files that people open in a spreadsheet, which runs ``=1+1``."""

import re

import pandas as pd

from bigex.store.atomic import replacing_file
from bigex.store.location import Where

# Text that already looks guarded gets one more mark, so that every text reads back as it was.
_FORMULA = re.compile(r"'*(\s*[=+\-@]|[\t\r])")
_NUMBER = re.compile(r"[+-](\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|[+-]")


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


def write_table(table: pd.DataFrame, dest: Where, *, overwrite: bool, index: bool = True) -> None:
    """Write a table with its text guarded: as CSV if the name has ``.csv``, else as TSV."""
    with replacing_file(dest, overwrite=overwrite) as path:
        separator = "," if ".csv" in path.name.lower() else "\t"
        flat = table.reset_index(allow_duplicates=True) if index else table
        guarded = flat.rename(columns=lambda name: guard(str(name))).apply(_guard_column)
        guarded.to_csv(path, sep=separator, index=False, lineterminator="\n")


def _guard_column(column: pd.Series) -> pd.Series:
    if column.dtype.kind != "O":
        return column
    return column.astype(object).map(lambda cell: guard(cell) if isinstance(cell, str) else cell)


def _is_formula(text: str) -> bool:
    return bool(_FORMULA.match(text)) and not _NUMBER.fullmatch(text)
