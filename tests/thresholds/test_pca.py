"""PCA against a float64 SVD, across every size at which it takes another route."""

from bisect import bisect
from functools import partial
from itertools import product

import dask.array as da
import numpy as np
import pytest
from matrices import labelled
from numpy.testing import assert_allclose
from routes import ROUTES, take, with_spectrum
from sweeping import some

import bigex as bx
from bigex.engine import svd, tall

COMPONENTS, TYPES = [1, 2, 10, 50], [np.float32, np.float64]


def cohort(shape, structured, dtype):
    rng = np.random.default_rng(shape)
    values = rng.normal(size=shape) + rng.normal(size=shape[1])
    if structured:
        factors = rng.normal(size=(shape[0], 20)) * 3 / np.arange(1, 21)
        values += factors @ rng.normal(size=(20, shape[1]))
    return values.astype(dtype)


def check(values, components, lazy=False):
    centred = values - values.mean(0, dtype=float)
    squares = np.linalg.svd(centred, compute_uv=False) ** 2 / (len(values) - 1)
    for k in (k for k in components if k <= min(values.shape)):
        fitted = bx.PCA(k).fit(labelled(values, (97, -1)) if lazy else values)
        close = {"rtol": 1e-5, "atol": 1e-11 * squares[0], "err_msg": f"{values.shape}, {k}"}
        assert_allclose(fitted.explained_variance_, squares[:k], **close)
        axes = fitted.components_.astype(float)
        assert_allclose(axes @ axes.T, np.eye(k), atol=1e-4)
        close["rtol"] = 3e-5
        assert_allclose((centred @ axes.T).var(0, ddof=1), squares[:k], **close)


@pytest.mark.parametrize("wide", [True, False], ids=["wide", "tall"])
@pytest.mark.parametrize("route", ["default", "passes"])
def test_every_short_side_up_to_450(wide, route, monkeypatch):
    take(route, monkeypatch)
    for n, structured, dtype in some(product(range(3, 451), [False, True], TYPES), 5):
        check(cohort((n, 600) if wide else (600, n), structured, dtype), COMPONENTS)


@pytest.mark.parametrize("lazy", [False, True])
def test_both_sides_of_the_widest_gram_matrix(lazy):
    def iterates(k, side):
        shape = side + 50, side
        x = da.zeros(shape, dtype=np.float32) if lazy else np.broadcast_to(np.float32(0), shape)
        return not svd.route(x, k)[1]

    for k, step, wide, dtype in some(product([1, 3], range(-2, 3), [False, True], TYPES), 2):
        side = bisect(range(5000), False, lo=200, key=partial(iterates, k)) + step
        check(cohort((side, side + 50) if wide else (side + 50, side), True, dtype), [k], lazy)


@pytest.mark.parametrize("lazy", [False, True])
def test_gram_matrices_across_their_panels_and_solvers(lazy):
    edges = [(1, 512), (10, 768), (10, 1024)]
    cases = [*product(edges, range(-1, 3), [False, True], TYPES)]
    cases += product([(50, 2048)], range(2), [lazy], TYPES)
    for (k, edge), step, wide, dtype in some(cases, 1):
        shape = edge + step, edge + 50
        check(cohort(shape if wide else shape[::-1], True, dtype), [k], lazy)


@pytest.mark.parametrize("route", ROUTES[1:])
def test_every_number_of_components_across_the_blocks(route, monkeypatch):
    take(route, monkeypatch)
    sizes = [*product(range(1, 76), [32]), *product(range(49, 76), [64])]
    for (k, block), structured, dtype in some(product(sizes, [False, True], TYPES), 3):
        monkeypatch.setattr(svd, "BLOCK", block)
        check(cohort((460, 430), structured, dtype), [k])


@pytest.mark.parametrize("route", ROUTES[1:])
def test_runs_of_nearly_equal_variances_longer_than_a_block(route, monkeypatch):
    take(route, monkeypatch)
    spreads = [0, *10 ** np.arange(-7, -0.9, 0.5)]
    cases = product([8, 9, 10, 30], spreads, [0, 3], [1.02, 10], TYPES)
    for length, spread, before, height, dtype in some(cases, 10):
        run = height * (1 + np.linspace(spread, 0, length))
        spectrum = np.r_[np.full(before, 3 * height), run, np.linspace(1, 0.3, 300)][:300]
        values = with_spectrum((320, 300), spectrum)
        # With its mirror image the matrix is centred already, so the ties stay exact.
        check(np.vstack([values, -values]).astype(dtype), {before + length, 9, 12})


@pytest.mark.parametrize("lazy", [False, True])
def test_long_sums_of_repeated_values_in_either_type(lazy):
    """Adding one number again and again rounds the same way each time."""
    heights = [tall.MOST_IN_FLOAT32 + step for step in (-1, 0, 1, 100_000)]
    for n, share in some(product(heights, [0.001, 0.05, 0.5]), 1):
        rng = np.random.default_rng(n)
        values = np.float32((rng.random((n, 80)) < share) * np.geomspace(1, 30, 80))
        squares = np.linalg.svd(values - values.mean(0, dtype=float), compute_uv=False) ** 2
        fitted = bx.PCA(2).fit(labelled(values, (5000, -1)) if lazy else values)
        assert_allclose(fitted.singular_values_**2, squares[:2], rtol=1e-5)


def test_both_sides_of_transposing_a_lazy_matrix(monkeypatch):
    take("passes", monkeypatch)
    for d, dtype in some(product([*range(88, 93), *range(1077, 1084)], TYPES), 3):
        check(cohort((90, d), True, dtype), [2], lazy=True)


@pytest.mark.parametrize("route", ROUTES)
def test_spectra_across_what_each_precision_resolves(route, monkeypatch):
    take(route, monkeypatch)
    rng = np.random.default_rng(0)
    cases = product(np.arange(0, 10.5, 0.125), [(300, 200), (200, 300)], [False, True], TYPES)
    for exponent, shape, lazy, dtype in some(cases, 8):
        values = with_spectrum(shape, 10 ** (-exponent / 18))
        check((values + rng.normal(size=shape[1]) * values.std()).astype(dtype), [10], lazy)


@pytest.mark.parametrize("route", ROUTES)
def test_a_strong_factor_above_noise_across_what_float32_resolves(route, monkeypatch):
    take(route, monkeypatch)
    cases = product(np.arange(2.5, 5, 0.05), [(500, 130), (130, 500)], [0, 3.5])
    for exponent, shape, offset in some(cases, 4):
        values = with_spectrum(shape, np.r_[10 ** (exponent / 2), np.linspace(1, 0.5, 129)])
        check(np.float32(values + offset * values.std()), [2, 10])
