"""Tables whose columns have types, as a DataFrame's and a Parquet file's do."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bigex.errors import BigexError
from bigex.formats.columns.model import ANNOTATION, Columns
from bigex.formats.columns.report import report
from bigex.formats.columns.rows import MOST_ROWS, columns_to_keep, find_rows
from bigex.formats.columns.rules import find_columns
from bigex.formats.columns.sketch import Sketch, rows_to_sketch
from bigex.formats.memory import index_table
from bigex.formats.orientation import orient
from bigex.formats.pivot import read_long
from bigex.formats.request import Request, StartOver, option
from bigex.formats.samples.tables import SampleTable
from bigex.formats.text.numbers import Notation
from bigex.store.precision import as_float
from bigex.store.source import Axis, Source
from bigex.vocabulary import NEAR_AN_END, names_ids, names_label

BATCH_ROWS = 2**16
_COLUMNS_AT_ONCE = 32


@dataclass(frozen=True)
class Parts:
    """The positions of the rows and columns that hold values, and the labels of both."""

    rows_are: Axis
    rows: NDArray[np.intp]
    columns: NDArray[np.intp]
    row_table: pd.DataFrame
    column_table: pd.DataFrame

    def labels(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        if self.rows_are == "sample":
            return self.row_table, self.column_table
        return self.column_table, self.row_table


class TypedTable(Protocol):
    """``dtypes`` lists the columns without the index, which comes with every frame."""

    where: object
    origin: dict[str, Any]
    dtypes: pd.Series

    def batches(self, columns: Sequence[int], n_rows: int) -> Iterator[pd.DataFrame]: ...

    def labels(self, columns: Sequence[int]) -> pd.DataFrame: ...

    def numbers(self, columns: Sequence[int], rows: NDArray[np.intp]) -> NDArray[Any]: ...

    def source(self, parts: Parts) -> Source: ...


def read_typed(table: TypedTable, request: Request, tables: Sequence[SampleTable]) -> Source:
    columns = find_columns(_sketch(table, request), request, tables)
    if columns.long:
        return read_long(columns, table.origin, Notation())
    values, row_table = columns.values, _row_table(table, columns)
    names, ids = [columns.names[at] for at in values], list(map(str, row_table.index))
    corner = "" if columns.id_column is None else columns.names[columns.id_column]
    headings = [corner, *map(str, row_table.columns)]
    orientation = orient(request, tables, names, ids, headings, is_complete=True)
    rows_are = orientation.rows_are
    if rows_are == columns.are and not request.found_orientation:
        raise StartOver({"found_orientation": orientation})

    column_table = index_table(table.dtypes.index).iloc[values]
    if names != list(map(str, column_table.index)):
        column_table = pd.DataFrame(index=names)
    everything, glimpse = np.arange(len(ids)), None
    if 0 < len(ids) <= MOST_ROWS:
        glimpse = table.numbers(values[columns_to_keep(len(values))], everything)
    rows = find_rows(columns, ids, glimpse, rows_are)
    notes = [orientation.note, *columns.notes, *report(columns, row_table.columns, rows_are)]
    if rows:
        described = table.numbers(values, np.array(rows.annotations, np.intp))
        row_table, column_table = rows.relabel(row_table, column_table, list(described))
    kept = everything[rows.kept(0, len(ids))]
    parts = Parts(rows_are, kept, np.array(values), row_table, column_table)
    return table.source(parts).with_text_ids([*notes, *rows.notes])


def _sketch(table: TypedTable, request: Request) -> Sketch:
    """The levels of the index follow the columns, unless the index only numbers the rows."""
    width, levels = len(table.dtypes), index_table(table.dtypes.index)
    headings, above = list(map(str, levels.index)), None
    if levels.shape[1] == 1 and levels.index.has_duplicates and table.dtypes.index.is_unique:
        lower = list(map(str, levels.iloc[:, 0]))
        if len(set(lower)) < len(lower):
            above = [up if low else "" for up, low in zip(headings, lower, strict=True)]
            headings = [low or up for up, low in zip(headings, lower, strict=True)]
    is_text = [dtype.kind not in "iuf" for dtype in table.dtypes]
    seen = [at for at in range(width) if is_text[at] or min(at, width - at) <= NEAR_AN_END]

    first: dict[int, pd.Series] = {}
    for start in range(0, max(len(seen), 1), _COLUMNS_AT_ONCE):
        some = seen[start : start + _COLUMNS_AT_ONCE]
        frame = next(table.batches(some, rows_to_sketch(width)))
        first |= {column: frame.iloc[:, at] for at, column in enumerate(some)}
    index = frame.index
    is_numbering = index.names == [None] and index.dtype.kind == "i"
    has_rival = any(is_text) or any(names_ids(heading) for heading in headings[:NEAR_AN_END])
    if is_index := not is_numbering or not (has_rival or _counts_rows(index)):
        for level, name in enumerate(index.names):
            first[width + level] = index.get_level_values(level).to_series()
            headings.append("" if name is None else str(name))
            is_text.append(True)

    numbers = np.full((len(index), len(headings)), np.nan)
    for column, cells in first.items():
        if not is_text[column]:
            numbers[:, column] = cells.to_numpy(float, na_value=np.nan)
    return Sketch(
        table.where,
        headings,
        numbers,
        np.array(is_text, np.bool_),
        lambda column: _as_text(first[column]) if column in first else [],
        above and above + [""] * (len(headings) - width),
        width if is_index else None,
        partial(_scan, table, request),
    )


def _counts_rows(index: pd.Index) -> bool:
    return bool(pd.RangeIndex(len(index)).equals(index))


def _as_text(cells: pd.Series) -> list[str]:
    return list(map(str, cells.to_numpy(object, na_value="")))


def _beside_index(frame: pd.DataFrame, columns: Sequence[int], width: int) -> list[pd.Series]:
    """Some of a sketch's columns, from a frame of those among them that are not the index."""
    own = (cells for _, cells in frame.items())
    return [
        next(own) if at < width else pd.Series(frame.index.get_level_values(at - width))
        for at in columns
    ]


