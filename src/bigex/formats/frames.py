"""A DataFrame as a table to convert."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bigex.formats.memory import as_lazy
from bigex.formats.typed import Parts
from bigex.store.chunks import compact
from bigex.store.source import Source

_NUMBERS = ("decimal", "empty", "floating", "integer", "mixed-integer-float")


class FrameTable:
    def __init__(self, frame: pd.DataFrame) -> None:
        self._frame = _with_number_types(frame)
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
