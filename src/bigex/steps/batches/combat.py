"""ComBat."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from bigex.engine.bands import map_bands
from bigex.engine.genes import PerGene
from bigex.errors import BigexError, name_some, suggest
from bigex.kernels import Array, combat
from bigex.kernels.moments import MOMENTS
from bigex.kernels.reductions import Reduction
from bigex.progress import say
from bigex.steps.annotations import complete_annotation
from bigex.steps.batches.correction import Correction, model_of, new_batches
from bigex.steps.design import Term
from bigex.steps.factors import Factor
from bigex.steps.ids import Rows
from bigex.steps.labelled import Labelled


class ComBat(Correction):
    """Give every batch the same mean and variance of each gene, as parametric ``sva::ComBat`` does.

    It is for log values. ``fit`` makes one pass and freezes the correction, so a single new sample
    of a known batch can be corrected. A batch that ``fit`` never saw is estimated from its own
    samples, in one pass over those as ``transform`` is called. Missing values stay missing. A gene
    that is constant in a batch of several samples passes unchanged, and a batch of one sample means
    that only means are corrected.

    Parameters
    ----------
    batch
        The sample annotation with the batches.
    keep
        Annotations whose effects are biology, and must stay. New samples need them too, so in an
        evaluated pipeline the label cannot be one.
    reference
        A batch that stays as it is, and that the others are brought to.
    scale
        ``"log"`` takes any values as they are. By default, counts and linear values are refused.

    Attributes
    ----------
    batches_, gamma_, delta_
        The batches, and each one's mean and variance of each standardized gene.
    mean_, sigma_, coef_
        What standardizes a gene: its mean, its deviation (0 if set aside) and the kept effects.
    mean_only_
        Whether variances are left as they are.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 100)))
    >>> X[30:] += 3
    >>> corrected = ComBat("site").fit_transform(X.assign(site=["a"] * 30 + ["b"] * 30))
    >>> corrected.mean(axis=1).to_numpy().reshape(2, 30).mean(axis=1).round(1)
    array([1.5, 1.5])
    """

    fitted_dims = {
        "batches_": ("batch",),
        "gamma_": ("batch", "gene"),
        "delta_": ("batch", "gene"),
        "mean_": ("gene",),
        "sigma_": ("gene",),
        "mean_only_": (),
    }
    annotation_arguments = ("batch", "keep")
    list_arguments = ("keep",)

    def __init__(
        self,
        batch: str,
        *,
        keep: str | Sequence[str] = (),
        reference: Any = None,
        scale: str | None = None,
    ) -> None:
        self.batch = batch
        self.keep = keep
        self.reference = reference
        self.scale = scale

    def check(self) -> None:
        if not isinstance(self.batch, str):
            raise BigexError(
                f"ComBat needs the name of one sample annotation as batch, not {self.batch!r}. "
                "RegressOut takes several."
            )
        if self.batch in self._modelled:
            raise BigexError(f"ComBat cannot both take out {self.batch!r} and keep it.")

    def batch_names(self, data: Labelled) -> list[str]:
        return [self.batch]

    @property
    def _modelled(self) -> list[str]:
        return self._names("keep")

    def _fit(self, data: Labelled, y: Any) -> None:
        batch = self._term(data, self.batch, is_classes=True)
        self.batches_, sizes = batch.levels, np.bincount(batch.codes)
        reference = self._reference(sizes)
        found = self._standardized(data, batch, sizes, reference)
        self._remark(found.sigma > 0, sizes)

        self.mean_, self.sigma_, self.coef_ = found.alpha, found.sigma, found.effects
        self.gamma_, self.delta_, n = found.batches
        if found.has_gaps.any():  # sva then divides every gene's squares by one less
            wider = found.n_pooled / np.maximum(found.n_pooled - 1, 1) + (found.n_pooled == 0)
            self.sigma_ = found.sigma * np.sqrt(wider)
            self.gamma_ /= np.sqrt(wider)
            self.delta_ /= wider
        if reference is not None:
            n[reference] = 0
        self.mean_only_ = bool((sizes == 1).any())
        self._shrink(found.batches)

    def _transform(self, data: Labelled) -> Any:
        codes = Factor(self.batch, self.batches_).codes(complete_annotation(data, self.batch))
        placed = self._placed(data, self._modelled)
        frozen: dict[str, Any] = {"effects": self.coef_, "alpha": self.mean_, "sigma": self.sigma_}
        correct: Any = partial(map_bands, combat.correct, **frozen)
        values = correct(data.values, codes, *placed, gamma=self.gamma_, delta=self.delta_)
        if (codes < 0).any():
            own, codes = new_batches(data, {self.batch: codes < 0}, "ComBat")
            gamma, delta, _ = self._estimated(own, codes[codes >= 0], frozen)
            values = correct(values, codes, *placed, gamma=gamma, delta=delta)
        return data.wrap(values)

    def _reference(self, sizes: Array) -> int | None:
        """A batch that is alone is the reference for those that come later."""
        if self.reference is None:
            code = 0 if len(sizes) == 1 else None
        elif (code := int(Factor(self.batch, self.batches_).codes([self.reference])[0])) < 0:
            raise BigexError(
                f"No training sample has the {self.batch} {self.reference!r}, which is the "
                f"reference. {suggest(self.reference, self.batches_)}"
            )
        if (sizes.max() if code is None else sizes[code]) < 2:
            which = f"every {self.batch}" if code is None else repr(str(self.batches_[code]))
            raise BigexError(
                f"ComBat needs variances within batches, but {which} has one sample. Choose "
                "another batch or reference."
            )
        return code

    def _standardized(
        self, data: Labelled, batch: Term, sizes: Array, reference: int | None
    ) -> combat.Standardized:
        self._freeze(kept := [self._term(data, name) for name in self._modelled])
        dtype = data.values.dtype
        how: dict[str, Any] = {"sizes": sizes, "reference": reference}
        size = _result_bytes(sizes, dtype) + 32 + dtype.itemsize * int(self._starts()[-1])
        if kept:
            model = model_of([batch], kept, kept)
            work = model.layout.bytes_per_gene + MOMENTS.bytes_per_gene * len(sizes)
            keeping = Reduction(combat.standardize_keeping, None, work, finished_bytes=size)
            placed = self._placed(data, self._modelled)
            found = self._reduce(data, keeping, batch.codes, *placed, model=model, **how)
        else:
            finish = partial(combat.standardize, like=dtype, **how)
            found = self._reduce(data, MOMENTS.by_group(len(sizes)).then(finish, size), batch.codes)
        return combat.Standardized(*found)

    def _estimated(self, data: Labelled, codes: Rows, frozen: dict[str, Array]) -> combat.Batches:
        sizes = np.bincount(codes)
        per_gene: dict[str, Any] = {key: PerGene(own) for key, own in frozen.items()}
        work, size = MOMENTS.bytes_per_gene * len(sizes), _result_bytes(sizes, data.values.dtype)
        measuring = Reduction(combat.measure_new, None, work, finished_bytes=size)
        placed = self._placed(data, self._modelled)
        return self._shrink(data.reduce(measuring, codes, *placed, sizes=sizes, **per_gene))

    def _shrink(self, batches: combat.Batches) -> combat.Batches:
        for own in zip(*batches, strict=True):
            combat.shrink(*own, mean_only=self.mean_only_)
        return batches

    def _remark(self, usable: Array, sizes: Array) -> None:
        if usable.sum() < 2:
            raise BigexError(
                f"ComBat needs at least two genes that vary within every {self.batch}, beyond "
                f"what is kept, and found {usable.sum()}. Merge the smallest batches, or use "
                "RegressOut."
            )
        if not usable.all():
            say(
                f"ComBat leaves {(~usable).sum():,} of {len(usable):,} genes as they are, since "
                f"they do not vary within some {self.batch}."
            )
        if len(lone := self.batches_[sizes == 1]):
            say(
                f"ComBat corrects only means, and no variances, since the {self.batch} "
                f"{name_some(lone)} has one sample."
            )


def _result_bytes(sizes: Array, dtype: np.dtype[Any]) -> int:
    return len(sizes) * (2 * dtype.itemsize + np.min_scalar_type(sizes.max()).itemsize)
