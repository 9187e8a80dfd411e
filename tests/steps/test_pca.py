import itertools

import dask.array as da
import numpy as np
import psutil
import pytest
from matrices import labelled
from numpy.testing import assert_allclose, assert_array_equal
from routes import ROUTES, take, with_spectrum
from sklearn import decomposition
from sweeping import some

import bigex as bx
from bigex.engine import lanczos, reductions, svd

SHAPES = [(30, 400), (400, 30), (200, 500), (500, 200)]


@pytest.fixture(params=ROUTES)
def route(request, monkeypatch):
    take(request.param, monkeypatch)


def reference(values, k):
    return decomposition.PCA(k, svd_solver="full").fit(values.astype(float))


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("lazy", [False, True])
def test_attributes_and_signs_match_scikit_learn(shape, lazy, route):
    values = with_spectrum(shape, 0.8) + 3
    ours, theirs = bx.PCA(6).fit(labelled(values, 90) if lazy else values), reference(values, 6)
    for name in ["explained_variance_", "explained_variance_ratio_", "singular_values_", "mean_"]:
        assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=1e-5)
    assert_allclose(ours.noise_variance_, theirs.noise_variance_, rtol=1e-4)
    assert_allclose(ours.components_, theirs.components_, atol=1e-4)
    assert_allclose(ours.transform(values[:9] + 1), theirs.transform(values[:9] + 1), atol=1e-3)


def hard_cases(shape):
    rng = np.random.default_rng(1)
    noise = rng.normal(size=shape)
    yield "flat spectrum", noise
    yield "float32 offset", (10_000 + noise).astype(np.float32)
    yield "small float32 offset", (3.5 + noise).astype(np.float32)
    steep = with_spectrum(shape, 0.7)
    yield "steep, with a small offset", (steep + 3.5 * steep.std()).astype(np.float32)
    yield "one huge gene", (noise * np.where(np.arange(shape[1]), 1, 1e4)).astype(np.float32)
    yield "steep, float32", with_spectrum(shape, 0.4).astype(np.float32)
    yield "steep, float64", with_spectrum(shape, 0.12)
    yield "equal variances", with_spectrum(shape, 1.0)
    yield "duplicate samples", noise[rng.integers(20, size=shape[0])]
    yield "constant genes", noise * (np.arange(shape[1]) % 2) + 0.1
    yield "huge float32", (noise * 1e25).astype(np.float32)
    yield "tiny float32", (noise * 1e-25).astype(np.float32)
    yield "huge float64", noise * 1e140


@pytest.mark.crossed
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("shape", "lazy"), some(itertools.product(SHAPES, [False, True]), 4))
def test_variances_are_accurate_on_hard_data(shape, lazy, route):
    for name, values in hard_cases(shape):
        ours = bx.PCA(10).fit(labelled(values, (90, -1)) if lazy else values)
        expected = reference(values, 10).explained_variance_
        assert_allclose(ours.explained_variance_, expected, rtol=1e-5, err_msg=name)
        assert_allclose(ours.components_ @ ours.components_.T, np.eye(10), atol=2e-4, err_msg=name)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("rank", [0, 3])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_more_components_than_the_rank(shape, rank, dtype, route):
    rng = np.random.default_rng(0)
    values = (rng.integers(9, size=(shape[0], rank)) @ rng.integers(9, size=(rank, shape[1]))) + 1
    ours = bx.PCA(8).fit(values.astype(dtype))
    expected = np.linalg.svd(values - values.mean(0), compute_uv=False)[:8]
    assert_allclose(ours.singular_values_, expected, rtol=1e-5, atol=1e-6 * expected[0])
    assert_allclose(ours.components_ @ ours.components_.T, np.eye(8), atol=1e-4)


@pytest.mark.parametrize(("k", "shorter_side"), [(2, False), (20, True)])
def test_many_components_are_found_along_the_shorter_side(monkeypatch, k, shorter_side):
    values, widths = with_spectrum((200, 500), 0.9), []
    take("passes", monkeypatch)
    monkeypatch.setattr(svd, "LARGEST_BLOCK", 10_000)
    solve = svd._candidates
    monkeypatch.setattr(
        svd, "_candidates", lambda tall, *more: widths.append(len(tall.right)) or solve(tall, *more)
    )
    ours = bx.PCA(k).fit(labelled(values, 90))
    assert widths == [200 if shorter_side else 500]
    assert_allclose(ours.explained_variance_, reference(values, k).explained_variance_, rtol=1e-5)


def test_not_converging_is_an_error(monkeypatch):
    monkeypatch.setattr(lanczos, "MOST_PASSES", 3)
    with pytest.raises(bx.BigexError, match="did not converge in 3 passes"):
        bx.PCA(10).fit(np.random.default_rng(0).normal(size=(900, 800)))


