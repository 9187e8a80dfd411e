"""Which samples a comparison takes, and which of them count as one."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr

from bigex.errors import BigexError, name_some
from bigex.kernels import Array
from bigex.kernels.least_squares import indicators_of
from bigex.progress import say
from bigex.stats.questions import named_classes
from bigex.stats.subjects import DONOR, Subjects, donors_in_ids, find_subjects
from bigex.steps.annotations import as_series, in_sample_order
from bigex.steps.design import Term
from bigex.steps.ids import Rows, index_along
from bigex.steps.kinds import MOST_CODES, is_measurement
from bigex.steps.labelled import Labelled, samples_first
from bigex.vocabulary import names_classes, names_subject


@dataclass(frozen=True)
class Cohort:
    """The samples at ``rows``, with their label and covariates.

    If samples are pooled, ``units`` says into which, and the terms have one value for each.
    """

    rows: Rows
    by: Term
    covariates: list[Term]
    n_unlabelled: int
    n_incomplete: int
    warnings: list[str]
    subjects: Subjects | None = None
    units: Rows | None = None

    def pooled(self) -> Self:
        """Make one unit of each subject's samples within a class."""
        assert self.subjects
        classes = self.by.codes if len(self.by.levels) else 0
        pairs = self.subjects.codes[self.rows] * (len(self.by.levels) + 1) + classes
        units = pd.factorize(pairs)[0]
        by, *covariates = (_averaged(term, units) for term in (self.by, *self.covariates))
        return replace(self, by=by, covariates=covariates, units=units)


def listed_covariates(covariates: Any) -> list[tuple[str, Any]]:
    """Each covariate's name, and what gives its values: that name, or else the values."""
    if isinstance(covariates, np.ndarray) and covariates.dtype.kind in "biuf":
        covariates = list(np.atleast_2d(covariates.T))  # a column for each, as in a design matrix
    if isinstance(covariates, xr.DataArray) and covariates.ndim == 2:
        covariates = samples_first(covariates).to_pandas()
    if isinstance(covariates, Mapping | pd.DataFrame):
        return [(str(name), values) for name, values in covariates.items()]
    if isinstance(covariates, str | pd.Series | xr.DataArray):
        covariates = [covariates]
    listed = [] if covariates is None else list(covariates)
    return [(_name(own, f"covariate {at}"), own) for at, own in enumerate(listed, start=1)]


def find_cohort(
    data: Labelled, by: Any, named: tuple[Any, Any, Any], covariates: Any, groups: Any
) -> Cohort:
    """Choose samples, and say which are left out. ``named`` is the case, control and contrast."""
    subject = _name(groups, "")
    has_classes = any(argument is not None for argument in named)
    label = _term(data, _name(by, "label"), by, "label", subject, has_classes)
    terms = [_term(data, *own, "covariate", subject) for own in listed_covariates(covariates)]

    chosen, n = ~np.isnan(label.values), len(label.values)
    if n_unlabelled := n - np.count_nonzero(chosen):
        say(f"Left out {n_unlabelled:,} of {n:,} samples, which have no label.")
    _require_variety(label, chosen)
    warnings = [warning for term in (label, *terms) for warning in _remark_on_classes(term)]
    required = named_classes(label, *named)
    if named[1] is not None:
        chosen &= np.isin(label.values, required)
    rows = _complete(label, terms, chosen, required)

    if isinstance(groups, str) and groups == "auto" and names_subject(label.name):
        groups = None
    if isinstance(groups, str) and groups.casefold() not in ("auto", "none"):
        groups = _annotation(data, groups)
    subjects = _subjects(data, label, rows, groups)
    if named[2] is not None and subjects and not subjects.share_label:
        # A contrast may be between subjects, though its label varies within them elsewhere.
        compared = _subjects(data, label, rows[np.isin(label.values[rows], required)], groups)
        subjects = compared if compared and compared.share_label else subjects
    n_incomplete = int(np.count_nonzero(chosen)) - len(rows)
    kept = [term.take(rows) for term in terms]
    cohort = Cohort(
        rows, label.take(rows), kept, int(n_unlabelled), n_incomplete, warnings, subjects
    )
    return cohort.pooled() if subjects and subjects.share_label else cohort


