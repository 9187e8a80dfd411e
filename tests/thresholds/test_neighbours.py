"""Nearest neighbours, against SciPy's distances and scikit-learn's votes."""

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.neighbors import KNeighborsClassifier
from thresholds.cases import EXTREME, ORDINARY, around, draw, forms, held, in_float64, moved, sweep

import bigex as bx

FORMS = forms(*ORDINARY, *EXTREME)
METRICS = ["euclidean", "cosine", "correlation"]


def all_distances(queries, train, metric):
    if metric == "euclidean":
        return cdist(queries, train)
    # 1 − cos cancels for close rows, where the distance between unit vectors does not.
    rows = np.vstack([queries, train])
    if metric == "correlation":
        rows = rows - rows[:, :1]
        rows = rows - rows.mean(axis=1, keepdims=True)
    with np.errstate(invalid="ignore"):
        rows = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    halves = cdist(rows[: len(queries)], rows[len(queries) :], "sqeuclidean") / 2
    return np.nan_to_num(halves, nan=1)


def check(rng, train, queries, metric, form, k=None):
    """Without queries, each training sample is matched with the others."""
    k = k or int(rng.integers(1, min(len(train) - 1, 12) + 1))
    step = bx.NearestNeighbors(k, metric=metric).fit(held(rng, train))
    found = step.kneighbors(None if queries is None else held(rng, queries))
    distances, positions = map(np.asarray, found)

    rows, power = in_float64(train, form)
    table = all_distances(rows if queries is None else in_float64(queries, form)[0], rows, metric)
    if queries is None:
        np.fill_diagonal(table, np.inf)
    nearest = table.argsort(axis=1, kind="stable")[:, :k]
    expected = np.take_along_axis(table, nearest, 1)
    if metric == "euclidean":
        assert_allclose(distances / power, expected, 1e-12)
        assert_array_equal(positions, nearest)
    else:  # rounding decides between rows at the same angle
        close = 1e-7, 1e-7 if form[0] == "offset" else 1e-14
        for ours in (distances, np.take_along_axis(table, positions, 1)):
            assert_allclose(np.sqrt(ours), np.sqrt(expected), *close)
        assert all(len(set(row)) == k for row in positions)


def check_drawn(rng, n, d, n_queries, metric, form, k=None):
    values = draw(rng, n + n_queries, d, form)
    check(rng, values[:n], values[n:] if n_queries else None, metric, form, k)


@sweep(6, n=around(256, 512, 1024), metric=METRICS, form=FORMS)
def test_samples_surveyed_sketched_and_tiled(rng, n, metric, form):
    check_drawn(rng, n, 520, 21, metric, form)


@sweep(6, d=around(512, 1024, 2048), metric=METRICS, form=FORMS)
def test_genes_sketched_and_chunked(rng, d, metric, form):
    check_drawn(rng, 520, d, 21, metric, form)


@sweep(6, n=[2, 3, 30], d=[1, 2, 3, *around(1024, by=1)], metric=METRICS, form=FORMS)
def test_few_samples_and_few_genes(rng, n, d, metric, form):
    check_drawn(rng, n, d, int(rng.integers(9)), metric, form)


@sweep(5, n_queries=[*range(10), *around(370)], metric=METRICS, form=forms("clusters", "1e30"))
def test_queries_in_groups_of_four_and_shared_between_threads(rng, n_queries, metric, form):
    check_drawn(rng, 520, 520, n_queries, metric, form)


@sweep(3, n_queries=around(1024, 2048), metric=METRICS, form=forms("ties", "offset"))
def test_queries_in_one_tile_or_several(rng, n_queries, metric, form):
    check_drawn(rng, 40, 8, n_queries, metric, form)


@sweep(5, spread=np.linspace(0, 1.5, 31).round(2), metric=METRICS, dtype="fd")
def test_from_noise_to_clusters_the_dense_product_gives_way(rng, spread, metric, dtype):
    values = rng.normal(size=(580, 6)) @ rng.normal(size=(6, 530)) * spread
    values = (values + rng.normal(size=values.shape)).astype(dtype)
    with moved(tile_rows=int(rng.integers(60, 600))):
        check(rng, values[:540], values[540:], metric, ("noise", dtype))


