"""Counts set against each sample's sequencing depth: their logarithms, and which are enough."""

import operator

import numpy as np

from bigex.kernels import Array
from bigex.kernels.counts import MILLION, library_sizes, trimmed_means
from bigex.kernels.jit import kernel
from bigex.kernels.reductions import Reduction

#: What is added to each count of a library of the mean size, before its logarithm is taken.
PRIOR_COUNT = 2


def log_per_million(band: Array, priors: Array, sizes: Array) -> Array:
    """log2((count + prior) / (size + 2 prior) × 1e6) in float64, with a prior for each row."""
    values = _shares(band, priors, MILLION / (sizes + 2 * priors))
    return np.log2(values, out=values)


def log_with_scaled_prior(band: Array, sizes: Array, mean_size: float) -> Array:
    """A prior in proportion to the library gives a zero the same value at every depth."""
    logs = log_per_million(band, PRIOR_COUNT * sizes / mean_size, sizes)
    return logs.astype(band.dtype, copy=False)


def log_per_effective_million(
    band: Array, reference: Array, scale: float, mean_size: float
) -> Array:
    sizes = trimmed_means(band, reference).prod(axis=1) / scale
    return log_with_scaled_prior(band, sizes, mean_size)


def size_column(band: Array) -> Array:
    return library_sizes(band)[:, None]


def floored_sizes(band: Array) -> Array:
    """Each row's sum of positive values, and its number of negative ones."""
    return np.stack([library_sizes(np.maximum(band, 0)), (band < 0).sum(axis=1)], axis=1)


@kernel
def count_enough(band: Array, least: Array) -> Array:
    """For each column, how many rows reach their own ``least``, and its sum."""
    result = np.zeros((2, band.shape[1]))
    reached, totals = result[0], result[1]
    for row in range(len(band)):
        for column in range(band.shape[1]):
            value = band[row, column]
            reached[column] += value >= least[row]
            totals[column] += value if value > 0 else 0
    return result


@kernel
def _shares(band: Array, priors: Array, factors: Array) -> Array:
    result = np.empty(band.shape)
    for row in range(len(band)):
        prior, factor = priors[row], factors[row]
        for column in range(band.shape[1]):
            result[row, column] = (band[row, column] + prior) * factor
    return result


ENOUGH = Reduction(count_enough, operator.add, 16)
