"""Tie a sample table to the samples of a matrix."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from bigex.errors import BigexError, name_some
from bigex.formats.samples.tables import SampleTable, headings
from bigex.formats.text.annotations import free_name
from bigex.matching import loosened, match_ids
from bigex.vocabulary import axis_of_heading, names_ids

#: The annotation that names each sample's own file, which sample sheets often list.
FILE = "file"
_UNNAMED = ("column_1", "Unnamed: 0", "index", "X", "...1")


def join(samples: pd.DataFrame, table: SampleTable, has_ids: bool) -> tuple[pd.DataFrame, str]:
    """Add the table's columns to the samples. Also gives a note on how they matched."""
    listed = table.listed(len(samples))
    is_list = listed is not None and table.frame.shape[1] == 1
    for ids in _keys(samples, table) if has_ids and not is_list else ():
        table = _with_header_settled(table, ids)
        if (column := _id_column(table, ids)) is not None:
            return _join_by_id(samples, ids, table, column)
    if listed is None and not has_ids and len(table.frame) == len(samples):
        listed = table.typed(table.frame)
    if listed is None:
        raise BigexError(_no_match(samples, table, has_ids))
    note = f"Joined {name_some(listed.columns)} from {table.name} by position."
    return _add(samples, listed.set_axis(samples.index)), note


def _keys(samples: pd.DataFrame, table: SampleTable) -> list[list[str]]:
    """The ids, then what else may identify a sample: its file, or its patient in another table."""
    shared = [
        name for name in samples.columns if name in table.frame and axis_of_heading(str(name))
    ]
    others = [samples[name].dropna() for name in (FILE, *shared) if name in samples]
    return [list(samples.index)] + [
        other.astype(str).reindex(samples.index, fill_value="").tolist()
        for other in others
        if samples.index.is_unique
    ]


def _with_header_settled(table: SampleTable, ids: Sequence[str]) -> SampleTable:
    """The top row is no header if it names a sample, or a comment above it heads the ids."""
    if not table.top:
        return table
    counts, known = table.counts(ids), set(map(loosened, ids))
    column = counts.index(max(counts))
    is_id = table.top[column] and loosened(table.top[column]) in known
    is_below_header = table.remark and axis_of_heading(table.remark[column])
    if not is_id and (names_ids(table.top[column]) or not is_below_header):
        return table
    unnamed = ["label"] * 2 if len(table.top) == 2 else [""] * len(table.top)
    unnamed[column] = "sample"
    rows = [table.top, *table.frame.to_numpy().tolist()]
    frame = pd.DataFrame(rows, columns=headings(table.remark or unnamed), dtype=object)
    return replace(table, frame=frame, top=[])


def _id_column(table: SampleTable, ids: Sequence[str]) -> int | None:
    """The column that lists the most samples. Numbers such as ages match numbered ids by chance."""
    counts = table.counts(ids)

    def is_credible(column: int) -> bool:
        if _numbers_the_rows(table, column):  # from 0, they would join samples from 1 one row off
            return counts[column] == len(ids)
        keys = table.keys[column]
        if names_ids(str(table.frame.columns[column])) or not all(
            map(str.isdigit, filter(None, keys))
        ):
            return True
        return len(set(keys)) == len(keys) and (column == 0 or 2 * counts[column] > len(keys))

    def rank(column: int) -> tuple[int, bool, int]:
        is_named = names_ids(str(table.frame.columns[column]))
        return counts[column], is_named, len(set(table.keys[column]))

    credible = [column for column, count in enumerate(counts) if count and is_credible(column)]
    return max(credible, key=rank, default=None)


def _numbers_the_rows(table: SampleTable, column: int) -> bool:
    """Whether a column is the count from 0 or 1 that pandas and R write beside a table."""
    keys = table.keys[column]
    return table.frame.columns[column] in _UNNAMED and any(
        keys == list(map(str, range(first, first + len(keys)))) for first in (0, 1)
    )


def _join_by_id(
    samples: pd.DataFrame, ids: list[str], table: SampleTable, column: int
) -> tuple[pd.DataFrame, str]:
    heading, keys = table.frame.columns[column], table.keys[column]
    rows, n_loose = match_ids(ids, keys)
    for name, found in rows.items():
        if len(found) > 1 and len(table.frame.iloc[found].astype(str).drop_duplicates()) > 1:
            raise BigexError(
                f"{table.name} has {len(found):,} different rows for {name!r} in its column "
                f"{heading!r}. Keep one row for each sample."
            )
    if not rows:
        raise BigexError(_no_match(samples, table, has_ids=True))
    matched = table.frame.iloc[[found[0] for found in rows.values()]].set_axis(list(rows))
    typed = table.typed(matched)
    if table.notation:
        typed.isetitem(column, pd.Series([keys[found[0]] for found in rows.values()], list(rows)))
    if heading in ("sample", "column_1") and not n_loose and ids == list(samples.index):
        typed = typed.iloc[:, [other for other in range(typed.shape[1]) if other != column]]
    unmatched = [shown for shown, name in zip(samples.index, ids, strict=True) if name not in rows]
    note = (
        f"{len(ids) - len(unmatched):,} of {len(ids):,} samples matched the column {heading!r} of "
        f"{table.name}, which has {len(keys):,} rows."
    )
    if n_loose:
        note += f" {n_loose:,} matched apart from letter case or R's changes to names."
    if unmatched:
        note += f" Not found: {name_some(unmatched)}."
    return _add(samples, typed.reindex(ids).set_axis(samples.index)), note


def _add(samples: pd.DataFrame, added: pd.DataFrame) -> pd.DataFrame:
    """A column whose name is taken is kept under another, unless it says nothing new."""
    joined = {name: column.to_numpy() for name, column in samples.items()}
    for name, column in added.items():
        values = column.to_numpy()
        present = column.notna().to_numpy()
        if name not in joined or list(joined[name][present]) != list(values[present]):
            joined[free_name(str(name), joined)] = values
    return pd.DataFrame(joined, index=samples.index)


def _no_match(samples: pd.DataFrame, table: SampleTable, has_ids: bool) -> str:
    if table.by_position or table.frame.shape[1] == 1 or not has_ids:
        return (
            f"{table.name} has {len(table.labels) or len(table.frame):,} entries"
            f"{', counting any heading,' if table.labels else ''} but the matrix has "
            f"{len(samples):,} samples. Without ids in common, it needs one for each, in order."
        )
    named = [i for i, name in enumerate(table.frame.columns) if names_ids(str(name))]
    column = named[0] if named else 0
    if table.keys[column] and _numbers_the_rows(table, column):
        return (
            f"{table.name} has row numbers, {name_some(table.keys[column])}, but no column with "
            f"the matrix's sample ids, {name_some(samples.index)}. Add one."
        )
    return (
        f"{table.name} has no sample id in common with the matrix, whose samples are "
        f"{name_some(samples.index)}. The table's column {table.frame.columns[column]!r} has "
        f"{name_some(table.keys[column]) or 'no rows'}. Add a column with the matrix's ids."
    )
