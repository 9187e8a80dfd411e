"""Read sample tables, CLS files and bare label lists."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

import pandas as pd

from bigex.errors import BigexError
from bigex.formats import limits
from bigex.formats.overlap import check_room_for_labels
from bigex.formats.samples.cls import FIRST_LINE, read_cls
from bigex.formats.spreadsheet import unguard
from bigex.formats.streams import open_stream
from bigex.formats.text.annotations import annotate, free_name
from bigex.formats.text.geo import is_geo, sample_annotations
from bigex.formats.text.numbers import Notation, find_notation
from bigex.formats.text.rows import SEPARATORS, Excerpt, Row
from bigex.matching import loosened
from bigex.store.location import Location
from bigex.vocabulary import axis_described

_ROWS_EXAMINED = 100


@dataclass
class SampleTable:
    """Annotations that are not yet tied to samples.

    Attributes
    ----------
    frame
        The rows below the header. From a file, every cell is still text.
    notation
        How the file writes numbers. None if the cells have their types already.
    top
        The header's cells, which are a row like the others if one of them is a sample's id.
    remark
        The comment above the header, which is then the true header.
    labels
        The file as a bare list, with or without a heading, if it can be read as one.
    """

    name: str
    frame: pd.DataFrame
    notation: Notation | None = None
    top: list[str] = field(default_factory=list)
    remark: list[str] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    by_position: bool = False

    @cached_property
    def keys(self) -> list[list[str]]:
        """Each column as text that may be ids."""
        return [[unguard(str(cell)) for cell in column] for _, column in self.frame.items()]

    @cached_property
    def _loose_keys(self) -> list[set[str]]:
        columns = [] if self.by_position else self.keys
        return [{loosened(key) for key in set(keys)} - {""} for keys in columns]

    def counts(self, ids: Sequence[str]) -> list[int]:
        """How many of the ids each column lists."""
        loose = Counter(map(loosened, ids))
        return [sum(loose[key] for key in keys & loose.keys()) for keys in self._loose_keys]

    def count_listed(self, ids: Sequence[str]) -> int:
        """The most that one column lists. Columns of mere measurements match by chance."""
        least = len(self.frame) / 2
        pairs = zip(self.counts(ids), self._loose_keys, strict=True)
        return max((count for count, keys in pairs if len(keys) > least), default=0)

    def fits(self, n_samples: int) -> bool:
        return self.listed(n_samples) is not None

    def listed(self, n_samples: int) -> pd.DataFrame | None:
        """The table as labels in the samples' order, if it is such a list and of this length."""
        if self.by_position:
            return self.frame if len(self.frame) == n_samples else None
        if not self.labels:
            return None
        first, *rest = self.labels
        if len(rest) == n_samples and first not in rest:
            return self.typed(pd.DataFrame({first: rest}))
        if len(self.labels) == n_samples and (first in rest or axis_described(first) != "sample"):
            return self.typed(pd.DataFrame({"label": self.labels}))
        return None

    def typed(self, rows: pd.DataFrame) -> pd.DataFrame:
        if self.notation is None:
            return rows
        columns = ((str(name), column.tolist()) for name, column in rows.items())
        return annotate([""] * len(rows), columns, self.notation).set_axis(rows.index)


def from_memory(table: object) -> SampleTable:
    """A DataFrame or Series joins by id. A list, or a Series with no index, joins by position."""
    frame = table if isinstance(table, pd.DataFrame) else pd.Series(table).to_frame()
    if not isinstance(table, pd.DataFrame) and getattr(table, "name", None) is None:
        frame.columns = ["label"]
    if not isinstance(frame.index, pd.RangeIndex):
        names = [name or "sample" for name in frame.index.names]
        frame = frame.reset_index(allow_duplicates=True, names=names)
    return SampleTable("the sample table", frame, by_position=frame.shape[1] == 1)


