"""Welch's and Wilcoxon's tests, against SciPy."""

import math
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from thresholds.cases import EXTREME, ORDINARY, around, draw, forms, held, in_float64, sweep

import bigex as bx

FORMS = forms(*ORDINARY, "gaps")
METHODS = ["welch", "wilcoxon"]
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def two_sample(X, labels, method="welch", **options):
    return bx.differential_expression(
        X, pd.Categorical(labels), method=method, scale="log", **options
    )


def welch(case, rest):
    origin = np.nanmax(np.vstack([case, rest]), axis=0)  # so that a constant gene is exactly so
    with warnings.catch_warnings(action="ignore"):
        t, p = stats.ttest_ind(case - origin, rest - origin, equal_var=False, nan_policy="omit")
    return t, np.where(np.isinf(t), np.nan, p)


def wilcoxon(case, rest):
    """Gene by gene, since SciPy chooses one method for a whole matrix."""
    results = np.full((2, case.shape[1]), np.nan)
    for gene, (a, b) in enumerate(zip(case.T, rest.T, strict=True)):
        a, b = a[~np.isnan(a)], b[~np.isnan(b)]
        if len(a) and len(b):
            varies = np.ptp(np.r_[a, b]) > 0
            results[:, gene] = stats.mannwhitneyu(a, b) if varies else (len(a) * len(b) / 2, 1)
    return results


def check(rng, values, labels, method, form):
    """One class and up to 12 genes, among them the first and the last, are compared."""
    table = two_sample(held(rng, values), labels, method=method)
    case, d = rng.choice(labels), values.shape[1]
    genes = np.unique([0, d - 1, *rng.integers(d, size=10)])
    found, (rows, power) = table.loc[case], in_float64(values[:, genes], form)
    sides = rows[labels == case], rows[labels != case]
    statistic, p = (welch if method == "welch" else wilcoxon)(*sides)
    close = 1e-5 if form[0] == "offset" and method == "welch" else 1e-9
    assert_allclose(found["statistic"].iloc[genes], statistic, close, close)
    assert_allclose(found["p_value"].iloc[genes], p, 100 * close, 1e-300)
    for column, side in zip(["mean_case", "mean_control"], sides, strict=True):
        error = np.abs(found[column].iloc[genes].to_numpy() / power - np.nanmean(side, axis=0))
        assert_array_equal(error <= 1e-12 * np.nanmax(np.abs(side), axis=0), ~np.isnan(side).all(0))
    tested = found.dropna(subset="p_value")
    assert_allclose(tested["p_adjusted"], stats.false_discovery_control(tested["p_value"]))


def two_classes(rng, first, second):
    return rng.permutation(np.repeat([0, 1], [first, second]))


@sweep(13, small=range(1, 12), large=[1, 2, 7, 8, 9, 10, 60], form=FORMS + forms(*EXTREME))
def test_wilcoxon_is_exact_up_to_eight_samples_without_ties(rng, small, large, form):
    labels = two_classes(rng, small, large)
    check(rng, draw(rng, len(labels), 12, form), labels, "wilcoxon", form)


@sweep(8, small=range(2, 10), large=[2, 3, 4, 5, 60], form=FORMS)
def test_welch_on_few_samples(rng, small, large, form):
    labels = two_classes(rng, small, large)
    check(rng, draw(rng, len(labels), 12, form), labels, "welch", form)


@sweep(4, n=around(1500, 2**15, 2**16, by=1), method=METHODS, form=FORMS)
def test_samples_at_which_ranking_changes(rng, n, method, form):
    check(rng, draw(rng, n, 3, form), two_classes(rng, 40, n - 40), method, form)


@sweep(10, classes=range(2, 36), method=METHODS, form=FORMS)
def test_the_rest_of_any_number_of_classes(rng, classes, method, form):
    labels = rng.permutation(np.repeat(range(classes), rng.integers(2, 12, classes)))
    check(rng, draw(rng, len(labels), 12, form), labels, method, form)


@sweep(3, d=around(1310, 2621), method=METHODS, form=FORMS)
def test_moments_by_bands_of_samples_or_by_blocks_of_genes(rng, d, method, form):
    labels = rng.permutation(120) % 40
    check(rng, draw(rng, 120, d, form), labels, method, form)


