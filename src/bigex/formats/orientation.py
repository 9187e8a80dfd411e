"""Which way round a table is."""

from collections.abc import Sequence
from typing import NamedTuple

from bigex.formats.request import Request, option
from bigex.formats.samples.tables import SampleTable
from bigex.formats.vocabulary import axis_of_heading, axis_of_ids, names_annotation, names_phenotype
from bigex.store.source import Axis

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
    corner: str = "",
    annotation_names: Sequence[str] = (),
) -> Orientation:
    """Weigh the evidence, strongest first. ``row_ids`` may be only the first few."""
    if request.samples_in:
        return Orientation("sample" if request.samples_in == "rows" else "gene", "as asked")
    if request.samples_found_in_rows:
        return Orientation("sample", "because the sample table fits the rows")
    in_columns, in_rows = (share_listed(ids, tables) for ids in (column_ids, row_ids))
    if in_columns > 2 * in_rows and in_columns > 0.5:
        return Orientation("gene", "because the sample table lists the columns")
    if in_rows > 2 * in_columns and in_rows > 0.5:
        return Orientation("sample", "because the sample table lists the rows")

    rows, columns = axis_of_ids(row_ids), axis_of_ids(column_ids)
    if rows and rows != columns:
        return Orientation(rows, f"because {row_ids[0]!r} and the like name {rows}s", False)
    if columns and rows != columns:
        reason = f"because {column_ids[0]!r} and the like name {columns}s"
        return Orientation(_OTHER[columns], reason, False)
    for heading in (corner, *annotation_names):
        described: Axis | None = "gene" if names_annotation(heading) else None
        if axis := "sample" if names_phenotype(heading) else axis_of_heading(heading) or described:
            return Orientation(axis, f"because of the column {heading!r}", False)
    return Orientation("gene", "since nothing in the file says otherwise", False)


def rows_fit_better(
    tables: Sequence[SampleTable], column_ids: Sequence[str], row_ids: Sequence[str]
) -> bool:
    """Whether the sample tables, against every id, show that the rows are the samples."""
    if share_listed(row_ids, tables) > 2 * share_listed(column_ids, tables):
        return True
    return any(table.fits(len(row_ids)) and not table.fits(len(column_ids)) for table in tables)


def share_listed(ids: Sequence[str], tables: Sequence[SampleTable]) -> float:
    return max((table.count_listed(ids) for table in tables), default=0) / max(len(ids), 1)
