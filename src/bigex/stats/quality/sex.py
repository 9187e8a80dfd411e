"""Sex as a sample expresses it, and as its annotations record it."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from bigex.kernels import Array
from bigex.matching import as_text
from bigex.stats.quality.outliers import MAD
from bigex.stats.quality.profiles import Profiles
from bigex.stats.scale import Scale

CALLS = ("female", "male", "both", "neither")
#: A score is the log2 of the markers' level over the median expressed gene, and never below this.
FLOOR = -6
#: That median is of the genes within this much of the top, which depth does not change.
DEPTH = 9
#: Where scores fall into no two clusters, these tell what is off, and XIST and Y that are on.
OFF, XIST_ON, Y_ON = -2, 0, 0.5
#: Some sample must then score this much, or both markers may be mere background.
SURE = 2
#: Two clusters lie this far apart in log2, and by this many of their standard deviations.
GAP, DEVIATIONS = 1.5, 6
#: Genes whose means span less than this in log2 were centred, so their levels tell nothing.
LEAST_RANGE = 3
#: In counts, a sample with fewer reads of the median gene cannot show that a marker is off.
LEAST_READS = 2

_HEADING = re.compile(r"(^|[\W_]|[a-z](?=[A-Z]))(?i:sex|gender|(is)?(fe)?male)($|[\W_]|[A-Z][a-z])")
_WORDS = dict.fromkeys(["f", "female", "woman", "women", "w", "girl", "xx", "46xx", "♀"], "female")
_WORDS |= dict.fromkeys(["m", "male", "man", "men", "boy", "xy", "46xy", "♂"], "male")
_CODES = (("1", "2"), ("0", "1"), ("false", "true"), ("no", "yes"))


def sex_scores(profiles: Profiles, scale: Scale) -> pd.DataFrame:
    """``xist`` and ``y`` for each sample. They are NaN where the genes were not measured."""
    panel, facts = profiles.panel, profiles.facts
    median = np.median(panel.means[panel.means >= np.quantile(panel.means, 0.99) - DEPTH])
    if scale == "log":
        typical = panel.amounts(np.array(median)) * np.exp2(facts["level"])
    else:
        typical = (2**median - panel.prior) * facts["total"] / panel.total
    is_usable = (typical > (LEAST_READS if scale == "counts" else 0)) & (profiles.norms > 0)
    # Reads add up to a surer score, where an array's background would add up to a false one.
    amounts = facts[["xist"]].assign(y=facts["y_total" if scale == "counts" else "y_most"])
    if not amounts["xist"].max() > 0:  # some pipelines give it no read in anyone
        amounts = amounts.assign(xist=np.nan)
    return np.log2(amounts.div(typical.where(is_usable), axis=0) + 2.0**FLOOR)


def call_sex(scores: pd.DataFrame, means: Array) -> Array:
    """One of ``CALLS`` for each sample, or NaN. ``means`` has each expressed gene's mean log."""
    xist, y = scores["xist"].to_numpy(), scores["y"].to_numpy()
    has_levels = np.quantile(means, 0.99) - np.median(means) >= LEAST_RANGE
    of_xist, of_y = _clusters(xist, has_levels), _clusters(y, has_levels)
    xist_off, xist_on = of_xist or (OFF, XIST_ON)
    y_off, y_on = of_y or (OFF, Y_ON)
    has_xist, has_y, lacks_y = xist >= xist_on, y >= y_on, y <= y_off
    if has_levels:
        is_clear = of_xist or of_y or (np.fmax(xist, y) >= SURE).any()
    else:
        is_clear = of_xist and of_y and np.mean(has_xist != has_y) > 0.8
    if not is_clear:
        return np.full(len(y), np.nan, object)

    if not of_y and (background := _background(xist, y, has_xist)):
        has_y = y > background[0] + np.where(has_xist, max(1, 4 * background[1]), 1)
        lacks_y = ~has_y & ~np.isnan(y)
    far_below = y <= np.median(y[has_y]) - (GAP if of_y else 4) if has_y.any() else False
    cases = {
        "both": has_y & has_xist,
        "male": has_y,
        "female": (lacks_y & (xist > xist_off))
        | (lacks_y & np.isnan(xist) & far_below)
        | (np.isnan(y) & has_xist),
        "neither": lacks_y & (xist <= xist_off),
    }
    return np.select(list(cases.values()), np.array(list(cases), object), np.array(np.nan, object))


def sex_annotations(names: Iterable[str]) -> list[str]:
    """Those that are called something like sex, the plainest first.

    >>> sex_annotations(["Sex:ch1", "Sussex", "GENDER", "donorSex", "sex_mismatch"])
    ['GENDER', 'Sex:ch1', 'donorSex']
    """
    found = (name for name in names if _HEADING.search(name) and "mismatch" not in name.casefold())
    return sorted(found, key=len)


def recorded_sex(values: pd.Series, calls: Array) -> pd.Series | None:
    """An annotation as "female", "male" or missing. None if it cannot be read.

    Studies disagree on what 1 and 2, or 0 and 1, stand for. Such codes are read in the way that
    agrees with the calls, if that is clearly the better one.

    >>> recorded_sex(pd.Series(["Sex: M", "XX", "?"]), np.full(3, None)).tolist()
    ['male', 'female', nan]
    """
    texts = values.astype(object).map(_word, na_action="ignore")
    if (words := texts.map(_WORDS)).notna().any():
        return words
    present = set(texts.dropna())
    codes = max(_CODES, key=lambda pair: len(present.intersection(pair)))
    ways = (texts.map(dict(zip(pair, CALLS, strict=False))) for pair in (codes, codes[::-1]))
    (wrong, _), (right, best) = sorted(
        ((int((way == calls).sum()), way) for way in ways), key=lambda pair: pair[0]
    )
    is_clear = right >= 3 * wrong and (not wrong or bdtrc(right - 1, right + wrong, 0.5) < 0.04)
    return best if right and is_clear else None


def _word(value: object) -> str:
    return re.sub(r".*[:=]|[\s.,]", "", as_text(value)).casefold()


def _clusters(scores: Array, has_levels: bool) -> tuple[float, float] | None:
    """What is off and what is on, if the scores fall into two clusters that can mean that."""
    ordered = np.sort(scores[~np.isnan(scores)])
    if (n := len(ordered)) < 2:
        return None
    sizes, sums = np.arange(1, n), np.cumsum(ordered - ordered.mean())[:-1]
    parts = np.split(ordered, [(sums**2 / sizes / (n - sizes)).argmax() + 1])
    low, high = map(float, map(np.median, parts))
    spread = MAD * np.median(np.concatenate([abs(part - np.median(part)) for part in parts]))
    if high - low < max(GAP, DEVIATIONS * spread):
        return None
    # One sex in two tissues may make two clusters too, but both are then on, or both off.
    if has_levels and (low > Y_ON or high < OFF + 1 or (low > OFF and high - low < 2 * GAP)):
        return None
    return low + (high - low) / 3, low + 2 * (high - low) / 3


def _background(xist: Array, y: Array, has_xist: Array) -> tuple[float, float] | None:
    """The median and spread of Y in females, where stray reads or an array keep it from 0."""
    females, others = y[has_xist & ~np.isnan(y)], y[(xist <= OFF) & (y >= Y_ON)]
    if not len(females) or (level := float(np.median(females))) <= OFF:
        return None
    if level >= np.median(xist[has_xist]) or (len(others) and level > np.max(others) - 1):
        return None
    return level, float(MAD * np.median(abs(females - level)))
