"""The steps that ``classify`` takes when it is given no recipe."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bigex.engine.bands import collect, most_rows, take_rows
from bigex.learning.batches import with_combat
from bigex.learning.recipes import Choice, Recipe, load_recipe
from bigex.stats.scale import Scale, decide_scale
from bigex.steps.base import Role, roles_of
from bigex.steps.filters import PrevalenceFilter
from bigex.steps.labelled import unwrap
from bigex.steps.values import Clip, MeanImputer

#: In a smaller panel, a sample's total or its ranks are part of what tells classes apart.
LEAST_NORMALIZED = 50
#: The samples whose negative values are looked at.
SURVEYED = 32
#: With this share of negative values they are an array's noise, and with that, data is centred.
NOISY, CENTRED = 0.01, 0.4


def settled_recipe(
    named: Recipe | None, X: Any, scale: str | None, batch: str | None, keep: Sequence[str] = ()
) -> tuple[Recipe, Scale]:
    """The named recipe or the default, with ComBat for any ``batch``, and the scale of ``X``."""
    found = decide_scale(X, scale)
    recipe = named or default_recipe(X, found)
    return recipe if batch is None else with_combat(recipe, X, batch, keep=keep, scale=scale), found


def default_recipe(X: Any, scale: Scale) -> Recipe:
    """``logged`` for log values. Else ``rnaseq``, with a floor for intensities and an imputer.

    >>> [choice.step for [choice] in default_recipe([[-20.5, 300, 75, 0]], "linear").steps]
    [Clip(min=20.0), Log2(), VarianceFilter(top=2000), MeanImputer(), StandardScaler()]
    """
    values, floor = unwrap(X).values, 0.0
    if scale == "linear":
        n = min(len(values), SURVEYED, most_rows(values))
        few = collect(take_rows(values, np.linspace(0, len(values) - 1, n).astype(np.intp)))
        negative = few[few < 0]
        if len(negative) > CENTRED * few.size:
            scale = "log"
        elif len(negative) > NOISY * few.size:
            # Values within the noise of zero would have the largest variances once logged.
            floor = float(f"{-np.median(negative):.2g}")

    recipe = load_recipe("logged" if scale == "log" else "rnaseq")
    steps = [choice.step for [choice] in recipe.steps]
    if scale != "log":
        steps.insert(-1, MeanImputer())
    if scale == "linear":
        steps.insert(0, Clip(min=floor))
    if values.shape[1] < LEAST_NORMALIZED or "component" in getattr(X, "dims", ()):
        steps = [step for step in steps if not _compares_genes(step)]
    return replace(recipe, name="auto", steps=tuple((Choice(step),) for step in steps))


def _compares_genes(step: Any) -> bool:
    """The filter's threshold is in counts per million, so it goes with the normalizers."""
    return Role.NORMALIZES_SAMPLES in roles_of(step) or isinstance(step, PrevalenceFilter)
