"""Dividing labelled samples into those to train on and those to test on, once or K times."""

import warnings
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

from bigex.errors import BigexError
from bigex.learning.scores import r_squared
from bigex.learning.splits import split_rows
from bigex.steps.ids import Rows

#: The ascending positions of the training samples, and of the test samples.
Fold = tuple[Rows, Rows]
#: A measurement is stratified by up to this many ranges, of at least this many samples.
RANGES, LEAST_IN_RANGE = 5, 20


@dataclass(frozen=True)
class Splitter:
    """Each sample's label and group, the seed that divides them, and marks on any ``untested``."""

    labels: NDArray[Any]
    groups: NDArray[Any] | None
    seed: int
    measured: bool = False
    untested: NDArray[np.bool_] | None = None

    def take(self, rows: Rows) -> Self:
        groups = None if self.groups is None else self.groups[rows]
        untested = None if self.untested is None else self.untested[rows]
        return replace(self, labels=self.labels[rows], groups=groups, untested=untested)

    @cached_property
    def strata(self) -> NDArray[Any]:
        """What each side of a split gets its share of."""
        if not self.measured:
            return self.labels
        n, ranks = len(self.labels), np.argsort(np.argsort(self.labels, kind="stable"))
        return np.asarray(ranks * min(RANGES, max(n // LEAST_IN_RANGE, 1)) // n)

    def score(self, predicted: NDArray[Any]) -> float:
        """The accuracy of these predictions of the labels, or their R²."""
        if self.measured:
            return r_squared(self.labels, predicted)
        return float(np.mean(predicted == self.labels))

    def guesses(self, train: Rows, test: Rows) -> NDArray[Any]:
        """What to predict with no genes: the most common class, or the mean."""
        if self.measured:
            return np.full(len(test), self.labels[train].mean())
        classes, counts = np.unique(self.labels[train], return_counts=True)
        return np.repeat(classes[[counts.argmax()]], len(test))

    @property
    def most_folds(self) -> int:
        largest = int(np.unique(self.strata, return_counts=True)[1].max())
        return largest if self.groups is None else min(largest, len(set(self.groups)))

    def hold_out(self, test_size: float) -> Fold:
        """The stratified split of ``train_test_split``. A class of one sample is trained on."""
        everyone = rows = np.arange(len(self.labels))
        if self.groups is None:
            _, codes, counts = np.unique(self.strata, return_inverse=True, return_counts=True)
            rows = everyone[counts[codes] > 1]
        part = self.take(rows)
        test = rows[split_rows(len(rows), test_size, part.strata, part.groups, self.seed)[1]]
        return self._tested([(np.setdiff1d(everyone, test), test)])[0]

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
            folds = list(splitter.split(self.strata, self.strata, self.groups))
        return self._tested(folds)

    def _tested(self, folds: list[Fold]) -> list[Fold]:
        if self.untested is not None:
            folds = [(train, test[~self.untested[test]]) for train, test in folds]
        if not (folds := [(train, test) for train, test in folds if len(test)]):
            raise BigexError("Every held-out sample is alone in its batch. Hold out more.")
        return folds
