"""The size of each sample's library, measured in several ways, and division by it.

Missing values are skipped. Every function here refuses negative counts and empty libraries.
"""

import math
import operator

import numpy as np

from bigex.errors import BadValue
from bigex.kernels import Array
from bigex.kernels.jit import kernel, summing_kernel
from bigex.kernels.reductions import Reduction
from bigex.kernels.values import refuse, refuse_infinite

MILLION = 1e6
#: The shares that TMM trims from each end of the log ratios, and of the mean log abundances.
RATIO_TRIM, ABUNDANCE_TRIM = 0.3, 0.05
#: Past this size or its inverse, a million over a library's size nears the ends of float64.
_LARGEST_SIZE = 1e300


def library_sizes(band: Array, weights: Array | None = None) -> Array:
    """The sum of each row, with a weight for each column."""
    sizes = _sum_rows(band, np.ones(band.shape[1]) if weights is None else weights)
    if not np.isfinite(sizes).all():
        refuse_infinite(band)
        refuse(
            band,
            band < 0,
            "Negative values in data cannot be counts. If it is logged already, leave out count "
            "normalization, as the recipes 'logged' and 'none' do.",
        )
    if not sizes.all():
        raise BadValue(
            "Sample '{sample}' has no counts in any gene, so it cannot be normalized. Leave it "
            "out, or keep more genes.",
            int(sizes.argmin()),
        )
    if (extreme := (sizes < 1 / _LARGEST_SIZE) | (sizes > _LARGEST_SIZE)).any():
        raise BadValue(
            f"The values of sample '{{sample}}' add up to {sizes[extreme][0]:g}, which is too "
            "extreme to divide by. Check that they are counts.",
            int(extreme.argmax()),
        )
    return sizes


def divide_rows(band: Array, sizes: Array) -> Array:
    return _scale(band, 1 / sizes, np.ones(band.shape[1]))


def per_million(band: Array, weights: Array | None = None) -> Array:
    """Weigh each column, and scale each row to the sum of a million.

    >>> per_million(np.array([[1.0, 3.0, np.nan]]))
    array([[250000., 750000.,     nan]])
    """
    weights = np.ones(band.shape[1]) if weights is None else weights
    return _scale(band, MILLION / library_sizes(band, weights), weights)


def expressed_genes(band: Array) -> Array:
    """Which columns have any count."""
    library_sizes(band)
    return np.asarray(np.fmax.reduce(band) > 0)


def library_profiles(band: Array, expressed: Array) -> Array:
    """What a reference is chosen by: each row's upper quartile share, and its sum of roots."""
    profiles = np.empty((len(band), 2))
    for row, size, profile in zip(band, library_sizes(band), profiles, strict=True):
        values = _present(row, expressed)
        below, above, fraction = _around(values, 0.75)
        profile[:] = (below + (above - below) * fraction) / size, np.sqrt(values).sum(dtype=float)
    return profiles


def trimmed_means(band: Array, reference: Array) -> Array:
    """Each row's library size, and its TMM factor against the counts of a reference sample."""
    sizes, factors = library_sizes(band), np.ones(len(band))
    columns, total = np.flatnonzero(reference > 0), np.nansum(reference)
    shares = reference[columns] / total
    baseline = np.stack([shares, _log2(shares), (1 - shares) / reference[columns]], axis=1)
    work = np.empty((3, len(columns)))
    for i, (row, size) in enumerate(zip(band, sizes, strict=True)):
        ratios, abundances, weights = work[:, : _compare(row, size, columns, baseline, work)]
        if len(ratios) and max(ratios.max(), -ratios.min()) >= 1e-6:
            weights *= _untrimmed(ratios, RATIO_TRIM) & _untrimmed(abundances, ABUNDANCE_TRIM)
            factors[i] = 2 ** (weights @ ratios / (weights.sum() or 1))
    return np.stack([sizes, factors], axis=1)


def per_effective_million(band: Array, reference: Array, scale: float) -> Array:
    return divide_rows(band, trimmed_means(band, reference).prod(axis=1) / (scale * MILLION))


def sum_logs(band: Array) -> Array:
    """Each column's sum of logarithms, which a zero makes -inf, and the number of its terms."""
    library_sizes(band)
    return _sum_logs(band, np.flatnonzero(np.fmin.reduce(band) > 0))


