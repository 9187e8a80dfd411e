import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import binomtest
from sklearn.calibration import calibration_curve
from sklearn.metrics import r2_score

from bigex.learning import scores


@pytest.mark.parametrize(("hits", "n"), [(0, 9), (9, 9), (31, 60), (1, 1000)])
def test_independent_samples_have_wilsons_interval(hits, n):
    expected = binomtest(hits, n).proportion_ci(method="wilson")
    assert_allclose(scores.share_interval(np.arange(n) < hits), expected, atol=1e-12)


@pytest.mark.parametrize("truth", [0.5, 0.9])
@pytest.mark.parametrize("alike", [0, 0.5, 1])
def test_the_interval_covers_the_truth_however_alike_a_subjects_samples_are(truth, alike):
    rng, covered = np.random.default_rng(0), []
    for _ in range(600):
        subjects = np.repeat(np.arange(30), rng.integers(1, 9, 30))
        own, shared = rng.random(len(subjects)) < truth, (rng.random(30) < truth)[subjects]
        hits = np.where((rng.random(30) < alike)[subjects], shared, own)
        low, high = scores.share_interval(hits, subjects)
        covered.append(low <= truth <= high)
    assert 0.92 < np.mean(covered) < 0.995


def test_r_squared_and_its_interval():
    rng, subjects, covered = np.random.default_rng(0), np.arange(240) // 3, []
    for _ in range(20):
        predicted = rng.normal(size=80)[subjects]
        labels = predicted + rng.normal(size=80)[subjects]
        assert scores.r_squared(labels, predicted) == pytest.approx(r2_score(labels, predicted))
        low, high = scores.r_squared_interval(labels, predicted, subjects)
        covered.append(low < 0.5 < high < low + 0.6)
    assert sum(covered) >= 17
    assert np.isnan(scores.r_squared(np.full(3, 0.1), np.arange(3)))


def test_calibration_equals_scikit_learn():
    probability = (rng := np.random.default_rng(0)).uniform(0.3, 1, 300)
    right = rng.random(300) < probability
    bins = scores.calibration_bins(probability, right)
    assert_allclose(
        bins[["accuracy", "probability"]].T, calibration_curve(right, probability, n_bins=10)
    )


def test_a_class_is_ranked_only_by_the_models_that_knew_it():
    table = pd.DataFrame({"a": [0.9, 0.1, 0.2], "b": [0.1, 0.9, 0.8], "c": [0.0, 0.0, np.nan]})
    found = {name: area for name, *_, area in scores.roc_curves(["a", "b", "c"], table)}
    assert found == {"a": 1, "b": 1}
