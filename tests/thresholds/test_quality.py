"""Planted faults and random labels, in cohorts on either side of each size that changes a check."""

import warnings
from itertools import product

import numpy as np
import pytest
from planting import FAULTS, cohort, is_found, plant
from scipy.spatial.distance import cdist
from sweeping import some

import bigex as bx
from bigex.kernels.leaves import LEAF, close_pairs, reach
from bigex.report.quality import render
from bigex.stats.quality.checks import check
from bigex.stats.quality.columns import flagged

SIZES = [40, 41, 60, 100, 199, 201, 299, 301, LEAF, LEAF + 1, 801, 999, 1001, 2500]


@pytest.mark.parametrize(("n", "seed"), some(product(SIZES, range(3)), 2))
def test_planted_faults_are_found_and_few_others_flagged(n, seed):
    X = cohort(n, seed, n_genes=1000, n_classes=2 + n // 150, batch=0.25)
    rng = np.random.default_rng(seed)
    rows = 2 * rng.permutation(n // 2)[: len(FAULTS)] + 1
    for fault, row in zip(FAULTS, rows, strict=True):
        plant(X, fault, row, rng)
    result = check(X, "group")
    assert all(is_found(result.table, *own) for own in zip(FAULTS, rows, strict=True))
    assert np.delete(flagged(result.table), rows).mean() <= 0.02
    assert "batch" in result.effects


@pytest.mark.slow
@pytest.mark.parametrize(("n", "n_labels"), some(product([12, 20, 60, 350], [2, 3, 6]), 2))
def test_random_labels_show_nothing(n, n_labels):
    X, rng, alarms = cohort(n, n, n_genes=300, n_classes=3), np.random.default_rng(n_labels), 0
    for _ in range(20):
        result = check(X, rng.permutation(n) % n_labels)
        alarms += bool(result.confounded) or flagged(result.table).any()
    assert alarms <= 2


@pytest.mark.parametrize("n", some([3, LEAF - 1, LEAF, LEAF + 1, 2 * LEAF + 1, 3000], 3))
def test_neighbours_are_exact_in_one_leaf_and_twins_are_found_in_many(n):
    rng = np.random.default_rng(n)
    points = rng.standard_normal((n, 32), np.float32)
    twins = np.sort(rng.permutation(n)[: n // 10 * 2].reshape(-1, 2))
    points[twins[:, 1]] = points[twins[:, 0]] + rng.normal(0, 0.1, (len(twins), 32))
    second = np.sort(cdist(points, points, "sqeuclidean"))[:, 2]
    assert (reach(points, 2) >= 0.999 * second).all()
    assert (reach(points, 2) <= (1.001 if n <= LEAF else 2) * second).all()
    assert set(map(tuple, twins)) <= set(map(tuple, close_pairs(points)))


VALUES = {
    "counts": lambda X: X,
    "zeros": lambda X: 0 * X,
    "missing": lambda X: X * np.nan,
    "copies": lambda X: X * 0 + X.values[0],
    "one copy": lambda X: X.copy(data=X.values[np.maximum(np.arange(len(X)), 1) - 1]),
    "centred": lambda X: np.log2(X + 1) - np.log2(X + 1).mean("sample"),
    "negative": lambda X: X - 300.5,
    "gaps": lambda X: X.where(X % 3 > 0) / 7,
}
TINY = product([1, 2, 3, 4, 5, 9], [6, 24, 26, 120], VALUES, [None, "group", "sample", "dose"])


@pytest.mark.parametrize(("n", "n_genes", "values", "by"), some(TINY, 13))
def test_any_tiny_cohort_gets_a_page_that_explains_each_empty_column(n, n_genes, values, by):
    X = VALUES[values](cohort(n, n_genes=n_genes)).assign_coords(dose=("sample", np.arange(n) / 3))
    with warnings.catch_warnings(action="error", category=RuntimeWarning):
        result = check(X, by)
        page = render(result, "store", "command", "options").decode()
    empty = set(result.table.columns[result.table.isna().all()]) - {"duplicate_of", "looks_like"}
    assert empty <= set(result.skipped)
    assert "nan" not in page.partition("<body>")[2].replace("annotat", "")
    assert bx.qc(X, by)["outlier"].dtype == bool
