"""The rules again, for a table's rows: a total is no sample, and a class is no gene."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bigex.errors import name_some
from bigex.formats.columns import labels, rules
from bigex.formats.columns.model import ANNOTATION, EVERY_COLUMN, VALUES, Columns, no_such_column
from bigex.formats.columns.sketch import Sketch
from bigex.formats.request import Request
from bigex.formats.samples.tables import SampleTable
from bigex.formats.text.annotations import free_name
from bigex.store.source import Axis
from bigex.vocabulary import ROWS_ASIDE, SUMMARIES, is_aside

#: The values of a longer table are not kept to be looked at.
MOST_ROWS = 100_000
_COLUMNS_KEPT = 48


@dataclass(frozen=True)
class Rows:
    """Which rows hold values. ``roles`` and ``names`` list only those that differ."""

    roles: tuple[tuple[int, int], ...] = ()
    names: tuple[tuple[int, str], ...] = ()
    notes: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.roles or self.names)

    @property
    def annotations(self) -> list[int]:
        return [row for row, role in self.roles if role == ANNOTATION]

    def kept(self, start: int, stop: int) -> NDArray[np.bool_]:
        return ~np.isin(np.arange(start, stop), [row for row, _ in self.roles])

    def relabel(
        self, rows: pd.DataFrame, columns: pd.DataFrame, annotations: Sequence[NDArray[Any]]
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The labels of the rows that stay, and of the columns with the rows that describe them."""
        columns, ids = columns.copy(), rows.index.to_numpy(object, copy=True)
        for row, values in zip(self.annotations, annotations, strict=True):
            name = free_name(str(ids[row]) or f"row_{row + 1}", columns.columns)
            columns[name] = np.asarray(values).astype(str).astype(float)  # 7.1, not 7.0999999
        for row, name in self.names:
            ids[row] = name
        return rows.set_axis(pd.Index(ids, dtype=object))[self.kept(0, len(rows))], columns


def columns_to_keep(width: int) -> slice:
    return slice(0, width, -(-width // _COLUMNS_KEPT))


def rows_aside(rows_are: Axis, request: Request, tables: Sequence[SampleTable]) -> frozenset[str]:
    """The names that mark a row as no gene or sample, unless the user says otherwise."""
    if request.value_column == EVERY_COLUMN:
        return SUMMARIES if rows_are == "gene" else frozenset()
    listed = (keys for table in tables if rows_are == "sample" for keys in table.keys[:1])
    return ROWS_ASIDE[rows_are].difference(*listed)


def find_rows(
    columns: Columns, ids: Sequence[str], numbers: NDArray[Any] | None, rows_are: Axis
) -> Rows:
    """``numbers`` has some columns of every row, unless the rows are too many."""
    request, tables, unfound = columns.request, columns.tables, columns.unfound
    where = columns.sketch.where
    numbers = np.empty((len(ids), 0)) if numbers is None else numbers
    for name in unfound:
        if not (name in ids if rows_are == "gene" else numbers.size):
            raise no_such_column(where, columns.sketch.headings, name)
    sketch = Sketch(
        where,
        list(ids),
        np.asarray(numbers, float).T,
        np.zeros(len(ids), np.bool_),
        lambda row: [],
        is_of_rows=True,
    )
    takes_all = request.value_column == EVERY_COLUMN
    of_rows = replace(
        request,
        value_column=request.value_column if takes_all or request.value_column in unfound else None,
        annotation_columns=tuple(name for name in unfound if name != request.value_column),
    )
    rows = Columns(sketch, of_rows, tables)
    rows.are, aside = rows_are, rows_aside(rows_are, request, tables)
    rows.roles[[at for at, name in enumerate(ids) if is_aside(name, aside)]] = ANNOTATION
    if rows_are == "gene":
        labels.named_annotations(rows)
    if not takes_all:
        labels.named_traits(rows)
    if numbers.size and rows.values and not (takes_all and rows_are == "gene"):
        rules.applied(rules.ROWS_OF_GENES if rows_are == "gene" else rules.ROWS_OF_SAMPLES, rows)
    if described := rows.having(ANNOTATION):
        rows.notes.append(kept_rows([ids[row] for row in described], rows_are))
    return Rows(
        tuple((row, int(rows.roles[row])) for row in np.flatnonzero(rows.roles != VALUES).tolist()),
        tuple((row, name) for row, name in enumerate(rows.names) if name != ids[row]),
        tuple(rows.notes),
    )


def kept_rows(names: Sequence[str], rows_are: Axis) -> str:
    other = "sample" if rows_are == "gene" else "gene"
    return f"Kept the rows {name_some(names, 8)} as {other} annotations."
