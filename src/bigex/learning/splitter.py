"""Dividing labelled samples into those to train on and those to test on, once or K times."""

import warnings
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

from bigex.errors import BigexError
from bigex.learning.splits import split_rows
from bigex.steps.ids import Rows

#: The ascending positions of the training samples, and of the test samples.
Fold = tuple[Rows, Rows]


@dataclass(frozen=True)
class Splitter:
    """Each sample's class and group, and the seed that divides them."""

    labels: NDArray[Any]
    groups: NDArray[Any] | None
    seed: int

    def take(self, rows: Rows) -> Self:
        groups = None if self.groups is None else self.groups[rows]
        return type(self)(self.labels[rows], groups, self.seed)

    @property
    def most_folds(self) -> int:
        largest = int(np.unique(self.labels, return_counts=True)[1].max())
        return largest if self.groups is None else min(largest, len(set(self.groups)))

    def hold_out(self, test_size: float) -> Fold:
        """The stratified split of ``train_test_split``. A class of one sample is trained on."""
        everyone = rows = np.arange(len(self.labels))
        if self.groups is None:
            _, codes, counts = np.unique(self.labels, return_inverse=True, return_counts=True)
            rows = everyone[counts[codes] > 1]
        part = self.take(rows)
        test = rows[split_rows(len(rows), test_size, part.labels, part.groups, self.seed)[1]]
        return np.setdiff1d(everyone, test), test

    def folds(self, k: int) -> list[Fold]:
        """Shuffled, stratified folds, with no group on both sides of any."""
        if not 2 <= k <= self.most_folds:
            limit = "samples in the largest class" + ("" if self.groups is None else ", or groups")
            raise BigexError(
                f"Cannot make {k} folds of {len(self.labels):,} samples: there must be at least 2, "
                f"and no more than there are {limit} ({self.most_folds:,})."
            )
        kind = StratifiedKFold if self.groups is None else StratifiedGroupKFold
        splitter = kind(k, shuffle=True, random_state=self.seed)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)  # a rare class misses some folds
            folds = list(splitter.split(self.labels, self.labels, self.groups))
        return [(train, test) for train, test in folds if len(test)]
