"""Which way round a table is."""

from collections.abc import Sequence
from typing import NamedTuple

from bigex.errors import BigexError, name_some
from bigex.formats.request import Request, option
from bigex.formats.samples.tables import SampleTable
from bigex.store.source import Axis, Source
from bigex.vocabulary import axis_described, axis_of_heading, axis_of_ids, look_like_symbols

OTHER: dict[Axis, Axis] = {"gene": "sample", "sample": "gene"}


class Orientation(NamedTuple):
    rows_are: Axis
    reason: str
    is_certain: bool = True

    @property
    def note(self) -> str:
        other = "columns" if self.rows_are == "sample" else "rows"
        advice = f" If that is wrong, pass {option('samples_in', other)}."
        return (
            f"Read with {self.rows_are}s in rows and {OTHER[self.rows_are]}s in columns, "
            f"{self.reason}.{'' if self.is_certain else advice}"
        )


def oriented_already(source: Source, request: Request) -> Source:
    """The source of an input that names its own axes, and knows its labels before its values."""
    if request.samples_in:
        given = option("samples_in", request.samples_in)
        raise BigexError(f"This input names its own axes, so leave out {given}.")
    source.notes.insert(0, "Read with the samples and genes that the input names as such.")
    return source.with_text_ids(source.notes)


def orient(
    request: Request,
    tables: Sequence[SampleTable],
    column_ids: Sequence[str],
    row_ids: Sequence[str],
    headings: Sequence[str],
    *,
    is_complete: bool,
    headings_across: Sequence[str] = (),
) -> Orientation:
    """Weigh the evidence, strongest first.

    ``headings`` are those of the id column and the annotations. Unless ``is_complete``, the row ids
    are only the first few. ``headings_across`` head the column ids, as they do in a long table.
    """
    if request.samples_in:
        return Orientation("sample" if request.samples_in == "rows" else "gene", "as asked")
    if request.found_orientation:
        return Orientation(*request.found_orientation)
    by_ids = _from_ids(column_ids, row_ids)
    in_file = by_ids or _from_headings(headings, headings_across)
    in_columns, in_rows = (_listed(ids, tables, in_file) for ids in (column_ids, row_ids))
    if in_columns > max(2 * in_rows, 0.5):
        return Orientation("gene", "because the sample table lists the columns")
    if in_rows > max(2 * in_columns, 0.5):
        return Orientation("sample", "because the sample table lists the rows")
    if in_file:
        is_doubted = in_file.rows_are == "sample" and not by_ids and not headings_across
        if is_doubted and is_complete:
            _refuse_symbols_as_samples(column_ids, row_ids, headings)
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
        return Orientation(OTHER[columns], reason, False)
    return None


def _from_headings(headings: Sequence[str], across: Sequence[str]) -> Orientation | None:
    for heading in (*headings, *across):
        if axis := axis_of_heading(heading) or axis_described(heading):
            rows_are = axis if heading in headings else OTHER[axis]
            return Orientation(rows_are, f"because of the column {heading!r}", False)
    return None


def _refuse_symbols_as_samples(
    column_ids: Sequence[str], row_ids: Sequence[str], headings: Sequence[str]
) -> None:
    """Xena heads its genes ``sample``, meaning the row. Cell lines look like symbols too."""
    is_corner = len(headings) == 1 and headings[0].lower() in ("sample", "samples")
    if is_corner and look_like_symbols(row_ids) and not look_like_symbols(column_ids):
        raise BigexError(
            f"The first column is headed {headings[0]!r}, but {name_some(row_ids)} look like "
            f"genes. If they are, pass {option('samples_in', 'columns')}. If they are "
            f"samples, pass {option('samples_in', 'rows')}."
        )


def _listed(ids: Sequence[str], tables: Sequence[SampleTable], in_file: object) -> float:
    """The share of the ids that a table lists, or of the table if that is shorter.

    Entrez ids match a table's row numbers by chance, so bare numbers overrule nothing.
    """
    if not tables or not ids:
        return 0
    if all(name.isdigit() for name in ids[:100]):
        return 0 if in_file else max(table.count_listed(ids) for table in tables) / len(ids)
    return max(table.count_listed(ids) / (min(len(ids), len(table.frame)) or 1) for table in tables)
