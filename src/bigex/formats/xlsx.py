"""Excel workbooks, whose sheets are written to scratch as TSV and then read like any other."""

import csv
import datetime
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from bigex.engine.scratch_space import writing_to_scratch
from bigex.errors import BigexError
from bigex.formats import limits
from bigex.formats.extras import extra
from bigex.store.location import Location


class Sheet(NamedTuple):
    title: str
    file: Location
    n_numbers: int
    is_table: bool


def read_sheets(workbook: Location, folder: Path) -> list[Sheet]:
    with _opened(workbook, results=True) as book:
        return [
            _write(sheet, workbook, folder / str(number))
            for number, sheet in enumerate(book.worksheets)
        ]


@contextmanager
def _opened(workbook: Location, *, results: bool) -> Iterator[Any]:
    openpyxl = extra("openpyxl", "xlsx")
    with workbook.open() as raw, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles that it skips
        try:
            with closing(openpyxl.load_workbook(raw, read_only=True, data_only=results)) as book:
                yield book
        except (BigexError, MemoryError):
            raise
        except Exception as error:  # openpyxl lets through whatever its parsers raise
            raise BigexError(
                f"Cannot read {workbook} ({error}). Save it again as .xlsx."
            ) from error


def _write(sheet: Any, workbook: Location, path: Path) -> Sheet:
    name = f"{workbook}, sheet {sheet.title!r}"
    sheet.reset_dimensions()  # many programs declare a wrong size
    valueless: set[str] = set()
    n_numbers = n_wide_rows = n_cells = width = 0
    with writing_to_scratch(), path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter="\t", lineterminator="\n")
        for row in sheet.iter_rows():
            values = [cell.value for cell in row]
            n_cells += len(values) + 1
            limits.check(name, n_cells, limits.TABLE_CELLS, "cells")
            if None in values:
                stored = (cell for cell in row if cell.value is None and hasattr(cell, "row"))
                valueless.update(cell.coordinate for cell in stored if cell.data_type == "n")
            n_numbers += sum(isinstance(value, int | float) for value in values)
            n_wide_rows += len(values) - values.count(None) > 1
            # A sheet does not store the empty cells that end a row.
            width = max(width, len(values))
            writer.writerow([*map(_text, values), *[""] * (width - len(values))])
    if valueless:
        _refuse_uncalculated(workbook, sheet.title, valueless)
    return Sheet(sheet.title, Location(str(path), name), n_numbers, n_wide_rows > 1)


def _text(value: object) -> str:
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    if isinstance(value, bool):
        return str(value).upper()
    return "" if value is None else str(value)


def _refuse_uncalculated(workbook: Location, title: str, places: set[str]) -> None:
    with _opened(workbook, results=False) as book:
        book[title].reset_dimensions()
        for row in book[title].iter_rows():
            for cell in row:
                if cell.data_type == "f" and cell.coordinate in places:
                    raise BigexError(
                        f"{workbook}, sheet {title!r}: cell {cell.coordinate} has a formula but no "
                        "result. Open the workbook in a spreadsheet and save it."
                    )
