"""Sample annotations as features beside the genes."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from bigex.engine.bands import map_bands
from bigex.errors import BigexError, name_some
from bigex.kernels.covariates import append_encoded
from bigex.progress import say
from bigex.steps.base import Transformer
from bigex.steps.factors import Factor
from bigex.steps.ids import Ids
from bigex.steps.labelled import Labelled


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

    annotation_arguments = list_arguments = ("columns",)

    def __init__(self, columns: str | list[str]) -> None:
        self.columns = columns

    def get_feature_names_out(self, input_features: Any = None) -> Ids:
        """The ids of the genes, followed by those of the new features."""
        check_is_fitted(self, "levels_")
        added = (name for factor in self._factors for name in factor.feature_names)
        return np.array([*super().get_feature_names_out(input_features), *added], dtype=object)

    def check(self) -> None:
        given = self.columns if pd.api.types.is_list_like(self.columns) else [self.columns]
        if not self.annotations or len(self.annotations) < len(given):
            raise BigexError(f"AddCovariates needs a list of column names, not {self.columns!r}.")

    def _fit(self, data: Labelled, y: Any) -> None:
        self.levels_ = []
        for name in self.annotations:
            if (values := data.annotation(name)).isna().all():
                raise BigexError(f"No training sample has a value for {name!r}. Leave it out.")
            self.levels_.append(Factor.fit(values, as_classes=False).levels)
        names = pd.Index(self.get_feature_names_out())
        if len(taken := names[self.n_features_in_ :].intersection(names[names.duplicated()])):
            raise BigexError(f"Two features would be called {name_some(taken)}. Rename one.")

    def _transform(self, data: Labelled) -> Any:
        codes = np.column_stack([_encoded(f, data.annotation(f.name)) for f in self._factors])
        names = self.get_feature_names_out(data.genes)
        n_levels = np.array([len(levels) for levels in self.levels_])
        values = map_bands(append_encoded, data.values, codes, width=len(names), n_levels=n_levels)
        return data.wrap_features(values, None, names)

    @property
    def _factors(self) -> list[Factor]:
        return list(map(Factor, self.annotations, self.levels_))


def _encoded(factor: Factor, values: pd.Series) -> NDArray[np.float64]:
    numbers = factor.numbers(values)
    if len(factor.levels) and len(new := values[numbers < 0]):
        say(
            f"{len(new):,} samples have a level of {factor.name!r} that no training sample had: "
            f"{name_some(new.unique())}. They are encoded like the first, {factor.levels[0]!r}."
        )
    return numbers
