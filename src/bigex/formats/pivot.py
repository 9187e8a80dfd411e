"""A long table to a matrix, in any row order.

One pass numbers the genes and samples, and spills the values to scratch in runs that are sorted by
row. Each band of the matrix then gathers its part of every run.
"""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bigex.engine.scratch import Spilled
from bigex.engine.streams import check_room
from bigex.errors import BigexError, name_some
from bigex.formats import limits
from bigex.formats.columns.long import Side
from bigex.formats.columns.model import Columns
from bigex.formats.columns.rows import find_rows, rows_aside
from bigex.formats.interning import Interner
from bigex.formats.orientation import OTHER, orient
from bigex.formats.request import StartOver, option
from bigex.formats.sifting import without_rows
from bigex.formats.text.annotations import annotate
from bigex.formats.text.numbers import Notation
from bigex.kernels.interning import order_of_codes
from bigex.store.precision import as_float
from bigex.store.source import Source
from bigex.vocabulary import is_aside

RUN_LENGTH = 2**21
BAND_CELLS = 2**20
#: A run as it is gathered, joined and sorted.
_BYTES_PER_ENTRY = 48
_FIRST_CHECK = 2**16


class _Axis:
    """The genes or the samples that have been met so far."""

    def __init__(self, side: Side, labels: list[int]) -> None:
        self.side, self._own = side, sorted((*side.keys, *side.others))
        self.interner = Interner([labels.index(column) for column in self._own], len(labels))
        self.next_check = _FIRST_CHECK

    def cells(self) -> pd.DataFrame:
        check_room(labels=len(self.interner) * len(self._own))
        return pd.DataFrame(dict(zip(self._own, self.interner.columns(), strict=True)))

    def revised(self) -> Side:
        """Without the columns that have turned out not to follow the keys."""
        cells, keys = self.cells(), list(self.side.keys)
        if not cells.duplicated(keys).any():
            return self.side
        finer = [at for at in self.side.others if cells[at].is_unique]
        if finer:  # the key was a group, of which the survey saw one member
            return Side((finer[0],), tuple(at for at in self._own if at != finer[0]))
        follows = cells.groupby(keys).nunique().max() == 1
        return replace(self.side, others=tuple(follows.index[follows]))


class _Runs:
    """Entries of a matrix in scratch: their rows, their columns and their values."""

    def __init__(self) -> None:
        self._waiting: list[tuple[NDArray[Any], ...]] = []
        self._n_waiting = 0
        self._spilled: list[list[Spilled]] = []

    def add(self, *entries: NDArray[Any]) -> None:
        self._waiting.append(entries)
        self._n_waiting += len(entries[0])
        if self._n_waiting >= RUN_LENGTH:
            self.spill()

    def spill(self) -> None:
        if self._n_waiting:
            parts = [np.concatenate(part) for part in zip(*self._waiting, strict=True)]
            self._waiting, self._n_waiting = [], 0
            order = order_of_codes(parts[0], int(parts[0].max()) + 1)
            self._spilled.append([Spilled(part[order]) for part in parts])

    def between(self, start: int, stop: int) -> Iterator[list[NDArray[Any]]]:
        """The entries of some rows, with those of one cell in the order of the table."""
        for run in self._spilled:
            first, last = run[0]().searchsorted(np.array([start, stop], np.int32))
            if last > first:
                yield [part()[first:last] for part in run]


def read_long(columns: Columns, origin: dict[str, Any], notation: Notation) -> Source:
    assert columns.long
    sides, notes = list(columns.long.sides), columns.notes
    while not (gathered := _gather(columns, sides)):
        pass
    runs, axes = gathered
    described = [at for side in sides for at in (*side.keys, *side.others)]
    if lost := [at for side in columns.long.sides for at in side.others if at not in described]:
        notes.append(f"Left out {columns.some(lost)}, which varies within a gene or a sample.")
    rows, across = tables = [_labels(columns, axis, notation) for axis in axes]
    headings = [[columns.names[at] for at in side.keys] for side in sides]
    orientation = orient(
        columns.request,
        columns.tables,
        list(across.index),
        list(rows.index),
        headings[0],
        is_complete=True,
        headings_across=headings[1],
    )
    rows_are = orientation.rows_are
    genes, samples = sides if rows_are == "gene" else sides[::-1]
    other = "rows" if rows_are == "gene" else "columns"
    notes.insert(
        0,
        f"Read a long table, with genes in {columns.some(genes.keys)}, samples in "
        f"{columns.some(samples.keys)} and values in {columns.some([columns.long.value])}."
        + f" If those are the wrong way round, pass {option('samples_in', other)}."
        * (not orientation.is_certain),
    )
    origin = origin | {"column": columns.names[columns.long.value]}
    aside = find_rows(columns, list(rows.index), None, rows_are)
    totals = rows_aside(OTHER[rows_are], columns.request, columns.tables)
    # A grand total has no second key.
    kept = [not is_aside(name, totals) and bool(name or not aside) for name in across.index]
    if not all(kept):
        notes.append(f"Left out the totals under {name_some(across.index[np.invert(kept)])}.")
    across = across[kept]
    labels = (across, rows) if rows_are == "gene" else (rows, across)
    bands = (band if all(kept) else band[:, kept] for band in _bands(columns, runs, tables))
    source = Source(rows_are, len(across), bands, lambda: labels, len(rows), origin, notes=notes)
    notes += aside.notes
    return without_rows(source, aside)


