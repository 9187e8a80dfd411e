"""Recipes: pipelines written as TOML, in which an argument may list several values to try."""

import inspect
import math
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import Any, Self

from sklearn.base import clone, is_classifier, is_regressor
from sklearn.utils import get_tags

from bigex.engine.budget import check_budget
from bigex.errors import BigexError, suggest
from bigex.learning.catalogue import find_estimator
from bigex.learning.scales import refuse_wrong_scale, told_scale
from bigex.stats.scale import refuse_logged, refuse_logging_twice
from bigex.steps.base import Role, Step, roles_of
from bigex.steps.blockwise import Blockwise
from bigex.steps.linear import LinearClassifier, LinearRegressor

BUILT_IN = {path.stem: path for path in sorted(Path(__file__).with_name("built_in").glob("*.toml"))}
MOST_CANDIDATES = 10_000
LARGEST_FILE = 2**24
#: scikit-learn's arguments that are lists themselves, so that only a list of lists is a search.
TAKE_LISTS = {
    *("feature_range", "quantile_range", "hidden_layer_sizes"),
    *("priors", "class_prior", "Cs", "alphas", "l1_ratios", "categorical_features"),
    *("monotonic_cst", "interaction_cst", "noise_variance_init"),
}
_WRAPPING = ("incremental", "epochs")
_EXAMPLE = 'steps = [{ name = "Log2" }, { name = "VarianceFilter", top = 2000 }]'


@dataclass(frozen=True)
class Choice:
    """An unfitted step, and the searched values that set it apart from its alternatives."""

    step: Any
    searched: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Recipe:
    """The alternatives for each transforming step, in order, and then for the model, if named."""

    name: str
    steps: tuple[tuple[Choice, ...], ...]
    models: tuple[Choice, ...]
    refuse_logged: bool = False

    @property
    def levels(self) -> tuple[tuple[Choice, ...], ...]:
        """The alternatives at each position of the whole pipeline."""
        return (*self.steps, self.models or (Choice(LinearClassifier()),))

    @property
    def n_candidates(self) -> int:
        return math.prod(map(len, self.levels))

    @property
    def kind(self) -> str | None:
        """A recipe that names a regressor takes any numbers for a measurement."""
        return "measurement" if self.models and is_regressor(self.models[0].step) else None

    def predicting(self, label: str, is_measured: bool) -> Self:
        """The recipe for an evaluation. Refuses a step that would see the label by a side door."""
        for choice in (choice for level in self.levels for choice in level):
            if Role.USES_THE_COHORT in roles_of(choice.step):
                raise BigexError(
                    f"{step_name(choice.step)} ranks each sample among those that come with it, so "
                    "a prediction would depend on the other samples, and one sample alone would "
                    f"get none worth having. Take it out of the recipe {self.name!r}: "
                    "StandardScaler also puts genes on one scale."
                )
            if label in getattr(get_tags(choice.step), "annotations", ()):
                raise BigexError(
                    f"{describe(choice.step)} reads {label!r}, which is the label. It would be "
                    "shown the answer for each tested sample, and the score would mean nothing. "
                    f"Take {label!r} out of its arguments."
                )
        if not self.models:
            linear = LinearRegressor() if is_measured else LinearClassifier()
            return replace(self, models=(Choice(linear),))
        if is_measured != is_regressor(model := self.models[0].step):
            found = "is a measurement" if is_measured else "is classes"
            raise BigexError(
                f"{label!r} {found}, which {step_name(model)} in the recipe {self.name!r} cannot "
                "predict. Leave the model out of the recipe to get the linear one"
                + (", or pass --kind classes if the numbers name classes." if is_measured else ".")
            )
        return self

    def check(self, X: Any, scale: str | None = None) -> None:
        """Refuse input that the recipe is not for. ``scale`` is that of ``X``, if it is known."""
        if self.refuse_logged:
            refuse_logged(X, f"The recipe {self.name!r}", "Use the recipe 'logged'.", scale)
        steps = [choice.step for choice, *_ in self.steps]
        refuse_logging_twice(steps, X, f"The recipe {self.name!r}", scale)
        refuse_wrong_scale(steps, X, scale)

    def transform(
        self, X: Any, y: Any = None, *, scale: str | None = None, genes: Any = None
    ) -> Any:
        """Fit every step but the model on ``X``, and give the result, lazily if ``X`` is.

        Any ``genes`` are chosen once samples are normalized, which must go by all the genes.
        """
        if varied := [name for first, *rest in self.steps if rest for name in first.searched]:
            raise BigexError(
                f"{self.name} lists several values for {varied[0]}, and only `bigex classify` can "
                "choose among them. Keep one."
            )
        steps = [told_scale(clone(choice.step), scale) for [choice] in self.steps]
        if y is None and (
            needy := [step for step in steps if Role.LEARNS_FROM_LABEL in roles_of(step)]
        ):
            raise BigexError(
                f"{step_name(needy[0])} in {self.name} learns from labels. Leave it out, or name "
                "them, as in `bigex transform --label COLUMN`."
            )
        check_budget()
        self.check(X, scale)
        normalizing = (n for n, s in enumerate(steps, 1) if Role.NORMALIZES_SAMPLES in roles_of(s))
        place = max(normalizing, default=0)
        for step in steps[:place]:
            X = step.fit_transform(X, y)
        if genes is not None:
            if not (kept := X.get_index(X.dims[1]).isin(genes.to_numpy())).any():
                raise BigexError(f"The filters of {self.name} leave none of the chosen genes.")
            X = X[:, kept]
        for step in steps[place:]:
            X = step.fit_transform(X, y)
        return X