@sweep(
    4,
    d=around(4096, 6144, 8192),
    quiet=[0, 0.24, 0.26, 0.6, 0.999],
    metric=METRICS,
    dtype="fd",
)
def test_a_slowly_decaying_spectrum_in_parts_and_beside_quiet_genes(rng, d, quiet, metric, dtype):
    factors = rng.normal(size=(550, 60)) * np.arange(1, 61) ** -0.8
    values = factors @ rng.normal(size=(60, d)) + rng.normal(size=(550, d)) * rng.uniform(0, 0.5)
    is_quiet = rng.random(d) < quiet
    values[:, is_quiet] *= 1e-3
    values[rng.integers(550, size=9)[:, None], is_quiet] += 1  # but not in every sample
    with moved(tile_rows=int(rng.integers(200, 600))):
        check(rng, values[:520].astype(dtype), values[520:].astype(dtype), metric, ("noise", dtype))


@sweep(4, rank=range(1, 36), metric=METRICS, dtype="fd")
def test_a_sketch_that_holds_the_whole_distance(rng, rank, metric, dtype):
    values = (rng.integers(3, size=(560, rank)) @ rng.integers(-2, 3, (rank, 520))).astype(dtype)
    check(rng, values[:520], values[520:], metric, ("ties", dtype))


@sweep(3, k=[1, 2, 31, 32, 33, 255, 256, 257, 518, 519], n_queries=[0, 9], metric=METRICS)
def test_any_number_of_neighbours(rng, k, n_queries, metric):
    with moved(tile_rows=256):
        check_drawn(rng, 520, 520, n_queries, metric, ("ties", "f"), k)


@sweep(6, exponent=range(-44, 38), n=[40, 520], dtype="fd")
def test_magnitudes_at_which_float32_products_underflow_or_overflow(rng, exponent, n, dtype):
    check_drawn(rng, n, 520, 13, "euclidean", (f"1e{exponent}", dtype))


@sweep(10, exponent=[*range(-170, -144), *range(145, 160), -300, 300], metric=METRICS)
def test_magnitudes_at_which_float64_squares_underflow_or_overflow(rng, exponent, metric):
    check_drawn(rng, 40, 30, 13, metric, (f"1e{exponent}", "d"))


@sweep(4, exponent=range(-30, 31, 3), metric=METRICS, types=["ff", "fd", "df", "dd"])
def test_outliers_copies_and_empty_samples_in_mixed_types(rng, exponent, metric, types):
    values = draw(rng, 560, 520, ("clusters", "f"))
    values[rng.integers(560, size=9)] = 0
    values[rng.integers(560, size=60)] = values[rng.integers(560, size=60)]
    train, queries = values[:520].astype(types[0]), values[520:].astype(types[1])
    train[rng.integers(520, size=3)] *= 10.0**exponent
    step = bx.NearestNeighbors(4, metric=metric).fit(held(rng, train))
    table = all_distances(queries.astype(float), train.astype(float), metric)
    assert_allclose(step.kneighbors(held(rng, queries))[0], np.sort(table)[:, :4], 1e-9, 1e-14)


@sweep(3, d=range(2, 70), metric=METRICS, dtype="fd")
def test_a_sample_is_at_exactly_zero_from_its_copies_which_share_the_vote(rng, d, metric, dtype):
    values = draw(rng, 1, d, ("noise", dtype)).repeat(3, axis=0)
    step = bx.KNeighborsClassifier(3, metric=metric, weights="distance").fit(values, list("abb"))
    assert_array_equal(step.kneighbors(values[:1]), [[[0, 0, 0]], [[0, 1, 2]]])
    assert_allclose(step.predict_proba(values[:1]), [[1 / 3, 2 / 3]])


@sweep(4, at_once=[1, 2, 6, 7, 8, *around(105, 210)], weights=["uniform", "distance"], dtype="fd")
def test_votes_in_one_piece_or_several(rng, at_once, weights, dtype):
    values, labels = draw(rng, 90, 20, ("noise", dtype)), np.arange(60) % 7
    rows = values.astype(float)
    theirs = KNeighborsClassifier(weights=weights, algorithm="kd_tree").fit(rows[:60], labels)
    ours = bx.KNeighborsClassifier(weights=weights).fit(held(rng, values[:60]), labels)
    with moved(band_in_memory=8 * at_once):
        assert_array_equal(ours.predict(held(rng, values[55:85])), theirs.predict(rows[55:85]))
        assert_allclose(ours.predict_proba(values[55:85]), theirs.predict_proba(rows[55:85]))
