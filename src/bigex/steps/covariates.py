"""Sample annotations as features beside the genes."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from bigex.engine.bands import map_bands
from bigex.errors import BigexError, name_some, suggest
from bigex.kernels.covariates import append_encoded
from bigex.progress import say
from bigex.steps.annotations import coordinate
from bigex.steps.base import Transformer
from bigex.steps.ids import Ids, as_text


class AddCovariates(Transformer):
    """Append the sample annotations named in ``columns`` as features. No pass.

    They are a DataArray's coordinates, or a DataFrame's columns or index levels. A number is
    appended as it is. Text becomes a 0/1 feature, such as ``race_white``, for each of its sorted
    training ``levels_`` but the first. A level that ``fit`` never saw is 0 in all of them, and a
    missing value is NaN.

    >>> X = pd.DataFrame({"TP53": [5.0, 7.0], "sex": ["M", "F"], "age": [61, 48]})
    >>> AddCovariates(["age", "sex"]).fit_transform(X)
       TP53   age  sex_M
    0   5.0  61.0    1.0
    1   7.0  48.0    0.0
    """

    def __init__(self, columns: str | list[str]) -> None:
        self.columns = columns

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the levels of each annotation that is text."""
        with self._fitting(self._genes(X)):
            self.levels_ = [_levels(_annotation(X, name)) for name in self._names]
            names = pd.Index(self.get_feature_names_out())
            if len(taken := names[self.n_features_in_ :].intersection(names[names.duplicated()])):
                raise BigexError(f"Two features would be called {name_some(taken)}. Rename one.")
        return self

    def transform(self, X: Any) -> Any:
        """Append the features. Lazy input gives a lazy result, and is not read."""
        data = self._match(self._genes(X))
        annotations = zip((_annotation(X, name) for name in self._names), self.levels_, strict=True)
        codes = np.column_stack([_encode(values, levels) for values, levels in annotations])
        names = self.get_feature_names_out(data.genes)
        n_levels = np.array([len(levels) for levels in self.levels_])
        values = map_bands(append_encoded, data.values, codes, width=len(names), n_levels=n_levels)
        dim = data.original.dims[1] if hasattr(data.original, "coords") else "gene"
        return data.wrap_features(values, dim, names)

    def get_feature_names_out(self, input_features: Any = None) -> Ids:
        """The ids of the genes, followed by those of the new features."""
        check_is_fitted(self, "levels_")
        names = list(super().get_feature_names_out(input_features))
        for name, levels in zip(self._names, self.levels_, strict=True):
            names += [f"{name}_{level}" for level in levels[1:]] if len(levels) else [name]
        return np.array(names, dtype=object)

    @property
    def _names(self) -> list[str]:
        names = list(self.columns) if pd.api.types.is_list_like(self.columns) else [self.columns]
        texts = [name for name in names if isinstance(name, str)]
        if not names or texts != names:
            raise BigexError(f"AddCovariates needs a list of column names, not {self.columns!r}.")
        return texts

    def _genes(self, X: Any) -> Any:
        return X.drop(columns=self._names, errors="ignore") if isinstance(X, pd.DataFrame) else X


def _annotation(X: Any, name: str) -> pd.Series:
    if isinstance(X, pd.DataFrame):
        if name not in (known := [*filter(None, X.index.names), *X.columns]):
            raise BigexError(f"The samples have no column {name!r}. {suggest(name, known)}")
        return X[name] if name in X.columns else X.index.get_level_values(name).to_series()
    if not hasattr(X, "coords"):
        raise BigexError(
            f"A plain array has no annotation {name!r}. Give AddCovariates a DataArray with that "
            "coordinate, or a DataFrame with that column."
        )
    return pd.Series(coordinate(X, name).to_numpy(), name=name)


def _levels(values: pd.Series) -> Ids:
    """The sorted levels of text, or none for numbers."""
    present = values.dropna().infer_objects()
    if present.empty:
        raise BigexError(f"No training sample has a value for {values.name!r}. Leave it out.")
    if pd.api.types.is_numeric_dtype(present):
        return np.array([], dtype=object)
    return np.array(sorted({as_text(value) for value in present.unique()}), dtype=object)


def _encode(values: pd.Series, levels: Ids) -> NDArray[np.float64]:
    """Each number, or the position of each level, with -1 for a new one and NaN for a gap."""
    missing, values = values.isna().to_numpy(), values.astype(object)
    if not len(levels):
        numbers = pd.to_numeric(values, errors="coerce").to_numpy(float, na_value=np.nan)
        if len(bad := values[~missing & ~np.isfinite(numbers)].unique()):
            raise BigexError(
                f"The covariate {values.name!r} must be a finite number, but has {name_some(bad)}. "
                "Correct those, or set them to NaN."
            )
        return np.asarray(numbers)
    positions = pd.Index(levels).get_indexer(values.map(as_text))
    if len(new := values[~missing & (positions < 0)]):
        say(
            f"{len(new):,} samples have a level of {values.name!r} that no training sample had: "
            f"{name_some(new.unique())}. They are encoded like {levels[0]!r}, the first level."
        )
    return np.where(missing, np.nan, positions)
