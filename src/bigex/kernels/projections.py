"""The work of PCA on one band.

Where a function takes ``left`` and ``right``, it works on the band less their outer product, which
centres it without a copy.
"""

import operator
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from bigex.kernels import Array
from bigex.kernels.grams import Gram
from bigex.kernels.jit import any_layout
from bigex.kernels.moments import MOMENTS, Moments, moments_of
from bigex.kernels.reductions import Reduction
from bigex.kernels.values import refuse_missing, refuse_overflow, rescale

#: Factorizing makes four float64 copies, so a tall band is taken this many values at a time.
FACTORED_AT_ONCE = 2**19


def _complete_moments(band: Array) -> Moments:
    moments = moments_of(band)
    if moments.n.min() < len(band):
        refuse_missing(band, "PCA")
    return moments


COMPLETE_MOMENTS = replace(MOMENTS, summarize=_complete_moments, grouped=None)


def complete(band: Array) -> Array:
    if not np.isfinite(band).all():
        refuse_missing(band, "PCA")
    return band


def with_moments(band: Array) -> tuple[Array, Moments]:
    return band, moments_of(band)


def project(band: Array, mean: Array, axes: Array) -> Array:
    """Centring comes first: done after the product, it would cancel an offset's worth of digits."""
    with np.errstate(invalid="ignore", over="ignore"):
        scores = (rescale(band, mean, np.ones_like(mean), 0.0) @ axes.T).astype(band.dtype)
    if not np.isfinite(scores).all():
        refuse_missing(band, "PCA")
        refuse_overflow(band, np.isfinite(scores).all(axis=1, keepdims=True))
    return np.asarray(scores)


@any_layout
def times(band: Array, left: Array, right: Array, vectors: Array) -> Array:
    """band · vectorsᵀ."""
    product: Array = vectors @ band.T
    product -= np.outer(vectors @ right, left)
    return product.T


@any_layout
def gram_product(band: Array, left: Array, right: Array, vectors: Array) -> Array:
    """vectors · bandᵀ · band, in the precision of the vectors, but centred on one side only.

    The last column is the multiple of ``right`` to subtract, once the bands are added up.
    """
    band, left, right = (part.astype(vectors.dtype, copy=False) for part in (band, left, right))
    images = times(band, left, right, vectors).T
    product = np.empty((len(vectors), len(right) + 1), vectors.dtype)
    np.matmul(images, band, out=product[:, :-1])
    product[:, -1] = images @ left
    return product


@any_layout
def _inner_products(band: Array) -> Array:
    band = band.astype(float, copy=False)
    return band.T @ band


INNER_PRODUCTS = Reduction(_inner_products, operator.add, 0, whole_samples=True)


@any_layout
def centred(band: Array, left: Array, right: Array, precision: Any) -> tuple[Array, list[Any]]:
    """The band less the outer product, which is rounded and so must be small, and no notes."""
    shift = right if (left == 1).all() else left[:, None]
    return band - shift.astype(precision), []


def self_centred(band: Array, precision: Any) -> tuple[Array, list[Any]]:
    """The band less its own mean, and a note of its height, its mean and its sum of squares."""
    moments = moments_of(band)
    note = len(band), moments.mean, len(band) * moments.variance().sum()
    with np.errstate(over="ignore"):  # the caller sees the scale later
        return np.subtract(band, moments.mean, out=np.empty_like(band, precision)), [note]


def band_gram(prepare: Any, *arguments: Any, **shared: Any) -> tuple[Gram, list[Any]]:
    band, notes = prepare(*arguments, **shared)
    return Gram.zeros(band.shape[1], band.dtype).add(band), notes


def join_grams(dtype: Any, a: Any, b: Any) -> tuple[Gram, list[Any]]:
    return a[0].plus(b[0], dtype), a[1] + b[1]


@any_layout
def triangle(band: Array, left: Array, right: Array, basis: Array | None) -> Array:
    """The R of a float64 QR factorization, which has the singular values of the band."""
    if basis is not None:
        return _r(times(band, left, right, basis))
    height = max(FACTORED_AT_ONCE // len(right), 8 * len(right))
    pieces = (slice(start, start + height) for start in range(0, len(band), height))
    return reduce(join_triangles, (_r(band[rows] - np.outer(left[rows], right)) for rows in pieces))


def join_triangles(a: Array, b: Array) -> Array:
    return _r(np.vstack([a, b]))


def _r(matrix: Array) -> Array:
    return np.asarray(np.linalg.qr(matrix, "r"))
