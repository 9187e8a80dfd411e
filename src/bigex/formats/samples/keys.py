"""Find which column of a table has the matrix's ids, and so which rows are whose."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from bigex.errors import BigexError
from bigex.formats.samples.tables import SampleTable
from bigex.formats.samples.ways import Rows, Way
from bigex.formats.text.numbers import is_missing, is_number
from bigex.store.source import Axis
from bigex.vocabulary import axis_of_ids, names_ids

UNNAMED = ("column_1", "Unnamed: 0", "index", "X", "...1")
#: How far down a table its row of ids may be.
_ROWS_TRIED = 50
#: A longer table has its ids down a column, if anywhere.
_MOST_ANNOTATIONS = 10_000
#: Each try costs a pass over the ids, and a table may have thousands of columns.
_COLUMNS_TRIED = 12


@dataclass(frozen=True)
class Match:
    """``table`` is as it turned out to be meant, which may be transposed or without a header."""

    table: SampleTable
    column: int
    way: Way
    rows: Rows
    is_transposed: bool = False

    @property
    def heading(self) -> str:
        return str(self.table.frame.columns[self.column])

    @property
    def is_header(self) -> bool:
        """Whether the ids stood in the file's header."""
        return self.is_transposed and self.column == 0


@dataclass(frozen=True)
class Search:
    """For the ``n_ids`` samples or genes of a matrix, which a table may name in some ``ways``."""

    axis: Axis
    n_ids: int
    ways: Callable[[SampleTable], Iterable[Way]]

    def find(self, table: SampleTable) -> Match | None:
        if table.by_position:
            return None
        upright = self._with_header_settled(table)
        n_found = len(upright.rows) if upright else 0
        is_clear = 2 * n_found > min(self.n_ids, max(len(table.frame), 2))
        if not is_clear and (across := self._across(table)):
            return across if len(across.rows) > n_found else upright
        return upright

    def _across(self, table: SampleTable) -> Match | None:
        """With the ids along a row. Numbers match by chance in any row but the header."""
        if not 0 < len(table.frame) <= _MOST_ANNOTATIONS:
            return None
        if axis_of_ids(table.keys[0]) not in (None, self.axis):
            return None  # a matrix, not annotations
        if not self._best(replace(table, frame=table.frame[:_ROWS_TRIED]).transposed()):
            return None
        match = self._with_header_settled(table.transposed())
        if match is None or len(match.rows) < min(2, self.n_ids):
            return None
        is_chance = match.column > 0 and _are_numbers(match.table.keys[match.column])
        return None if is_chance else replace(match, is_transposed=True)

    def _with_header_settled(self, table: SampleTable) -> Match | None:
        match = self._best(table)
        if not table.top:
            return match
        if match is None:  # the top row may be the only one that matches
            alone = replace(table, frame=table.frame[:0]).without_header(0, self.axis)
            match = self._best(alone)
            if match is None or (match.column and table.top[match.column].isdigit()):
                return None
            if len(match.way.match(table.top)) > 1:  # a header of ids
                return None
        elif not match.way.match([table.top[match.column]]) and table.has_header(match.column):
            return match
        return self._best(table.without_header(match.column, self.axis))

    def _best(self, table: SampleTable) -> Match | None:
        """By the surest way, unless another finds more and contradicts none of that."""
        best = None
        for way in self.ways(table):
            if best and way.is_last_resort:
                break
            if match := self._best_column(table, way):
                best = self._extended(best, match) if best else match
            if best and len(best.rows) == self.n_ids:
                break
        return best

    def _extended(self, sure: Match, other: Match) -> Match:
        def agrees(position: int) -> bool:
            if position not in other.rows:  # a stray symbol among Ensembl ids settles nothing
                return self.axis == "gene"
            return not set(sure.rows[position]).isdisjoint(other.rows[position])

        if len(other.rows) <= len(sure.rows) or not all(map(agrees, sure.rows)):
            return sure
        return replace(other, rows=other.rows | sure.rows) if other.column == sure.column else other

    def _best_column(self, table: SampleTable, way: Way) -> Match | None:
        def rank(match: Match) -> tuple[int, bool, bool, int]:
            is_named = names_ids(match.heading) or match.heading in UNNAMED
            n_distinct = len(set(table.keys[match.column]))
            return len(match.rows), match.heading == self.axis, is_named, n_distinct

        columns = way.columns[:_COLUMNS_TRIED]
        matches = (Match(table, at, way, way.match(table.keys[at])) for at in columns)
        credible = sorted(filter(self._is_credible, matches), key=rank, reverse=True)
        for rival in credible[1:]:
            if rank(rival) == rank(credible[0]) and _contradict(rival.rows, credible[0].rows):
                raise BigexError(
                    f"{table.name} lists the {self.axis}s in both {credible[0].heading!r} and "
                    f"{rival.heading!r}, on different rows. Head the column that has the matrix's "
                    f"ids {self.axis!r}."
                )
        return credible[0] if credible else None

    def _is_credible(self, match: Match) -> bool:
        """Numbers such as ages match numbered ids by chance."""
        keys, count = match.table.keys[match.column], len(match.rows)
        if not count:
            return False
        if numbers_the_rows(match.table, match.column):  # from 0, they would join one row off
            return count == self.n_ids
        if names_ids(match.heading) or "entrez" in match.heading.lower() or not _are_numbers(keys):
            return True
        return len(set(keys)) == len(keys) and (match.column == 0 or 2 * count > len(keys))


def numbers_the_rows(table: SampleTable, column: int) -> bool:
    """Whether a column is the count from 0 or 1 that pandas and R write beside a table."""
    keys = table.keys[column]
    return table.frame.columns[column] in UNNAMED and any(
        keys == list(map(str, range(first, first + len(keys)))) for first in (0, 1)
    )


def _are_numbers(keys: list[str]) -> bool:
    """Gaps and fractions do not make ids of a column of measurements."""
    return all(is_number(key) or is_missing(key) for key in keys)


def _contradict(one: Rows, other: Rows) -> bool:
    return any(other.get(position, rows) != rows for position, rows in one.items())
