"""From a ridge fit's left-out scores to probabilities, by a small logistic regression on them.

Least squares finds the directions that tell classes apart, but lets a class be masked by those on
either side of it. A logistic fit within those directions undoes that, and stays linear.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from bigex.kernels import Array
from bigex.kernels.ridge import Tuning

#: With no sign that the genes help, they still decide between classes that are equally common.
LEAST_SHARPNESS = 0.02
#: Beyond this many classes, there are too many pairs to learn a weight for each.
MOST_MIXED = 128
#: The precision of the prior on a pair's weight is the first of these, plus the second over the
#: mean size of a class: few samples a class leave the scores nearly unmixed.
MIXING_PRIOR = 4, 400
MOST_ITERATIONS = 60


class Calibration(NamedTuple):
    """The logits are ``scores @ mixing + offsets``. Without ``mixing``, they are not mixed."""

    mixing: Array | None
    offsets: Array


def sharpen(scores: Array, targets: Array, shares: Array) -> tuple[Array, float]:
    """The factor for each class's score that gives the least log loss, and that loss.

    ``targets`` are centred indicators, and ``shares`` their means. A class's scores shrink with its
    spread, so they are divided by that, and one sharpness is found for all, by Newton's method.
    """
    balance = (len(shares) * shares) ** -0.5
    scores, truth = scores * balance, _softened(targets + shares)
    aimed, sharpness = np.vdot(truth, scores), 4.0
    for _ in range(MOST_ITERATIONS):
        chances, totals = _softmax(sharpness * scores + np.log(shares))
        loss = totals.sum() - sharpness * aimed - truth.sum(0) @ np.log(shares)
        chances *= scores
        expected = chances.sum(1)
        slope, curvature = expected.sum() - aimed, np.vdot(chances, scores) - expected @ expected
        wanted = sharpness - slope / max(curvature, 1e-12) if curvature or slope else sharpness
        wanted = max(np.clip(wanted, sharpness / 2, sharpness * 8), LEAST_SHARPNESS)
        if abs(wanted - sharpness) <= 0.005 * sharpness:
            break
        sharpness = wanted
    return sharpness * balance, float(loss)


def log_loss(scores: Array, tuning: Tuning, shares: Array) -> float:
    return sharpen(scores, tuning.targets, shares)[1]


def calibrate(logits: Array, targets: Array, shares: Array) -> Calibration:
    """Refine sharpened scores with an offset for each class, and a weight for each pair."""
    (n, k), prior = logits.shape, np.log(shares)
    if k > MOST_MIXED:
        return Calibration(None, prior)
    truth = _softened(targets + shares).astype(np.float32)
    spread = np.hypot(logits.std(), 0.5)  # scores with no signal must not be blown up
    features = np.column_stack([logits / spread, np.ones(n)]).astype(np.float32)
    precision = np.append(np.full(k, MIXING_PRIOR[0] + MIXING_PRIOR[1] * k / n), 1)[:, None]
    start, diagonal = np.vstack([spread * np.eye(k), prior]), np.eye(k + 1, k)

    # In units of the curvature at the start, the fit takes a third of the iterations.
    chances = _softmax(logits + prior)[0]
    variances = chances * (1 - chances)
    units = (np.square(features).T @ variances + precision) ** -0.5
    unit = (np.vdot(variances, np.square(logits)) + 1) ** -0.5

    def weights(point: Array) -> tuple[float, Array, Array]:
        gain, change = unit * point[0], units * point[1:].reshape(k + 1, k)
        return gain, change, start + change + gain * spread * diagonal

    def loss(point: Array) -> tuple[float, Array]:
        gain, change, whole = weights(point)
        fitted = features @ whole.astype(np.float32)
        aimed = np.einsum("ij,ij->i", truth, fitted)
        errors, totals = _softmax(fitted)
        errors -= truth
        slopes = features.T @ errors
        value = (totals - aimed).sum(dtype=float) + (
            np.vdot(precision * change, change) + gain**2
        ) / 2
        along_gain = unit * (spread * np.trace(slopes, dtype=float) + gain)
        return value, np.append(along_gain, units * (slopes + precision * change))

    options = {"maxiter": MOST_ITERATIONS, "ftol": 1e-5}
    best = minimize(loss, np.zeros(1 + units.size), jac=True, method="L-BFGS-B", options=options)
    whole = weights(best.x)[2]
    return Calibration(whole[:k] / spread, whole[k])


def probabilities(logits: Array) -> Array:
    """The softmax of each row, in place."""
    return _softmax(logits)[0]


def _softmax(logits: Array) -> tuple[Array, Array]:
    """In place. Also gives the log of each row's sum of exponentials."""
    top = logits.max(1, keepdims=True)
    logits -= top
    np.exp(logits, out=logits)
    sums = logits.sum(1, keepdims=True)
    logits /= sums
    return logits, (np.log(sums) + top)[:, 0]


def _softened(indicators: Array) -> Array:
    """By Laplace's rule of succession, n samples with no mistake leave a doubt of 1 / (n + 2)."""
    n, k = indicators.shape
    return np.asarray(np.where(indicators > 0.5, 1 - 1 / (n + 2), 1 / (n + 2) / (k - 1)))