def median_ratios(band: Array, reference: Array) -> Array:
    """The median of each row's positive ratios to ``reference``, on a log scale, as a column."""
    library_sizes(band)
    columns, medians = np.flatnonzero(reference), np.empty((len(band), 1))
    typical = reference[columns]
    for i, row in enumerate(band):
        ratios = row[columns] / typical
        if not len(ratios := ratios[ratios > 0]):
            raise BadValue(
                "Sample '{sample}' has no count in any of the genes that every training sample "
                "expresses, so it has no size factor. Leave it out, or use TMM().",
                i,
            )
        below, above, fraction = _around(ratios, 0.5)
        medians[i] = below * (above / below) ** fraction
    return medians


def per_size_factor(band: Array, reference: Array) -> Array:
    return divide_rows(band, median_ratios(band, reference)[:, 0])


def _around(values: Array, quantile: float) -> tuple[float, float, float]:
    """The values on either side of a quantile, and how far it lies between. Reorders ``values``."""
    position, fraction = divmod((len(values) - 1) * quantile, 1)
    values.partition(at := int(position))
    return float(values[at]), float(values[at + 1 :].min() if fraction else values[at]), fraction


def _untrimmed(values: Array, trim: float) -> Array:
    """Which values have an average rank outside the lowest and the highest share ``trim``."""
    cut = int(len(values) * trim)
    ordered = np.partition(values, cut)
    low, upper = ordered[cut], ordered[cut:]
    upper.partition(len(upper) - 1 - cut)
    return _within(values, low, upper[-1 - cut], cut)


@kernel
def _within(values: Array, low: float, high: float, cut: int) -> Array:
    """``low`` and ``high`` are ``cut`` places from the ends. Their ties stay or go together."""
    below = at_low = at_high = above = 0
    for value in values:
        below += value < low
        at_low += value == low
        at_high += value == high
        above += value > high
    if below + (at_low - 1) / 2 < cut:
        low = np.nextafter(low, np.inf)
    if above + (at_high - 1) / 2 < cut:
        high = np.nextafter(high, -np.inf)
    return (values >= low) & (values <= high)


@kernel
def _compare(row: Array, size: float, columns: Array, baseline: Array, out: Array) -> int:
    """Write the log ratio, log abundance and weight of each gene in both samples. Give how many.

    Rounding decides which genes tie at a trim, so the operations are in the order that edgeR uses.
    """
    n, shared = 0, np.empty(len(columns) + 1, np.uint32)
    for position, column in enumerate(columns):
        shared[n] = position
        n += row[column] > 0
    for i in range(n):
        count, base = np.float64(row[columns[shared[i]]]), baseline[shared[i]]
        share = count / size
        out[0, i] = math.log2(share / base[0])
        out[1, i] = math.log2(share) + base[1]
        out[2, i] = count / (1 - share + count * base[2])
    return n


@kernel
def _log2(values: Array) -> Array:
    """The C library's logarithm, as R's is. NumPy's rounds differently on some processors."""
    return np.log2(values)


@kernel
def _present(row: Array, wanted: Array) -> Array:
    n, values = 0, np.empty(len(row) + 1, row.dtype)
    for column, value in enumerate(row):
        values[n] = value
        n += wanted[column] & (value >= 0)
    return values[:n]


@kernel
def _sum_logs(band: Array, positive: Array) -> Array:
    result = np.zeros((2, band.shape[1]))
    for row in range(len(band)):
        for column in range(band.shape[1]):
            result[0, column] = -np.inf if band[row, column] == 0 else result[0, column]
        for column in positive:
            if band[row, column] > 0:
                result[0, column] += math.log(band[row, column] * 1.0)
                result[1, column] += 1
    return result


@summing_kernel
def _sum_rows(band: Array, weights: Array) -> Array:
    """NaN for a row with a negative value."""
    sums = np.empty(len(band))
    for row in range(len(band)):
        total, negative = 0.0, 0
        for column in range(band.shape[1]):
            value = band[row, column]
            total += (value if value > 0 else 0) * weights[column]
            negative += value < 0
        sums[row] = np.nan if negative else total
    return sums


@kernel
def _scale(band: Array, by_row: Array, by_column: Array) -> Array:
    result = np.empty_like(band)
    for row in range(len(band)):
        for column in range(band.shape[1]):
            result[row, column] = band[row, column] * by_column[column] * by_row[row]
    return result


EXPRESSED = Reduction(expressed_genes, operator.or_, 1, whole_samples=True)
LOG_SUMS = Reduction(sum_logs, operator.add, 16, whole_samples=True)
