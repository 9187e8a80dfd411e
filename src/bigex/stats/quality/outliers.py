"""Samples that are unlike their class: shallow ones, distant ones, and those of another class."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from bigex.kernels import Array
from bigex.kernels.leaves import reach
from bigex.stats.quality.profiles import Places

#: The standard deviation of normal values, in median absolute deviations.
MAD = 1.4826
#: A class's own median and spread count for half when it has this many samples. The cohort's make
#: up the rest, since a few values give no spread to trust.
HALF = 6
#: This over the number of samples is added to the variance, which in a few may be small by chance.
DOUBT = 0.4
#: How many times the usual value, and how many standard deviations of its log, are too much.
SHALLOW, DISTANT, APART, LONELY = (4, 4), (1.5, 4), (1.25, 2), (2, 5.5)
#: Many failures in a small class spoil its median. So a sample is also shallow this many times
#: below the class's upper quartile, or the second many if it is shallow for the cohort too.
FAILED, FAILED_IN_COHORT = 100, 10
#: Any two tissues share the levels of this many genes. Where most samples correlate with the median
#: one by ``ALIKE``, one that is under ``UNRELATED`` is flagged, unless its class is that alike.
MANY_GENES, ALIKE, UNRELATED = 500, 0.8, 0.3
#: A sample that has this share of the cohort close by, within these bounds, is one of a subgroup.
COMPANY, LEAST_COMPANY, MOST_COMPANY = 0.05, 2, 10
#: Only the largest classes are tried as the one that a sample looks like.
MOST_CLASSES = 200
#: It must lie this many standard deviations from its own class, towards the other.
CLEARLY = 5
#: Labels mean something if chance would seldom put so many samples nearest their own class. A small
#: study cannot reach the first figure, and gets the second if at most one pair seems swapped.
CHANCE, CHANCE_OF_A_PAIR = 1e-4, 0.04
#: Two classes are apart if no more than this share of their samples is on the wrong side.
MOST_STRAYS = 0.25


@dataclass(frozen=True)
class Excess:
    """How many times its class's median each value is, and how many deviations its log is above."""

    times: Array
    deviations: Array

    @classmethod
    def of(cls, values: Array, codes: Array) -> Self:
        logs = pd.Series(np.log(np.maximum(values, 1e-12)))
        if logs.isna().all():
            return cls(values, values)
        classes = logs.groupby(codes)
        sizes, medians = classes.transform("size"), classes.transform("median")
        weight = sizes / (sizes + HALF)
        # One of two values tells nothing of what is usual, and one of a few may be low by chance.
        usual = medians.where(sizes > 2, logs.median())
        above = logs - np.maximum(usual, weight * usual + (1 - weight) * logs.median())
        apart = above.abs()
        own = apart.groupby(codes).transform("median").where(sizes > 2, apart.median())
        spread = MAD * (weight * own + (1 - weight) * apart.median())
        deviation = np.sqrt(spread**2 + DOUBT / len(logs))
        return cls(np.exp(above.to_numpy()), (above / deviation).to_numpy())

    def beyond(self, times: float, deviations: float) -> Array:
        return np.asarray((self.times > times) & (self.deviations > deviations))


def find_shallow(totals: Array, codes: Array) -> Array:
    """A library is judged against its class, since a whole class may be shallow."""
    totals = np.maximum(totals, 1)
    in_class, in_cohort = (
        Excess.of(1 / totals, own).beyond(*SHALLOW) for own in (codes, 0 * codes)
    )
    below = pd.Series(totals).groupby(codes).transform("quantile", 0.75).to_numpy() / totals
    return np.asarray(in_class | (below > np.where(in_cohort, FAILED_IN_COHORT, FAILED)))


def find_unrelated(places: Places, sound: Array, n_genes: int) -> Array:
    """Samples whose values belong to other genes, however many they are short of half."""
    can_tell = n_genes >= MANY_GENES and np.median(places.typical[sound]) > ALIKE
    is_low = (places.typical < UNRELATED) & ~(places.correlation >= ALIKE)
    return np.asarray(is_low & sound & can_tell)


def in_spoilt_class(failed: Array, codes: Array) -> Array:
    """The samples whose class is no yardstick, since half or more of their classmates failed."""
    classes = pd.Series(failed).groupby(codes)
    others = classes.transform("sum") - failed
    return np.asarray((others > 0) & (2 * others >= classes.transform("size") - 1))


