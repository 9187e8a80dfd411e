"""The linear models against scikit-learn's ridge, refitted by brute force where need be."""

import dask.array as da
import numpy as np
import pytest
from matrices import Counted, chunked_at_random, labelled
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression, Ridge, RidgeCV
from sklearn.metrics import log_loss

import bigex as bx
from bigex.kernels import calibration
from bigex.kernels.ridge import NormalEquations, Tuning
from bigex.steps import ridge
from bigex.steps.targets import draw_subjects

MODELS = [bx.LinearClassifier, bx.LinearRegressor]


def measured(n, p, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 3)) @ rng.normal(size=(3, p)) + rng.normal(size=(n, p))
    return X + 100, X @ rng.normal(size=p) / p**0.5 + rng.normal(0, 0.5, n)


def classed(n, p, k, apart, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.choice(k, n, p=np.arange(2, k + 2) / np.arange(2, k + 2).sum())
    return apart * rng.normal(size=(k, p))[y] + rng.normal(size=(n, p)), y


@pytest.mark.parametrize("p", [1, 5, 28, 29, 30, 31, 32, 200])
def test_the_regression_is_the_ridge_with_the_best_left_out_error(p):
    X, y = measured(30, p)
    model = bx.LinearRegressor().fit(X, y)
    reference = Ridge(model.penalties_[0]).fit(X, y)
    assert_allclose(model.coef_, reference.coef_, atol=1e-7)
    assert_allclose(model.predict(X), reference.predict(X), atol=1e-6)
    best = -RidgeCV(np.logspace(-4, 6, 41)).fit(X, y).best_score_
    assert -RidgeCV(model.penalties_).fit(X, y).best_score_ < 1.05 * best


def test_left_out_scores_are_those_of_fits_without_the_subject():
    rng = np.random.default_rng(0)
    X, Y, subjects = rng.normal(size=(25, 6)), rng.normal(size=(25, 3)), rng.integers(14, size=25)
    X, Y = X - X.mean(0), Y - Y.mean(0)
    equations = NormalEquations(X.T @ X, Y.T @ X, 25)
    scores = equations.left_out(
        equations.factor(2), X.copy(), Tuning(Y, subjects, np.ones(25, bool))
    )
    for own in subjects == np.unique(subjects)[:, None]:
        predicted = Ridge(2).fit(X[~own], Y[~own]).predict(X[own])
        assert_allclose(scores[own], predicted - Y[~own].mean(0), atol=1e-12)


@pytest.mark.parametrize("n", [19, 20, 21, 22])
@pytest.mark.parametrize("p", [19, 20, 21, 45])
def test_each_block_of_genes_is_a_ridge_on_either_side_of_the_longest_side(n, p, monkeypatch):
    monkeypatch.setattr(ridge, "LONGEST_SIDE", 20)
    X, y = measured(n, p)
    model = bx.LinearRegressor().fit(X, y)
    blocks = np.array_split(np.arange(p), -(-p // 20) if n > 20 else 1)
    pairs = zip(model.penalties_, blocks, strict=True)
    expected = np.concatenate([Ridge(alpha).fit(X[:, at], y).coef_ for alpha, at in pairs])
    slope = model.coef_ @ expected / (expected @ expected) if len(blocks) > 1 else 1
    assert_allclose(model.coef_, slope * expected, atol=1e-7)


@pytest.mark.parametrize("kind", MODELS)
def test_blocks_and_a_part_of_the_samples_predict_nearly_as_the_whole_does(kind, monkeypatch):
    X, y = classed(2000, 120, 4, 0.2) if kind is bx.LinearClassifier else measured(2000, 120)
    whole = kind().fit(X[:600], y[:600]).score(X[600:], y[600:])
    monkeypatch.setattr(ridge, "LONGEST_SIDE", 60)
    monkeypatch.setattr(ridge, "MOST_TUNED", 400)
    parts = kind().fit(da.from_array(X[:600], (250, -1)), y[:600])
    assert len(parts.penalties_) == 2
    assert parts.score(X[600:], y[600:]) > whole - (0.03 if kind is bx.LinearClassifier else 0.15)


def test_float32_products_give_the_same_model(monkeypatch):
    X, y = classed(300, 40, 3, 0.4)
    X = np.float32(X + 1000)
    exact = bx.LinearClassifier().fit(X, y).predict_proba(X)
    monkeypatch.setattr(ridge, "MOST_IN_FLOAT64", 0)
    assert_allclose(bx.LinearClassifier().fit(X, y).predict_proba(X), exact, atol=2e-3)


@pytest.mark.parametrize("kind", MODELS)
@pytest.mark.parametrize("shape", [(60, 20), (20, 60)])
def test_chunks_units_and_gene_order_change_nothing_and_input_is_read_once(kind, shape):
    X, y = classed(*shape, 3, 0.7)
    model = kind().fit(labelled(X), y)
    lazy = chunked_at_random(X, np.random.default_rng(0))
    assert_allclose(kind().fit(lazy, y).coef_, model.coef_, atol=1e-3)
    assert_allclose(kind().fit(1e6 * X + 5, y).coef_ * 1e6, model.coef_, atol=1e-3)
    assert_allclose(model.predict(labelled(X)[:, ::-1]), model.predict(X))
    kind().fit((source := Counted(X)).X, y)
    assert source.passes == 1


@pytest.mark.parametrize("k", [2, 5])
def test_the_attributes_give_the_probabilities(k):
    X, y = classed(100, 10, k, 0.5)
    model = bx.LinearClassifier().fit(X, y)
    logits = X @ model.coef_.T + model.intercept_
    expected = softmax(np.hstack([0 * logits, logits]) if k == 2 else logits, axis=1)
    assert_allclose(model.predict_proba(X), expected)
    assert_array_equal(model.predict(X), expected.argmax(1))


@pytest.mark.parametrize(("p", "k", "apart"), [(300, 2, 0.1), (300, 4, 0.17), (10, 3, 0.4)])
def test_probabilities_mean_what_they_say(p, k, apart):
    X, y = classed(4400, p, k, apart)
    chances = bx.LinearClassifier().fit(X[:400], y[:400]).predict_proba(X[400:])
    assert chances.max(1).mean() == pytest.approx(np.mean(chances.argmax(1) == y[400:]), abs=0.05)
    plain = LogisticRegression().fit(X[:400], y[:400]).predict_proba(X[400:])
    assert log_loss(y[400:], chances) < log_loss(y[400:], plain) + 0.01


def test_a_class_between_others_is_not_masked():
    y = np.arange(900) % 3
    X = np.random.default_rng(0).normal(size=(900, 2)) + 4 * y[:, None]
    assert bx.LinearClassifier().fit(X[:450], y[:450]).score(X[450:], y[450:]) > 0.97


@pytest.mark.parametrize("k", [5, 6])
def test_either_side_of_the_most_classes_that_are_mixed(k, monkeypatch):
    monkeypatch.setattr(calibration, "MOST_MIXED", 5)
    X, y = classed(1200, 50, k, 0.5)
    chances = bx.LinearClassifier().fit(X[:300], y[:300]).predict_proba(X[300:])
    assert chances.max(1).mean() == pytest.approx(np.mean(chances.argmax(1) == y[300:]), abs=0.04)
    assert np.mean(chances.argmax(1) == y[300:]) > 0.9


def test_subjects_that_are_named_do_not_make_it_sure_of_nothing():
    rng, patients = np.random.default_rng(0), np.arange(240) // 4
    X = rng.normal(size=(60, 200))[patients] + rng.normal(0, 0.2, (240, 200))
    y, new = rng.permutation(60)[patients] % 2, rng.normal(size=(500, 200))
    blind, told = (bx.LinearClassifier().fit(X, y, groups) for groups in (None, patients))
    assert told.predict_proba(new).max(1).mean() < 0.65 < blind.predict_proba(new).max(1).mean()


def test_subjects_are_drawn_whole_unless_they_would_crowd_out_the_rest():
    rows = draw_subjects(np.arange(400) % 100, 80)
    assert set(np.bincount(rows % 100)) == {0, 4}
    assert np.bincount(draw_subjects(np.arange(400) % 2, 80) % 2).tolist() == [11, 11]


@pytest.mark.parametrize("kind", MODELS)
def test_constant_genes_predict_the_usual(kind):
    model = kind().fit(np.ones((9, 4)), [0, 0, 1] * 3)
    assert_allclose(model.predict(np.zeros((1, 4))), 0 if kind is bx.LinearClassifier else 1 / 3)


@pytest.mark.parametrize("kind", MODELS)
def test_a_missing_value_is_named(kind):
    X, y = classed(20, 5, 2, 1)
    model, X[3, 2] = kind().fit(labelled(X), y), np.nan
    for call in (lambda X: kind().fit(X, y), model.predict):
        with pytest.raises(bx.BigexError, match=r"'g2' is missing .* 's3'.*MeanImputer"):
            call(labelled(X))


@pytest.mark.parametrize("kind", MODELS)
def test_a_saved_model_is_plain_arrays(kind, tmp_path):
    X, y = classed(40, 30, 3, 1)
    bx.save_model(model := kind().fit(X, y), tmp_path / "model")
    assert "skops" not in (tmp_path / "model/model.json").read_text()
    loaded = bx.load_model(tmp_path / "model")
    assert_array_equal(loaded.familiarity_.novelty(X), model.familiarity_.novelty(X))
