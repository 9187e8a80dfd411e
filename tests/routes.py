"""Sending a small matrix by the routes of PCA that only large ones take of themselves."""

import numpy as np

from bigex.engine import svd
from bigex.kernels import grams

ROUTES = ["default", "iterated Gram matrix", "passes"]


def take(route, monkeypatch):
    if route != "default":
        monkeypatch.setattr(svd, "BLOCK", 8)
    if route == "iterated Gram matrix":
        monkeypatch.setattr(svd, "DENSE_BLOCKS", 20)
        monkeypatch.setattr(svd, "WIDEST_DENSE", 0)
        monkeypatch.setattr(svd, "PRODUCTS", 10**6)
        monkeypatch.setattr(grams, "PANEL", 64)
    elif route == "passes":
        monkeypatch.setattr(svd, "holds_gram", lambda *_: False)


def with_spectrum(shape, spectrum, seed=0):
    """A matrix with these singular values, or with ones that fall by this factor."""
    rng, rank = np.random.default_rng(seed), min(shape)
    left, right = (np.linalg.qr(rng.normal(size=(side, rank)))[0] for side in shape)
    return left * (spectrum if np.ndim(spectrum) else spectrum ** np.arange(rank)) @ right.T
