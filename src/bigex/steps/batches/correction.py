"""What the corrections share: annotations frozen as terms, confounding, and new batches."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy import sparse

from bigex.engine.bands import take_rows
from bigex.errors import BigexError, name_some
from bigex.kernels import Array
from bigex.kernels.effects import Model
from bigex.kernels.extents import EXTENT, unlogged_kind
from bigex.kernels.reductions import Reduction, together
from bigex.matching import as_ids
from bigex.progress import say
from bigex.steps.annotations import complete_annotation
from bigex.steps.base import Transformer
from bigex.steps.design import Design, Term
from bigex.steps.factors import Factor
from bigex.steps.ids import Rows
from bigex.steps.kinds import is_measurement
from bigex.steps.labelled import Labelled, take_samples
from bigex.store.chunks import recorded_scale
from bigex.vocabulary import names_classes


class Correction(Transformer):
    """A step with the fitted effects ``coef_`` of the annotations ``_modelled``.

    Each has its ``levels_``, or none and its entry of ``centres_`` if it is a measurement.
    ``coef_`` has a row for each level and each measurement, in that order of annotations.
    """

    fitted_dims: ClassVar[Mapping[str, tuple[str, ...]]] = {"coef_": ("effect", "gene")}

    scale: str | None
    levels_: list[Array]
    centres_: Array
    coef_: Array

    @property
    def _modelled(self) -> list[str]:
        raise NotImplementedError

    def batch_names(self, data: Labelled) -> list[str]:
        """The annotations that are taken out class by class."""
        raise NotImplementedError

    def set_state(self, fitted: Mapping[str, Any]) -> Self:
        super().set_state(fitted)
        if fitted:
            if lacking := [name for name in self._state_names() if name not in fitted]:
                raise ValueError(f"{type(self).__name__} has no {lacking[0]}")
            counts = {len(self._modelled), len(self.levels_), len(self.centres_)}
            if len(counts) > 1 or self._starts()[-1] != len(self.coef_):
                raise ValueError(f"the coef_ of {type(self).__name__} has the wrong shape")
        return self

    def _state_names(self) -> list[str]:
        return ["levels_", "centres_", "coef_", *self.fitted_dims]

    def _reduce(self, data: Labelled, reduction: Reduction, *per_sample: Any, **shared: Any) -> Any:
        """The pass that fits, which also finds out whether the values are logged."""
        if self.scale is not None:
            self._need_choice("scale", "log")
        known = self.scale or recorded_scale(data.values)
        if known == "log" or "component" in getattr(data.original, "dims", ()):
            return data.reduce(reduction, *per_sample, **shared)
        found, extent = data.reduce(together(reduction, EXTENT), *per_sample, **shared)
        if held := "counts" if known == "counts" else unlogged_kind(extent):
            raise BigexError(
                f"{type(self).__name__} is for log values, but this matrix holds {held}, on which "
                "batches multiply and do not add. Log it first, with TMM(log=True) for counts or "
                "Log2() for TPM, as the recipes 'tmm' and 'log2' do. If effects do add on this "
                'scale, give the step scale="log".'
            )
        return found

    def _names(self, argument: str) -> list[str]:
        given = getattr(self, argument)
        names = list(given) if pd.api.types.is_list_like(given) else [given]
        if not all(isinstance(name, str) for name in names):
            raise BigexError(
                f"{type(self).__name__} needs names of sample annotations as {argument}, not "
                f"{given!r}. Add other values first, as in X.assign_coords(PC1=('sample', scores))."
            )
        return list(dict.fromkeys(names))

    def _term(self, data: Labelled, name: str, *, is_classes: bool = False) -> Term:
        values = complete_annotation(data, name)
        is_classes |= names_classes(name)
        term = Term.of(name, values, as_classes=is_classes or not is_measurement(values))
        if not is_classes and values.dtype.kind in "iuf" and (values % 1 == 0).all():
            say(f"{type(self).__name__} takes whole numbers as {term}.")
        return term

    def _freeze(self, terms: Sequence[Term]) -> None:
        self.levels_ = [term.levels for term in terms]
        self.centres_ = np.array([0 if len(t.levels) else t.values.mean() for t in terms], float)

    def _starts(self) -> Rows:
        return np.cumsum([0, *(len(levels) or 1 for levels in self.levels_)])

    def _placed(self, data: Labelled, names: Sequence[str], may_be_new: Any = ()) -> list[Array]:
        """Each sample's places and weights. A new class, where it may be, has the weight 0."""
        shape = len(data.values), len(names)
        places, weights = np.empty(shape, np.intp), np.empty(shape)
        for column, name in enumerate(names):
            at, values = self._modelled.index(name), complete_annotation(data, name)
            factor, places[:, column] = Factor(name, self.levels_[at]), self._starts()[at]
            if len(factor.levels):
                codes = factor.codes(values) if name in may_be_new else factor.known_codes(values)
                places[:, column] += codes.clip(0)
                weights[:, column] = codes >= 0
            else:
                weights[:, column] = factor.numbers(values) - self.centres_[at]
        return [places, weights]