def remark_on_spellings(classes: Array) -> list[str]:
    """Point out classes such as Tumor and tumor. They stay apart, as Aa and aa must."""
    names = pd.Series(classes).astype(str)
    if not len(alike := names[names.str.casefold().duplicated(keep=False)]):
        return []
    warning = (
        f"{name_some(sorted(alike, key=str.casefold))} differ only in letter case, and count as "
        "different classes. If they are not, correct them with `bigex annotate`."
    )
    say(warning)
    return [warning]


def _remark_on_classes(term: Term) -> list[str]:
    """Point out slips in a sample table. One age of ``90+`` makes a class of every age."""
    warnings, levels = remark_on_spellings(term.levels), pd.Series(term.levels)
    is_text = pd.to_numeric(levels, errors="coerce").isna()
    is_numeric = (~is_text).sum() > max(MOST_CODES, is_text.sum())
    if is_numeric and term.levels.dtype == object and not names_classes(term.name):
        cause = f", such as {name_some(levels[is_text])}" if is_text.any() else ""
        warnings.append(
            f"{term.name!r} holds text{cause}, so each of its numbers counts as a class. For a "
            "slope, replace the whole column by one of numbers, with `bigex annotate`."
        )
        say(warnings[-1])
    return warnings


def _subjects(data: Labelled, label: Term, rows: Rows, groups: Any) -> Subjects | None:
    labels: Any = np.full(len(label.values), np.nan)
    labels[rows] = label.values[rows]
    labels = pd.Categorical(labels) if len(label.levels) else labels
    return find_subjects(data.original, labels, groups)


def _name(given: Any, default: str) -> str:
    return given if isinstance(given, str) else str(getattr(given, "name", None) or default)


def _annotation(data: Labelled, name: str) -> pd.Series:
    try:
        return data.annotation(name)
    except BigexError:
        if name == DONOR and (donors := donors_in_ids(data.original)):
            return pd.Series(donors, index_along(data.original, 0), name=name)
        raise


def _term(
    data: Labelled, name: str, given: Any, what: str, subject: str, as_classes: bool = False
) -> Term:
    if isinstance(given, str):
        values = _annotation(data, given)
    elif np.ndim(given) == 1:
        values = in_sample_order(data.original, given, what)
    else:
        raise BigexError(f"Name a sample annotation, or give one {what} for each sample.")
    as_classes |= name == subject or names_classes(name) or not is_measurement(as_series(values))
    return Term.of(name, values, as_classes=as_classes)


def _require_variety(label: Term, chosen: Array) -> None:
    if len(np.unique(values := label.values[chosen])) < 2:
        only = label.take(np.flatnonzero(chosen)).levels if len(label.levels) else values[:1]
        found = f"the only label is {name_some(only)}" if len(only) else "none has a label"
        raise BigexError(f"The samples must differ in {label.name!r}, but {found}.")


def _complete(label: Term, covariates: list[Term], chosen: Array, required: list[int]) -> Rows:
    """The chosen samples that have every covariate."""
    gaps = [(term.name, chosen & np.isnan(term.values)) for term in covariates]
    complete = chosen & ~np.any([gap for _, gap in gaps], axis=0)
    if lacking := name_some([name for name, gap in gaps if gap.any()]):
        left = np.unique(label.values[complete])
        lost = [label.levels[at] for at in required if at not in left]
        if lost or len(left) < 2:
            who = f"No sample of {name_some(lost)} has" if lost else "Too few samples have"
            raise BigexError(
                f"{who} a value for {lacking}, so {label.name!r} cannot be tested. Fill in the "
                "sample table, or leave that covariate out."
            )
        n = np.count_nonzero(chosen)
        say(f"Left out {n - complete.sum():,} of {n:,} samples, which lack a value for {lacking}.")
    return np.flatnonzero(complete)


def _averaged(term: Term, units: Rows) -> Term:
    """Classes that vary within a unit, as its samples' batches may, become shares of each."""
    firsts, sizes = np.unique(units, return_index=True, return_counts=True)[1:]
    if (term.values[firsts][units] == term.values).all():
        return term.take(firsts)
    sums = indicators_of(units, len(firsts)).T @ term.columns
    means = (sums.toarray() if len(term.levels) else sums) / sizes[:, None]
    return Term(term.name, term.levels[:0], means)
