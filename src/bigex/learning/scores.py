"""How good predictions are, and how far a score can be trusted."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import ndtri, stdtrit
from sklearn.metrics import roc_curve

from bigex.steps.ids import Rows

LEVEL = 0.95
#: Under cross-validation each sample helps to predict the others, so results are not independent.
#: On labels drawn at random, the accuracy varies up to this many times as much as a binomial.
FOLDS_INFLATE = 1.5
RESAMPLES = 500
BINS = 10


def share_interval(hits: Any, subjects: Rows | None = None, inflation: float = 1) -> list[float]:
    """Wilson's 95% interval for the share of ``hits``, on the number of independent samples that
    would vary as much as these subjects do (Korn and Graubard).

    >>> np.round(share_interval([True] * 81 + [False] * 182), 4)
    array([0.2553, 0.3662])
    """
    hits, z = np.asarray(hits, float), float(ndtri((1 + LEVEL) / 2))
    n, share = float(len(hits)), float(hits.mean())
    if subjects is not None and len(sizes := np.bincount(codes := pd.factorize(subjects)[0])) < n:
        if len(sizes) == 1:
            return [0.0, 1.0]
        # A few misses say little of how they cluster, so two subjects that are all or nothing
        # are added to the evidence.
        between = np.square(np.bincount(codes, hits - share)).sum() + np.mean(sizes**2) / 2
        n /= max(float(between / (n * share * (1 - share) + sizes.mean() / 2)), 1)
        z = float(stdtrit(len(sizes) - 1, (1 + LEVEL) / 2))
    pull = z**2 * inflation / n
    reach = np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    ends = (share + pull / 2 + np.array([-reach, reach])) / (1 + pull)
    return [float(np.clip(ends[0], 0, share)), float(np.clip(ends[1], share, 1))]


def r_squared(labels: Any, predicted: Any, weights: Any = None) -> float:
    """NaN if the labels are all the same."""
    spread = np.average((labels - np.average(labels, weights=weights)) ** 2, weights=weights)
    error = np.average((labels - predicted) ** 2, weights=weights)
    return float(1 - error / spread) if spread > 1e-24 * np.max(labels**2) else np.nan


def r_squared_interval(labels: Any, predicted: Any, subjects: Rows | None) -> list[float]:
    """The middle 95% of R² when the tested subjects are drawn again, with replacement."""
    codes = np.arange(len(labels)) if subjects is None else pd.factorize(subjects)[0]
    rng, n = np.random.default_rng(0), codes.max() + 1
    draws = (np.bincount(rng.integers(n, size=n), minlength=n)[codes] for _ in range(RESAMPLES))
    found = pd.Series([r_squared(labels, predicted, weights) for weights in draws])
    return list(found.quantile([(1 - LEVEL) / 2, (1 + LEVEL) / 2]))


def roc_curves(labels: Any, scores: pd.DataFrame) -> Iterator[tuple[Any, Any, Any, float]]:
    """Each class against the rest: its name, false and true positive rates, and their AUC.

    ``scores`` has a column for each class, and NaN where the model did not know it. Of two classes
    only the second is given, as the first is its mirror image.
    """
    codes, values = scores.columns.get_indexer(labels), scores.to_numpy()
    for code in np.unique(codes[codes >= 0]) if scores.shape[1] > 2 else [scores.shape[1] - 1]:
        known = ~np.isnan(values[:, code])
        if 0 < (members := codes[known] == code).sum() < known.sum():
            false, true, _ = roc_curve(members, values[known, code])
            yield scores.columns[code], false, true, float(np.trapezoid(true, false))


def calibration_bins(probability: NDArray[Any], right: NDArray[Any]) -> pd.DataFrame:
    """For each tenth of the ``probability`` that has samples: their number ``n``, its mean, and
    their ``accuracy``, from ``low`` to ``high``.
    """
    tenths = np.minimum(probability * BINS, BINS - 1).astype(int)
    members = (tenths == tenth for tenth in np.unique(tenths))
    rows = [
        (own.sum(), probability[own].mean(), right[own].mean(), *share_interval(right[own]))
        for own in members
    ]
    return pd.DataFrame(rows, columns=["n", "probability", "accuracy", "low", "high"])