def model_of(removed: list[Term], kept: list[Term], wanted: list[Term]) -> Model:
    """The model of all the terms, which gives the effects of those ``wanted``."""
    design = Design([*removed, *kept])
    if kept:
        refuse_confounded(removed, kept, design)
    picks, classes, start = [], [], 0
    for term in wanted:
        size = len(term.levels) or 1
        picks.append(sparse.csr_array(design.contrasts(term, np.eye(size))))
        classes += [(start, term.columns)] if len(term.levels) else []
        start += size
    return Model(design.layout, sparse.vstack(picks, "csr"), classes)


def refuse_confounded(removed: list[Term], kept: list[Term], both: Design) -> None:
    """The two sets of terms may have nothing in common but the intercept."""
    n_samples = len(removed[0].values)
    if both.freedom == Design(removed).freedom + Design(kept).freedom - n_samples + 1:
        return
    advice = (
        "Taking out the one would take out the other. Leave out the samples whose batch has no "
        "class in common with the rest, or do not correct for it."
    )
    for term in kept:
        if not Design([term]).repeated:
            differences = np.diff(np.eye(len(term.levels)), axis=0) if len(term.levels) else [[1]]
            Design([term, *removed]).refuse_confounded(term, differences, advice)
    ours, theirs = (name_some([term.name for term in terms], 8) for terms in (removed, kept))
    raise BigexError(f"{ours} and what is kept, {theirs} together, are confounded. {advice}")


def new_batches(data: Labelled, new: Mapping[str, Array], who: str) -> tuple[Labelled, Rows]:
    """The samples that ``new`` marks under some annotation, and every sample's new batch or -1."""
    marks = {
        name: np.where(own, as_ids(pd.Index(data.annotation(name))), "")
        for name, own in new.items()
    }
    rows = np.flatnonzero(np.any(list(new.values()), axis=0))
    codes = np.full(len(data.values), -1)
    codes[rows], distinct = pd.factorize(pd.MultiIndex.from_frame(pd.DataFrame(marks).iloc[rows]))
    labels = np.array([", ".join(filter(None, values)) for values in distinct], object)
    column = " and ".join(name for name, own in new.items() if own.any())
    if len(lone := labels[np.bincount(codes[rows]) < 2]):
        raise BigexError(
            f"{who} was not fitted on the {column} {name_some(lone)}, and cannot estimate a new "
            "batch from one sample. Give it several samples of the batch together, fit with the "
            "batch among the training samples, or leave the sample out, as with --where."
        )
    say(
        f"{who} was not fitted on the {column} {name_some(labels)}, so it estimates that from its "
        f"own {len(rows):,} samples. This assumes that they have the training set's mix of biology."
    )
    own = replace(
        data,
        values=take_rows(data.values, rows),
        original=take_samples(data.original, rows),
        set_aside={name: values.iloc[rows] for name, values in data.set_aside.items()},
    )
    return own, codes
