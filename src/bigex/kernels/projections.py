"""The work of PCA on one band."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bigex.kernels.jit import any_layout
from bigex.kernels.moments import Moments, moments_of
from bigex.kernels.values import refuse_missing, rescale

Array = NDArray[Any]


def complete_moments(band: Array) -> Moments:
    moments = moments_of(band)
    if moments.n.min() < len(band):
        refuse_missing(band, "PCA")
    return moments


def project(band: Array, mean: Array, axes: Array) -> Array:
    """Centring comes first: done after the product, it would cancel an offset's worth of digits."""
    with np.errstate(invalid="ignore"):
        scores = times(rescale(band, mean, np.ones_like(mean), 0.0), axes.T)
    if not np.isfinite(scores).all():
        refuse_missing(band, "PCA")
    return scores


@any_layout
def times(band: Array, weights: Array) -> Array:
    return np.asarray(band @ weights, band.dtype)


@any_layout
def gram_product(band: Array, vectors: Array) -> Array:
    band = band.astype(vectors.dtype, copy=False)
    return np.asarray(vectors @ band.T @ band)


@any_layout
def triangle(band: Array, basis: Array | None) -> Array:
    """The R of a QR factorization, which has the singular values of the band."""
    return np.asarray(np.linalg.qr(band.astype(float) if basis is None else band @ basis, "r"))


def join_triangles(a: Array, b: Array) -> Array:
    return triangle(np.vstack([a, b]), None)
