import pickle

import dask.array as da
import numpy as np
import pytest
from matrices import labelled
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import neighbors

import bigex as bx
from bigex.kernels import clustered_search


@pytest.fixture(scope="module")
def cells():
    """Enough to be clustered: twenty types, sorted, whose radii overlap."""
    rng = np.random.default_rng(0)
    types = np.sort(rng.integers(20, size=12_000))
    return rng.normal(0, 1.7, (20, 50))[types] + rng.normal(size=(12_000, 50)), types


@pytest.fixture(params=[12_000, 4_000])
def bands(request, monkeypatch):
    monkeypatch.setattr("bigex.engine.budget.band_rows", lambda *_: request.param)


def test_the_graph_of_lazy_scores_is_scikit_learns(cells, bands):
    source = da.from_array(cells[0], (700, -1))
    ours = bx.NearestNeighbors(15).fit(source).kneighbors_graph(mode="distance")
    theirs = (
        neighbors.NearestNeighbors().fit(cells[0]).kneighbors_graph(cells[0][::40], 16, "distance")
    )
    assert_array_equal(ours[::40].indices.reshape(-1, 15), theirs.indices.reshape(-1, 16)[:, 1:])
    assert_allclose(ours[::40].data.reshape(-1, 15), theirs.data.reshape(-1, 16)[:, 1:], 1e-12)


def test_most_clusters_are_skipped(cells, monkeypatch):
    """The other types' panels are spoiled, so that a query which visits one gets a wrong answer."""
    values, types = cells
    step, search = bx.NearestNeighbors(5).fit(values), clustered_search._search
    queries = values[types == 7] + 0.1
    expected = step.kneighbors(queries)[1]

    def with_decoys(points, own, route, index, kept, exact):
        panels = index.panels.copy()
        for cluster in range(len(index.walls)):
            first_row = index.details[index.starts[cluster] * clustered_search.PANEL, -1]
            if types[int(first_row)] != 7:
                panels[index.starts[cluster] : index.starts[cluster + 1], -1] -= 1e6
        search(points, own, route, index._replace(panels=panels), kept, exact)

    monkeypatch.setattr(clustered_search, "_search", with_decoys)
    assert (step.kneighbors(queries)[1] == expected).all(1).mean() > 0.9


def test_a_classifier_predicts_alike_when_pickled_or_saved(cells, bands, tmp_path):
    values, labels = cells[0], np.arange(12_000) % 3
    queries = values[::40] + 0.5
    expected = neighbors.KNeighborsClassifier().fit(values, labels).predict_proba(queries)
    model = bx.KNeighborsClassifier().fit(da.from_array(values, (700, -1)), labels)
    bx.save_model(model, tmp_path / "model")
    for copy in (model, pickle.loads(pickle.dumps(model)), bx.load_model(tmp_path / "model")):
        assert_array_equal(copy.predict_proba(queries), expected)


@pytest.mark.parametrize(
    ("value", "word", "metric"), [(np.nan, "missing", "euclidean"), (np.inf, "inf", "correlation")]
)
def test_bad_values_are_refused_by_name(cells, bands, value, word, metric):
    values, step = cells[0].copy(), bx.NearestNeighbors(metric=metric).fit(cells[0])
    values[9000, 3] = value
    for use, first in ((step.kneighbors_graph, 8990), (step.fit, 0)):
        with pytest.raises(bx.BigexError, match=f"'g3' is {word}.* sample 's9000'"):
            use(labelled(values, (3000, -1))[first:])
