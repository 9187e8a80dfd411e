"""False discovery rates: Benjamini and Hochberg's adjustment, and Storey's share of true nulls."""

import functools

import numpy as np

from bigex.kernels import Array

#: The p-values from each of these up give one estimate of π₀. They are rounded as R rounds them.
CUTS = np.minimum(0.05 + 0.05 * np.arange(19), 0.95)
#: The degrees of freedom of the spline that smooths those estimates.
FREEDOM = 3


def benjamini_hochberg(p: Array) -> Array:
    """Adjust p-values. A NaN stays, and does not count as a test.

    >>> benjamini_hochberg(np.array([0.01, np.nan, 0.04, 0.03]))
    array([0.03,  nan, 0.04, 0.04])
    """
    tests = np.count_nonzero(~np.isnan(p))
    descending = np.argsort(-p)[:tests]
    adjusted = np.full(len(p), np.nan)
    adjusted[descending] = np.minimum.accumulate(p[descending] * tests / np.arange(tests, 0, -1))
    return adjusted


def estimate_pi0(p: Array) -> float | None:
    """Storey's π₀ as ``qvalue::pi0est`` gives it, or None where that cannot be estimated.

    >>> round(estimate_pi0(np.r_[np.zeros(1000), np.linspace(0, 1, 3000)]), 2)
    0.75
    """
    above = np.array([np.count_nonzero(p >= cut) for cut in CUTS])
    if not above[-1]:
        return None
    share = float(_smoother() @ (above / (np.count_nonzero(~np.isnan(p)) * (1 - CUTS))))
    return min(share, 1.0) if share > 0 else None


@functools.cache
def _smoother() -> Array:
    """The weights that give a cubic smoothing spline's value at the last of evenly spaced knots."""
    from scipy.optimize import brentq

    bends, inner = np.diff(np.eye(len(CUTS)), 2, axis=0), len(CUTS) - 2
    overlaps = 4 * np.eye(inner) + np.eye(inner, k=1) + np.eye(inner, k=-1)
    roughness, shapes = np.linalg.eigh(bends.T @ np.linalg.solve(overlaps, bends))
    penalty = brentq(lambda weight: (1 / (1 + weight * roughness)).sum() - FREEDOM, 0, 1e6)
    return np.asarray(shapes @ (shapes[-1] / (1 + penalty * roughness)))
