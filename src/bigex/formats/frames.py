"""Tables with typed columns, such as a DataFrame: which columns are ids, annotations or values."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bigex.errors import BigexError, name_some, suggest
from bigex.formats.memory import as_lazy, index_table
from bigex.progress import say
from bigex.store.chunks import compact
from bigex.store.source import Axis, Source
from bigex.vocabulary import SUMMARY_ROW, names_ids, names_label

#: What the rows are, given the ids of the columns and of the rows, and the headings of the row
#: ids and of the annotations.
Decide = Callable[[Sequence[str], Sequence[str], str, Sequence[str]], Axis]

_NUMBERS = ("decimal", "empty", "floating", "integer", "mixed-integer-float")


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

    def with_summaries(self, read_rows: Callable[[NDArray[np.intp]], NDArray[Any]]) -> "Parts":
        """Make sample annotations of rows such as ``__no_feature``, which are no genes."""
        is_summary = _is_summary(self.row_table.index) & (self.rows_are == "gene")
        if not is_summary.any():
            return self
        found = pd.DataFrame(read_rows(self.rows[is_summary]).T, self.column_table.index)
        found.columns = self.row_table.index[is_summary]
        rows, row_table = self.rows[~is_summary], self.row_table[~is_summary]
        column_table = pd.concat([self.column_table, found], axis=1)
        return Parts(self.rows_are, rows, self.columns, row_table, column_table)


def read_frame(frame: pd.DataFrame, decide: Decide, annotation_columns: Collection[str]) -> Source:
    frame = _with_number_types(frame)
    parts = sort_columns(
        frame.dtypes, lambda at: frame.iloc[:, at], "The DataFrame", decide, annotation_columns
    )
    values = frame.iloc[:, compact(parts.columns)]
    parts = parts.with_summaries(lambda rows: values.iloc[rows].to_numpy(float))
    blocks = as_lazy(values.iloc[compact(parts.rows)], parts.rows_are)
    origin = {"format": "DataFrame"}
    return Source(parts.rows_are, blocks.shape[1], blocks, parts.labels, len(blocks), origin)


def sort_columns(
    dtypes: pd.Series,
    fetch: Callable[[NDArray[np.intp]], pd.DataFrame],
    where: object,
    decide: Decide,
    annotation_columns: Collection[str],
) -> Parts:
    """Tell values from labels. ``fetch`` reads the columns at some positions, with the index."""
    column_table = index_table(dtypes.index)
    names = [str(name) for name in column_table.index]
    if unknown := [name for name in annotation_columns if name not in names]:
        raise BigexError(f"{where} has no column {unknown[0]!r}. {suggest(unknown[0], names)}")
    named = np.array(
        [
            name in annotation_columns or names_label(name, at, len(names))
            for at, name in enumerate(names)
        ],
        bool,
    )
    is_label = named | np.array([dtype.kind not in "iuf" for dtype in dtypes], bool)
    if is_label.all():
        raise BigexError(f"{where} has no column of numbers, so there is nothing to convert.")
    labels = fetch(np.flatnonzero(is_label))
    labels.columns = [names[at] for at in np.flatnonzero(is_label)]
    for name, column in labels.loc[:, ~named[is_label]].items():
        _refuse_spoiled_numbers(where, name, column)
    row_table, heading = _with_ids(labels)

    column_ids = [names[at] for at in np.flatnonzero(~is_label)]
    row_ids, annotations = list(map(str, row_table.index)), list(map(str, row_table.columns))
    rows_are = decide(column_ids, row_ids, heading, annotations)
    if rows_are == "sample" and (summaries := _is_summary(names) & ~is_label).any():
        found = fetch(np.flatnonzero(summaries)).set_axis(row_table.index)
        row_table, is_label = pd.concat([row_table, found], axis=1), is_label | summaries
    if len(row_table.columns):
        say(f"Kept {name_some(row_table.columns, 8)} as {rows_are} annotations.")
    rows, columns = np.arange(len(row_table)), np.flatnonzero(~is_label)
    return Parts(rows_are, rows, columns, row_table, column_table.iloc[columns])


def _with_number_types(frame: pd.DataFrame) -> pd.DataFrame:
    """Numbers that are held as objects, as after a transpose, in a type for numbers."""
    numbers = {
        int(at): pd.to_numeric(column).to_numpy()
        for at in np.flatnonzero(frame.dtypes == np.dtype(object))
        if pd.api.types.infer_dtype(column := frame.iloc[:, at]) in _NUMBERS
    }
    if not numbers:
        return frame
    columns = {at: numbers.get(at, column.array) for at, (_, column) in enumerate(frame.items())}
    return pd.DataFrame(columns, frame.index).set_axis(frame.columns, axis=1)


def _is_summary(ids: Collection[object]) -> NDArray[np.bool_]:
    pattern = re.compile(SUMMARY_ROW)
    return np.array([bool(pattern.fullmatch(str(name))) for name in ids], bool)


def _with_ids(labels: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    """Index the labels by their ids: the index, unless that is only numbers without a name."""
    heading, counting = labels.index.names[0], pd.RangeIndex(len(labels))
    if heading is None and labels.index.dtype.kind == "i":
        columns = [(at, name, cells) for at, (name, cells) in enumerate(labels.items())]
        columns = [column for column in columns if not counting.equals(pd.Index(column[2]))]
        named = [at for at, name, _ in columns if names_ids(name)]
        texts = [at for at, _, cells in columns if _could_be_ids(cells)]
        for at in [*named, *texts][:1]:
            others = labels.iloc[:, np.arange(labels.shape[1]) != at]
            if not counting.equals(labels.index):  # they may be ids too, such as Entrez
                others = others.reset_index(names="index", allow_duplicates=True)
            return others.set_axis(pd.Index(labels.iloc[:, at])), labels.columns[at]
    levels = index_table(labels.index)
    return pd.concat([levels, labels.set_axis(levels.index)], axis=1), str(heading or "")


def _could_be_ids(cells: pd.Series) -> bool:
    return cells.dtype.kind == "O" and bool(2 * cells.nunique() > len(cells))


def _refuse_spoiled_numbers(where: object, name: str, column: pd.Series) -> None:
    """One stray word makes text of a whole sample, which must not pass for an annotation."""
    if column.dtype.kind != "O" or isinstance(column.dtype, pd.CategoricalDtype):
        return
    cells = column.dropna().astype(str)
    is_number = pd.to_numeric(cells, errors="coerce").notna()
    if 2 * is_number.sum() > len(cells):
        example = "" if is_number.all() else f", with {cells[~is_number].iloc[0]!r} among them"
        raise BigexError(
            f"{where}: column {name!r} holds numbers as text{example}. Make it numeric, or if it "
            "is not expression, name it with --annotation-columns (annotation_columns=)."
        )
