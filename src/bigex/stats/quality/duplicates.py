"""Libraries that are in a cohort twice: copied, rescaled, or sequenced again."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.special import chdtri

from bigex.kernels import Array
from bigex.kernels.leaves import close_pairs, random_axes
from bigex.stats.quality.profiles import SKETCH, Profiles
from bigex.stats.scale import Scale

PAIRS_AT_ONCE = 512
#: Log values cannot be weighed by their reads, so only this many abundant genes are used as logs.
QUIETEST = 200
#: Two samples must share this many genes, in counts each with this many reads expected of both.
LEAST_GENES, LEAST_READS = 20, 5
#: The coefficient of variation beyond counting noise that a second run may have, and the one that
#: must be ruled out, since even wells of one cell line reach it.
TECHNICAL, BIOLOGICAL = 0.01, 0.05
#: The chance of taking such wells for one library, and that of missing a second run.
CHANCE = 1e-6
#: Without counts, the root mean square of a pair's log2 ratios must be under the first of these and
#: a quarter of the usual close pair's, or under the second and a fifth of the cohort's spread.
CLOSE, VERY_CLOSE = 0.1, 0.05
#: Both shrink for a sample whose logs have a standard deviation under this.
RANGE = 2


def find_duplicates(profiles: Profiles, scale: Scale) -> Array:
    """The first sample that each one repeats, or -1.

    A sketch gives each sample two candidates, which are then compared gene by gene.
    """
    rows, values = np.flatnonzero(profiles.norms), profiles.abundant()
    totals, panel = profiles.facts["total"].to_numpy(), profiles.panel

    def logs(some: Array) -> Array:
        return panel.logs(values[some, :QUIETEST], totals[some])

    axes = random_axes(min(values.shape[1], QUIETEST), SKETCH)
    usual = np.nan_to_num(np.ma.masked_invalid(logs(rows[:PAIRS_AT_ONCE])).mean(0).filled(0))
    sketch = np.concatenate([_centred(logs(some) - usual) @ axes for some in _pieces(rows)])
    pairs = rows[close_pairs(sketch.astype(np.float32))]
    if scale == "counts":
        same = np.concatenate([_one_library(*values[some.T]) for some in _pieces(pairs)])
    else:
        apart = np.concatenate([_apart(*map(logs, some.T)) for some in _pieces(pairs)])
        nearest = np.full(len(values), np.inf)
        np.minimum.at(nearest, pairs, apart[:, None])
        spread = np.sqrt(2 * sketch.var(0).sum() / len(axes))
        # Logs to another base, or of a sample that is nearly flat, are closer without being one.
        unit = np.minimum(profiles.norms[pairs].min(1) / np.sqrt(profiles.n_genes) / RANGE, 1)
        same = (apart < CLOSE * unit) & (apart < np.median(nearest) / 4)
        same |= (apart < VERY_CLOSE * unit) & (apart < spread / 5) | (apart < 1e-4 * unit)

    links = coo_array((np.ones(same.sum()), tuple(pairs[same].T)), (len(values),) * 2)
    libraries = connected_components(links, directed=False)[1]
    first = np.unique(libraries, return_index=True)[1][libraries]
    return np.where(first < np.arange(len(values)), first, -1)


def _one_library(a: Array, b: Array) -> Array:
    """Whether two rows of counts differ by counting noise, and have the reads to show it.

    Given a gene's reads in both, those of one are binomial. Pearson's statistic must fit that, and
    the likelihood must rule out two samples that vary as biology does. A copy has no noise at all.
    """
    both = np.nan_to_num((a + b).astype(float))
    a = np.where(both > 0, a, 0).astype(float)
    share = (a.sum(1) / np.maximum(both.sum(1), 1))[:, None]
    used = both * np.minimum(share, 1 - share) >= LEAST_READS
    noise = np.where(used, both * share * (1 - share), 1)
    squares, n = np.where(used, (a - both * share) ** 2 / noise, 0), used.sum(1)
    technical, biological = (1 + 2 * own**2 * noise for own in (TECHNICAL, BIOLOGICAL))
    misfit = (squares / technical).sum(1)
    odds = (used * np.log(biological / technical) + squares / biological).sum(1) - misfit
    freedom, which = np.unique(np.maximum(n - 1, 1), return_inverse=True)
    is_second_run = (misfit < chdtri(freedom, CHANCE)[which]) & (odds / 2 > -np.log(CHANCE))
    return np.asarray((n >= LEAST_GENES) & (is_second_run | (misfit < n / 20)))


def _apart(a: Array, b: Array) -> Array:
    """The root mean square of two rows' log ratios, about their mean.

    Genes that tie at a floor or a ceiling show nothing, so rows need enough different values.
    """
    ratios = a - b
    n = np.count_nonzero(~np.isnan(ratios), axis=1)
    distinct = (np.diff(np.sort(a + b), axis=1) > 0).sum(1) + 1
    apart = np.sqrt((_centred(ratios) ** 2).sum(1) / np.maximum(n - 1, 1))
    return np.where(distinct >= LEAST_GENES, apart, np.inf)


def _centred(rows: Array) -> Array:
    """Each row less its mean, with 0 for what is missing."""
    present = ~np.isnan(rows)
    rows = np.where(present, rows, 0)
    return np.asarray((rows - (rows.sum(1) / np.maximum(present.sum(1), 1))[:, None]) * present)


def _pieces(rows: Array) -> list[Array]:
    return np.array_split(rows, len(rows) // PAIRS_AT_ONCE + 1)
