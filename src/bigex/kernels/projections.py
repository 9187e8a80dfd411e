"""The work of PCA on one band."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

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


def times(band: Array, weights: Array) -> Array:
    return np.asarray(band @ weights, band.dtype)
