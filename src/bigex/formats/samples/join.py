"""Tie a table of annotations to the samples or the genes of a matrix."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bigex.errors import BigexError, name_some
from bigex.formats.samples.barcodes import lineage
from bigex.formats.samples.keys import UNNAMED, Match, Search, numbers_the_rows
from bigex.formats.samples.repeated import agreed
from bigex.formats.samples.tables import SampleTable, headings
from bigex.formats.samples.ways import gene_ways, lists_specimens, names_patients, sample_ways
from bigex.formats.text.annotations import free_name
from bigex.matching import as_text
from bigex.store.source import Axis
from bigex.vocabulary import names_ids

#: The annotation that names each sample's own file, which sample sheets often list.
FILE = "file"
_COLUMNS_SHOWN = 12


def join(known: pd.DataFrame, table: SampleTable, axis: Axis, notes: list[str]) -> pd.DataFrame:
    """Add the table's columns to what is known of each id, and say how they matched."""
    if (found := _tied(known, table, axis, notes)) is None:
        return known
    if table.replaces:
        return _replace(known, *found, axis, notes)
    return _add(known, found[0], table.name, notes)


def _tied(
    known: pd.DataFrame, table: SampleTable, axis: Axis, notes: list[str]
) -> tuple[pd.DataFrame, NDArray[np.bool_]] | None:
    """The table's columns for each id, and which ids it lists. None if the table is left out."""
    has_ids = any(known.index)
    listed = table.listed(len(known))
    is_list = listed is not None and table.frame.shape[1] == 1 and not _lists_ids(table, known)
    if has_ids and not is_list and (match := _search(known, axis).find(table)):
        is_listed = np.isin(np.arange(len(known)), list(match.rows))
        return _matched(known.index, match, axis, notes), is_listed
    if listed is None and not has_ids and len(table.frame) == len(known):
        listed = table.typed(table.frame)
    if listed is not None:
        notes.append(f"Joined {name_some(listed.columns)} from {table.name} by position.")
        note_missing(listed, notes)
        return listed, np.ones(len(known), bool)
    if not table.is_optional:
        raise BigexError(_no_match(known, table, axis))
    notes.append(f"Left out {table.name}, which lists none of the {axis}s.")
    return None


def note_missing(annotations: pd.DataFrame, notes: list[str]) -> None:
    counts = [(name, count) for name, count in annotations.isna().sum().items() if count]
    if counts:
        shown = ", ".join(f"{count:,} of {name!r}" for name, count in counts[:_COLUMNS_SHOWN])
        n_more = len(counts) - _COLUMNS_SHOWN
        more = f", and some of {n_more:,} more columns" if n_more > 0 else ""
        notes.append(f"Cells taken as missing: {shown}{more}.")


def _search(known: pd.DataFrame, axis: Axis) -> Search:
    if axis == "gene":
        return Search(axis, len(known), partial(gene_ways, known))
    files = known[FILE].fillna("").astype(str).tolist() if FILE in known else []
    return Search(axis, len(known), partial(sample_ways, known, files))


def _lists_ids(table: SampleTable, known: pd.DataFrame) -> bool:
    """Whether a bare list has the ids in another order, which must not pass for their labels."""
    ids, entries = list(known.index), table.labels[-len(known) :]
    named = {entry for entry in entries if not entry.isdigit()}
    return entries != ids and len(named) == len(ids) < 2 * len(named.intersection(ids))


def _matched(ids: pd.Index, match: Match, axis: Axis, notes: list[str]) -> pd.DataFrame:
    """The table's annotations for each id, in order."""
    table, keys = match.table, match.table.keys[match.column]
    by_id = {ids[position]: rows for position, rows in match.rows.items()}
    rows = [row for found in by_id.values() for row in found]
    owners = pd.Index([name for name, found in by_id.items() for _ in found], dtype=object)
    typed = table.typed(table.frame.iloc[rows]).set_axis(owners)
    typed.columns = headings([str(name) for name in typed.columns])
    own_keys = [keys[row] for row in rows]
    if table.notation:
        typed.isetitem(match.column, np.array(own_keys, object))
    n_respelt = len({name for name, key in zip(owners, own_keys, strict=True) if name != key})
    notes.append(_how_matched(ids, match, axis, n_respelt))
    first = typed[~owners.duplicated()]
    heading, typed = typed.columns[match.column], agreed(typed, match, axis, notes)
    if (heading in (axis, "column_1") or match.is_header) and not n_respelt:
        typed = typed.drop(columns=heading)
    elif heading in (axis, *UNNAMED) and all(len(lineage(key)) == 1 for key in own_keys):
        typed = typed.rename(columns={heading: free_name("patient", typed.columns)})
    if typed.columns.empty:
        notes.append(f"{table.name} has only ids, so it adds no annotation.")
    note_missing(first[first.columns.intersection(typed.columns)], notes)
    return typed.reindex(ids)


