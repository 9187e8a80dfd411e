"""Taking effects out by regression."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bigex.engine.bands import map_bands
from bigex.errors import BigexError, name_some
from bigex.kernels.effects import fit_effects_as, subtract
from bigex.kernels.moments import MEANS
from bigex.kernels.reductions import Reduction
from bigex.steps.batches.correction import Correction, model_of, new_batches
from bigex.steps.kinds import is_measurement
from bigex.steps.labelled import Labelled
from bigex.vocabulary import names_classes


class RegressOut(Correction):
    """Subtract each gene's fitted effects of some annotations, as ``removeBatchEffect`` does.

    It is for log values. The effects of classes sum to zero and measurements are centred, so genes
    keep their level. ``fit`` makes one pass and freezes the effects. A class that ``fit`` never saw
    is estimated from its own samples, in one pass over those as ``transform`` is called. A gene is
    fitted on the samples where it has a value.

    Parameters
    ----------
    columns
        The sample annotations to take out: batches, or measurements such as RIN or the scores of
        principal components. One that is named as a batch or a subject is always classes.
    keep
        Annotations whose effects are biology. They are fitted too, and stay.
    scale
        ``"log"`` takes any values as they are. By default, counts and linear values are refused.

    Attributes
    ----------
    intercept_, coef_
        ``coef_`` has a row for each class or slope of ``columns``, and then of ``keep``.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"TP53": [1.5, 3.5, 11.5, 13.5], "site": ["a", "a", "b", "b"]})
    >>> RegressOut("site").fit_transform(X)["TP53"].tolist()
    [6.5, 8.5, 6.5, 8.5]
    """

    fitted_dims = {"intercept_": ("gene",)}
    annotation_arguments = list_arguments = ("columns", "keep")

    def __init__(
        self,
        columns: str | Sequence[str],
        *,
        keep: str | Sequence[str] = (),
        scale: str | None = None,
    ) -> None:
        self.columns = columns
        self.keep = keep
        self.scale = scale

    def check(self) -> None:
        if not (columns := self._names("columns")):
            raise BigexError("RegressOut needs at least one annotation to take out.")
        if both := [name for name in self._names("keep") if name in columns]:
            raise BigexError(f"RegressOut cannot both take out {name_some(both)} and keep it.")

    def batch_names(self, data: Labelled) -> list[str]:
        names = self._names("columns")
        return [n for n in names if names_classes(n) or not is_measurement(data.annotation(n))]

    @property
    def _modelled(self) -> list[str]:
        return self._names("columns") + self._names("keep")

    def _fit(self, data: Labelled, y: Any) -> None:
        terms = [self._term(data, name) for name in self._modelled]
        self._freeze(terms)
        n_removed = len(self._names("columns"))
        model = model_of(terms[:n_removed], terms[n_removed:], terms)
        if model.layout.levels.shape[1] + model.layout.n_columns >= len(data.values):
            raise BigexError(
                f"{', '.join(map(str, terms))} would explain all {len(data.values):,} samples "
                "exactly, and leave nothing of any gene. Take out fewer columns or classes."
            )
        size = 8 + data.values.dtype.itemsize * int(self._starts()[-1])
        fitting = Reduction(fit_effects_as, None, model.layout.bytes_per_gene, finished_bytes=size)
        self.intercept_, self.coef_ = self._reduce(data, fitting, model=model)

    def _transform(self, data: Labelled) -> Any:
        columns = self._names("columns")
        places, weights = self._placed(data, columns, may_be_new=columns)
        values = map_bands(subtract, data.values, places, weights, effects=self.coef_)
        each = zip(columns, self.levels_, weights.T, strict=False)
        if new := {name: own == 0 for name, levels, own in each if len(levels) and not own.all()}:
            own, codes = new_batches(data, new, "RegressOut")
            placed = self._placed(own, self._modelled, may_be_new=columns)
            rest = map_bands(subtract, own.values, *placed, effects=self.coef_)
            means = replace(own, values=rest).reduce(MEANS, by=codes[codes >= 0])
            effects, codes = np.nan_to_num(means - self.intercept_), codes[:, None]
            values = map_bands(subtract, values, codes.clip(0), 1.0 * (codes >= 0), effects=effects)
        return data.wrap(values)
