import pickle
import re
from pathlib import Path

import dask.array as da
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matrices import Counted, chunked_at_random, labelled, seeds
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn import config_context, neighbors

import bigex as bx
from bigex.engine import pairwise
from bigex.kernels import neighbours as kernel
from bigex.steps import training_set

METRICS = ["euclidean", "cosine", "correlation"]


@pytest.fixture(autouse=True)
def small_tiles(monkeypatch):
    monkeypatch.setattr(pairwise, "TILE_ROWS", 150)


def assert_exact(train, queries, k, metric="euclidean", lazy=lambda values: values):
    distances = cdist(queries.astype(float), train.astype(float), metric)
    expected = distances.argsort(1, kind="stable")[:, :k]
    found = bx.NearestNeighbors(k, metric=metric).fit(lazy(train)).kneighbors(lazy(queries))
    assert_array_equal(found[1], expected)
    assert_allclose(found[0], np.take_along_axis(distances, expected, 1), 1e-9, 1e-13)


def clustered(rng, n, d, spread):
    """Large enough to be sketched. A spread near 0 is pure noise."""
    return spread * rng.normal(size=(12, d))[rng.integers(12, size=n)] + rng.normal(size=(n, d))


@given(seeds, st.sampled_from(METRICS), st.sampled_from("fd"), st.integers(1, 9))
def test_neighbours_are_those_of_brute_force(seed, metric, dtype, k):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(400, rng.integers(3, 40))).astype(dtype)
    assert_exact(values[:330], values[330:], k, metric, lambda x: chunked_at_random(x, rng))


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("spread", [0, 1, 3])
@pytest.mark.parametrize("offset", [0, 10_000])
def test_sketches_lose_no_neighbour(metric, spread, offset):
    values = (clustered(np.random.default_rng(0), 690, 1100, spread) + offset).astype(np.float32)
    assert_exact(values[:600], values[600:], 4, metric)


def share_left_by_sketches(monkeypatch, train, queries):
    rooms, room = [], kernel.Search._room
    monkeypatch.setattr(
        kernel.Search, "_room", lambda *args: rooms.append(room(*args)) or rooms[-1]
    )
    assert_exact(train, queries, 3, lazy=lambda x: da.from_array(x, chunks=(70, -1)))
    return (np.hstack(rooms) >= 0).mean()


@pytest.mark.parametrize("by_class", [False, True])
def test_sketches_rule_out_most_pairs_of_structured_data(monkeypatch, by_class):
    values = clustered(np.random.default_rng(0), 700, 600, 3)
    train = values[:600][np.argsort(values[:600, 0])] if by_class else values[:600]
    assert 0 < share_left_by_sketches(monkeypatch, train, values[600:]) < 0.15


def test_a_sketch_grows_to_hold_many_factors(monkeypatch):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(640, 100)) @ rng.normal(size=(100, 4100))
    values += 3 * rng.normal(size=values.shape)
    assert 0 < share_left_by_sketches(monkeypatch, values[:600], values[600:]) < 0.15


@pytest.mark.parametrize("shape", [(400, 3), (700, 520)])
def test_equal_distances_go_to_the_earlier_sample(shape):
    rng = np.random.default_rng(0)
    values = rng.integers(3, size=shape)[rng.integers(90, size=shape[0])].astype(np.float32)
    assert_exact(values[50:], values[:50], 12)


@pytest.mark.parametrize("scale", [1e-30, 1e30, 1e60])
@pytest.mark.parametrize("shape", [(100, 8), (560, 520)])
def test_values_beyond_float32_products(scale, shape):
    values = clustered(np.random.default_rng(0), *shape, 3) * scale
    assert_exact(values[20:], values[:20], 3)


@pytest.mark.parametrize("scale", [1e-30, 1e-21, 1e18, 1e30])
def test_float32_gaps_that_underflow_or_overflow(scale):
    values = (clustered(np.random.default_rng(0), 660, 1100, 3) * scale).astype(np.float32)
    assert_exact(values[60:], values[:60], 3)


@pytest.mark.parametrize("noise", [1e-6, 1e-4, 1e-2])
def test_tight_clusters_far_from_the_centre(noise):
    rng = np.random.default_rng(0)
    values = 1e3 * rng.normal(size=(12, 1100))[rng.integers(12, size=660)]
    values += noise * rng.normal(size=values.shape)
    assert_exact(values[60:], values[:60], 3)


