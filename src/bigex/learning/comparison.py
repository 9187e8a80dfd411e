"""Differential expression after the steps of a recipe."""

from dataclasses import replace
from typing import Any

import pandas as pd

from bigex.errors import BigexError
from bigex.learning.recipes import Recipe
from bigex.progress import say
from bigex.stats.differential import compare_groups
from bigex.stats.groups import Groups
from bigex.steps.base import Role, roles_of
from bigex.steps.labelled import take_samples, unwrap


def for_testing(recipe: Recipe) -> Recipe:
    """The steps of a recipe that may come before a test of each gene."""
    for choice, *_ in recipe.steps:
        if Role.LEARNS_FROM_LABEL in roles_of(choice.step):
            raise BigexError(
                f"{recipe.name} has {choice.step!r}, which learns from the classes. Testing the "
                "same classes after it would give p-values that are too small. Take it out."
            )
    unscaled = [
        level for level in recipe.steps if Role.RESCALES_GENES not in roles_of(level[0].step)
    ]
    if len(unscaled) < len(recipe.steps):
        say("Left out the scaler, which changes no test and would rescale the fold changes.")
    return replace(recipe, steps=tuple(unscaled))


def compare_after(recipe: Recipe, X: Any, groups: Groups, method: str) -> pd.DataFrame:
    """Fit the recipe on the samples that are compared, and no others, and test what it gives."""
    values = unwrap(for_testing(recipe).transform(take_samples(X, groups.rows)))
    return compare_groups(values, replace(groups, codes=groups.codes[groups.rows]), method)
