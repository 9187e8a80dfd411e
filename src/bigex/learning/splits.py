"""Splitting samples into a training set and a test set."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from sklearn import model_selection
from sklearn.utils import check_random_state

from bigex.errors import BigexError, name_some
from bigex.steps.annotations import per_sample
from bigex.steps.ids import Rows
from bigex.steps.labelled import samples_first, take_samples


def train_test_split(
    X: Any,
    *,
    test_size: float = 0.25,
    stratify: Any = None,
    groups: Any = None,
    random_state: Any = None,
) -> tuple[Any, Any]:
    """Give ``(train, test)``: the samples that scikit-learn would pick, in their first order.

    Parameters
    ----------
    X
        A matrix of any kind, with samples in rows. Nothing is read.
    test_size
        A share of the samples, or a count. With ``groups`` alone it is one of the groups, as in
        scikit-learn's ``GroupShuffleSplit``.
    stratify
        A coordinate's name or an array. Each class is split in the same proportion.
    groups
        A coordinate's name or an array, such as the donor. No group is on both sides, and
        ``stratify`` then balances the classes as far as the groups allow.

    Examples
    --------
    >>> import bigex as bx
    >>> X = bx.simulate(1000, 50, random_state=0)
    >>> train, test = train_test_split(X, test_size=0.3, stratify="tissue", random_state=0)
    >>> train.shape, test.shape
    ((700, 50), (300, 50))
    """
    X = samples_first(X)
    labels = None if stratify is None else per_sample(X, stratify)
    members = None if groups is None else per_sample(X, groups, "group")
    train, test = split_rows(np.shape(X)[0], test_size, labels, members, random_state)
    return take_samples(X, train), take_samples(X, test)


def split_rows(
    n: int, test_size: float, labels: Any, groups: Any, random_state: Any
) -> tuple[Rows, Rows]:
    """The ascending positions of the training and the test samples."""
    if labels is not None and groups is None:
        classes, counts = np.unique(labels, return_counts=True)
        if len(lone := classes[counts == 1]):
            raise BigexError(
                f"A class with one sample cannot be on both sides: {name_some(lone)}. "
                "Leave such classes out, or merge them with others."
            )
    rows, how = np.arange(n), {"test_size": test_size, "random_state": random_state}
    try:
        if groups is None:
            _, test = model_selection.train_test_split(rows, stratify=labels, **how)
        elif labels is None:
            _, test = next(model_selection.GroupShuffleSplit(1, **how).split(rows, groups=groups))
        else:
            share = len(model_selection.train_test_split(rows, test_size=test_size)[1]) / n
            test = _balanced_groups(labels, groups, share, check_random_state(random_state))
    except ValueError as error:
        raise BigexError(f"Cannot split {n:,} samples. {error}") from error
    return np.setdiff1d(rows, test), np.sort(test)


def _balanced_groups(labels: Any, groups: Any, share: float, rng: np.random.RandomState) -> Rows:
    """From a random choice of groups, move one at a time while that brings classes nearer their
    share. A class's miss counts relative to its size, so that rare classes matter too.
    """
    classes, members = pd.factorize(labels)[0], pd.factorize(groups)[0]
    if not members.any():
        raise ValueError("They are all in one group.")
    counts = csr_array(((np.bincount(classes) ** -0.5)[classes], (members, classes)))
    n_groups = counts.shape[0]

    order, chosen = rng.permutation(n_groups), np.zeros(n_groups, bool)
    chosen[order[: np.clip(round(share * n_groups), 1, n_groups - 1)]] = True
    miss, n_chosen, moved = (chosen - share) @ counts, chosen.sum(), True
    while moved:
        moved = False
        for group in order:
            sign, own = -1 if chosen[group] else 1, slice(*counts.indptr[group : group + 2])
            present, step = counts.indices[own], sign * counts.data[own]
            if 0 < n_chosen + sign < n_groups and step @ (2 * miss[present] + step) < -1e-12:
                miss[present] += step
                n_chosen, chosen[group], moved = n_chosen + sign, sign > 0, True
    return np.flatnonzero(chosen[members])
