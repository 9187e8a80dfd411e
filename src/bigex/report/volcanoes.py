"""What a volcano shows, for the plot and for the page."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from bigex.errors import BigexError, name_some, suggest
from bigex.kernels import Array
from bigex.matching import as_text
from bigex.report.styles import COLOURS, GREY

NEEDED = ("log2_fold_change", "p_value", "p_adjusted")
#: The headings of gene symbols, the surest first. A GCT file has them as its Description.
_SYMBOLS = (r".*symbols?", r"(external)?genenames?", r"names?|description")
#: What is longer describes a gene, and does not name it.
LONGEST_SYMBOL = 24


@dataclass(frozen=True)
class Volcano:
    """The genes that have a p-value, and the ``facts`` of their table."""

    change: Array
    height: Array
    underflowed: Array
    found: Array
    names: Array
    facts: dict[Any, Any]

    @classmethod
    def of(cls, table: pd.DataFrame, alpha: float, names: str | None = None) -> Self:
        change, p, adjusted = table[list(NEEDED)].to_numpy(np.float64).T
        if not (tested := np.isfinite(change) & np.isfinite(p)).any():
            raise BigexError("No gene has a p-value, so there is nothing to draw.")
        # A p-value that underflowed to 0 has no logarithm, and is drawn above all the others.
        underflowed = p[tested] == 0
        height = -np.log10(np.where(underflowed, 1, p[tested]))
        height[underflowed] = 1.05 * height.max() + 1
        found, named = adjusted[tested] < alpha, gene_names(table, names)[tested]
        return cls(change[tested], height, underflowed, found, named, table.attrs)

    @property
    def kinds(self) -> list[tuple[str, str, Array]]:
        """The name, the colour and the genes of each entry of the legend."""
        case, control = self.facts.get("case"), self.facts.get("control")
        down, up = "lower", "higher"
        if case:
            down, up = f"lower in {case}", f"higher in {case}"
        elif "by" in self.facts and not control:
            down, up = f"falls with {self.facts['by']}", f"rises with {self.facts['by']}"
        return [
            (down, COLOURS[0], self.found & (self.change < 0)),
            ("not significant", GREY, ~self.found),
            (up, COLOURS[3], self.found & (self.change >= 0)),
        ]

    def x_title(self, spell: Callable[[Any], str] = str) -> str:
        if "by" in self.facts and "control" not in self.facts:
            return f"log2 fold change for each unit of {spell(self.facts['by'])}"
        case, control = (spell(self.facts.get(side, side)) for side in ("case", "control"))
        return f"log2 fold change, {case} against {control}"

    def top(self, n: int) -> Array:
        """The positions of the most significant genes."""
        order = np.lexsort((-abs(self.change), -self.height))
        return order[self.found[order]][: max(n, 0)]


def one_comparison(table: Any, case: Any = None) -> pd.DataFrame:
    """The rows of one comparison, whose ``attrs`` name its case if that is known."""
    if absent := [name for name in NEEDED if name not in getattr(table, "columns", ())]:
        is_joint = "log2_fold_change_1" in getattr(table, "columns", ())
        raise BigexError(
            "An F test has no single fold change to draw. Test each contrast by itself."
            if is_joint
            else f"Expected a table from differential_expression, but found no {name_some(absent)}."
        )
    if "class" in table:  # as read from a file
        table = table.set_index(["class", table.index])
    if table.index.nlevels > 1:
        classes = {as_text(level): level for level in table.index.unique(0)}
        if case is None and len(classes) > 1:
            raise BigexError(
                f"The table compares {len(classes):,} classes: {name_some(classes)}. Name one, as "
                f"in case={next(iter(classes))!r}."
            )
        case = next(iter(classes)) if case is None else as_text(case)
        if case not in classes:
            raise BigexError(f"The table has no class {case!r}. {suggest(case, classes)}")
        table = table.loc[classes[case]]
    if case is not None and table.attrs.get("case", as_text(case)) != as_text(case):
        raise BigexError(f"The table's case is {table.attrs['case']!r}, not {case!r}.")
    chosen: pd.DataFrame = table.copy(deep=False)
    chosen.attrs = table.attrs | ({} if case is None else {"case": as_text(case)})
    return chosen


def gene_names(table: pd.DataFrame, column: str | None = None) -> Array:
    """Each gene's symbol, or its id where it has none."""
    ids = table.index.get_level_values(-1).to_numpy(object)
    if column is not None and column not in table:
        if column == table.index.names[-1]:
            return np.asarray(ids)
        raise BigexError(f"The table has no column {column!r}. {suggest(column, table.columns)}")
    if (column := column or _symbol_column(table)) is None:
        return np.asarray(ids)
    names = table[column]
    return np.asarray(np.where(names.isna() | names.isin(["", "na"]), ids, names))


def _symbol_column(table: pd.DataFrame) -> Any:
    for pattern in _SYMBOLS:
        for name in table.columns:
            if re.fullmatch(pattern, re.sub(r"[\W_]", "", str(name)).casefold()):
                lengths = table[name].dropna().head(1000).astype(str).str.len()
                if lengths.median() <= LONGEST_SYMBOL:
                    return name
    return None
