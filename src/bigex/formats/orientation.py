"""Which way round a table is."""

from collections.abc import Sequence
from typing import NamedTuple

from bigex.formats.request import Request, option
from bigex.formats.samples.tables import SampleTable
from bigex.store.source import Axis
from bigex.vocabulary import axis_described, axis_of_heading, axis_of_ids

_OTHER: dict[Axis, Axis] = {"gene": "sample", "sample": "gene"}


class Orientation(NamedTuple):
    rows_are: Axis
    reason: str
    is_certain: bool = True

    @property
    def note(self) -> str:
        other = "columns" if self.rows_are == "sample" else "rows"
        advice = f" If that is wrong, pass {option('samples_in', other)}."
        return (
            f"Read with {self.rows_are}s in rows and {_OTHER[self.rows_are]}s in columns, "
            f"{self.reason}.{'' if self.is_certain else advice}"
        )


def orient(
    request: Request,
    tables: Sequence[SampleTable],
    column_ids: Sequence[str],
    row_ids: Sequence[str],
    headings: Sequence[str],
    *,
    is_complete: bool,
) -> Orientation:
    """Weigh the evidence, strongest first.

    ``headings`` are those of the id column and the annotations. Unless ``is_complete``, the row ids
    are only the first few.
    """
    if request.samples_in:
        return Orientation("sample" if request.samples_in == "rows" else "gene", "as asked")
    if request.found_orientation:
        return Orientation(*request.found_orientation)
    in_file = _from_ids(column_ids, row_ids) or _from_headings(headings)
    in_columns, in_rows = (_listed(ids, tables, in_file) for ids in (column_ids, row_ids))
    if in_columns > max(2 * in_rows, 0.5):
        return Orientation("gene", "because the sample table lists the columns")
    if in_rows > max(2 * in_columns, 0.5):
        return Orientation("sample", "because the sample table lists the rows")
    if in_file:
        return in_file
    for table in tables:
        if is_complete and table.fits(len(row_ids)) and not table.fits(len(column_ids)):
            return Orientation("sample", "because there is one label for each row", False)
    return Orientation("gene", "since nothing in the file says otherwise", False)


def _from_ids(column_ids: Sequence[str], row_ids: Sequence[str]) -> Orientation | None:
    rows, columns = axis_of_ids(row_ids), axis_of_ids(column_ids)
    if rows and rows != columns:
        return Orientation(rows, f"because {row_ids[0]!r} and the like name {rows}s", False)
    if columns and rows != columns:
        reason = f"because {column_ids[0]!r} and the like name {columns}s"
        return Orientation(_OTHER[columns], reason, False)
    return None


def _from_headings(headings: Sequence[str]) -> Orientation | None:
    for heading in headings:
        if axis := axis_of_heading(heading) or axis_described(heading):
            return Orientation(axis, f"because of the column {heading!r}", False)
    return None


def _listed(ids: Sequence[str], tables: Sequence[SampleTable], in_file: object) -> float:
    """The share of the ids that a table lists, or of the table if that is shorter.

    Entrez ids match a table's row numbers by chance, so bare numbers overrule nothing.
    """
    if not tables or not ids:
        return 0
    if all(name.isdigit() for name in ids[:100]):
        return 0 if in_file else max(table.count_listed(ids) for table in tables) / len(ids)
    return max(table.count_listed(ids) / (min(len(ids), len(table.frame)) or 1) for table in tables)