@pytest.mark.parametrize("fault", ["value", "vector", "repeat", "unconverged"])
@pytest.mark.parametrize("shape", [(500, 200), (200, 500)])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_wrong_answer_from_a_solver_is_an_error(monkeypatch, fault, shape, dtype, route):
    solve = svd._candidates

    def spoiled(tall, k, grams):
        for (values, vectors, gap), gram in solve(tall, k + 1, grams):
            if fault == "value":
                values[2] *= 1.0002
            elif fault == "vector":
                vectors[1:3] = [[0.96, 0.28], [-0.28, 0.96]] @ vectors[1:3]
            elif fault == "repeat":
                values[2], vectors[2] = values[1], vectors[1]
            else:  # a unit vector with its true variance, which only its residual gives away
                vectors[2] = 0.96 * vectors[2] + 0.28 * vectors[3]
                values[2] = 0.96**2 * values[2] + 0.28**2 * values[3]
            yield lanczos.Ritz(values[:k], vectors[:k], gap), gram

    monkeypatch.setattr(svd, "_candidates", spoiled)
    with pytest.raises(bx.BigexError, match="did not converge"):
        bx.PCA(3).fit(with_spectrum(shape, 0.8).astype(dtype))


def test_an_ordinary_cohort():
    X = bx.Log2().transform(bx.simulate(100, 1000, random_state=0))
    values = bx.StandardScaler().fit_transform(X).values
    expected = reference(values, 10).explained_variance_
    assert_allclose(bx.PCA(10).fit(values).explained_variance_, expected, rtol=1e-5)


@pytest.mark.parametrize("order", ["sorted", "shuffled"])
def test_a_tall_lazy_matrix_is_read_once_and_never_staged(order, monkeypatch):
    rng, reads = np.random.default_rng(0), []
    groups = np.repeat(rng.normal(size=(6, 150)), [50, 500, 1000, 1000, 2000, 2450], axis=0)
    values = np.float32(10_000 + groups + rng.normal(size=groups.shape))
    values = values if order == "sorted" else rng.permutation(values)
    lazy = da.from_array(values, (50, -1)).map_blocks(
        lambda band: reads.append(len(band)) or band, meta=values
    )
    monkeypatch.setattr(reductions, "keeper", None)
    ours, theirs = bx.PCA(8).fit(lazy), reference(values, 8)
    assert sum(reads) == len(values)
    assert_allclose(ours.mean_, theirs.mean_, rtol=1e-12)
    assert_allclose(ours.explained_variance_, theirs.explained_variance_, rtol=1e-5)
    assert_allclose(ours.explained_variance_ratio_, theirs.explained_variance_ratio_, rtol=1e-5)


@pytest.mark.parametrize(
    ("shape", "k", "expected"),
    [
        ((1_000_000, 2000), 50, (False, True)),
        ((1_000_000, 5000), 50, (False, True)),
        ((6000, 28_000), 50, (False, False)),
        ((8555, 56_238), 200, (True, True)),
        ((40_000, 56_238), 2000, (True, False)),
    ],
)
def test_routes_of_large_matrices(shape, k, expected):
    with bx.set_options(memory=psutil.Process().memory_info().rss + 2**30):
        assert svd.route(da.zeros(shape, dtype=np.float32), k) == expected


def test_a_second_fit_gives_the_same_bits(route):
    X = labelled(with_spectrum((500, 300), 0.97).astype(np.float32), 90)
    assert_array_equal(bx.PCA(20).fit(X).components_, bx.PCA(20).fit(X).components_)


@pytest.mark.parametrize("shape", [(200, 90), (90, 200)])
def test_missing_values_are_refused_by_name(shape, route):
    values = np.ones(shape).cumsum(0)
    fitted = bx.PCA(1).fit(labelled(values))
    values[11, 3] = np.nan
    message = r"'g3' is missing \(NaN\) in sample 's11'.*MeanImputer"
    with pytest.raises(bx.BigexError, match=message):
        fitted.transform(labelled(values)).compute()
    with pytest.raises(bx.BigexError, match=message):
        fitted.fit(labelled(values))


def test_too_many_components():
    with pytest.raises(bx.BigexError, match="cannot give 4 principal components"):
        bx.PCA(4).fit(np.eye(3))


def test_a_tall_band_is_factored_in_pieces():
    values = np.random.default_rng(0).normal(3, np.arange(1, 9), size=(150_000, 8))
    found = bx.PCA(4).fit(labelled(values, chunks=(-1, -1))).singular_values_
    assert_allclose(found, np.linalg.svd(values - values.mean(0), compute_uv=False)[:4], 1e-10)


def test_a_full_svd_that_the_budget_cannot_hold_is_refused(monkeypatch):
    monkeypatch.setattr(svd.budget, "room", lambda **_: 30 * 2**20)
    X = labelled(with_spectrum((900, 800), 0.9), chunks=(100, -1))
    assert bx.PCA(2).fit(X[:, :50]).n_components_ == 2
    with pytest.raises(bx.BigexError, match="more memory"):
        bx.PCA(400).fit(X)
