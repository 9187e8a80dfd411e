"""The one encoder of labels, batches and covariates: fitted levels, and codes from them."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bigex.errors import BigexError, name_some
from bigex.matching import as_ids
from bigex.steps.ids import Rows

_UNIFORM = ("string", "boolean", "integer", "floating", "mixed-integer-float")


@dataclass(frozen=True)
class Factor:
    """A sample annotation as a model sees it: sorted ``levels``, or none for a measurement.

    A step keeps the levels, which are a plain array, and makes the factor again from them.

    >>> sex = Factor.fit(pd.Series(["M", "F", None], name="sex"))
    >>> sex.levels, sex.codes(["F", "M", "other", None])
    (array(['F', 'M'], dtype=object), array([ 0,  1, -1, -1]))
    """

    name: str
    levels: NDArray[Any]

    @classmethod
    def fit(cls, values: Any, *, as_classes: bool = True) -> Self:
        """Learn the levels. Unless ``as_classes``, numbers are a measurement."""
        if as_classes and type(values) is np.ndarray and _is_plain(values):
            return cls("label", np.unique(pd.unique(values)).astype(values.dtype))
        series = pd.Series(values)
        present = series.dropna().astype(object).drop_duplicates().infer_objects()
        levels = present.to_numpy()
        if not as_classes and pd.api.types.is_numeric_dtype(present):
            levels = np.array([], dtype=object)
        elif pd.api.types.infer_dtype(present) not in _UNIFORM:
            levels = as_ids(pd.Index(present))
        elif isinstance(values, np.ndarray) and values.dtype != object:
            levels = levels.astype(values.dtype)
        return cls(str(series.name or "label"), np.unique(levels))

    @property
    def feature_names(self) -> list[str]:
        """The columns that stand for it in a design: itself, or each level but the first."""
        return (
            [f"{self.name}_{level}" for level in self.levels[1:]]
            if len(self.levels)
            else [self.name]
        )

    def codes(self, values: Any) -> Rows:
        """Each value's position among the levels, or -1 if it is missing or new.

        A number finds the level that spells it, and the other way round.
        """
        own, distinct = pd.factorize(values if type(values) is np.ndarray else pd.Series(values))
        places = {level: place for place, level in enumerate(self.levels)}
        known = np.array([*(places.get(value, -1) for value in distinct), -1])
        if (unknown := np.flatnonzero(known[:-1] < 0)).size:
            spelled = pd.Index(as_ids(pd.Index(self.levels)))
            known[unknown] = spelled.get_indexer(as_ids(pd.Index(distinct[unknown])))
        return np.asarray(known[own])

    def known_codes(self, values: Any) -> Rows:
        """``codes``, refusing a value that is missing or new."""
        codes = self.codes(values)
        if len(unknown := pd.Series(values)[codes < 0]):
            raise BigexError(
                f"{len(unknown):,} samples have no {self.name} that was trained on: "
                f"{name_some(unknown.unique())}. Give each one of {name_some(self.levels)}."
            )
        return codes

    def numbers(self, values: Any) -> NDArray[np.float64]:
        """Each measurement, or each code, with NaN for a missing value."""
        series = pd.Series(values).astype(object)
        missing = series.isna().to_numpy()
        if len(self.levels):
            return np.where(missing, np.nan, self.codes(series))
        numbers = pd.to_numeric(series, errors="coerce").to_numpy(float, na_value=np.nan)
        if len(bad := series[~missing & ~np.isfinite(numbers)].unique()):
            raise BigexError(
                f"The covariate {self.name!r} must be a finite number, but has {name_some(bad)}. "
                "Correct those, or set them to NaN."
            )
        return np.asarray(numbers)


def _is_plain(values: NDArray[Any]) -> bool:
    """Whether there are no gaps or mixed types to see to, which would slow a small fit."""
    return pd.api.types.infer_dtype(values, skipna=False) == "string" or values.dtype.kind in "biu"
