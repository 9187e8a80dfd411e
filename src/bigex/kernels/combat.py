"""ComBat: each batch's mean and variance of each gene, shrunk towards those of all its genes."""

from typing import NamedTuple

import numpy as np

from bigex.kernels import Array
from bigex.kernels.effects import Model, add_effects, fit_effects, subtract
from bigex.kernels.jit import kernel
from bigex.kernels.moments import Moments, class_moments

#: The estimates are final when none changes by more than this share.
CONVERGED, MOST_ROUNDS = 1e-4, 10_000
#: Residuals below this share of a gene's own squares are rounding.
_EXPLAINED = 1e-24


class Batches(NamedTuple):
    """Of standardized values, with a row for each batch. ``n`` is 0 where a gene is flat."""

    mean: Array
    variance: Array
    n: Array


class Standardized(NamedTuple):
    """``sigma`` is the root of the mean of ``n_pooled`` squared residuals, or 0 if set aside."""

    batches: Batches
    alpha: Array
    sigma: Array
    n_pooled: Array
    has_gaps: Array
    effects: Array


def standardize(
    adjusted: Moments,
    raw: Moments | None = None,
    *,
    sizes: Array,
    reference: int | None,
    like: np.dtype[np.floating],
) -> Standardized:
    """From each batch's moments of the values less the kept effects, and of the ``raw`` values."""
    raw = adjusted if raw is None else raw
    pooled = slice(None) if reference is None else slice(reference, reference + 1)
    shares, n_pooled = sizes[pooled, None] * (raw.n[pooled] > 0), raw.n[pooled].sum(axis=0)
    squares = adjusted.squares[pooled].sum(axis=0)
    usable = (raw.high > raw.low)[sizes > 1].all(axis=0) & ~raw.overflowed.any(axis=0)
    usable &= squares > _EXPLAINED * raw.squares[pooled].sum(axis=0)
    with np.errstate(invalid="ignore"):
        alpha = np.nansum(shares * adjusted.mean[pooled], axis=0) / shares.sum(axis=0)
        alpha, sigma = np.where(usable, [alpha, np.sqrt(squares / n_pooled)], 0)
    batches = _batches(adjusted, raw, alpha, sigma, sizes, like)
    has_gaps = usable & (raw.n.sum(axis=0) < sizes.sum())
    return Standardized(batches, alpha, sigma, n_pooled, has_gaps, np.empty((0, len(alpha)), like))


def standardize_keeping(
    block: Array,
    codes: Array,
    places: Array,
    weights: Array,
    *,
    model: Model,
    sizes: Array,
    reference: int | None,
) -> Standardized:
    """``standardize`` for whole genes, whose kept effects are fitted beside the batches'."""
    effects = fit_effects(block, model)[1]
    moments = _moments(block, codes, len(sizes), places, weights, effects)
    found = standardize(*moments, sizes=sizes, reference=reference, like=block.dtype)
    return found._replace(effects=effects.astype(block.dtype))


def measure_new(
    block: Array,
    codes: Array,
    places: Array,
    weights: Array,
    *,
    sizes: Array,
    effects: Array,
    alpha: Array,
    sigma: Array,
) -> Batches:
    """New batches, standardized as the training set was."""
    moments = _moments(block, codes, len(sizes), places, weights, np.ascontiguousarray(effects))
    return _batches(*moments, alpha, sigma, sizes, block.dtype)


def shrink(mean: Array, variance: Array, n: Array, mean_only: bool) -> None:
    """Turn one batch's means into gamma and its variances into delta. Other genes get 0 and 1."""
    used = n > 0
    g, spread = mean[used].astype(float), variance[used].astype(float)
    mean[:], variance[:] = 0, 1
    if len(g) < 2:
        return
    centre, tau = g.mean(), g.var(ddof=1)
    if mean_only:
        mean[used] = (tau * g + centre) / (tau + 1)
        return
    typical, scatter = spread.mean(), spread.var(ddof=1)
    prior = centre, tau, typical, scatter
    mean[used], variance[used] = _posterior(g, spread, n[used].astype(float), *prior)


def correct(band: Array, codes: Array, places: Array, weights: Array, **fitted: Array) -> Array:
    """A sample with the code -1 passes unchanged."""
    result = np.empty_like(band)
    parts = (fitted[name] for name in ("effects", "alpha", "sigma", "gamma", "delta"))
    _correct(band, codes, places, weights, result, *parts)
    return result


def _moments(
    block: Array, codes: Array, n_batches: int, places: Array, weights: Array, effects: Array
) -> tuple[Moments, Moments]:
    raw = class_moments(block, codes, n_batches)
    if not len(effects):
        return raw, raw
    adjusted = subtract(block, places, weights, effects, like=np.float64)
    return class_moments(adjusted, codes, n_batches), raw


def _batches(
    adjusted: Moments, raw: Moments, alpha: Array, sigma: Array, sizes: Array, like: np.dtype
) -> Batches:
    used = ((raw.high > raw.low) | (sizes[:, None] == 1)) & (sigma > 0)
    unit = np.where(sigma > 0, sigma, np.inf)
    variance = adjusted.squares / np.maximum(raw.n - 1, 1) / unit / unit
    n = (raw.n * used).astype(np.min_scalar_type(sizes.max()))
    return Batches(((adjusted.mean - alpha) / unit).astype(like), variance.astype(like), n)


@kernel
def _posterior(
    g: Array, spread: Array, n: Array, centre: float, tau: float, typical: float, scatter: float
) -> tuple[Array, Array]:
    """The variances' prior has a = 2 + M²/S and b = M + M³/S. Times S, both stay finite."""
    a, b = 2 * scatter + typical**2, typical * scatter + typical**3
    gamma, delta = g.copy(), spread.copy()
    for _ in range(MOST_ROUNDS):
        moving = False
        for i in range(len(g)):
            location = (tau * n[i] * g[i] + delta[i] * centre) / (tau * n[i] + delta[i])
            squares = (n[i] - 1) * spread[i] + n[i] * (g[i] - location) ** 2
            scale = (scatter * squares / 2 + b) / (scatter * (n[i] / 2 - 1) + a)
            moving |= abs(location - gamma[i]) / gamma[i] > CONVERGED  # signed, as in sva
            moving |= abs(scale - delta[i]) / delta[i] > CONVERGED
            gamma[i], delta[i] = location, scale
        if not moving:
            break
    return gamma, delta


@kernel
def _correct(
    band: Array,
    codes: Array,
    places: Array,
    weights: Array,
    out: Array,
    effects: Array,
    alpha: Array,
    sigma: Array,
    gamma: Array,
    delta: Array,
) -> None:
    """Written as a change to each value, so that gamma 0 and delta 1 leave it exactly as it is."""
    expected = np.empty(band.shape[1])
    for row in range(len(band)):
        values, result = band[row], out[row]
        if codes[row] < 0:
            for gene in range(len(values)):
                result[gene] = values[gene]
            continue
        shift, spread = gamma[codes[row]], delta[codes[row]]
        for gene in range(len(values)):
            expected[gene] = alpha[gene]
        add_effects(places[row], weights[row], effects, expected)
        for gene in range(len(values)):
            factor = 1 / np.sqrt(np.float64(spread[gene]))
            change = (values[gene] - expected[gene]) * (factor - 1)
            result[gene] = values[gene] + (change - shift[gene] * sigma[gene] * factor)
