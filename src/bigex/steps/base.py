"""What every step shares: the scikit-learn contract, and matching genes by id."""

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from enum import Enum, auto
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from pandas.api.types import is_list_like
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted

from bigex.engine.budget import check_budget
from bigex.errors import BigexError, suggest
from bigex.progress import doing
from bigex.steps.ids import Ids, gene_positions
from bigex.steps.labelled import Labelled, unwrap

_FITTED = re.compile(r"[a-z][a-z0-9_]*_")


class Role(Enum):
    """What a step does, for the recipes, reports and checks that must know."""

    LOGS = auto()
    NORMALIZES_SAMPLES = auto()
    RESCALES_GENES = auto()
    LEARNS_FROM_LABEL = auto()
    #: A sample's result depends on the others that are transformed with it.
    USES_THE_COHORT = auto()


@dataclass(slots=True)
class StepTags(Tags):  # type: ignore[misc]
    """scikit-learn's tags, with what a step does and the sample annotations that it reads."""

    roles: frozenset[Role] = frozenset()
    annotations: tuple[str, ...] = ()


def roles_of(estimator: Any) -> frozenset[Role]:
    return getattr(get_tags(estimator), "roles", frozenset())


class Step(BaseEstimator):  # type: ignore[misc]
    """An estimator that remembers its genes. A subclass declares itself, and learns in ``_fit``."""

    #: The dims of the fitted arrays that kernels index. Loading a model checks their lengths.
    fitted_dims: ClassVar[Mapping[str, tuple[str, ...]]] = {}
    roles: ClassVar[Collection[Role]] = ()
    #: The arguments that name sample annotations, which ``_fit`` finds in ``data.annotation``.
    annotation_arguments: ClassVar[tuple[str, ...]] = ()
    #: The arguments that are lists themselves, and so no search in a recipe.
    list_arguments: ClassVar[tuple[str, ...]] = ()
    #: Whether the step learns nothing, and so works before ``fit``.
    _stateless: ClassVar[bool] = False
    _takes_missing: ClassVar[bool] = True
    _takes_negative: ClassVar[bool] = True

    n_features_in_: int
    feature_names_in_: Ids

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from ``X``, of shape (samples, genes)."""
        self._learn(X, y)
        return self

    def _learn(self, X: Any, y: Any) -> Labelled:
        """Fit, and give the unwrapped input, with whatever fitting found out about it."""
        with self._fitting(X) as data:
            self._fit(data, y)
        return data

    @contextmanager
    def _fitting(self, X: Any) -> Iterator[Labelled]:
        """A fit that fails leaves the step unfitted, and not with one fit's genes and another's
        statistics.
        """
        self._forget()
        try:
            with doing(f"Fitting {type(self).__name__}"):
                yield self._remember(X)
        except BaseException:
            self._forget()
            raise

    def _forget(self) -> None:
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)

    def check(self) -> None:
        """Refuse arguments that cannot work."""

    @property
    def annotations(self) -> tuple[str, ...]:
        """The names of the sample annotations that the step reads."""
        given = (getattr(self, argument) for argument in self.annotation_arguments)
        listed = (value if is_list_like(value) else [value] for value in given)
        return tuple(name for names in listed for name in names if isinstance(name, str))

    def get_state(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """The arguments and the fitted attributes, which are all that saving keeps."""
        fitted = {name: value for name, value in vars(self).items() if _FITTED.fullmatch(name)}
        return self.get_params(deep=False), fitted

    def set_state(self, fitted: Mapping[str, Any]) -> Self:
        """Raises ``ValueError`` for what no fit gives, since compiled kernels check no bounds."""
        self.check()
        if odd := [name for name in fitted if not _FITTED.fullmatch(name)]:
            raise ValueError(f"{type(self).__name__} cannot have the attribute {odd[0]!r}")
        self.__dict__.update(fitted)
        declared, lengths = (
            {"feature_names_in_": ("gene",)},
            {"gene": vars(self).get("n_features_in_")},
        )
        for kind in type(self).__mro__:
            declared |= vars(kind).get("fitted_dims", {})
        for name in declared.keys() & fitted.keys():
            dims, shape = declared[name], np.shape(fitted[name])
            if len(dims) != len(shape) or shape != tuple(map(lengths.setdefault, dims, shape)):
                raise ValueError(f"the {name} of {type(self).__name__} has the wrong shape")
        return self

    def _fit(self, data: Labelled, y: Any) -> None:
        """Set the fitted attributes."""

    def _remember(self, X: Any) -> Labelled:
        self.check()
        data = unwrap(X, self.annotations)
        if not isinstance(data.values, np.ndarray):
            check_budget()
        self.n_features_in_ = data.values.shape[1]
        if data.genes is not None:
            self.feature_names_in_ = data.genes.copy()
        return data

    def _match(self, X: Any) -> Labelled:
        """Unwrap ``X``, with the genes that were seen in ``fit``, in their order."""
        data, fitted = unwrap(X, self.annotations), getattr(self, "feature_names_in_", None)
        if self._stateless:
            self.check()
        if not hasattr(self, "n_features_in_"):
            check_is_fitted(self)
            return data
        if fitted is not None and data.genes is not None:
            if np.array_equal(data.genes, fitted):
                return data
            return data.select(gene_positions(fitted, data.genes, type(self).__name__))
        if data.values.shape[1] != self.n_features_in_:
            raise BigexError(
                f"X has {data.values.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input. With no ids, genes match by position."
            )
        return data

    def _names_in(self, given: Any = None) -> Ids:
        """The ids of the genes that were seen in ``fit``, else those given, else numbered ones."""
        names = getattr(self, "feature_names_in_", given)
        if names is None:
            names = [f"x{column}" for column in range(self.n_features_in_)]
        return np.array(names, dtype=object)

    def _need_number(
        self, name: str, least: float = -np.inf, most: float = np.inf, *, whole: bool = False
    ) -> None:
        value = getattr(self, name)
        number = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
        if not (number and least <= value <= most):
            kind = "a whole number" if whole else "a number"
            kind += f" of at least {least:g}" if least > -np.inf else ""
            kind += f" and at most {most:g}" if most < np.inf else ""
            raise BigexError(f"{type(self).__name__} needs {kind} as {name}, not {value!r}.")

    def _need_range(self) -> None:
        """Check the arguments ``min`` and ``max``, either of which may be None."""
        if self.min is not None:
            self._need_number("min")
        if self.max is not None:
            self._need_number("max", -np.inf if self.min is None else self.min)

    def _need_flag(self, name: str) -> None:
        if (value := getattr(self, name)) not in (False, True):
            raise BigexError(f"{name} must be true or false, not {value!r}.")

    def _need_choice(self, name: str, *choices: str) -> None:
        if (value := getattr(self, name)) not in choices:
            raise BigexError(
                f"{type(self).__name__} has no {name}={value!r}. {suggest(value, choices)}"
            )

    def __sklearn_tags__(self) -> Tags:
        tags = self._declared(super().__sklearn_tags__(), self.roles)
        tags.requires_fit = not self._stateless
        tags.target_tags.required = Role.LEARNS_FROM_LABEL in self.roles
        tags.input_tags.allow_nan = self._takes_missing
        tags.input_tags.positive_only = not self._takes_negative
        return tags

    def _declared(self, plain: Tags, roles: Collection[Role]) -> StepTags:
        plain.input_tags.sparse = True
        given = {name: getattr(plain, name) for name in Tags.__slots__}
        return StepTags(**given, roles=frozenset(roles), annotations=self.annotations)


class Transformer(TransformerMixin, Step, auto_wrap_output_keys=None):  # type: ignore[misc,call-arg]
    """A step whose output is of the same kind as its input. A subclass gives ``_transform``.

    scikit-learn's ``set_output`` would load a lazy result whole, so it has no effect here.
    """

    def __init_subclass__(cls) -> None:
        super().__init_subclass__(auto_wrap_output_keys=None)

    def transform(self, X: Any) -> Any:
        """Apply the step. Lazy input gives a lazy result, and is not read."""
        return self._transform(self._match(X))

    def _transform(self, data: Labelled) -> Any:
        raise NotImplementedError

    def set_output(self, *, transform: str | None = None) -> Self:
        """Change nothing: a DataFrame already comes back as a DataFrame."""
        return self

    def get_feature_names_out(self, input_features: Any = None) -> Ids:
        """The ids of the columns that ``transform`` gives."""
        check_is_fitted(self, "n_features_in_")
        return self._names_in(input_features)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
