"""``--batch``: ComBat, at its place in a recipe."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from bigex.errors import BigexError
from bigex.learning.recipes import Choice, Recipe, step_name
from bigex.progress import say
from bigex.stats.scale import find_scale, require_scale
from bigex.steps.base import Role, roles_of
from bigex.steps.batches.combat import ComBat
from bigex.steps.labelled import coordinate

#: What gives values that ComBat can take as normal.
_RESHAPING = {Role.LOGS, Role.USES_THE_COHORT}


def with_combat(
    recipe: Recipe, X: Any, batch: str, *, keep: Sequence[str] = (), scale: str | None = None
) -> Recipe:
    """The recipe with ComBat after every step that logs or normalizes samples.

    Genes are then filtered by their variance, and scaled, with the batches taken out.
    """
    coordinate(X, batch)
    levels = [[choice.step for choice in level] for level in recipe.steps]
    if any(isinstance(step, ComBat) for steps in levels for step in steps):
        raise BigexError(f"The recipe {recipe.name!r} has ComBat already. Leave out --batch.")
    roles = [frozenset().union(*map(roles_of, steps)) for steps in levels]
    if not any(own & _RESHAPING for own in roles):
        advice = "Use a recipe that logs, such as 'tmm' for counts or 'log2' for TPM."
        require_scale(find_scale(X, scale), ["log"], "ComBat", advice)
    earlier = _RESHAPING | {Role.NORMALIZES_SAMPLES}
    place = max((at + 1 for at, own in enumerate(roles) if own & earlier), default=0)
    (step := ComBat(batch, keep=tuple(keep))).check()
    where = f"after {step_name(levels[place - 1][0])}" if place else "first"
    say(f"ComBat corrects for {batch}, {where}.")
    return replace(recipe, steps=(*recipe.steps[:place], (Choice(step),), *recipe.steps[place:]))
