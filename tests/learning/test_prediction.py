import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import balanced_accuracy_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

import bigex as bx
from bigex.cli import main
from bigex.learning.classification import classify
from bigex.learning.recipes import load_recipe


@pytest.fixture(scope="module")
def scales():
    X = bx.simulate(240, 300, random_state=0, counts=True).load()
    linear = bx.CPM().transform(X)
    return {"counts": X, "linear": linear, "log": bx.Log2().transform(linear)}


def trained(X, steps, folder):
    (folder / "r.toml").write_text("steps = [" + ", ".join(f'{{name="{s}"}}' for s in steps) + "]")
    recipe = load_recipe(folder / "r.toml") if steps else None
    bx.save_model(classify(X, "family", recipe, test_size=0.2).model, folder / "model")
    return folder / "model"


@pytest.mark.parametrize("final", [bx.LinearClassifier(), bx.KNeighborsClassifier(7)], ids=repr)
def test_the_columns_follow_from_the_probabilities(scales, final):
    X = scales["log"]
    model = make_pipeline(bx.StandardScaler(), final).fit(X[:160], X["family"][:160])
    table, chances = bx.predict(model, X[160:, ::-1]), model.predict_proba(X[160:])
    order, ranked = np.argsort(-chances, kind="stable"), np.sort(chances)
    assert_array_equal(table.index, X["sample"][160:])
    assert_array_equal(table["predicted"], model.predict(X[160:]))
    assert_allclose(table[["runner_up_probability", "probability"]], ranked[:, -2:])
    expected = np.where(ranked[:, -2] > 0, model.classes_[order[:, 1]], "")
    assert_array_equal(table["runner_up"].fillna(""), expected)
    shuffled = X.copy(data=np.random.default_rng(0).permuted(X.values, axis=1))
    assert table["unfamiliar"].mean() < 0.1 < 0.9 < bx.predict(model, shuffled)["unfamiliar"].mean()


def test_any_model_that_classify_saves_knows_what_is_unfamiliar(scales, tmp_path, caplog):
    X = scales["log"]
    assert bx.predict(trained(X, ["GaussianNB"], tmp_path), X + 5)["unfamiliar"].all()
    assert "--recenter" in caplog.text
    bare = bx.Blockwise(GaussianNB()).fit(X.values, X["family"].values)
    assert bx.predict(bare, X.values)["unfamiliar"].isna().all()


@pytest.mark.parametrize(
    ("own", "steps", "accepted"),
    [
        ("counts", [], {"counts", "linear"}),
        ("linear", [], {"counts", "linear"}),
        ("log", [], {"counts", "linear", "log"}),
        ("linear", ["Log2"], {"linear"}),
        ("counts", ["CPM", "Log2"], {"counts", "linear"}),
        ("linear", ["Log2", "QuantileNormalizer"], {"counts", "linear", "log"}),
        ("log", ["StandardScaler"], {"log"}),
    ],
)
def test_another_scale_is_refused_unless_the_steps_undo_it(scales, own, steps, accepted, tmp_path):
    model = bx.load_model(trained(scales[own], steps, tmp_path))
    expected = bx.predict(model, scales[own])["predicted"]
    for scale, X in scales.items():
        if scale in accepted:
            assert (bx.predict(model, X)["predicted"] == expected).mean() > 0.99
        else:
            with pytest.raises(bx.BigexError, match=r"The model is for .* --scale"):
                bx.predict(model, X)
            assert len(bx.predict(model, X, scale=own)) == len(X)


def test_a_model_made_in_python_does_not_log_twice(scales):
    model = make_pipeline(bx.Log2(), bx.LinearClassifier()).fit(scales["linear"], "family")
    with pytest.raises(bx.BigexError, match="looks logged already"):
        bx.predict(model, scales["log"])


def test_recentering_undoes_a_shift_and_a_gain_in_each_gene(scales, tmp_path):
    X, rng = scales["log"], np.random.default_rng(0)
    model = make_pipeline(bx.StandardScaler(), bx.LinearClassifier()).fit(X, "family")
    other = X * rng.uniform(0.3, 1.5, 300) + rng.normal(0, 3, 300)
    recentered, expected = bx.predict(model, other, recenter=True), bx.predict(model, X)
    assert_allclose(recentered["probability"], expected["probability"], atol=1e-3)
    assert bx.predict(model, other)["unfamiliar"].all()
    with pytest.raises(bx.BigexError, match="at least 5 samples"):
        bx.predict(model, other[:2], recenter=True)
    with pytest.raises(bx.BigexError, match="has none"):
        bx.predict(model[1:], other, recenter=True)


def test_ovarian_histology_on_another_platform(data, tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    first, second = (
        bx.convert(f"{stem}.tsv.gz", f"{name}.zarr", samples=f"{stem}.samples.tsv")
        for name in ("GSE8842", "GSE6822")
        for stem in [data / f"cohorts/ovarian_{name}"]
    )
    bx.write(first.sel(gene=np.intersect1d(first["gene"], second["gene"])), "shared.zarr")
    for line in (
        "classify shared.zarr --label histological_type --no-report --out results",
        "predict results GSE6822.zarr --out plain.tsv",
        "predict results GSE6822.zarr --recenter --out recentered.tsv",
    ):
        assert CliRunner().invoke(main, line.split(), catch_exceptions=False).exit_code == 0
    assert "try --recenter" in caplog.text
    truth = second["histological_type"].to_series()
    truth = truth[truth.isin(["ser", "endo", "clearcell", "mucinous"])]
    predicted = pd.read_csv("recentered.tsv", sep="\t", index_col=0)["predicted"][truth.index]
    assert len(truth) == 60
    assert balanced_accuracy_score(truth, predicted) >= 0.6