def _scan(
    table: TypedTable, request: Request, labels: Sequence[int], values: Sequence[int]
) -> Generator[tuple[bytes, NDArray[Any]], None, None]:
    width, wanted = len(table.dtypes), [*labels, *values]
    for frame in table.batches([column for column in wanted if column < width], BATCH_ROWS):
        found = _beside_index(frame, wanted, width)
        cells = np.empty((len(frame), len(labels)), object)
        for at, column in enumerate(found[: len(labels)]):
            codes, distinct = pd.factorize(column)
            texts = [str(cell).replace("\0", " ") + "\0" for cell in distinct]
            cells[:, at] = np.array([*texts, "\0"], object)[codes]
        numbers = np.empty((len(frame), len(values)))
        for at, column in enumerate(found[len(labels) :]):
            numbers[:, at] = column.to_numpy(float, na_value=np.nan)
        if (narrowed := as_float(numbers, request.dtype)) is None:
            raise StartOver({"dtype": "float64"})
        yield "".join(cells.ravel().tolist()).encode(), narrowed


def _row_table(table: TypedTable, columns: Columns) -> pd.DataFrame:
    """The annotations by their ids. An index of other numbers is kept, as it may be ids too."""
    width, labels = len(table.dtypes), columns.having(ANNOTATION)
    frame = table.labels([column for column in labels if column < width])
    found = dict(zip(labels, _beside_index(frame, labels, width), strict=True))
    named, asked = columns.find_all(columns.request.annotation_columns), columns.request.id_column
    for column in labels:
        if column < width and column not in named and columns.names[column] != asked:
            _refuse_spoiled_numbers(columns, column, found[column])
    ids = frame.index if columns.id_column is None else pd.Index(found.pop(columns.id_column))
    names = [columns.names[column] or "index" for column in found]
    arrays = [cells.array for cells in found.values()]
    if columns.sketch.index is None and ids is not frame.index and not _counts_rows(frame.index):
        names, arrays = ["index", *names], [frame.index.array, *arrays]
    if columns.request.id_column is False:
        ids = pd.Index([""] * len(ids))
    return pd.DataFrame(dict(enumerate(arrays)), index=ids).set_axis(names, axis=1)


def _refuse_spoiled_numbers(columns: Columns, column: int, cells: pd.Series) -> None:
    """One stray word makes text of a whole sample, which must not pass for an annotation."""
    name = columns.names[column]
    is_known = names_label(name, column, len(columns.names))
    if is_known or cells.dtype.kind != "O" or isinstance(cells.dtype, pd.CategoricalDtype):
        return
    cells = cells.dropna().astype(str)
    is_number = pd.to_numeric(cells, errors="coerce").notna()
    if 2 * is_number.sum() > len(cells):
        example = "" if is_number.all() else f", with {cells[~is_number].iloc[0]!r} among them"
        raise BigexError(
            f"{columns.sketch.where}: column {name!r} holds numbers as text{example}. Make it "
            f"numeric, or if it is not expression, pass {option('annotation_columns', name)}."
        )