def load_recipe(recipe: str | Path, *, seed: int = 0) -> Recipe:
    """Read a built-in recipe or a TOML file. ``seed`` is each ``random_state`` that it leaves open.

    >>> [choice.step for [choice] in load_recipe("log2").levels]
    [Log2(), LinearClassifier()]
    """
    path = BUILT_IN.get(str(recipe), Path(recipe).expanduser())
    if not path.exists() or path.is_dir():
        raise BigexError(
            f"{str(recipe)!r} is neither a file nor a built-in recipe. {suggest(recipe, BUILT_IN)}"
        )
    with path.open("rb") as file:
        content = file.read(LARGEST_FILE + 1)
    if len(content) > LARGEST_FILE:
        raise BigexError(f"{recipe} is too large to be a recipe. One reads: {_EXAMPLE}")
    try:
        document = tomllib.loads(content.decode("utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise BigexError(
            f"{recipe} is not TOML in UTF-8: {error}. A recipe reads: {_EXAMPLE}"
        ) from error
    return _parse(document, str(recipe), seed)


def _parse(document: dict[str, Any], name: str, seed: int) -> Recipe:
    known = ("steps", "refuse_logged")
    if unknown := [key for key in document if key not in known]:
        raise BigexError(f"{name} has the unknown key {unknown[0]!r}. {suggest(unknown[0], known)}")
    entries, refusing = document.get("steps"), document.get("refuse_logged", False)
    if not isinstance(entries, list):
        raise BigexError(f"{name} has no list of steps. A recipe reads: {_EXAMPLE}")
    if not isinstance(refusing, bool):
        raise BigexError(f"{name}: refuse_logged must be true or false, not {refusing!r}.")

    steps: list[tuple[Choice, ...]] = []
    models: list[Choice] = []
    for number, entry in enumerate(entries, start=1):
        try:
            choices = _choices(entry, seed)
            if is_model(choices[0].step):
                models += choices
                if is_classifier(models[0].step) != is_classifier(models[-1].step):
                    raise BigexError("A recipe tries classifiers or regressors. Keep one kind.")
            elif models:
                raise BigexError("It follows a model. Put the classifiers last, or the regressors.")
            else:
                steps.append(choices)
        except BigexError as error:
            raise BigexError(f"{name}, step {number}: {error}") from error
    if len({step_name(model.step) for model in models}) > 1 or _repeats(models):
        models = [Choice(m.step, {"classifier": describe(m.step), **m.searched}) for m in models]
    recipe = Recipe(name, tuple(steps), tuple(models), refusing)
    _limit(recipe.n_candidates)
    return recipe


def is_model(step: Any) -> bool:
    return bool(is_classifier(step) or is_regressor(step))


def step_name(step: Any) -> str:
    """The name of a step's class, or of the estimator that it wraps."""
    return type(step.estimator if isinstance(step, Blockwise) else step).__name__


def describe(step: Any) -> str:
    """A step with its arguments, on one line."""
    plain = isinstance(step, Blockwise) and not step.incremental
    return " ".join(repr(step.estimator if plain else step).split())


def _repeats(models: list[Choice]) -> bool:
    return len({repr(model.searched) for model in models}) < len(models)


def _choices(entry: Any, seed: int) -> tuple[Choice, ...]:
    if not isinstance(entry, dict) or not isinstance(entry.get("name"), str):
        raise BigexError(f"Each step is a table with a name, as in: {_EXAMPLE}")
    arguments = dict(entry)
    kind = find_estimator(arguments.pop("name"))
    _check_names(kind, arguments)
    grid = {key: values for key, values in arguments.items() if _is_search(kind, key, values)}
    if empty := [key for key, values in grid.items() if not values]:
        raise BigexError(f"The list of values for {empty[0]} is empty.")
    _limit(math.prod(map(len, grid.values())))

    choices = []
    for values in product(*grid.values()):
        chosen = dict(zip(grid, values, strict=True))
        searched = {f"{kind.__name__}.{key}": chosen[key] for key in grid if len(grid[key]) > 1}
        choices.append(Choice(_build(kind, arguments | chosen, seed), searched))
    return tuple(choices)


def _is_search(kind: Any, key: str, value: Any) -> bool:
    if key in getattr(kind, "list_arguments", TAKE_LISTS) and isinstance(value, list):
        return any(isinstance(item, list) for item in value)
    return isinstance(value, list)


def _check_names(kind: Any, arguments: dict[str, Any]) -> None:
    if kind is Blockwise:
        raise BigexError("Name the scikit-learn estimator itself: recipes wrap it in Blockwise.")
    parameters = inspect.signature(kind).parameters
    # scikit-learn's `memory` is a folder of pickles, which would be loaded.
    known = [key for key in parameters if key != "memory"]
    known += [] if issubclass(kind, Step) else _WRAPPING
    for key in arguments:
        if key not in known:
            raise BigexError(f"{kind.__name__} takes no argument {key!r}. {suggest(key, known)}")
    for key, parameter in parameters.items():
        if parameter.default is parameter.empty and key not in arguments:
            raise BigexError(f"{kind.__name__} needs the argument {key!r}.")


def _build(kind: Any, arguments: dict[str, Any], seed: int) -> Any:
    arguments = {key: tuple(v) if isinstance(v, list) else v for key, v in arguments.items()}
    if issubclass(kind, Step):
        step = kind(**arguments)
    else:
        wrapping = {key: arguments.pop(key) for key in _WRAPPING if key in arguments}
        seeded = (
            {"random_state": seed} if "random_state" in inspect.signature(kind).parameters else {}
        )
        step = Blockwise(kind(**seeded | arguments), **wrapping)
    step.check()
    if not (is_model(step) or hasattr(step, "transform")):
        raise BigexError(f"{kind.__name__} can neither transform new samples nor predict them.")
    return step


def _limit(n_candidates: int) -> None:
    if n_candidates > MOST_CANDIDATES:
        raise BigexError(
            f"The listed values make {n_candidates:,} combinations, and at most "
            f"{MOST_CANDIDATES:,} can be searched. List fewer."
        )
