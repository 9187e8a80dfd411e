"""``--batch``: ComBat, at its place in a recipe."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from bigex.errors import BigexError
from bigex.learning.recipes import Choice, Recipe, step_name
from bigex.learning.scales import RESHAPING, told_scale
from bigex.progress import say
from bigex.steps.base import Role, roles_of
from bigex.steps.batches.combat import ComBat
from bigex.steps.labelled import coordinate


def with_combat(
    recipe: Recipe, X: Any, batch: str, *, keep: Sequence[str] = (), scale: str | None = None
) -> Recipe:
    """The recipe with ComBat after every step that logs or normalizes samples.

    Genes are then filtered by their variance, and scaled, with the batches taken out. ``scale``
    is the user's word for that of ``X``.
    """
    coordinate(X, batch)
    levels = [[choice.step for choice in level] for level in recipe.steps]
    if any(isinstance(step, ComBat) for steps in levels for step in steps):
        raise BigexError(f"The recipe {recipe.name!r} has ComBat already. Leave out --batch.")
    roles = [frozenset().union(*map(roles_of, steps)) for steps in levels]
    earlier = RESHAPING | {Role.NORMALIZES_SAMPLES}
    place = max((at + 1 for at, own in enumerate(roles) if own & earlier), default=0)
    (step := told_scale(ComBat(batch, keep=tuple(keep)), scale)).check()
    where = f"after {step_name(levels[place - 1][0])}" if place else "first"
    say(f"ComBat corrects for {batch}, {where}.")
    return replace(recipe, steps=(*recipe.steps[:place], (Choice(step),), *recipe.steps[place:]))
