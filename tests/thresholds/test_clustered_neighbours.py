"""The search that skips whole clusters, against SciPy's distances."""

from contextlib import contextmanager

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from thresholds.cases import always, around, draw, forms, held, moved, sweep
from thresholds.test_neighbours import FORMS, METRICS, all_distances, check, check_drawn

import bigex as bx


@contextmanager
def small_clusters(rng, band_rows=None):
    """A few hundred samples then make several clusters, and one band or several."""
    rows = band_rows or int(rng.choice([130, 400, 10**6]))
    with moved(least_clustered=1, cluster_rows=int(rng.choice([4, 30])), band_rows=always(rows)):
        yield


@sweep(3, n=around(10_000), metric=METRICS, form=FORMS)
def test_samples_at_which_clusters_begin(rng, n, metric, form):
    check_drawn(rng, n, 7, 70, metric, form)


@sweep(3, d=around(512), metric=METRICS, form=forms("clusters", "ties", "offset"))
def test_genes_at_which_clusters_give_way_to_a_sketch(rng, d, metric, form):
    with moved(least_clustered=1, cluster_rows=30):
        check_drawn(rng, 520, d, 21, metric, form)


@sweep(10, d=[1, 3, 4, 5, 16, 50], n_queries=[0, 40], metric=METRICS, form=FORMS)
def test_hard_values(rng, d, n_queries, metric, form):
    with small_clusters(rng):
        check_drawn(rng, 600, d, n_queries, metric, form)


@sweep(5, d=[2, 3, 50], metric=METRICS, form=FORMS)
def test_rounding_breaks_ties_as_it_does_without_clusters(rng, d, metric, form):
    values, step = draw(rng, 500, d, form), bx.NearestNeighbors(6, metric=metric)
    in_full = step.fit(values).kneighbors()
    with small_clusters(rng):
        assert_array_equal(step.fit(held(rng, values)).kneighbors(), in_full)


@sweep(4, n=[2, 3, *around(16, 64, 128, 1024, 2048, by=1)], metric=METRICS, dtype="fd")
def test_one_cluster_in_whole_panels_and_pieces(rng, n, metric, dtype):
    with moved(least_clustered=1, cluster_rows=10**6):
        check_drawn(rng, n, 4, 0 if n < 200 else 30, metric, ("noise", dtype))


@sweep(3, n_queries=[*range(1, 10), *around(256, 512)], metric=METRICS, dtype="fd")
def test_queries_in_fours_and_in_parties(rng, n_queries, metric, dtype):
    with small_clusters(rng):
        check_drawn(rng, 300, 5, n_queries, metric, ("clusters", dtype))


@sweep(3, rows=[20, *around(150, 300)], n_queries=[0, 30], metric=METRICS)
def test_bands_that_each_hold_other_clusters(rng, rows, n_queries, metric):
    values = draw(rng, 300 + n_queries, 3, ("clusters", "f"))
    train = values[:300][values[:300, 0].argsort()]
    with small_clusters(rng, rows):
        check(rng, train, values[300:] if n_queries else None, metric, ("clusters", "f"))


@sweep(3, k=[1, 2, 30, 63, 64, 65, 200, 398, 399], n_queries=[0, 9], metric=METRICS, dtype="fd")
def test_more_neighbours_than_a_cluster_or_a_band_has(rng, k, n_queries, metric, dtype):
    with small_clusters(rng):
        check_drawn(rng, 400, 4, n_queries, metric, ("ties", dtype), k)


@sweep(3, copies=[*around(140, 280), 700], distinct=[1, 2, 5], dtype="fd")
def test_more_copies_than_can_wait_to_be_measured(rng, copies, distinct, dtype):
    values = rng.permutation(draw(rng, distinct, 6, ("noise", dtype)).repeat(copies, axis=0))
    with small_clusters(rng):
        check(rng, values, values[:9], "euclidean", ("noise", dtype), 3)


@sweep(5, step=[0.1, 1 / 3, 1, 1e-7], d=[1, 2, 3], offset=[0, 1, 1e3], k=[1, 2, 7], dtype="fd")
def test_a_lattice_whose_neighbours_tie_across_every_wall(rng, step, d, offset, k, dtype):
    side = round(900 ** (1 / d))
    values = np.indices([side] * d).reshape(d, -1).T * step + offset
    values = rng.permutation(values).astype(dtype)
    with small_clusters(rng):
        distances, positions = map(np.asarray, bx.NearestNeighbors(k).fit(values).kneighbors())
    in_full = bx.NearestNeighbors(k).fit(values).kneighbors()
    table = all_distances(values.astype(float), values.astype(float), "euclidean")
    assert_allclose(distances, np.sort(table)[:, 1 : k + 1], 1e-14)
    assert (positions == in_full[1]).all()


@sweep(5, exponent=np.arange(-12, 0, 0.5), d=[3, 20], metric=METRICS, dtype="fd")
def test_clusters_tighter_than_float32_products_can_see(rng, exponent, d, metric, dtype):
    values = rng.normal(size=(4, d))[rng.integers(4, size=700)]
    values = (values + 10**exponent * rng.normal(size=values.shape)).astype(dtype)
    with small_clusters(rng):
        check(rng, values, None, metric, ("noise", dtype))


@sweep(5, exponent=[*range(-44, 38), -310, -300, *range(-275, -265), 160, *range(268, 290), 306])
def test_any_magnitude(rng, exponent):
    dtype = rng.choice(list("fd")) if -45 < exponent < 38 else "d"
    with small_clusters(rng):
        check_drawn(rng, 400, 5, 30, "euclidean", (f"1e{exponent}", dtype))


@sweep(6, exponent=range(-36, 37), metric=METRICS, types=["ff", "fd", "df", "dd"])
def test_outliers_copies_and_empty_samples_in_mixed_types(rng, exponent, metric, types):
    values = draw(rng, 560, 6, ("clusters", "f"))
    values[rng.integers(560, size=19)] = 0
    values[rng.integers(560, size=60)] = values[rng.integers(560, size=60)]
    values[rng.random(560) < rng.choice([0.02, 0.08, 0.5, 0.95])] *= 10.0**exponent
    train, queries = values[:460].astype(types[0]), values[460:].astype(types[1])
    with small_clusters(rng):
        step = bx.NearestNeighbors(4, metric=metric).fit(held(rng, train))
        distances = np.asarray(step.kneighbors(held(rng, queries))[0])
    table = all_distances(queries.astype(float), train.astype(float), metric)
    assert_allclose(distances, np.sort(table)[:, :4], 1e-9, 0 if metric == "euclidean" else 1e-14)
