"""Count normalization, against its definitions in NumPy and SciPy."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import gmean, rankdata
from thresholds.cases import EXTREME, forms, held, magnitude, moved, precision, sweep

import bigex as bx

FORMS = forms("deep", "shallow", "gaps", "1e-38", "1e30", *EXTREME)


def counts(rng, n, d, form, zeros=0.2):
    """Simulated counts. The first gene is in every sample."""
    depth = 2 if form[0] == "shallow" else 200
    values = rng.poisson(depth * rng.lognormal(0, 1, d) * rng.lognormal(0, 0.7, (n, d))) * 1.0
    if magnitude(form) != 1:  # scaling would leave ties to rounding
        values *= rng.uniform(1, 1.1, (n, d))
    values[(rng.random((n, d)) < zeros) & (rng.random(d) < 0.5 + zeros)] = 0
    if form[0] == "gaps":
        values[rng.random((n, d)) < 0.1] = np.nan
    values[:, 0] = rng.integers(1, 3 * depth, n)
    return (values * magnitude(form)).astype(form[1])


def log2(values):
    """The C library's, as in R: the last bit decides which genes tie at a trim."""
    return np.array([math.log2(value) for value in values])


def tmm_factor(sample, reference):
    both, sizes = (sample > 0) & (reference > 0), (np.nansum(sample), np.nansum(reference))
    ours, theirs = sample[both] / sizes[0], reference[both] / sizes[1]
    ratios, abundances = log2(ours / theirs), (log2(ours) + log2(theirs)) / 2
    if np.abs(ratios).max() < 1e-6:
        return 1.0
    kept, n = np.ones(len(ratios), bool), len(ratios)
    for values, trim in ((ratios, 0.3), (abundances, 0.05)):
        low = np.floor(n * trim) + 1
        kept &= (rankdata(values) >= low) & (rankdata(values) <= n + 1 - low)
    variances = (1 - ours) / sample[both] + (1 - theirs) / reference[both]
    return 2 ** np.average(ratios[kept], weights=1 / variances[kept]) if kept.any() else 1.0


def check_sizes(rng, step, values, sizes):
    expected = values.astype(float) / sizes[:, None]
    close = precision(values), float(np.finfo(values.dtype).smallest_subnormal)
    assert_allclose(step.fit_transform(held(rng, values)), expected, *close)
    assert_allclose(step.transform(held(rng, values)), expected, *close)


def check_tmm(rng, values):
    rows, step = values.astype(float), bx.TMM().fit(held(rng, values))
    sizes = np.nansum(rows, axis=1)
    quartiles = np.nanquantile(rows[:, (rows > 0).any(axis=0)], 0.75, axis=1) / sizes
    if np.median(quartiles) < 1e-20:
        reference = rows[np.nansum(np.sqrt(rows), axis=1).argmax()]
    else:
        reference = rows[np.abs(quartiles - quartiles.mean()).argmin()]
    assert_array_equal(step.reference_, reference)
    factors = np.array([tmm_factor(row, reference) for row in rows])
    assert_allclose(step.norm_factors_, factors / gmean(factors), 1e-11)
    check_sizes(rng, step, values, sizes * factors / gmean(factors) / 1e6)


@sweep(25, d=range(1, 65), form=FORMS)
def test_tmm_trims_any_number_of_genes(rng, d, form):
    check_tmm(rng, counts(rng, 7, d, form))


@sweep(10, zeros=np.linspace(0.6, 0.9, 16).round(2), form=FORMS)
def test_tmm_chooses_its_reference_otherwise_once_upper_quartiles_are_zero(rng, zeros, form):
    check_tmm(rng, counts(rng, 15, 300, form, zeros))


@sweep(6, exponent=np.linspace(-8, -4, 17), dtype="fd")
def test_tmm_of_samples_that_are_almost_proportional(rng, exponent, dtype):
    values = rng.lognormal(5, 1, 60) * rng.uniform(1, 3, (5, 1))
    check_tmm(rng, (values * (1 + 10**exponent * rng.normal(size=values.shape))).astype(dtype))


@sweep(20, d=range(1, 41), form=FORMS)
def test_the_median_of_an_odd_or_even_number_of_ratios(rng, d, form):
    values = counts(rng, 7, d, form)
    logs = np.log(values[:, ~(values == 0).any(axis=0)], dtype=float)
    sizes = np.exp(np.nanmedian(logs - np.nanmean(logs, axis=0), axis=1))
    with moved(band_in_memory=int(rng.integers(1, 8)) * values[0].nbytes):
        check_sizes(rng, bx.MedianOfRatios(), values, sizes)


@sweep(15, d=range(1, 70), form=FORMS)
def test_per_million_over_any_number_of_vector_lanes(rng, d, form):
    values, lengths = counts(rng, 7, d, form), rng.integers(200, 9000, d)
    check_sizes(rng, bx.CPM(), values, np.nansum(values, axis=1, dtype=float) / 1e6)
    rates = values.astype(float) / lengths
    found = bx.TPM(lengths).fit_transform(held(rng, values))
    assert_allclose(found, rates / np.nansum(rates, axis=1)[:, None] * 1e6, precision(values))


@pytest.mark.parametrize("step", [bx.CPM, bx.TMM, bx.MedianOfRatios])
@pytest.mark.parametrize("value", [1e-305, 1e308])
def test_a_library_at_the_ends_of_float64_is_refused(step, value):
    with pytest.raises(bx.BigexError, match="sample '1' add up to"):
        step().fit_transform([[1, 2], [value, value]])