def test_differences_that_float32_cannot_see():
    rng = np.random.default_rng(0)
    values = 1e3 * rng.normal(size=(2, 600))[rng.integers(2, size=600)]
    values += 1e-6 * rng.normal(size=values.shape)
    assert_exact(values[30:], values[:30], 3)


@pytest.mark.parametrize(("metric", "flat"), [("cosine", 0), ("correlation", 0.1)])
def test_a_sample_with_no_direction_is_at_distance_one(metric, flat):
    train = np.array([[-1, -2, -3], [flat] * 3, [1, 2, 3]])
    distances, positions = bx.NearestNeighbors(3, metric=metric).fit(train).kneighbors(train[1:])
    assert_array_equal(positions, [[0, 1, 2], [2, 1, 0]])
    assert_allclose(distances, [[1, 1, 1], [0, 1, 2]], atol=1e-15)


@pytest.mark.parametrize("shape", [(50, 4), (520, 520)])
def test_training_samples_are_not_their_own_neighbours(shape):
    values = clustered(np.random.default_rng(0), *shape, 3)
    expected = neighbors.NearestNeighbors(n_neighbors=3).fit(values).kneighbors()
    assert_allclose(bx.NearestNeighbors(3).fit(values).kneighbors(), expected)


@given(seeds, st.sampled_from(["uniform", "distance"]), st.integers(1, 6))
def test_the_vote_is_scikit_learns(seed, weights, k):
    rng = np.random.default_rng(seed)
    train, labels = rng.normal(size=(60, 4)), rng.choice(["b", "a", "c"], 60)
    queries = np.vstack([train[:3], rng.normal(size=(20, 4))])
    ours = bx.KNeighborsClassifier(k, weights=weights).fit(labelled(train), labels)
    theirs = neighbors.KNeighborsClassifier(k, weights=weights).fit(train, labels)
    assert_array_equal(ours.predict(labelled(queries)), theirs.predict(queries))
    assert_allclose(ours.predict_proba(queries), theirs.predict_proba(queries))


def test_kneighbors_is_lazy_and_labelled():
    source = Counted(np.arange(60.0).reshape(30, 2))
    distances, positions = bx.NearestNeighbors(2).fit(source.X).kneighbors(source.X)
    assert source.passes == 1
    assert distances.dims == ("sample", "neighbor")
    assert positions.sel(sample="s7").values.tolist() == [7, 6]


def test_missing_values_are_refused_by_name():
    values = np.ones((20, 9))
    fitted = bx.KNeighborsClassifier(1).fit(labelled(values), np.arange(20) % 2)
    values[11, 3] = np.nan
    message = r"'g3' is missing \(NaN\) in sample 's11'.*MeanImputer"
    with pytest.raises(bx.BigexError, match=message):
        fitted.predict(labelled(values))
    with pytest.raises(bx.BigexError, match=message):
        bx.NearestNeighbors(metric="correlation").fit(labelled(values))


def test_too_many_neighbours():
    with pytest.raises(bx.BigexError, match="Cannot find 5 neighbours among 3"):
        bx.NearestNeighbors(5).fit(np.eye(3)).kneighbors(np.eye(3))


def test_votes_counted_in_pieces_are_scikit_learns(monkeypatch):
    monkeypatch.setattr("bigex.engine.budget.CACHED_BAND", 400)
    values, y = np.random.default_rng(0).normal(size=(200, 5)), np.arange(100) % 7
    ours, theirs = (kind.KNeighborsClassifier(3).fit(values[:100], y) for kind in (bx, neighbors))
    assert_array_equal(ours.predict(values[100:]), theirs.predict(values[100:]))


@pytest.mark.parametrize("mode", ["connectivity", "distance"])
@pytest.mark.parametrize("n_queries", [0, 170])
@pytest.mark.parametrize("held", [np.asarray, labelled, lambda x: da.from_array(x, (90, -1))])
def test_the_graph_is_scikit_learns(mode, n_queries, held):
    values = np.random.default_rng(0).normal(size=(400, 5))
    train, queries = values[50:], values[:n_queries] if n_queries else None
    theirs = neighbors.NearestNeighbors().fit(train).kneighbors_graph(queries, 4, mode)
    step = bx.NearestNeighbors().fit(held(train))
    ours = step.kneighbors_graph(held(queries) if n_queries else None, 4, mode)
    assert (type(ours), ours.shape, ours.dtype) == (type(theirs), theirs.shape, theirs.dtype)
    assert_array_equal(ours.indptr, theirs.indptr)
    assert_array_equal(ours.indices, theirs.indices)
    assert_allclose(ours.data, theirs.data, 1e-12)


