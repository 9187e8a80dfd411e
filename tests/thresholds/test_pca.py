"""PCA against a float64 SVD, across every size at which it takes another route."""

from itertools import product

import numpy as np
import pytest
from matrices import labelled
from numpy.testing import assert_allclose
from routes import ROUTES, take
from sweeping import some

import bigex as bx
from bigex.engine import svd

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
@pytest.mark.parametrize("route", ROUTES)
def test_every_short_side_up_to_450(wide, route, monkeypatch):
    take(route, monkeypatch)
    for n, structured, dtype in some(product(range(3, 451), [False, True], TYPES), 10):
        check(cohort((n, 600) if wide else (600, n), structured, dtype), COMPONENTS)


@pytest.mark.parametrize("lazy", [False, True])
def test_both_sides_of_the_widest_gram_matrix(lazy):
    edges = [(1, 512), (10, 768), (50, 2048)]
    for (k, edge), step, dtype in some(product(edges, range(-2, 4), TYPES), 2):
        check(cohort((edge + step, edge + 50), True, dtype), [k], lazy)


def test_both_sides_of_transposing_a_lazy_matrix(monkeypatch):
    take("passes", monkeypatch)
    for d, dtype in some(product([*range(88, 93), *range(1077, 1084)], TYPES), 6):
        check(cohort((90, d), True, dtype), [2], lazy=True)


@pytest.mark.parametrize("route", ROUTES)
def test_spectra_across_what_each_precision_resolves(route, monkeypatch):
    take(route, monkeypatch)
    rng = np.random.default_rng(0)
    left, right = (np.linalg.qr(rng.normal(size=(side, 200)))[0] for side in (300, 200))
    for exponent, dtype in some(product(np.arange(0, 10.5, 0.125), TYPES), 20):
        values = left * 10 ** (-exponent / 18 * np.arange(200)) @ right.T
        check((values + rng.normal(size=200) * values.std()).astype(dtype), [10])
