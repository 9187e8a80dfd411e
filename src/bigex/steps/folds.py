"""Fitting the first steps of a pipeline for all the folds of a cross-validation at once.

Each fold gets what fitting on its own training samples gives, and learns nothing from the others.
What is shared is work on single samples: reading, summarizing and ranking each one once.
"""

import functools
import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from bigex.engine.bands import Band, Summary, fold, map_bands, take_rows
from bigex.engine.staging import stage_and_fold
from bigex.errors import naming
from bigex.kernels.ranks import code_dtype, look_up
from bigex.kernels.subranks import narrow_codes, rank_for_sets
from bigex.progress import doing
from bigex.steps import filters
from bigex.steps.ids import Rows
from bigex.steps.labelled import Labelled, unwrap
from bigex.steps.quantiles import QuantileNormalizer, mean_sample
from bigex.steps.values import Clip, Log2

Mask = NDArray[np.bool_]

#: Each of these learns from sums over samples alone, so folds can add up their parts' sums.
SUMMING = (
    *(filters.SumFilter, filters.VarianceFilter, filters.PrevalenceFilter),
    *(filters.RangeFilter, filters.FoldChangeFilter),
)
#: These give the same values before a filter as after it.
VALUE_BY_VALUE = (Log2, Clip)
#: Every task holds a summary of each gene for each set, so more would outgrow the budget.
MOST_SETS, MOST_SUMMARIES = 21, 1_300_000


class Start(NamedTuple):
    """The first steps as fitted on one set of samples, and all the samples as they leave them."""

    steps: list[Any]
    X: Any


def fit_together(steps: Sequence[Any], X: Any, trainings: Sequence[Rows]) -> Iterator[Start]:
    """Fit as many of the leading ``steps`` as can share their work, on each set of rows."""
    left = list(steps) if len(trainings) <= min(MOST_SETS, MOST_SUMMARIES // X.shape[1]) else []
    common = []
    while left and getattr(left[0], "_stateless", False):
        common.append(clone(left.pop(0)))
        X = common[-1].fit_transform(X)
    if not (left and (type(left[0]) in SUMMING or _ranks(left[0]))):
        yield from (Start(common, X) for _ in trainings)
        return

    trains = np.column_stack([np.isin(np.arange(len(X)), rows) for rows in trainings])
    sets = [_Set(list(common), X[:1], np.ones(X.shape[1], bool)) for _ in trainings]
    if type(left[0]) in SUMMING:
        X = _filter(left.pop(0), unwrap(X), trains, sets)
    while left and type(left[0]) in VALUE_BY_VALUE:
        for each in sets:
            each.steps.append(clone(left[0]).fit(each.head))
        X = clone(left.pop(0)).fit_transform(X)
    if left and _ranks(left[0]):
        yield from _normalize(left[0], unwrap(X), trains, sets)
    else:
        yield from (Start(each.steps, _selected(unwrap(X), each.genes)) for each in sets)


@dataclass
class _Set:
    """A set's fitted steps, and a mask of its ``genes`` among those that any set keeps.

    ``head`` is one sample with just those genes, from which the next step learns their ids.
    """

    steps: list[Any]
    head: Any
    genes: Mask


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
    own: Mask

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


def _filter(step: Any, data: Labelled, trains: Mask, sets: list[_Set]) -> Any:
    """Fit a filter for each set, and give the genes that any of them keeps."""
    memberships, part_of = np.unique(trains, axis=0, return_inverse=True)
    parts = _Parts(data, part_of, len(memberships))
    for each, train, own in zip(sets, trains.T, memberships.T, strict=True):
        values, fitted = take_rows(data.values, np.flatnonzero(train)), clone(step)
        fitted._remember(each.head)
        with doing(f"Fitting {type(step).__name__}"):
            fitted._fit(_Training(values, data.genes, None, parts=parts, own=own), None)
        each.steps.append(fitted)
        each.head, each.genes = fitted.transform(each.head), fitted.support_
    wanted = np.any([each.genes for each in sets], axis=0)
    for each in sets:
        each.genes = each.genes[wanted]
    return _selected(data, wanted)


def _ranks(step: Any) -> bool:
    return type(step) is QuantileNormalizer and step.target is None


def _normalize(step: Any, data: Labelled, trains: Mask, sets: list[_Set]) -> Iterator[Start]:
    left_out, dtype = [np.flatnonzero(~each.genes) for each in sets], data.values.dtype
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
    for each, absent, total in zip(sets, left_out, totals, strict=True):
        kept, fitted = np.flatnonzero(each.genes), clone(step)
        fitted._remember(each.head)
        fitted.target_ = mean_sample(total[: len(kept) + 1])
        how = {"kept": kept.astype(np.uint32), "left_out": absent, **fitted._mapping()}
        values = map_bands(_look_up_within, codes, width=len(kept), dtype=dtype, like=dtype, **how)
        yield Start([*each.steps, fitted], replace(data, columns=kept).wrap(values))


def _selected(data: Labelled, genes: Mask) -> Any:
    kept = data if genes.all() else data.select(np.flatnonzero(genes))
    return kept.wrap(kept.values)


def _look_up_within(codes: Band, kept: Band, left_out: Band, **how: Any) -> Band:
    return look_up(narrow_codes(codes, kept, left_out) if len(left_out) else codes, **how)


def _by_part(
    kernel: Any, n_parts: int, band: Band, samples: Any, part_of: Rows, **shared: Any
) -> list[Any]:
    rows = [np.flatnonzero(part_of == part) for part in range(n_parts)]
    return [naming(kernel, band[own], samples[own], **shared) if len(own) else None for own in rows]


def _combine_parts(combine: Any, ours: list[Any], theirs: list[Any]) -> list[Any]:
    pairs = zip(ours, theirs, strict=True)
    return [b if a is None else a if b is None else combine(a, b) for a, b in pairs]