def test_the_graph_links_copies_to_each_other_and_none_to_itself():
    step = bx.KNeighborsClassifier(2).fit([[1], [1], [1], [1], [5]], list("aabba"))
    graph = step.kneighbors_graph(mode="distance")
    assert graph.indices.tolist() == [1, 2, 0, 2, 0, 1, 0, 1, 0, 1]
    assert graph.data.tolist() == [0] * 8 + [4, 4]


def test_the_graph_is_a_sparse_array_if_scikit_learn_is_set_to_give_those():
    with config_context(sparse_interface="sparray"):
        ours, theirs = (kind.NearestNeighbors(n_neighbors=1) for kind in (bx, neighbors))
        graphs = [step.fit(np.eye(3)).kneighbors_graph() for step in (ours, theirs)]
    assert type(graphs[0]) is type(graphs[1])


def test_fit_transform_gives_the_distances_between_the_samples():
    graph = bx.NearestNeighbors(1).fit_transform([[0], [10], [4]])
    assert graph.toarray().tolist() == [[0, 0, 4], [0, 0, 6], [4, 0, 0]]


@pytest.mark.filterwarnings("ignore")
def test_the_manual_hands_scanpy_the_graph_that_its_own_exact_search_gives(monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "agg")
    scanpy, names = pytest.importorskip("scanpy"), {}
    page = (Path(__file__).parents[2] / "docs" / "neighbours.md").read_text()
    exec("\n".join(re.findall(r"```py\w*\n(.*?)```", page, re.DOTALL)), names)
    ours = names["cells"]
    theirs = scanpy.pp.neighbors(ours, use_rep="X_pca", transformer="sklearn", copy=True)
    weights, expected = (cells.obsp["connectivities"].toarray() for cells in (ours, theirs))
    assert expected[(weights > 0) != (expected > 0)].max(initial=0) < 1 / 500  # UMAP drops those
    assert_allclose(weights, expected, atol=1e-2)  # its distances are float32 products
    assert (ours.obsp["distances"] != names["graph"]).nnz == 0
    assert ours.obsm["X_umap"].shape == (600, 2)
    assert ours.obs["leiden"].nunique() > 1


@pytest.mark.parametrize("dtype", "fd")
def test_sums_that_stop_early_on_very_wide_samples_lose_no_neighbour(dtype):
    rng = np.random.default_rng(0)
    values = clustered(rng, 560, 8300, 0.5) * rng.uniform(0.7, 1.5, (560, 1))
    assert_exact(values[30:].astype(dtype), values[:30].astype(dtype), 3)


def test_a_mistyped_mode():
    with pytest.raises(bx.BigexError, match="Did you mean 'distance'"):
        bx.NearestNeighbors(1).fit(np.eye(3)).kneighbors_graph(mode="distances")


@pytest.fixture(params=["in full", "sketched", "clustered"])
def train(request, monkeypatch):
    if request.param == "clustered":
        monkeypatch.setattr(training_set, "LEAST_CLUSTERED", 1)
    return clustered(np.random.default_rng(0), 800, 520 if request.param == "sketched" else 8, 3)


def test_changing_the_array_after_fit_changes_nothing(train):
    step, queries = bx.NearestNeighbors(3).fit(train), train[:9] + 0.1
    expected = cdist(queries, train).argsort(1)[:, :3]
    train[:] = train[::-1]
    assert_array_equal(step.kneighbors(queries)[1], expected)


def test_a_change_to_an_array_too_large_to_copy_is_noticed(train, monkeypatch, tmp_path):
    monkeypatch.setattr(training_set, "LARGEST_COPIED", train.nbytes - 1)
    step, queries = bx.KNeighborsClassifier(3).fit(train, np.arange(800) % 2), train[:9] + 0.1
    assert np.shares_memory(step.training_.matrix, train)
    expected = cdist(queries, train).argsort(1)[:, :3]
    assert_array_equal(step.kneighbors(queries)[1], expected)
    pending, pickled = step.kneighbors(da.from_array(queries))[1], pickle.dumps(step)

    train[expected[0, 0], -1] += 100
    for use in (step.predict, step.kneighbors_graph, lambda _: bx.save_model(step, tmp_path / "m")):
        with pytest.raises(bx.BigexError, match="changed since fit"):
            use(queries)
    assert_array_equal(pending, expected)
    assert_array_equal(pickle.loads(pickled).kneighbors(queries)[1], expected)
