"""With labels drawn at random there is nothing to find."""

import numpy as np
import pytest
import xarray as xr
from scipy import stats
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from thresholds.cases import draw, forms, held, sweep

import bigex as bx

#: Their genes are independent, so that the number of small p-values is binomial.
INDEPENDENT = {
    "normal": lambda rng, shape: rng.normal(8, 1, shape),
    "logged counts": lambda rng, shape: np.log2(1 + rng.negative_binomial(5, 0.05, shape)),
    "gaps": lambda rng, shape: np.where(rng.random(shape) < 0.1, np.nan, rng.normal(size=shape)),
}


@sweep(10, n=[5, 8, 9, 20, 100], kind=INDEPENDENT, method=["auto", "welch", "wilcoxon"], dtype="fd")
def test_p_values_are_small_no_more_often_than_chance(rng, n, kind, method, dtype):
    values = INDEPENDENT[kind](rng, (2 * n, 4000)).astype(dtype)
    labels = rng.permutation(2 * n) % 2
    found = bx.differential_expression(held(rng, values), labels, case=1, method=method)
    for level in (0.001, 0.01, 0.05):
        assert (found["p_value"] < level).sum() <= stats.binom.isf(1e-5, 4000, level)
    assert (found["p_value"] < 0.2).mean() > 0.1
    assert (found["q_value"] < 0.05).sum() <= 3


@sweep(4, n=[2, 3, 4, 5], mean=[0.2, 0.5, 1], dtype="fd")
def test_low_counts_that_are_constant_on_each_side_by_chance_are_no_discovery(rng, n, mean, dtype):
    values = np.log2(1 + rng.poisson(mean, (2 * n, 20_000))).astype(dtype)
    labels = rng.permutation(2 * n) % 2
    X = held(rng, values)
    found = bx.differential_expression(X, labels, case=1, method="welch", scale="log")
    assert (found["p_adjusted"] < 0.05).sum() == 0


def counts_of(rng, depths, people=None, genes=3000):
    """Negative binomial counts. The samples of one person share most of their noise."""
    people = np.arange(len(depths)) if people is None else people
    shapes = rng.uniform(3, 30, genes)
    noise = rng.gamma(shapes, 1 / shapes, (people.max() + 1, genes))[people]
    return rng.poisson(rng.lognormal(4, 1.5, genes) * noise * np.c_[depths]).astype(np.float32)


def discoveries(X, labels, **options):
    table = bx.differential_expression(X, labels, case=True, **options)
    return (table["p_adjusted"] < 0.05).sum()


@pytest.mark.parametrize("size", [2, 3, 5, 50])
@pytest.mark.parametrize("scale", ["counts", "linear", "log"])
def test_the_default_finds_next_to_nothing_in_a_random_class(size, scale):
    rng = np.random.default_rng(size)
    counts = counts_of(rng, rng.lognormal(0, 0.3, 128))
    X = {"counts": counts, "linear": counts / 7, "log": bx.TMM(log=True).fit_transform(counts)}
    assert discoveries(X[scale], rng.permutation(128) < size) <= (size < 50) * 10


@pytest.mark.parametrize(("n", "deeper"), [(3, 2), (3, 10), (20, 2), (20, 5)])
def test_depth_alone_is_no_difference(n, deeper):
    labels = np.arange(2 * n) < n
    counts = counts_of(np.random.default_rng(0), np.where(labels, deeper, 1))
    assert discoveries(counts, labels) == 0


def test_a_label_that_is_random_by_patient_is_no_difference():
    rng, patients = np.random.default_rng(0), np.repeat(range(20), 6)
    counts, labels = counts_of(rng, np.ones(120), patients), (rng.permutation(20) < 10)[patients]
    for values in counts, counts / 7, np.log2(counts + 1):
        X = xr.DataArray(values, {"patient_id": ("sample", patients)}, ("sample", "gene"))
        assert discoveries(X, labels) == 0
        assert discoveries(X, labels, groups="none") > 500


@sweep(3, n=[120, 700], metric=["euclidean", "correlation"], form=forms("clusters", "ties"))
def test_chosen_genes_and_neighbours_classify_at_chance(rng, n, metric, form):
    values, labels = draw(rng, n, 900, form), rng.permutation(n) % 2
    model = make_pipeline(
        bx.QuantileNormalizer(),
        bx.TopGenesByClass(20 if n < 512 else 600),
        bx.StandardScaler(),
        bx.KNeighborsClassifier(3, metric=metric),
    )
    accuracy = cross_val_score(model, values, labels, cv=4).mean()
    assert abs(accuracy - 0.5) < 4 * 0.5 / np.sqrt(n)


@sweep(3, n=[50, 1023, 1024, 3000], dtype="fd")
def test_unrelated_genes_are_all_kept(rng, n, dtype):
    threshold = np.tanh(6 / np.sqrt(n - 3))
    step = bx.CorrelationFilter(threshold).fit(held(rng, draw(rng, n, 200, ("noise", dtype))))
    assert step.get_support().all()