def find_distant(places: Places, codes: Array, are_apart: bool) -> Array:
    """Samples that correlate too little with their class and have no company, or none by far.

    With each 1 − r taken as the sum of two samples' own noise, the mean correlations give that of
    each. So in a class of three, one bad sample does not bring the others down with it. Where
    classes ``are_apart``, a sample of so small a class can have no company, good or bad.
    """
    k = int(np.clip(COMPANY * len(codes), LEAST_COMPANY, MOST_COMPANY))
    alone, sizes = reach(places.sketch[codes >= 0], k), np.bincount(codes[codes >= 0])
    distant, lack, codes = codes >= 0, 1 - places.correlation[codes >= 0], codes[codes >= 0]
    m, total = sizes[codes], np.bincount(codes, np.nan_to_num(lack))[codes] / 2
    noise = np.where(m > 2, ((m - 1) * lack - total) / np.maximum(m - 2, 1), lack / 2)
    noise = np.maximum(noise, np.minimum(lack, np.median(np.nan_to_num(lack, nan=2))) / 4)
    far, lonely = Excess.of(noise, codes), Excess.of(alone, codes)
    is_far = far.beyond(*DISTANT)
    is_far &= (m > 2) | (alone == pd.Series(alone).groupby(codes).transform("max").to_numpy())
    # A sample's own noise is half of its distance to any other. Company would leave far less.
    has_none = lonely.beyond(*APART) & (lonely.times - 1 > (far.times - 1) / 4)
    is_far &= has_none | (are_apart & (m <= k + 1))
    distant[distant] = is_far | (lonely.beyond(*LONELY) & (m > k))
    return distant


def largest_classes(codes: Array, n_named: int) -> Array:
    """The classes to try. Samples with no label have a code from ``n_named`` on."""
    sizes = np.bincount(codes[codes >= 0], minlength=n_named)[:n_named]
    largest = np.argsort(-sizes, kind="stable")[:MOST_CLASSES]
    return np.sort(largest[sizes[largest] > 1])


def find_swaps(places: Places, codes: Array, classes: Array) -> Array | None:
    """The other class that each sample clearly is of, or -1. None if classes cannot be told apart.

    A sample is placed on the line between two classes' centres, with itself left out of its own.
    """
    own = pd.Index(classes).get_indexer(codes)
    rows = np.flatnonzero(own >= 0)
    own, sizes = own[rows], np.bincount(own[rows])
    distances = _to_centres(places, rows, own, sizes)
    nearest = distances.argmin(1)
    by_chance = (sizes * np.bincount(nearest, minlength=len(sizes))).sum() / len(rows) ** 2
    n_right = np.count_nonzero(nearest == own)
    allowed = CHANCE_OF_A_PAIR if len(rows) - n_right <= 2 else CHANCE
    if bdtrc(n_right - 1, len(rows), by_chance) > allowed:
        return None

    found, members = np.full(len(codes), -1), pd.Series(own).groupby(own).indices
    strays = pd.Series(own).groupby([own, nearest]).indices
    for (a, b), suspects in strays.items():
        if a == b:
            continue
        home, away = (distances[members[c], b] - distances[members[c], a] for c in (a, b))
        if (home < 0).sum() + (away > 0).sum() > MOST_STRAYS * (len(home) + len(away)):
            continue
        if np.median(home) <= 0 or np.median(away) >= 0:
            continue
        sides = [side - side.mean() for side in (home[home > 0], away[away < 0])]
        pooled = np.concatenate(sides)
        spread = np.sqrt((pooled**2).sum() / max(len(pooled) - 2, 1))
        spread = max(spread, MAD * np.median(abs(home - np.median(home))))
        margin = distances[suspects, b] - distances[suspects, a]
        usual = np.median(distances[members[b], b]) + np.median(abs(away)) / 4
        is_clear = (np.median(home) - margin > CLEARLY * spread) & (margin < np.median(away) / 2)
        found[rows[suspects[is_clear & (distances[suspects, b] < 2 * usual)]]] = classes[b]
    return found


def _to_centres(places: Places, rows: Array, own: Array, sizes: Array) -> Array:
    """Squared distances to each class's centre, less what the centre's own noise adds to them."""
    squares, each = (places.centres**2).sum(1), np.arange(len(rows))
    noise = (1 - squares) * sizes / (sizes - 1)
    distances = places.products[rows] * np.float32(-2) + (1 + squares).astype(np.float32)
    m = sizes[own]
    left_out = distances[each, own] * (m / (m - 1)) ** 2
    others = (noise[own] * (m - 1) - left_out * (m - 1) / m) / np.maximum(m - 2, 1)
    distances -= (noise / sizes).astype(np.float32)
    distances[each, own] = left_out - np.where(m > 2, others, np.median(noise)) / (m - 1)
    return np.asarray(distances)
