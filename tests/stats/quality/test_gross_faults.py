"""Faults that are too many, or too large, for a class's median to show."""

import numpy as np
import pytest
from planting import cohort

import bigex as bx
from bigex.stats.quality.columns import flagged


def flagged_rows(X, by=None):
    return np.flatnonzero(flagged(bx.qc(X, by))).tolist()


def thinned(X, rows, share):
    X.values[rows] = np.random.default_rng(0).binomial(X.values[rows].astype(int), share)
    return X


@pytest.mark.parametrize(("size", "n_classes"), [(2, 1), (3, 3), (4, 2), (4, 3)])
def test_failed_libraries_are_flagged_in_place_of_their_classmates(size, n_classes):
    X = cohort(size * n_classes, n_classes=n_classes, variation=0.15)
    rows = np.flatnonzero(X["group"] == "class 0")[: min(2, size - 1)].tolist()
    assert flagged_rows(thinned(X, rows, 1e-3), "group") == rows


def test_a_class_that_was_all_sequenced_less_is_not_shallow():
    X = cohort(40)
    assert flagged_rows(thinned(X, np.flatnonzero(X["group"] == "class 0"), 0.03), "group") == []


@pytest.mark.parametrize(("n", "n_classes", "bad"), [(3, 1, 1), (8, 2, 3), (9, 3, 3), (60, 1, 20)])
def test_samples_whose_genes_are_off_by_one_row_are_outliers(n, n_classes, bad):
    X = cohort(n, n_classes=n_classes, variation=0.15)[:, 6:]
    X.values[:bad] = np.roll(X.values[:bad], 1, axis=1)
    assert flagged_rows(X, "group") == list(range(bad))


@pytest.mark.parametrize("is_logged", [False, True])
def test_a_sample_that_is_mostly_missing_is_an_outlier(is_logged):
    X = np.log2(cohort(20) + 0.7) if is_logged else cohort(20)
    X[4, 150:] = np.nan
    assert flagged_rows(X) == [4]
    assert "fewer genes than the rest of the cohort: s4 (90% m" in bx.qc(X).attrs["findings"][0]


def test_a_sample_with_no_value_is_an_outlier_among_few_genes():
    X = np.log2(cohort(20)[:, 6:16] + 0.7)
    X[4] = np.nan
    assert flagged_rows(X) == [4]


def test_a_merged_cohort_that_lacks_the_strong_y_genes_has_no_mismatch():
    X = cohort(60)[:, 1:]
    X[:, 3] //= 200
    X[:20, :3] = np.nan
    table = bx.qc(X)
    assert table["sex"][:20].isna().all()
    assert table["sex_mismatch"][20:].tolist() == [False] * 40
