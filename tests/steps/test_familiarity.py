import numpy as np
import pytest
from matrices import labelled
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline

import bigex as bx
from bigex.kernels import familiarity


def cohort(n, seed=0, k=6, p=150):
    rng = np.random.default_rng(seed)
    y = np.arange(n) % k
    shared = rng.normal(size=(n, 4)) @ rng.normal(0, 0.4, (4, p))
    return rng.normal(size=(k, p))[y] + shared + rng.normal(size=(n, p)), y


@pytest.mark.parametrize("n", [30, 60, 120, 399, 400, 401])
def test_few_new_samples_are_unfamiliar_and_most_strangers_are(n, monkeypatch):
    monkeypatch.setattr(familiarity, "ENOUGH", 400)
    rates = []
    for seed in range(4):
        X, y = cohort(n + 500, seed)
        model, new = bx.Familiarity().fit(X[:n], y[:n]), X[n:]
        shuffled = np.random.default_rng(0).permuted(new, axis=1)
        stranger = cohort(50, seed + 10, k=1)[0]
        rates.append([model.predict(part).mean() for part in (new, shuffled, stranger)])
    held_out, *others = np.mean(rates, axis=0)
    assert held_out <= 0.05
    assert min(others) > 0.9


def test_new_subjects_are_familiar_only_if_subjects_were_held_out_whole():
    rng, donors = np.random.default_rng(0), np.arange(1600) // 4
    X = cohort(400)[0][donors] + rng.normal(0, 0.1, (1600, 150))
    blind, told = (bx.Familiarity().fit(X[:320], groups=g) for g in (None, donors[:320]))
    assert told.predict(X[320:]).mean() <= 0.05 < blind.predict(X[320:]).mean()


def test_one_failed_sample_does_not_make_everything_familiar():
    X, y = cohort(140)
    X[0] *= 1000
    assert bx.Familiarity().fit(X[:40], y[:40]).predict(X[40:] + 5).mean() > 0.9


def test_lazy_input_gene_order_and_gaps():
    X, y = cohort(60)
    X[::7, ::11] = np.nan
    expected = bx.Familiarity().fit(X, y).novelty(X)
    lazy = labelled(X, (25, 80))
    assert np.isfinite(expected).all()
    assert_allclose(bx.Familiarity().fit(lazy, y).novelty(lazy[:, ::-1]), expected, atol=1e-3)


@pytest.mark.slow
def test_real_tissues(data, tmp_path):
    folder = data / "studies/gtex"
    table = folder / "sepira_labels.tsv"
    X = bx.convert(folder / "sepira_expr.tsv.gz", tmp_path / "x.zarr", samples=table).load()
    train, test = bx.train_test_split(X, test_size=0.3, stratify="tissue", random_state=0)
    (train, y), (test, truth) = ((part.values, part["tissue"].values) for part in (train, test))
    shuffled, rates = np.random.default_rng(0).permuted(test, axis=1), []
    for tissue in np.unique(y)[::2]:
        steps = make_pipeline(bx.QuantileNormalizer(), bx.StandardScaler())
        model = bx.Familiarity().fit(steps.fit_transform(train[y != tissue]), y[y != tissue])
        parts = test[truth != tissue], shuffled, test[truth == tissue]
        rates.append([model.predict(steps.transform(part)).mean() for part in parts])
    held_out, mixed_up, left_out = np.mean(rates, axis=0)
    assert held_out <= 0.05
    assert mixed_up > 0.95
    assert left_out > 0.5
