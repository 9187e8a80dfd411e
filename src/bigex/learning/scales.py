"""The steps that would give a wrong answer on the scale that reaches them."""

from collections.abc import Sequence
from typing import Any

from bigex.stats.scale import find_scale, require_scale
from bigex.steps.base import Role, roles_of
from bigex.steps.batches.combat import ComBat
from bigex.steps.batches.correction import Correction
from bigex.steps.blockwise import Blockwise
from bigex.steps.expression import ExpressionFilter

#: What gives values that ComBat can take as normal.
RESHAPING = frozenset({Role.LOGS, Role.USES_THE_COHORT})


def refuse_wrong_scale(steps: Sequence[Any], X: Any, given: str | None) -> None:
    """Look at the steps that come before any logging. Another library's step may log too."""
    for step in steps:
        if roles_of(step) & RESHAPING or isinstance(step, Blockwise):
            return
        if isinstance(step, ComBat) and not step.scale:
            advice = "Use a recipe that logs first, such as 'tmm' for counts or 'log2' for TPM."
            require_scale(find_scale(X, given), ["log"], "ComBat", advice)
        if isinstance(step, ExpressionFilter) and step.min_count:
            advice = "Its threshold is in reads: give it the counts, or use PrevalenceFilter."
            require_scale(find_scale(X, given), ["counts"], "ExpressionFilter", advice)


def told_scale(step: Any, scale: str | None) -> Any:
    """A correction looks at its values, unless it is told that they are logged."""
    is_told = scale == "log" and isinstance(step, Correction)
    return step.set_params(scale=scale) if is_told else step
