"""A table that describes samples or genes, before it is tied to those of a matrix."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from bigex.formats.text.annotations import annotate, as_meant, free_name, plainly_spaced
from bigex.formats.text.numbers import Notation, is_number
from bigex.matching import as_text, loosened
from bigex.store.source import Axis
from bigex.vocabulary import axis_described, axis_of_heading, axis_of_ids, names_ids, shape_of

#: What R, pandas and Excel call a column that has no name.
_STOCK_HEADING = re.compile(r"(V|X|col|column|var)[ _.]?\d", re.IGNORECASE)
_CELLS_EXAMINED = 1000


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
    is_optional
        Whether it only came along with the matrix, and so may describe other samples.
    replaces
        Whether its columns take the place of earlier ones, for the ids that it lists.
    """

    name: str
    frame: pd.DataFrame
    notation: Notation | None = None
    top: list[str] = field(default_factory=list)
    remark: list[str] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    by_position: bool = False
    is_optional: bool = False
    replaces: bool = False

    @cached_property
    def keys(self) -> list[list[str]]:
        """Each column as text that may be ids."""
        cells = self.frame.to_numpy(object)
        columns = np.where(pd.isna(cells), "", cells).T.tolist()
        return [[as_meant(as_text(cell)) for cell in column] for column in columns]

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
        most = max((count for count, keys in pairs if len(keys) > least), default=0)
        return most or self._count_in_header(ids)

    def _count_in_header(self, ids: Sequence[str]) -> int:
        """How many of the ids head a table that has its samples in columns."""
        across = [as_meant(str(name)) for name in self.frame.columns[1:]]
        count = len(set(map(loosened, across)).intersection(map(loosened, ids)))
        return count if 2 * count > len(across) > 2 and axis_of_ids(across) != "gene" else 0

    def fits(self, n_samples: int) -> bool:
        return self.listed(n_samples) is not None

    def listed(self, n_samples: int) -> pd.DataFrame | None:
        """The table as labels in the samples' order, if it is such a list and of this length."""
        if self.by_position:
            return self.frame if len(self.frame) == n_samples else None
        if not self.labels:
            return None
        first, *rest = self.labels
        if len(rest) == n_samples and first not in rest and not _is_one_of(first, rest):
            return self.typed(pd.DataFrame({first: rest}))
        if len(self.labels) == n_samples and (first in rest or axis_described(first) != "sample"):
            return self.typed(pd.DataFrame({"label": self.labels}))
        return None

    def typed(self, rows: pd.DataFrame) -> pd.DataFrame:
        if self.notation is None:
            return rows.apply(_plainly_spaced)
        columns = ((str(name), column.tolist()) for name, column in rows.items())
        return annotate([""] * len(rows), columns, self.notation).set_axis(rows.index)

    def has_header(self, column: int) -> bool:
        """Whether the top row is a header, given the column of ids and that it names no sample."""
        if not self.top:
            return True
        cell, keys = as_meant(self.top[column]), self.keys[column][:_CELLS_EXAMINED]
        if names_ids(cell):
            return True
        if (self.remark and axis_of_heading(self.remark[column])) or _is_one_of(cell, keys):
            return False
        if shape_of(cell) not in map(shape_of, keys) and len(set(map(shape_of, keys))) == 1:
            return True
        # Ids that are mere words tell nothing, but a heading is seldom one of its own labels.
        others = [
            top in cells or (is_number(top) and any(map(is_number, cells[:_CELLS_EXAMINED])))
            for at, (top, cells) in enumerate(zip(self.top, self.keys, strict=True))
            if top and at != column
        ]
        return 2 * sum(others) <= len(others)

    def without_header(self, column: int, axis: Axis) -> "SampleTable":
        """The table with its top row among the others."""
        unnamed = ["label"] * 2 if len(self.top) == 2 else [""] * len(self.top)
        unnamed[column] = axis
        rows = [self.top, *self.frame.to_numpy().tolist()]
        frame = pd.DataFrame(rows, columns=headings(self.remark or unnamed), dtype=object)
        return replace(self, frame=frame, top=[])

    def transposed(self) -> "SampleTable":
        """The table with its header as the first column, and its first column as the header."""
        corner, *across = self.top or self.frame.columns
        down = self.keys[0]
        frame = self.frame.iloc[:, 1:].T.reset_index(drop=True)
        frame.insert(0, "", across)
        frame.columns = headings([str(corner), *down])
        top = [corner, *down] if self.top else []
        return replace(self, frame=frame, top=top, remark=[], labels=[])


def from_memory(table: object, axis: Axis = "sample") -> SampleTable:
    """A DataFrame or Series joins by id. A list, or a Series with no index, joins by position."""
    frame = table if isinstance(table, pd.DataFrame) else pd.Series(table).to_frame()
    if not isinstance(table, pd.DataFrame) and getattr(table, "name", None) is None:
        frame.columns = ["label"]
    if not isinstance(frame.index, pd.RangeIndex):
        names = [name or axis for name in frame.index.names]
        frame = frame.reset_index(allow_duplicates=True, names=names)
    return SampleTable(f"the {axis} table", frame, by_position=frame.shape[1] == 1)


def headings(cells: Sequence[str]) -> list[str]:
    names: dict[str, None] = {}
    for number, cell in enumerate(cells, start=1):
        names[free_name(cell or f"column_{number}", names)] = None
    return list(names)


def _is_one_of(cell: str, others: Sequence[str]) -> bool:
    """Whether a cell is spelt like the ids or numbers below it, as ``s0`` is like ``s2``."""
    some = others[:_CELLS_EXAMINED]
    if _STOCK_HEADING.fullmatch(cell):
        return any(other[:-1] == cell[:-1] for other in some)
    if (axis := axis_of_ids([cell])) and axis == axis_of_ids(some):
        return True
    return any(map(str.isdigit, cell)) and shape_of(cell) in map(shape_of, some)


def _plainly_spaced(column: pd.Series) -> pd.Series:
    if column.dtype.kind != "O":
        return column
    return column.map(lambda cell: plainly_spaced(cell) if isinstance(cell, str) else cell)
