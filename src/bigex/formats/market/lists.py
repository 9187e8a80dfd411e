"""The lists of barcodes and features that lie beside a Matrix Market file."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pandas as pd

from bigex.engine.streams import check_room
from bigex.errors import BigexError
from bigex.formats import limits
from bigex.formats.features import FEATURE_TYPE, SYMBOL, lists_types
from bigex.formats.streams import Stream, open_stream
from bigex.formats.text.annotations import annotate
from bigex.formats.text.numbers import MISSING, Notation
from bigex.formats.text.rows import not_utf8
from bigex.store.location import Location
from bigex.store.source import Axis
from bigex.vocabulary import names_ids

#: What R and pandas call a column that has no name.
_STOCK_HEADING = re.compile(r"x|V\d|0")
_WORDS = re.compile(r"^\D*(barcode|cell|gene|feature|name)\D*$", re.IGNORECASE)
_PLACE = ("chromosome", "start", "end")


@dataclass(frozen=True, repr=False)
class Listed(Location):
    """A matrix's file, with those that list its samples and its genes."""

    samples: Location | None = None
    genes: Location | None = None


@dataclass(frozen=True)
class Lines:
    """A list's cells by column. ``top`` is a first line that is too short to be a row."""

    file: Location
    columns: list[list[str]]
    top: list[str]

    def fits(self, length: int) -> bool:
        return len(self) == length or (len(self) == length + 1 and self._has_headings())

    def __len__(self) -> int:
        return len(self.columns[0])

    def table(self, length: int, axis: Axis) -> pd.DataFrame:
        columns, names = self.columns, self.top or [""] * len(self.columns)
        if len(self) > length:
            names, columns = [own[0] for own in columns], [own[1:] for own in columns]
        if len(columns) > 1 and _counts_rows(columns[0]) and any(names) and not names[0]:
            names, columns = names[1:], columns[1:]
        if axis == "gene" and len(columns) > 1 and lists_types(pd.Series(columns[0])):
            names, columns = [*names[1:], names[0]], [*columns[1:], columns[0]]
        names = ["" if _STOCK_HEADING.fullmatch(name) else name for name in names]
        names = _usual_names(names, columns) if axis == "gene" else names
        named = [name or f"column_{at + 1}" for at, name in enumerate(names)]
        missing = set(MISSING) - {"nan"}  # the fruit fly has a gene of that name
        return annotate(columns[0], zip(named[1:], columns[1:], strict=True), Notation(), missing)

    def _has_headings(self) -> bool:
        """A line too many must not pass for a header, which would shift every id."""
        first = self.columns[0][0]
        is_heading = names_ids(first) or _STOCK_HEADING.fullmatch(first) or _WORDS.search(first)
        return not self.top and bool(is_heading)


def read_lines(file: Location, encoding: str | None) -> Lines:
    with open_stream(file) as stream:
        content = b"".join(_parts(stream))
    try:
        text = content.decode(encoding or "utf-8").removeprefix("\ufeff")
    except UnicodeError:
        raise BigexError(f"{file}: {not_utf8(content)}") from None
    if "\0" in text:
        raise BigexError(f"{file}: {not_utf8(content)}")
    lines = [line for line in io.StringIO(text, None).read().split("\n") if line.strip(" \t,;")]
    lines = lines[1:] if lines and lines[0].startswith("sep=") else lines
    last = lines[-1] if lines else ""
    separator = next((mark for mark in ("\t", ";", ",", '" "') if mark in last), "\t").strip('"')
    check_room(labels=len(lines) * (last.count(separator) + 1))
    if separator not in text and '"' not in text:
        return Lines(file, [[line.strip() for line in lines]], [])
    try:
        rows = list(csv.reader(lines, delimiter=separator, skipinitialspace=separator != " "))
    except csv.Error as error:
        raise BigexError(f"Cannot read {file}: {error}. Check its quotes.") from None
    # R gives its row names no heading.
    has_top = len(rows) > 1 and len(rows[0]) + 1 == len(rows[1]) and lines[0].startswith('"')
    top, width = ["", *rows.pop(0)] if has_top else [], max(map(len, rows))
    columns = [[row[at].strip() if at < len(row) else "" for row in rows] for at in range(width)]
    while len(columns) > max(len(top), 1) and not any(columns[-1]):
        columns.pop()
    return Lines(file, columns, top + [""] * (len(columns) - len(top)) if top else [])


def _parts(stream: Stream) -> Iterator[bytes]:
    size = 0
    while part := stream.read(2**20):
        limits.check(stream.file, size := size + len(part), limits.TABLE_BYTES, "bytes")
        yield part


def _counts_rows(cells: Sequence[str]) -> bool:
    first = int(cells[0] != "0")
    return all(cell == str(number) for number, cell in enumerate(cells, first))


def _usual_names(names: list[str], columns: list[list[str]]) -> list[str]:
    """Cell Ranger lists an id, a symbol, a type and, beside peaks, a place on the genome."""
    usual = ["", SYMBOL, *[""] * len(columns)]
    for at, cells in enumerate(columns[1:], 1):
        if lists_types(pd.Series(cells)):
            names = [*names[:at], FEATURE_TYPE, *names[at + 1 :]]
            usual[at + 1 :] = _PLACE if len(columns) == at + 4 else usual[at + 1 :]
    return [name or other for name, other in zip(names, usual, strict=False)]