@sweep(3, d=around(1310), form=forms("clusters", "ties", "offset", "1e-38", "1e30"))
def test_top_genes_by_either_route(rng, d, form):
    values, labels = draw(rng, 120, d, form), rng.permutation(120) % 40
    step, rows = bx.TopGenesByClass(3).fit(held(rng, values), labels), in_float64(values, form)[0]
    for case in rng.integers(40, size=3):
        t = np.abs(welch(rows[labels == case], rows[labels != case])[0])
        assert_allclose(step.scores_[case], t, 1e-5, 1e-5)
        assert step.get_support()[t > np.sort(t)[-4] + 1e-4].all()


@sweep(5, left_out=range(0, 36, 2), method=METHODS, dtype="fd")
def test_other_classes_are_skipped_in_memory_and_not_read_when_lazy(rng, left_out, method, dtype):
    labels = rng.permutation(np.repeat(["a", "b", "c"], [7, 12, left_out]))
    values = draw(rng, len(labels), 9, ("gaps", dtype))
    X, rows = held(rng, values), values.astype(float)
    found = two_sample(X, labels, case="a", control="b", method=method)
    expected = (welch if method == "welch" else wilcoxon)(rows[labels == "a"], rows[labels == "b"])
    assert_allclose(found[["statistic", "p_value"]].T, list(expected), 1e-9, 1e-12)


def ways_up_to(most, small, large):
    """How many choices of ``small`` ranks have each U or less, in Python's exact integers."""
    ways = np.array([1] + [0] * most, dtype=object)
    for i in range(1, small + 1):
        for u in range(i, most + 1):
            ways[u] += ways[u - i]
    for i in range(1, small + 1):
        ways[large + i :] = ways[large + i :] - ways[: -(large + i)]
    return ways.cumsum()


@sweep(2, small=range(1, 9), large=[300, 3000, 20_000])
def test_exact_tails_whose_counts_outgrow_float64(rng, small, large):
    values = rng.normal(size=(small + large, 20))
    values[:small] += np.linspace(-5, 5, 20)
    labels = np.arange(len(values)) < small
    found = two_sample(values, labels, case=True, method="wilcoxon")
    u = (stats.rankdata(values, axis=0)[:small].sum(0) - small * (small + 1) / 2).astype(int)
    tail = ways_up_to(small * large // 2, small, large)[np.minimum(u, small * large - u)]
    p = np.minimum(2 * tail / math.comb(small + large, small), 1).astype(float)
    assert_allclose(found["p_value"], p, 1e-9)


@pytest.mark.parametrize("n", [200_000, 310_001, 400_003, 700_001])
def test_one_tie_is_told_from_none_among_very_many_samples(n):
    values = np.random.default_rng(n).permutation(n)[:, None].repeat(2, axis=1).astype(float)
    labels = values[:, 0] < 2
    values[values[:, 1] == 10, 1] = 11
    found = two_sample(values, labels, case=True, method="wilcoxon")["p_value"]
    tied = stats.mannwhitneyu(values[labels, 1], values[~labels, 1], method="asymptotic")
    assert_allclose(found, [2 / math.comb(n, 2), tied.pvalue], 1e-9)


@sweep(6, exponent=[*range(-170, -139), *range(135, 144), -200])
def test_welch_gives_the_right_p_or_none_where_squares_underflow(rng, exponent):
    form, labels = (f"1e{exponent}", "d"), two_classes(rng, 9, 12)
    values = draw(rng, 21, 30, form)
    rows = in_float64(values, form)[0]
    found = two_sample(held(rng, values), labels, case=0)["p_value"].to_numpy()
    expected = welch(rows[labels == 0], rows[labels == 1])[1]
    assert_allclose(found, np.where(np.isnan(found) & (exponent < -143), np.nan, expected))


@sweep(2, exponent=[*range(145, 160), 200])
def test_welch_refuses_values_whose_squares_overflow(rng, exponent):
    values = draw(rng, 21, 30, (f"1e{exponent}", "d"))
    with pytest.raises(bx.BigexError, match="too large"):
        two_sample(held(rng, values), two_classes(rng, 9, 12), case=0)
