"""The roles of a table's columns, which the rules fill in."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from bigex.errors import BigexError, name_some, suggest
from bigex.formats.columns.sketch import Sketch
from bigex.formats.request import Request, option
from bigex.kernels.cells import IGNORED, LABEL, NUMBER
from bigex.store.source import Axis

if TYPE_CHECKING:
    from bigex.formats.columns.long import Keys
    from bigex.formats.samples.tables import SampleTable

VALUES, ANNOTATION, LEFT_OUT = NUMBER, LABEL, IGNORED
#: As ``value_column``, takes every column of numbers that no heading marks as an annotation.
EVERY_COLUMN = "*"


class Columns:
    """Every column starts out as values.

    Attributes
    ----------
    roles
        ``VALUES``, ``ANNOTATION`` or ``LEFT_OUT`` for each column. The ids count as an annotation.
    names
        The headings, less the quantity that was chosen: ``A`` for ``A.AVG_Signal``.
    quantity
        The one that was chosen, if each sample has several.
    are
        What the columns of values are, as far as the first rows show.
    certain
        Columns that the user or the sample table calls values, which no guess may take away.
    statistics
        Annotations that were computed from the values.
    odd
        Columns that stay values, though they are named unlike the rest.
    unfound
        Names in the options that are no column's. Where samples are in rows, they may be a row's.
    is_one_sample
        Whether the headings name only quantities, so that the file's name is the sample's.
    long
        Set if each row holds one value of one gene in one sample.
    """

    def __init__(
        self, sketch: Sketch, request: Request, tables: Sequence["SampleTable"] = ()
    ) -> None:
        self.sketch, self.request, self.tables = sketch, request, tables
        self.roles = np.full(len(sketch.headings), VALUES, np.uint8)
        self.names = list(sketch.headings)
        self.id_column = sketch.index
        self.quantity: str | None = None
        self.are: Axis = "sample"
        self.certain: set[int] = set()
        self.statistics: set[int] = set()
        self.odd: set[int] = set()
        self.unfound: list[str] = []
        self.is_one_sample = False
        self.long: Keys | None = None
        self.notes: list[str] = []

    def having(self, role: int) -> list[int]:
        return np.flatnonzero(self.roles == role).tolist()

    @property
    def values(self) -> list[int]:
        return self.having(VALUES)

    @property
    def undecided(self) -> list[int]:
        """The columns of values that a guess may still take away."""
        values = self.values
        return [at for at in values if at not in self.certain] if self.certain else values

    @property
    def row_ids(self) -> list[str]:
        return [] if self.id_column is None else self.sketch.cells(self.id_column)

    def find(self, name: str) -> int | None:
        return find_column(self.sketch.headings, name)

    def find_all(self, names: Iterable[str]) -> list[int]:
        """The columns that options name. A heading that repeats names them all."""
        found = []
        for listed in names:
            for name in [listed] if listed in self.sketch.headings else listed.split(","):
                if (first := self.find(name := name.strip())) is None:
                    self.unfound.append(name)
                else:
                    found += [first, *(at for at, h in enumerate(self.names) if h == name)]
        return found

    def called(self, column: int) -> str:
        return self.sketch.headings[column] or str(column + 1)

    def some(self, columns: Iterable[int], most: int = 6) -> str:
        return name_some(list(dict.fromkeys(map(self.called, columns))), most)

    def naming(self, name: str, columns: Iterable[int]) -> str:
        """An option that names these columns, by number where a heading would not do."""
        headings = ((column, self.called(column)) for column in columns)
        return option(name, ",".join(str(at + 1) if "," in h else h for at, h in headings))

    def refusal(self, reason: str) -> BigexError:
        return BigexError(f"{self.sketch.where}{reason}")


def find_column(headings: Sequence[str], name: str) -> int | None:
    """A column by its heading, or by its number from 1."""
    if name in headings:
        return headings.index(name)
    is_number = name.isascii() and name.isdigit() and len(name) < 20
    return int(name) - 1 if is_number and 0 < int(name) <= len(headings) else None


def no_such_column(where: object, headings: Sequence[str], name: str) -> BigexError:
    choices = filter(None, headings[:1000])
    return BigexError(f"{where} has no column {name!r}. {suggest(name, choices)}")


def require_column(where: object, headings: Sequence[str], name: str) -> int:
    if (column := find_column(headings, name)) is None:
        raise no_such_column(where, headings, name)
    return column
