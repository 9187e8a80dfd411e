import numpy as np
import pytest
from hypothesis import given
from matrices import chunked_at_random, expression, labelled, seeds
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import preprocessing

import bigex as bx

CASES = [
    ("StandardScaler", {}, ["mean_", "var_", "scale_", "n_samples_seen_"]),
    ("StandardScaler", {"with_mean": False}, []),
    ("StandardScaler", {"with_std": False}, []),
    ("MinMaxScaler", {}, ["data_min_", "data_max_", "scale_", "min_"]),
    ("MinMaxScaler", {"feature_range": (-1, 3)}, ["scale_", "min_"]),
]


@pytest.mark.parametrize(("name", "options", "attributes"), CASES)
@given(seed=seeds)
def test_scalers_match_scikit_learn(name, options, attributes, seed):
    rng = np.random.default_rng(seed)
    train, test = expression(rng, missing=0.1), expression(rng, missing=0.1)
    ours = getattr(bx, name)(**options).fit(chunked_at_random(train, rng))
    theirs = getattr(preprocessing, name)(**options).fit(train)
    assert_allclose(ours.transform(test), theirs.transform(test), rtol=1e-11, atol=1e-12)
    for attribute in attributes:
        assert_allclose(getattr(ours, attribute), getattr(theirs, attribute), 1e-11, 1e-12)


@pytest.mark.parametrize("name", ["StandardScaler", "MinMaxScaler"])
def test_float32_data_with_an_offset_loses_no_digits(name):
    values = (10_000 + np.random.default_rng(0).normal(0, 0.05, (3000, 20))).astype(np.float32)
    expected = getattr(preprocessing, name)().fit_transform(values.astype(float))
    assert_allclose(getattr(bx, name)().fit_transform(labelled(values, 500)), expected, atol=1e-6)


@pytest.mark.parametrize("name", ["StandardScaler", "MinMaxScaler"])
def test_constant_and_nearly_constant_genes_follow_scikit_learn(name):
    steps = np.random.default_rng(0).integers(2, size=(200, 1))
    values = [0.1, 1e8, 1.0, 1.0, 0.0] + steps * [0, 1.5e-8, 2.3e-16, 1e-9, 1e-20]
    ours, theirs = getattr(bx, name)(), getattr(preprocessing, name)().fit(values)
    assert_allclose(ours.fit(labelled(values)).scale_, theirs.scale_, rtol=1e-6)


@pytest.mark.parametrize("scaler", [bx.StandardScaler(), bx.MinMaxScaler()])
def test_a_gene_with_no_training_value_makes_no_nan(scaler):
    assert_array_equal(scaler.fit([[np.nan, 1], [np.nan, 1]]).transform([[5, 1]]), [[5, 0]])


@pytest.mark.parametrize("flag", ["with_mean", "with_std"])
def test_a_flag_must_be_true_or_false(flag):
    with pytest.raises(bx.BigexError, match=f"{flag} must be true or false, not 'no'"):
        bx.StandardScaler(**{flag: "no"}).fit([[1], [2]])


@pytest.mark.parametrize("size", [1e140, 1e150, 1e200, 1e300])
def test_huge_values_are_standardized(size):
    values = np.random.default_rng(0).normal(3, 1, (30, 2))
    expected = (values - values.mean(0)) / values.std(0)
    for X in (values * [size, 1], labelled(values * [size, 1])):
        assert_allclose(bx.StandardScaler().fit_transform(X), expected, atol=1e-12)


@pytest.mark.parametrize("step", [bx.VarianceFilter(), bx.PCA(1), bx.CorrelationFilter(0.5)])
def test_a_variance_beyond_float64_is_refused(step):
    with pytest.raises(bx.BigexError, match="too large to have a variance"):
        step.fit([[1e200, 1], [-1e200, 2], [0, 4]])


@pytest.mark.parametrize(
    ("step", "training", "new"),
    [(bx.StandardScaler(), 1e-38, 100), (bx.MinMaxScaler(), 1e-5, 1e35), (bx.PCA(1), 1, 3e38)],
)
def test_a_result_beyond_float32_is_refused_by_name(step, training, new):
    step.fit(labelled(np.float32([[0, 0], [training, training]])))
    with pytest.raises(bx.BigexError, match=r"'g0' is .* in sample 's0'.*too large for float32"):
        step.transform(labelled(np.float32([[new, new]]))).compute()


def test_changing_a_fitted_attribute_changes_nothing_else():
    values = np.random.default_rng(0).random((20, 4))
    X = labelled(values)
    kept = bx.VarianceFilter().fit_transform(X)
    second = bx.SumFilter(0).fit(kept)
    second.sums_[:] = 0
    second.feature_names_in_[:] = "other"
    assert_allclose(bx.StandardScaler().fit(kept).mean_, values.mean(0))
    assert list(kept["gene"].values) == ["g0", "g1", "g2", "g3"]


@pytest.mark.parametrize("step", [bx.QuantileNormalizer(), bx.MeanImputer()])
def test_fitted_values_beyond_float32_are_refused(step):
    with pytest.raises(bx.BigexError, match="too large for float32"):
        step.fit([[1e100, 2e100]]).transform(np.float32([[1, np.nan]]))
