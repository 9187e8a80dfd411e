"""Fitting the first steps of a pipeline for all the folds of a cross-validation at once.

Each fold gets what fitting on its own training samples gives, and learns nothing from the others.
What is shared is work on single samples: reading, summarizing and ranking each one once.
"""

import functools
import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from bigex.engine.bands import Band, Matrix, Summary, fold, map_bands, take_rows
from bigex.engine.staging import stage_and_fold
from bigex.errors import naming
from bigex.kernels.ranks import code_dtype, look_up
from bigex.kernels.subranks import narrow_codes, rank_for_sets
from bigex.progress import doing
from bigex.steps import filters
from bigex.steps.labelled import Labelled, unwrap
from bigex.steps.quantiles import QuantileNormalizer, _mean_sample
from bigex.steps.values import Clip, Log2

Rows = NDArray[np.intp]

#: Each of these learns from sums over samples alone, so folds can add up their parts' sums.
SUMMING = (
    *(filters.SumFilter, filters.VarianceFilter, filters.PrevalenceFilter),
    *(filters.RangeFilter, filters.FoldChangeFilter),
)
#: These give the same values before a filter as after it.
VALUE_BY_VALUE = (Log2, Clip)
#: Every task holds a summary for each fold.
MOST_FOLDS = 20


def fit_together(
    steps: Sequence[Any], X: Any, trainings: Sequence[Rows]
) -> tuple[int, Iterator[Any]]:
    """Fit as many of the leading ``steps`` as can share their work, on each set of rows.

    Gives their number and, for each set, all of ``X`` as the steps fitted on that set transform it.
    """
    left = list(steps)
    if len(trainings) > MOST_FOLDS:
        return 0, (X for _ in trainings)
    trains = np.zeros((len(X), len(trainings)), bool)
    for column, rows in enumerate(trainings):
        trains[rows, column] = True

    while left and getattr(left[0], "_stateless", False):
        X = clone(left.pop(0)).fit_transform(X)
    supports = np.ones((len(trainings), X.shape[1]), bool)
    if left and type(left[0]) in SUMMING:
        data = unwrap(X)
        supports = _supports(left.pop(0), data, trains)
        wanted = np.flatnonzero(supports.any(0))
        X, supports = _selected(data, wanted), supports[:, wanted]
        while left and type(left[0]) in VALUE_BY_VALUE:
            X = clone(left.pop(0)).fit_transform(X)

    data = unwrap(X)
    if left and type(left[0]) is QuantileNormalizer and left[0].target is None:
        return len(steps) - len(left) + 1, _normalized(left[0], data, trains, supports)
    results = (X if kept.all() else _selected(data, np.flatnonzero(kept)) for kept in supports)
    return len(steps) - len(left), results


@dataclass
class _Parts:
    """The samples, parted by which sets train on them. One pass summarizes every part."""

    data: Labelled
    part_of: Rows
    n_parts: int
    known: dict[Any, list[Any]] = field(default_factory=dict)

    def summaries(self, kernel: Any, combine: Any, shared: dict[str, Any]) -> list[Any]:
        if kernel not in self.known:
            self.known[kernel] = fold(
                functools.partial(_by_part, kernel, self.n_parts),
                functools.partial(_combine_parts, combine),
                self.data.values,
                np.asarray(self.data.samples),
                self.part_of,
                genes=self.data.gene_names,
                **shared,
            )
        return self.known[kernel]


@dataclass(frozen=True, kw_only=True)
class _Training(Labelled):
    """One set's samples, whose summary is put together from those of its own parts."""

    parts: _Parts
    own: NDArray[np.bool_]

    def fold(
        self,
        kernel: Callable[..., Summary],
        combine: Callable[[Summary, Summary], Summary],
        *per_row: Any,
        **shared: Any,
    ) -> Summary:
        summaries = self.parts.summaries(kernel, combine, shared)
        own: list[Summary] = [summaries[part] for part in np.flatnonzero(self.own)]
        return functools.reduce(combine, own)


def _supports(step: Any, data: Labelled, trains: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The genes that the filter keeps for each set."""
    memberships, part_of = np.unique(trains, axis=0, return_inverse=True)
    parts, supports = _Parts(data, part_of, len(memberships)), []
    step._check()
    for train, own in zip(trains.T, memberships.T, strict=True):
        values, fitted = take_rows(data.values, np.flatnonzero(train)), clone(step)
        with doing(f"Fitting {type(step).__name__}"):
            fitted._fit(_Training(values, data.genes, None, parts=parts, own=own), None)
        supports.append(fitted.support_)
    return np.array(supports)


def _normalized(
    step: QuantileNormalizer, data: Labelled, trains: NDArray[np.bool_], supports: NDArray[np.bool_]
) -> Iterator[Any]:
    step._check()
    left_out, dtype = [np.flatnonzero(~kept) for kept in supports], data.values.dtype
    with doing("Fitting QuantileNormalizer"):
        codes, totals = stage_and_fold(
            functools.partial(naming, rank_for_sets),
            operator.add,
            data.values,
            data.samples,
            trains,
            genes=data.gene_names,
            left_out=left_out,
            dtype=code_dtype(data.values.shape[1]),
        )
    for support, absent, total in zip(supports, left_out, totals, strict=True):
        kept = np.flatnonzero(support)
        how = {"target": _mean_sample(total[: len(kept) + 1]), "mean_of_ties": step.ties == "mean"}
        values: Matrix = map_bands(
            _look_up_within,
            codes,
            width=len(kept),
            dtype=dtype,
            kept=kept.astype(np.uint32),
            left_out=absent,
            like=dtype,
            **how,
        )
        yield replace(data, columns=kept).wrap(values)


def _selected(data: Labelled, columns: Rows) -> Any:
    kept = data.select(columns)
    return kept.wrap(kept.values)


def _look_up_within(codes: Band, kept: Band, left_out: Band, **how: Any) -> Band:
    return look_up(narrow_codes(codes, kept, left_out) if len(left_out) else codes, **how)


def _by_part(
    kernel: Any, n_parts: int, band: Band, samples: Band, part_of: Rows, **shared: Any
) -> list[Any]:
    rows = [np.flatnonzero(part_of == part) for part in range(n_parts)]
    return [naming(kernel, band[own], samples[own], **shared) if len(own) else None for own in rows]


def _combine_parts(combine: Any, ours: list[Any], theirs: list[Any]) -> list[Any]:
    pairs = zip(ours, theirs, strict=True)
    return [b if a is None else a if b is None else combine(a, b) for a, b in pairs]