def _gather(columns: Columns, sides: list[Side]) -> tuple[_Runs, list[_Axis]] | None:
    """Read the table. If the survey was wrong about a column, correct ``sides`` and give None."""
    assert columns.long
    assert columns.sketch.scan
    check_room(RUN_LENGTH * _BYTES_PER_ENTRY)
    labels = sorted(at for side in sides for at in (*side.keys, *side.others))
    runs, axes = _Runs(), [_Axis(side, labels) for side in sides]

    def holds(axis: _Axis) -> bool:
        axis.next_check = 2 * len(axis.interner)
        sides[axes.index(axis)] = revised = axis.revised()
        return revised == axis.side

    with closing(columns.sketch.scan(labels, [columns.long.value])) as batches:
        for cells, values in batches:
            runs.add(*(axis.interner.codes(cells) for axis in axes), values[:, 0].copy())
            size = sum(axis.interner.n_bytes for axis in axes)
            limits.check(columns.sketch.where, size, limits.LABEL_BYTES, "bytes of ids")
            if not all(holds(axis) for axis in axes if len(axis.interner) > axis.next_check):
                return None
    runs.spill()
    return (runs, axes) if all(map(holds, axes)) else None


def _labels(columns: Columns, axis: _Axis, notation: Notation) -> pd.DataFrame:
    cells, keys = axis.cells(), axis.side.keys
    ids = list(map("_".join, zip(*(cells[at] for at in keys), strict=True)))
    described = [at for at in cells if len(keys) > 1 or at not in keys]
    named = ((columns.names[at] or f"column_{at + 1}", cells[at].tolist()) for at in described)
    return annotate(ids, named, notation)


def _bands(columns: Columns, runs: _Runs, tables: list[pd.DataFrame]) -> Iterator[NDArray[Any]]:
    (height, width), n_absent, n_merged = map(len, tables), 0, 0
    step, how = max(BAND_CELLS // width, 1), columns.request.duplicates
    for start in range(0, height, step):
        size = (min(start + step, height) - start) * width
        band, n_given = np.full(size, np.nan, columns.request.dtype), 0
        is_given = np.zeros(size, np.bool_)
        for cells, values in _entries(runs, start, step, width):
            band[cells], is_given[cells] = values, True
            n_given += len(cells)
        n_absent += size - (n_filled := int(np.count_nonzero(is_given)))
        if n_given > n_filled:
            counts, merged = _merged(_entries(runs, start, step, width), size, how)
            if how in ("keep", "error"):
                row, column = divmod(int(np.argmax(counts > 1)), width)
                raise BigexError(
                    f"{columns.sketch.where} has {counts[row * width + column]:,} rows for "
                    f"{tables[0].index[start + row]!r} and {tables[1].index[column]!r}, where a "
                    f"long table has one. Pass {option('duplicates', 'mean')}, or first or drop."
                )
            if (narrowed := as_float(merged, columns.request.dtype)) is None:
                raise StartOver({"dtype": "float64"})
            band, n_merged = narrowed, n_merged + int(np.count_nonzero(counts > 1))
        yield band.reshape(-1, width)
    if n_absent:
        columns.notes.append(
            f"{n_absent:,} pairs of a gene and a sample have no row, and are missing."
        )
    if n_merged:
        columns.notes.append(f"{n_merged:,} pairs have several rows, and were merged by {how!r}.")


def _entries(
    runs: _Runs, start: int, step: int, width: int
) -> Iterator[tuple[NDArray[Any], NDArray[Any]]]:
    for rows, columns, values in runs.between(start, start + step):
        yield (rows - start).astype(np.intp) * width + columns, values


def _merged(
    entries: Iterator[tuple[NDArray[Any], NDArray[Any]]], size: int, how: str
) -> tuple[NDArray[Any], NDArray[np.float64]]:
    """How many entries each cell has, and their one value. Missing values are skipped."""
    counts, n_present = np.zeros(size, np.intp), np.zeros(size, np.intp)
    sums, firsts = np.zeros(size), np.full(size, np.nan)
    for cells, values in entries:
        distinct, places = np.unique(cells, return_index=True)
        is_new = counts[distinct] == 0
        firsts[distinct[is_new]] = values[places[is_new]]
        is_present = ~np.isnan(values)
        np.add.at(counts, cells, 1)
        np.add.at(n_present, cells[is_present], 1)
        np.add.at(sums, cells[is_present], values[is_present])
    if how in ("sum", "mean"):
        return counts, sums / np.where(n_present == 0, np.nan, n_present if how == "mean" else 1)
    return counts, np.where((counts > 1) & (how == "drop"), np.nan, firsts)
