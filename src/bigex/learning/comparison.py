"""The steps of a recipe, before a test of each gene."""

from dataclasses import replace
from typing import Any

from sklearn.utils import get_tags

from bigex.errors import BigexError
from bigex.learning.recipes import Recipe
from bigex.progress import say
from bigex.stats.preparation import logarithm_of
from bigex.stats.scale import HOLDS, Scale
from bigex.steps.base import Role, roles_of
from bigex.steps.filters import GeneFilter

_INSTEAD = "Leave out --recipe, and the default does what these values need."


def for_testing(recipe: Recipe, by: str) -> Recipe:
    """The steps of a recipe that may come before a test of ``by``."""
    for step in (choice.step for choice, *_ in recipe.steps):
        if Role.LEARNS_FROM_LABEL in roles_of(step):
            raise BigexError(
                f"{recipe.name} has {step!r}, which learns from the classes. Testing the "
                "same classes after it would give p-values that are too small. Take it out."
            )
        if by in getattr(get_tags(step), "annotations", ()) and not isinstance(step, GeneFilter):
            raise BigexError(
                f"{recipe.name} has {step!r}, which changes the values knowing {by!r}. Testing "
                "that after it would give p-values that are too small. Take it out, and name any "
                "batch in --covariates."
            )
    unscaled = [
        level for level in recipe.steps if Role.RESCALES_GENES not in roles_of(level[0].step)
    ]
    if len(unscaled) < len(recipe.steps):
        say("Left out the scaler, which changes no test and would rescale the fold changes.")
    return replace(recipe, steps=tuple(unscaled))


def logs_by(recipe: Recipe, X: Any, scale: Scale) -> Any:
    """Fit the recipe, unless it would leave values unlogged or sequencing depth in them."""
    roles = {role for choice, *_ in recipe.steps for role in roles_of(choice.step)}
    logarithm = logarithm_of(X) if scale == "log" and Role.LOGS not in roles else None
    start = f"The matrix holds {logarithm or HOLDS[scale]}, and the recipe {recipe.name!r} does not"
    if scale != "log" and Role.LOGS not in roles:
        raise BigexError(f"{start} log them, as the tests need. {_INSTEAD}")
    if (scale == "counts" or logarithm) and Role.NORMALIZES_SAMPLES not in roles:
        raise BigexError(
            f"{start} normalize them, so the tests would find sequencing depth. {_INSTEAD}"
        )
    return recipe.transform(X, scale=scale)
