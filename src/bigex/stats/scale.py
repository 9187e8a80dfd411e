"""The scale of a matrix: counts, log values, or linear values such as TPM and intensities."""

import operator
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np

from bigex.engine.bands import collect, take_rows
from bigex.engine.reductions import reduce
from bigex.errors import BigexError, suggest
from bigex.kernels.reductions import Reduction
from bigex.kernels.scales import LARGEST_LOGGED, Seen, survey
from bigex.kernels.scales import Scale as Scale
from bigex.progress import doing, say
from bigex.steps.base import Role, roles_of
from bigex.steps.labelled import unwrap
from bigex.store.chunks import recorded_scale

#: What a matrix on each scale is said to hold.
HOLDS: dict[Scale, str] = {"counts": "counts", "log": "log values", "linear": "linear values"}
_EVIDENCE: dict[Scale, str] = {
    "counts": "",
    "log": f", as none is above {LARGEST_LOGGED}",
    "linear": ", such as TPM or intensities",
}
_OVERRIDE = "If that is not its scale, pass --scale (scale= in Python)."


def find_scale(X: Any, given: str | None = None) -> Scale:
    """The scale of a matrix of any kind, unless one is ``given``.

    ``"counts"`` are whole numbers with none negative, or a column that its tool calls counts.
    Other values are ``"log"`` if none is above 50, and else ``"linear"``. A store that knows its
    scale is not read, and nor is a selection from one. Otherwise the first sample often shows
    that values are linear, and the other answers take one pass.

    >>> find_scale([[0, 7]]), find_scale([[0.5, 7]]), find_scale([[0.5, 700]])
    ('counts', 'log', 'linear')
    """
    if given is not None:
        if given not in HOLDS:
            raise BigexError(f"There is no scale {given!r}. {suggest(given, HOLDS)}")
        return given
    return _find(X, Seen.LARGE | Seen.NO_COUNT)


def _find(X: Any, enough: Seen) -> Scale:
    """Reads no further than the first sample, if that shows ``enough``."""
    values = unwrap(X).values
    if recorded := recorded_scale(values):
        return find_scale(X, recorded)
    seen = survey(collect(take_rows(values, np.arange(1))))
    if enough not in seen:
        with doing("Finding the scale"):
            seen = reduce(Reduction(survey, operator.or_, 0, whole_samples=True), values, seen=seen)
    return seen.scale()


def decide_scale(X: Any, given: str | None = None) -> Scale:
    """``find_scale``, which says in one line what it found."""
    scale = find_scale(X, given)
    if given is None:
        say(f"The matrix holds {HOLDS[scale]}{_EVIDENCE[scale]}.")
    return scale


def require_scale(scale: Scale, allowed: Collection[Scale], who: str, advice: str) -> None:
    """Refuse work that would give a wrong answer on this scale. ``who`` starts the sentence."""
    if scale not in allowed:
        needed = " or ".join(HOLDS[one] for one in allowed)
        found = "looks logged already" if scale == "log" else f"holds {HOLDS[scale]}"
        raise BigexError(
            f"{who} is for {needed}, but this matrix {found}{_EVIDENCE[scale]}. {advice} "
            f"{_OVERRIDE}"
        )


def refuse_logged(X: Any, who: str, advice: str, given: str | None = None) -> None:
    """Refuse log values. One value above 50 settles that, so the first sample usually does."""
    scale = find_scale(X, given) if given else _find(X, Seen.LARGE)
    require_scale(scale, ("counts", "linear"), who, advice)


def refuse_logging_twice(steps: Iterable[Any], X: Any, who: str, given: str | None = None) -> None:
    """Refuse steps that log what is logged already. ``X`` is looked at only if one of them logs."""
    logging = [step for step in steps if Role.LOGS in roles_of(step)]
    if len(logging) > 1:
        raise BigexError(f"{who} logs twice, in {logging[0]!r} and {logging[1]!r}. Keep one.")
    if logging:
        advice = f"{logging[0]!r} would log it twice: take that out, or use the recipe 'logged'."
        refuse_logged(X, who, advice, given)
