"""What ``classify`` makes of a label: classes or a measurement, its subjects, and its test."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from bigex.errors import BigexError, name_some, suggest
from bigex.learning.splitter import Splitter
from bigex.progress import say
from bigex.stats.groups import remark_on_spellings
from bigex.stats.subjects import Subjects, find_subjects
from bigex.steps.annotations import as_series, per_sample
from bigex.steps.kinds import MOST_CODES, is_measurement
from bigex.steps.labelled import coordinate, take_samples
from bigex.steps.targets import measurements

KINDS = ("classes", "measurement")
#: What ``groups`` may be, other than an annotation.
WORDS = ("auto", "none")
#: With fewer samples than this, or fewer subjects that are kept together, 30% of them say little.
LEAST_HELD_OUT, LEAST_SUBJECTS = 500, 100
FOLDS = 5
LEAST_MEASURED = 5


def labelled_samples(
    X: xr.DataArray, label: str, kind: str | None
) -> tuple[xr.DataArray, NDArray[Any], bool]:
    """The samples that have a label, their labels, and whether those are a measurement."""
    if kind is not None and kind not in KINDS:
        raise BigexError(f"A label cannot be of the kind {kind!r}. {suggest(kind, KINDS)}")
    labels = as_series(coordinate(X, label)).to_numpy()
    known = np.flatnonzero(pd.notna(labels))
    if len(known) < len(X):
        say(f"Left out {len(X) - len(known):,} of {len(X):,} samples, which have no {label}.")
    labels = labels[known]
    if kind is None:
        _refuse_numbers_as_text(labels, label)
    measured = is_measurement(labels) if kind is None else kind == "measurement"
    labels = _numbers(labels, label) if measured else _classes(labels, label)
    if measured and kind is None:
        say(f"{label} is a measurement, so this is a regression. If not, pass --kind classes.")
    return X if len(known) == len(X) else take_samples(X, known), labels, measured


def splitter_for(
    X: xr.DataArray, label: str, labels: Any, measured: bool, groups: str | None, seed: int
) -> tuple[Splitter, Subjects | None]:
    """Subjects that were named stay together, and so do those found to share their label."""
    if groups == label:
        raise BigexError(
            f"With the label {label!r} as the groups, no tested class would be trained on. Group "
            "by something else, such as the donor."
        )
    named = pd.Series(labels if measured else pd.Categorical(labels), name=label)
    subjects = find_subjects(X, named.set_axis(X[X.dims[0]].to_index()), groups)
    found, is_named = str(groups).casefold() == "auto", str(groups).casefold() not in WORDS
    names = per_sample(X, groups, "group") if is_named else None
    if subjects is None or (found and not subjects.share_label):
        if subjects is not None:
            say(f"{label} varies within each {subjects.name}, so samples are split one by one.")
        return Splitter(labels, None, seed, measured), subjects

    if found:
        say(
            f"The samples of one {subjects.name} mostly share their {label}, so each of the "
            f"{subjects.codes.max() + 1:,} stays on one side of every split."
        )
    in_classes = pd.Series(subjects.codes).groupby(labels).nunique()
    if found and not measured and np.count_nonzero(in_classes > 1) < 2:
        raise BigexError(
            f"Fewer than two classes of {label!r} have more than one {subjects.name}, so a test "
            f"cannot tell knowing the class from knowing the {subjects.name}. If the samples are "
            "independent after all, pass --groups none."
        )
    return Splitter(labels, subjects.codes if found else names, seed, measured), subjects


def default_folds(splitter: Splitter) -> int | None:
    """How many folds a small cohort is tested in. None for one that can spare a test set."""
    n = len(splitter.labels)
    subjects = n if splitter.groups is None else len(set(splitter.groups))
    if n >= LEAST_HELD_OUT and subjects >= LEAST_SUBJECTS:
        return None
    k, few = min(FOLDS, splitter.most_folds), "samples" if n < LEAST_HELD_OUT else "groups"
    say(f"With few {few}, the test is in {k} folds. --test-size holds some samples out instead.")
    return k


def _refuse_numbers_as_text(labels: NDArray[Any], label: str) -> None:
    """One '>89' makes text of a column of ages, and each age would then be a class."""
    if labels.dtype.kind not in "OU" or is_measurement(labels):
        return
    numbers = pd.to_numeric(pd.Series(labels), errors="coerce")
    distinct = numbers.dropna().unique()
    if len(distinct) <= MOST_CODES or numbers.count() < len(labels) / 2:
        return
    # Clusters are numbered from 0 or 1, and are often text.
    if (
        (distinct % 1 == 0).all()
        and 0 <= distinct.min() <= 1
        and distinct.max() < 2 * len(distinct)
    ):
        return
    words = pd.unique(labels[numbers.isna()])
    first = f"correct {name_some(words)} or leave those samples out, and " if len(words) else ""
    raise BigexError(
        f"{label!r} is text, but has {len(distinct):,} different numbers. If it is a measurement, "
        f"{first}pass --kind measurement. If they name classes, pass --kind classes."
    )


def _numbers(labels: NDArray[Any], label: str) -> NDArray[np.float64]:
    numbers = measurements(labels, labels) if len(labels) else labels
    if len(numbers) < LEAST_MEASURED or np.ptp(numbers) == 0:
        raise BigexError(
            f"A regression needs at least {LEAST_MEASURED} samples that differ, but {label!r} has "
            f"{len(set(numbers)):,} value(s) in {len(numbers):,} samples. Choose another column."
        )
    return numbers


def _classes(labels: NDArray[Any], label: str) -> NDArray[Any]:
    if labels.dtype.kind == "f":  # whole numbers become floats when some are missing
        are_whole = np.isfinite(labels).all() and (labels == labels.round()).all()
        labels = labels.astype(np.int64) if are_whole else labels.astype(str).astype(object)
    classes, counts = np.unique(labels, return_counts=True)
    if np.count_nonzero(counts > 1) < 2:
        raise BigexError(
            f"Classifying needs two classes of at least two samples, but {label!r} has "
            f"{len(classes):,} value(s) in {len(labels):,} samples. Choose another column."
        )
    remark_on_spellings(classes)
    if len(lone := classes[counts == 1]):
        say(f"A class of one sample cannot be both learned and tested: {name_some(lone)}.")
    return labels
