"""The design of a linear model: its terms, its matrix, and what it cannot tell apart."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from bigex.engine import budget
from bigex.errors import BigexError, name_some
from bigex.kernels import Array
from bigex.kernels.least_squares import Layout, indicators_of
from bigex.progress import say
from bigex.steps.annotations import as_series
from bigex.steps.factors import Factor
from bigex.steps.ids import Rows

#: Each gene's work grows with the cube of the number of columns that are not absorbed.
MOST_COLUMNS = 1000


@dataclass(frozen=True)
class Term:
    """A sample annotation in a model. ``values`` are codes into ``levels``, or else measurements.

    Either is NaN where it is missing. Measurements may have several columns.
    """

    name: str
    levels: Array
    values: Array

    @classmethod
    def of(cls, name: str, values: Any, *, as_classes: bool) -> Self:
        factor = Factor.fit(series := as_series(values).rename(name), as_classes=as_classes)
        return cls(name, factor.levels, factor.numbers(series))

    @property
    def codes(self) -> Rows:
        return self.values.astype(np.intp)

    @property
    def columns(self) -> Any:
        """An indicator for each class, which is sparse, or else the measurements."""
        if len(self.levels):
            return indicators_of(self.codes, len(self.levels))
        return self.values.reshape(len(self.values), -1)

    def take(self, rows: Rows) -> Self:
        """Some samples, none of them missing, and only the classes that they have."""
        if not len(self.levels):
            return replace(self, values=self.values[rows])
        present, codes = np.unique(self.values[rows].astype(np.intp), return_inverse=True)
        return replace(self, levels=self.levels[present], values=codes)

    def __str__(self) -> str:
        n = len(self.levels) or self.columns.shape[1]
        kind = f"{n:,} class{'es' * (n > 1)}" if len(self.levels) or n > 1 else "a slope"
        return f"{self.name} ({kind})"


class Design:
    """The terms side by side, with an intercept. No sample's value may be missing.

    The term with the most classes is absorbed, and columns that repeat others are left out.

    Attributes
    ----------
    layout
        What ``kernels.least_squares`` takes.
    repeated
        The terms that add nothing to the others.
    freedom
        The residual degrees of freedom of a gene with no missing value.

    Examples
    --------
    >>> dex = Term.of("dex", list("tutu"), as_classes=True)
    >>> design = Design([dex, Term.of("cell", list("aabb"), as_classes=True)])
    >>> design.contrasts(dex, [[1, -1]]), design.freedom
    (array([[ 1., -1.,  0.]]), 1)
    """

    def __init__(self, terms: Sequence[Term]) -> None:
        self.terms, n = list(terms), len(terms[0].values)
        intercept = Term("", np.zeros(1), np.zeros(n))
        absorbed = max([*terms, intercept], key=lambda term: len(term.levels))
        factors = [term for term in terms if len(term.levels) and term is not absorbed]
        slopes = [term for term in terms if not len(term.levels)]
        self._order = [absorbed, *factors, *slopes]
        self._ends = np.cumsum([0, *(term.columns.shape[1] for term in self._order)])
        n_levels, width = self._ends[1], self._ends[-1] - self._ends[1]
        if width > MOST_COLUMNS:
            raise BigexError(
                f"Beside {absorbed}, a design may have {MOST_COLUMNS:,} columns, but "
                f"{name_some(self._order[1:], 8)} take {width:,}. Leave out one with many classes."
            )
        budget.require(n + 4 * (n_levels + width), int(width))

        indicators = sparse.hstack([sparse.csr_array((n, 0)), *(t.columns for t in factors)], "csr")
        numbers = np.hstack([np.empty((n, 0)), *(term.columns for term in slopes)])
        # Centred and of one size, dates and read depths keep the normal equations accurate.
        numbers = numbers - numbers[0]
        spreads = np.where(numbers.any(axis=0), numbers.std(axis=0), 1)
        numbers = (numbers - numbers.mean(axis=0)) / spreads
        self._scales = np.r_[np.ones(n_levels + indicators.shape[1]), spreads]
        self._whole = Layout(absorbed.columns, indicators, numbers).unweighted
        self._kept = np.r_[np.ones(n_levels, bool), self._whole.used[0]]
        of_factors, of_slopes = np.split(self._whole.used[0], [indicators.shape[1]])
        self.layout = Layout(absorbed.columns, indicators[:, of_factors], numbers[:, of_slopes])
        self.freedom = int(n - self._kept.sum())
        self.repeated = [
            term
            for term in terms
            if len(term.levels) == 1 or not self._kept[self._span(term)].any()
        ]

    def contrasts(self, term: Term, weights: Any) -> Array:
        """Rows of weights on a term's classes or slopes, as weights on the fitted coefficients."""
        return self._widened(term, weights)[:, self._kept]

    def estimates(self, term: Term, weights: Any) -> bool:
        return not np.isnan(self._whole.variances(self._widened(term, weights))).any()

    def confounders(self, term: Term, weights: Any) -> list[Term]:
        """Other terms that together hide one of these contrasts, with none to spare."""
        if self.estimates(term, weights):
            return []
        guilty = [other for other in self.terms if other is not term]
        for spared in guilty[::-1]:
            rest = [other for other in guilty if other is not spared]
            if not Design([term, *rest]).estimates(term, weights):
                guilty = rest
        return guilty

    def refuse_confounded(self, term: Term, weights: Any, advice: str) -> None:
        """Name the terms that hide one of these contrasts, if any do."""
        if guilty := [other.name for other in self.confounders(term, weights)]:
            are = "is" if len(guilty) == 1 else "together are"
            raise BigexError(
                f"{name_some(guilty, 8)} {are} confounded with {term.name!r}: these samples "
                f"cannot tell their effects apart. {advice}"
            )

    def remark_on_repeats(self) -> None:
        for term in self.repeated:
            is_constant = (term.values == term.values[0]).all()
            why = "is the same in every sample" if is_constant else "only repeats other columns"
            say(f"Left out the covariate {term.name!r}, which {why}.")

    def _span(self, term: Term) -> slice:
        at = [other is term for other in self._order].index(True)
        return slice(*self._ends[at : at + 2])

    def _widened(self, term: Term, weights: Any) -> Array:
        widened = np.zeros((len(weights), len(self._kept)))
        widened[:, self._span(term)] = weights
        return np.asarray(widened / self._scales)
