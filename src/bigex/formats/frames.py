"""A DataFrame as a table to convert."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bigex.formats.memory import as_lazy
from bigex.formats.request import Request
from bigex.formats.typed import Parts, read_typed
from bigex.store.chunks import compact
from bigex.store.source import Source

_MOST_LABELS = 50
_NUMBERS = ("decimal", "empty", "floating", "integer", "mixed-integer-float")


def read(frame: pd.DataFrame, request: Request, tables: Sequence[Any]) -> Source:
    return read_typed(FrameTable(frame), request, tables)


class FrameTable:
    def __init__(self, frame: pd.DataFrame) -> None:
        self._frame = _with_number_types(_with_labels_above(frame))
        self.where: object = "The DataFrame"
        self.origin: dict[str, Any] = {"format": "DataFrame"}
        self.dtypes = self._frame.dtypes

    def batches(self, columns: Sequence[int], n_rows: int) -> Iterator[pd.DataFrame]:
        for start in range(0, max(len(self._frame), 1), n_rows):
            yield self._frame.iloc[start : start + n_rows].iloc[:, list(columns)]

    def labels(self, columns: Sequence[int]) -> pd.DataFrame:
        return self._frame.iloc[:, list(columns)]

    def numbers(self, columns: Sequence[int], rows: NDArray[np.intp]) -> NDArray[Any]:
        some = self._frame.iloc[compact(rows)].iloc[:, list(columns)]
        return np.asarray(some.to_numpy(float, na_value=np.nan))

    def source(self, parts: Parts) -> Source:
        values = self._frame.iloc[:, compact(parts.columns)].iloc[compact(parts.rows)]
        blocks = as_lazy(values, parts.rows_are)
        height, width = blocks.shape
        return Source(parts.rows_are, width, blocks, parts.labels, height, self.origin)


def _with_labels_above(frame: pd.DataFrame) -> pd.DataFrame:
    """Rows of words at either end, as a transpose leaves them, become levels of the columns."""
    if frame.shape[1] < 2 or (frame.dtypes != np.dtype(object)).any():
        return frame
    ends = sorted({*range(len(frame))[:_MOST_LABELS], *range(len(frame))[-_MOST_LABELS:]})
    labels = [at for at in ends if _are_words(frame.iloc[at])]
    if not labels or len(labels) == len(ends):
        return frame
    try:
        values = frame.iloc[np.delete(np.arange(len(frame)), labels)].astype(float)
    except (TypeError, ValueError):
        return frame
    levels = [frame.columns.get_level_values(n) for n in range(frame.columns.nlevels)]
    levels += [pd.Index(frame.iloc[at], name=str(frame.index[at])) for at in labels]
    return values.set_axis(pd.MultiIndex.from_arrays(levels), axis=1)


def _are_words(row: pd.Series) -> bool:
    is_text = pd.api.types.infer_dtype(row) == "string"
    return is_text and bool(pd.to_numeric(row, errors="coerce").isna().all())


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
