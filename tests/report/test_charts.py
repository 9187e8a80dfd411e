import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.decomposition import PCA

import bigex as bx
from bigex.learning.classification import classify
from bigex.learning.recipes import load_recipe
from bigex.report import charts


@pytest.fixture(scope="module")
def X():
    return bx.simulate(500, 150, random_state=0).load()


@given(st.floats(-1e3, 1e3), st.floats(1e-1, 1e9))
def test_ticks_lie_at_the_values_that_they_name(low, span):
    ticks = charts.Axis("x", low, low + span).ticks
    assert 2 <= len(ticks) <= 7
    for at, text in ticks:
        assert 0 <= at <= 100
        assert float(text) == pytest.approx(low + span * at / 100, abs=span / 1000)


@pytest.mark.parametrize("classifier", ["KNeighborsClassifier", "GaussianNB"])
def test_the_pca_is_scikit_learns_on_a_subsample_with_every_class(
    X, classifier, monkeypatch, tmp_path
):
    (tmp_path / "r.toml").write_text(f'steps = [{{ name = "Log2" }}, {{ name = "{classifier}" }}]')
    monkeypatch.setattr(charts, "MOST_POINTS", 120)
    result = classify(X.chunk(sample=100), "tissue", load_recipe(tmp_path / "r.toml"))
    scatter = charts.pca_chart(result)

    points = [point for mark in scatter.marks for point in mark["at"]]
    titles, left, top = map(np.array, zip(*points, strict=True))
    ids, classes = np.array([title.split(": ") for title in titles]).T
    assert len(set(ids) & set(result.train["sample"].values)) == 120
    assert len(scatter.keys) == 53
    assert X["tissue"].sel(sample=ids).values.tolist() == classes.tolist()
    reference = PCA(2, svd_solver="full")
    scores = reference.fit_transform(np.log2(X.sel(sample=ids).values + 1.0))
    for n, (axis, percent) in enumerate([(scatter.x, left), (scatter.y, 100 - top)]):
        assert_allclose(axis.low + (axis.high - axis.low) * percent / 100, scores[:, n], atol=0.05)
        assert f"{reference.explained_variance_ratio_[n]:.1%}" in axis.title


def test_densities_differ_before_quantile_normalization_and_agree_after():
    rng = np.random.default_rng(0)
    X = bx.simulate(40, 200, random_state=0)
    X = X.copy(data=rng.normal(size=X.shape) + rng.normal(size=(40, 1)))
    before, after = charts.density_charts(classify(X, "tissue", load_recipe("logged")))
    assert (before.title, after.title) == ("Before QuantileNormalizer", "After QuantileNormalizer")
    assert [len({mark["path"] for mark in panel.marks}) for panel in (before, after)] == [10, 1]
