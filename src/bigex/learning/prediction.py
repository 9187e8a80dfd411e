"""Applying a model to a new cohort, and saying where it is not to be trusted."""

from collections.abc import Sequence
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from bigex.engine.bands import collect, take_rows
from bigex.engine.budget import check_budget
from bigex.errors import BigexError
from bigex.learning.alignment import align
from bigex.learning.saved.models import load_model, steps_of
from bigex.learning.verdicts import ask, staged
from bigex.progress import say
from bigex.stats.scale import HOLDS, Scale, find_scale, require_scale
from bigex.steps.base import Role, roles_of
from bigex.steps.familiarity import Familiarity
from bigex.steps.ids import index_along
from bigex.steps.labelled import take_samples, unwrap

#: Fewer samples have no means and deviations worth the name.
LEAST_RECENTERED = 5
#: The samples on which a model's steps are shown another scale.
TRIED = 4


def predict(
    model: Any,
    X: Any,
    *,
    recenter: bool = False,
    scale: str | None = None,
    fill: float | None = None,
    min_overlap: float | None = None,
) -> pd.DataFrame:
    """What ``bigex predict`` writes: a row for each sample of ``X``.

    The columns are ``predicted``, its ``probability``, the ``runner_up``, its
    ``runner_up_probability``, and ``unfamiliar``: whether the sample lies further from the training
    data than held-out training samples do. A regression has the first and the last.

    Parameters
    ----------
    model
        A fitted pipeline or step, or the path of a saved one.
    recenter
        Standardize each gene by this cohort's own mean and deviation, in place of the training
        set's. It is for another platform, and assumes a similar mix of classes.
    scale
        What ``X`` holds, if not what it is found to. A model refuses a scale that is not its own,
        unless its steps undo the difference.
    fill, min_overlap
        As in ``align``.

    Examples
    --------
    >>> import bigex as bx
    >>> from sklearn.pipeline import make_pipeline
    >>> X = bx.simulate(100, 200, random_state=0)
    >>> model = make_pipeline(bx.Log2(), bx.StandardScaler(), bx.LinearClassifier())
    >>> list(predict(model.fit(X, X["family"]), X))
    ['predicted', 'probability', 'runner_up', 'runner_up_probability', 'unfamiliar']
    """
    check_budget()
    model = load_model(model) if isinstance(model, str | PathLike) else model
    *steps, final = steps_of(model)
    if not hasattr(final, "predict"):
        raise BigexError(
            "This model transforms and does not predict. Apply it in Python, with "
            "bigex.load_model(path).transform(X)."
        )
    features = X
    if unwrap(X).genes is not None or fill is not None:
        features = align(X, model, fill=fill, min_overlap=min_overlap)
    _check_scale(getattr(model, "about_", {}), steps, X, features, scale)

    own = _own_scaler(steps, len(unwrap(X).values)) if recenter else None
    for step in steps:
        features = clone(step).fit_transform(features) if step is own else step.transform(features)
    features = staged(features) if hasattr(features, "dims") else features
    table = ask(final, features).table.assign(unfamiliar=_unfamiliar(final, features, recenter))
    ids = index_along(unwrap(X).original, 0)
    return table if ids is None else table.set_axis(ids)


def _check_scale(
    about: dict[str, Any], steps: Sequence[Any], X: Any, aligned: Any, given: str | None
) -> None:
    """A model that was not told its scale still knows, if it logs, that it was not given logs."""
    logs = about.get("refuse_logged") or any(Role.LOGS in roles_of(step) for step in steps)
    allowed: list[Scale] = ["counts", "linear"] if logs else list(HOLDS)
    allowed = [about["scale"]] if about.get("scale") in HOLDS else allowed
    if len(allowed) == len(HOLDS) or (scale := find_scale(X, given)) in allowed:
        return
    refused = scale == "log" and about.get("refuse_logged")
    if refused or not _is_undone(steps, aligned, scale, allowed[0]):
        advice = "Its steps do not undo that: give it values on the scale that it was trained on."
        require_scale(scale, allowed, "The model", advice)
    say(f"The model was trained on another scale than these {HOLDS[scale]}, which its steps undo.")


def _is_undone(steps: Sequence[Any], X: Any, scale: Scale, trained: Scale) -> bool:
    """Whether some step gives a few samples the same values, were they on the model's scale."""
    data = unwrap(X)
    rows = np.arange(min(len(data.values), TRIED))
    values, few = collect(take_rows(data.values, rows)).astype(float), take_samples(X, rows)
    if scale == "log":
        moved = np.exp2(values.clip(max=1000))
    else:  # counts and linear values differ in each sample's total
        moved = np.arcsinh(values) if trained == "log" else 8 * values
    sides = [unwrap(few).wrap(side) for side in (values, moved)]
    try:
        for step in steps:
            sides = [step.transform(side) for side in sides]
            ours, theirs = (np.nan_to_num(np.asarray(side, float)) for side in sides)
            if np.abs(ours - theirs).max() <= 0.01 * ours.std():
                return True
    except BigexError:
        pass
    return False


def _own_scaler(steps: Sequence[Any], n_samples: int) -> Any:
    """The step that is fitted again on the new cohort."""
    scalers = [step for step in steps if Role.RESCALES_GENES in roles_of(step)]
    if not scalers:
        raise BigexError(
            "Recentering fits the model's scaler on the new cohort, and this model has none. Train "
            "one with StandardScaler among its steps, as the default has."
        )
    if n_samples < LEAST_RECENTERED:
        raise BigexError(
            f"Recentering takes each gene's mean and deviation from the cohort, which needs at "
            f"least {LEAST_RECENTERED} samples of mixed classes, but there are {n_samples}."
        )
    say(
        "Standardizing by this cohort's own genes, which assumes the training set's mix of classes."
    )
    return scalers[0]


def _unfamiliar(model: Any, features: Any, recentered: bool) -> Any:
    familiarity = getattr(model, "familiarity_", None)
    if familiarity is None and hasattr(model, "training_") and model.n_samples_fit_ > 1:
        familiarity = Familiarity().fit(model.training_.matrix, model.codes_)
    if familiarity is None:
        say("This model has no record of its training data, so no sample is marked unfamiliar.")
        return None
    flags = familiarity.predict(unwrap(features).values)
    if flags.any():
        advice = " If they are from another platform, try --recenter (recenter=True in Python)."
        say(
            f"{flags.sum():,} of {len(flags):,} samples are unfamiliar: they are unlike the "
            "training data, so their predictions are not to be trusted."
            + (advice if flags.mean() > 0.5 and not recentered else "")
            + " About 1 in 40 are flagged by chance." * bool(flags.mean() < 0.1)
        )
    return flags