def read_table(file: Location) -> SampleTable:
    with open_stream(file) as stream:
        text = stream.read(limits.TABLE_BYTES + 1)
    limits.check(file, len(text), limits.TABLE_BYTES, "bytes of sample annotations")
    excerpt = Excerpt(file, [text])
    if is_geo(excerpt):
        frame = pd.DataFrame(dict(sample_annotations(excerpt)), dtype=object)
        return SampleTable(str(file), frame, Notation())
    separator = max(SEPARATORS, key=lambda separator: _agreement(excerpt, separator))
    is_list = not _agreement(excerpt, separator)
    rows = list(excerpt.rows("\t" if is_list else separator))
    if not rows:
        raise BigexError(f"The sample table {file} is empty.")
    if FIRST_LINE.fullmatch(" ".join(rows[0].cells()).strip()):
        return SampleTable(str(file), read_cls(excerpt), by_position=True)

    widest = max(row.filled for row in rows[:_ROWS_EXAMINED])
    if separator == "\t" and not is_list:  # where a quote is more often an inch than a wrapper
        rows = list(excerpt.rows(separator, width=max(widest - 1, 1)))
    start = next((i for i, row in enumerate(rows) if _may_be_header(row, widest)), 0)
    body = [row for row in rows[start + 1 :] if not row.is_remark()]
    top = rows[start].cells()[: rows[start].filled]
    if body and all(row.width > len(top) for row in body) and _overflows(body, len(top)):
        top = ["", *top] if rows[start].width < body[0].width else [*top, ""]
    table = SampleTable(str(file), _frame(excerpt, top, body), _notation(body, separator), top)
    if start and rows[start - 1].is_comment and rows[start - 1].filled == len(top):
        table.remark = [cell.lstrip("# ") for cell in rows[start - 1].cells()[: len(top)]]
    if len(top) == 1 or separator == " ":
        lines = excerpt.rows("\t" if separator == " " else separator, rows[start].start)
        table.labels = [line.cells()[0] for line in lines if not line.is_comment]
    if not body:
        table.labels = top
    return table


def headings(cells: Sequence[str]) -> list[str]:
    names: dict[str, None] = {}
    for number, cell in enumerate(cells, start=1):
        names[free_name(cell or f"column_{number}", names)] = None
    return list(names)


def _agreement(excerpt: Excerpt, separator: str) -> float:
    """How well a separator explains the file. Prose has spaces too, so those must do so fully."""
    rows = islice((row for row in excerpt.rows(separator) if not row.is_comment), _ROWS_EXAMINED)
    widths = [row.width for row in rows]
    if not widths:
        return 0
    split = sum(width > 1 for width in widths) / len(widths)
    width, count = Counter(reversed(widths)).most_common(1)[0]
    if separator == " ":
        return 0.1 * (width > 1 and set(widths[1:]) <= {width} and widths[0] in (width, width - 1))
    if separator == "\t" and split > 0.5:
        return 3
    has_header = any(found > 1 for found in widths[: len(widths) - count + 1])
    return split + count / len(widths) if split > 0.5 and has_header else 0


def _may_be_header(row: Row, width: int) -> bool:
    """Titles and group names leave most cells empty, where a header may leave only the first."""
    named = sum(map(bool, row.cells()[1:])) + 1
    return not row.is_comment and 2 * named > width


def _overflows(body: list[Row], width: int) -> bool:
    return any(row.filled == width + 1 for row in body)


def _frame(excerpt: Excerpt, top: list[str], body: list[Row]) -> pd.DataFrame:
    limits.check(excerpt.name, len(top) * len(body), limits.TABLE_CELLS, "cells")
    check_room_for_labels(len(top) * len(body) // 2)  # only the rows that match are copied
    for row in body:
        if row.filled > len(top):
            raise BigexError(
                f"{excerpt.where(row.start)}: found {row.filled:,} cells under {len(top):,} "
                "headings. Put quotes around any cell that holds the separator."
            )
    cells = [(row.cells() + [""] * len(top))[: len(top)] for row in body]
    return pd.DataFrame(cells, columns=headings(top), dtype=object)


def _notation(body: list[Row], separator: str) -> Notation:
    """Where it is unclear what 1,234 means, such a column stays text."""
    cells = (cell for row in body[:_ROWS_EXAMINED] for cell in row.cells())
    try:
        return find_notation("", cells, separator, None)
    except BigexError:
        return Notation()
