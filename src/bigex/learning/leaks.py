"""The ways in which a step that reads annotations could pass the label to a tested sample."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components
from sklearn.utils import get_tags

from bigex.errors import BigexError, name_some
from bigex.learning.recipes import Recipe, describe
from bigex.learning.splitter import Splitter
from bigex.progress import say
from bigex.steps.annotations import complete_annotation
from bigex.steps.batches.correction import Correction
from bigex.steps.labelled import unwrap

#: A tested sample is corrected by the mean of its batch's training samples, and so leans away from
#: them. Where batches are balanced, their labels lean away from its own too, and noise seems to
#: predict: 0.9 for two classes in batches of 2, 0.6 in batches of 10, and about 0.5 from this size.
LEAST_SPLIT = 25
#: The largest share of the samples that may have to stay together.
MOST_TOGETHER = 0.8


def batches_of(recipe: Recipe, X: Any) -> dict[str, pd.Series]:
    """Each annotation that the recipe corrects for class by class, if it has several."""
    steps = (choice.step for level in recipe.steps for choice in level)
    data = unwrap(X)
    names = (name for s in steps if isinstance(s, Correction) for name in s.batch_names(data))
    found = {name: complete_annotation(data, name) for name in names}
    return {name: values for name, values in found.items() if values.nunique() > 1}


def refuse_batches_of_label(batches: dict[str, pd.Series], label: str, y: Any) -> None:
    """Refuse a batch that decides the label, since correcting for it takes the label out."""
    for name, values in batches.items():
        if _decides(values, y):
            raise BigexError(
                f"{name!r} is confounded with the label {label!r}: every batch has one value of "
                "it, so a correction would take the label out, or give it away. Do not correct for "
                "it, and mind that the model may then tell the batches apart and not the label."
            )


def refuse_stand_ins(recipe: Recipe, X: Any, label: str, y: Any) -> None:
    """Refuse a step that reads the label under another name, or a finer division of it."""
    data = unwrap(X)
    for step in (choice.step for level in recipe.steps for choice in level):
        for name in getattr(get_tags(step), "annotations", ()):
            values = data.annotation(name)
            # Values that seldom repeat, as ages do, go with one label each by chance.
            repeats = 1 < values.nunique() <= values.count() / 2
            if repeats and _decides(values, y):
                raise BigexError(
                    f"{describe(step)} reads {name!r}, each value of which goes with one value of "
                    f"the label {label!r}. It would be shown the answer for each tested sample, "
                    f"and the score would mean nothing. Take {name!r} out of its arguments."
                )


def with_whole_batches(splitter: Splitter, batches: dict[str, pd.Series]) -> Splitter:
    """Keep each small batch on one side of every split, with all that must stay with it."""
    n = len(splitter.labels)
    ties, untested = (
        [np.arange(n) if splitter.groups is None else splitter.groups],
        np.zeros(n, bool),
    )
    for name, values in batches.items():
        codes = pd.factorize(values)[0]
        sizes = np.bincount(codes)[codes]
        if (small := sizes < LEAST_SPLIT).any():
            ties.append(np.where(small, codes, n + np.arange(n)))
            say(
                f"Each {name} of under {LEAST_SPLIT} samples stays on one side of every split, and "
                "is tested as a new batch."
            )
        if (lone := sizes == 1).any():
            untested |= lone
            say(f"A {name} of one sample cannot be tested: {name_some(values[lone].to_numpy())}.")
    if len(ties) == 1:
        return splitter
    groups = _joined(ties)
    if (largest := np.bincount(groups).max()) > MOST_TOGETHER * n:
        raise BigexError(
            f"Splitting a small batch of {name_some(list(batches))} would give the label away, but "
            f"keeping those and the subjects whole ties {largest:,} of {n:,} samples together. "
            f"Merge them into batches of {LEAST_SPLIT} samples or more, or do not correct for them."
        )
    return replace(splitter, groups=groups, untested=untested)


def _decides(values: pd.Series, y: Any) -> bool:
    return bool((pd.Series(y).groupby(values.to_numpy()).nunique() == 1).all())


def _joined(ties: list[Any]) -> Any:
    """A group for each sample, such that any two with a value in common share one.

    >>> _joined([np.array([7, 7, 8, 9]), np.array([1, 2, 2, 3])]).tolist()
    [0, 0, 0, 1]
    """
    n = len(ties[0])
    firsts = [pd.Series(range(n)).groupby(tie).transform("first") for tie in ties]
    links = np.tile(np.arange(n), len(ties)), np.concatenate(firsts)
    return connected_components(csr_array((np.ones(n * len(ties)), links), (n, n)), False)[1]