def _how_matched(ids: pd.Index, match: Match, axis: Axis, n_respelt: int) -> str:
    line, lines = ("row", "columns") if match.is_transposed else ("column", "rows")
    where = "header" if match.is_header else f"{line} {match.heading!r}"
    note = (
        f"{len(match.rows):,} of {len(ids):,} {axis}s matched the {where} of {match.table.name}, "
        f"which has {len(match.table.frame):,} {lines}{match.way.how}."
    )
    if n_respelt and not match.way.how:
        note += f" {n_respelt:,} matched apart from letter case or R's changes to names."
    if unmatched := [name for position, name in enumerate(ids) if position not in match.rows]:
        note += f" Not found: {name_some(unmatched)}."
    return note


def _add(known: pd.DataFrame, added: pd.DataFrame, source: str, notes: list[str]) -> pd.DataFrame:
    """A column fills the gaps in one of its name. If they disagree, it is kept under another."""
    joined = {str(name): column.reset_index(drop=True) for name, column in known.items()}
    earlier = {name.casefold(): name for name in joined}
    for heading, column in added.reset_index(drop=True).items():
        name = str(heading)
        other = earlier.get(name.casefold(), name)
        if (
            name not in joined
            and other in joined
            and not (joined[other].notna() & column.notna()).any()
        ):
            name = other
        if name not in joined:
            joined[name] = column
        elif not differing(old := joined[name], column)[old.notna() & column.notna()].any():
            gaps = old.isna() & column.notna()
            joined[name] = _overlaid(old, column, gaps) if gaps.any() else old
        else:
            joined[apart := free_name(name, joined)] = column
            notes.append(
                f"{name!r} of {source} differs from the earlier one, and is kept as {apart!r}."
            )
    return pd.DataFrame({name: column.to_numpy() for name, column in joined.items()}, known.index)


def _replace(
    known: pd.DataFrame, added: pd.DataFrame, listed: Any, axis: Axis, notes: list[str]
) -> pd.DataFrame:
    """A table's ``Sex`` replaces an earlier ``sex``, unless either has both."""
    columns = dict(known.items())
    for heading, column in added.set_axis(known.index).items():
        alike = [name for name in columns if str(name).casefold() == str(heading).casefold()]
        name = alike[0] if len(alike) == 1 and alike[0] not in added else str(heading)
        if name not in columns:
            columns[name] = column
        elif count := differing(
            columns[name], new := _overlaid(columns[name], column, listed)
        ).sum():
            columns[name] = new
            notes.append(f"Replaced {name!r} for {count:,} of {len(known):,} {axis}s.")
    return pd.DataFrame(columns, known.index)


def _overlaid(old: pd.Series, new: pd.Series, chosen: Any) -> pd.Series:
    """The ``chosen`` cells from ``new``, and the rest from ``old``. Any text makes all text."""
    if old[~chosen].isna().all():
        return new
    values = pd.Series(np.where(chosen, new.astype(object), old.astype(object)), old.index)
    if any(isinstance(cell, str) for cell in values):
        return values.map(as_text, na_action="ignore")
    values = values.infer_objects()
    is_whole = values.dtype.kind == "f" and ((values % 1 == 0) & (values.abs() < 2**53)).all()
    return values.astype("int64") if is_whole else values


def differing(one: pd.Series, other: pd.Series) -> Any:
    """Which cells differ as text. A missing one differs from any value."""
    ours, theirs = (own.astype(object).mask(own.isna(), "").map(as_text) for own in (one, other))
    return ours != theirs


def _no_match(known: pd.DataFrame, table: SampleTable, axis: Axis) -> str:
    if table.by_position or table.frame.shape[1] == 1 or not any(known.index):
        return (
            f"{table.name} has {len(table.labels) or len(table.frame):,} entries"
            f"{', counting any heading,' if table.labels else ''} but the matrix has "
            f"{len(known):,} {axis}s. Without ids in common, it needs one for each, in order."
        )
    named = [i for i, name in enumerate(table.frame.columns) if names_ids(str(name))]
    column = min(named, key=lambda i: names_patients(table.frame.columns[i]), default=0)
    if table.keys[column] and numbers_the_rows(table, column):
        return (
            f"{table.name} has row numbers, {name_some(table.keys[column])}, but no column with "
            f"the matrix's {axis} ids, {name_some(known.index)}. Add one, headed {axis!r}."
        )
    is_by_patient = any(map(names_patients, table.frame.columns)) and lists_specimens(table)
    why = " Its rows are specimens, so a patient in common is not enough." * is_by_patient
    return (
        f"{table.name} has no {axis} id in common with the matrix, whose {axis}s are "
        f"{name_some(known.index)}. The table's column {table.frame.columns[column]!r} has "
        f"{name_some(table.keys[column]) or 'no rows'}.{why} Add a column with the matrix's "
        f"ids, headed {axis!r}."
    )
