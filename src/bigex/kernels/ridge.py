"""Ridge regression from a Gram matrix, with the penalty that predicts left-out samples best.

Leaving a subject out needs no new fit: its residuals grow by (I − H)⁻¹, where H is its own block
of the hat matrix. Penalties are powers of ten times the mean eigenvalue, so units do not matter.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import cho_solve, cholesky, solve_triangular

from bigex.kernels import Array
from bigex.kernels.jit import any_layout
from bigex.kernels.values import refuse_missing

#: The search tries these exponents, and then goes downhill from the best in steps of a half.
FIRST_EXPONENTS, STEP = (2.0, 0.5, -1.0, -2.5), 0.5
#: Below the least exponent, the rounding of the Gram matrix would rival the penalty.
LEAST_EXPONENT: dict[Any, float] = {np.float32: -2.5, np.float64: -8}
MOST_EXPONENT = 6
#: A step must lower the loss by this share.
WORTH_A_STEP = 1e-4
#: Bounds the float64 copies of a band.
VALUES_AT_ONCE = 2**21


class Tuning(NamedTuple):
    """The samples that are left out in turn.

    Attributes
    ----------
    targets
        Samples × outputs, less the mean of all the training samples.
    subjects
        A code for each sample. Those with one code are left out together.
    searching
        Marks the subjects' samples that choose the penalty. The rest are only scored with it.
    """

    targets: Array
    subjects: Array
    searching: Array

    def take(self, rows: Array) -> "Tuning":
        return Tuning(*(field[rows] for field in self))

    def beyond_mean(self, n: int) -> Array:
        """The perfect scores for one output: its distance from the mean of the other subjects."""
        sums, sizes = (np.bincount(self.subjects, each) for each in (self.targets[:, 0], None))
        return np.asarray(self.targets + (sums / (n - sizes))[self.subjects, None])


class Ridge(NamedTuple):
    """``weights`` is outputs × genes. ``scores`` is what the genes add to the mean, for each tuning
    sample in a fit without its subject.
    """

    penalty: float
    weights: Array
    scores: Array


@dataclass(frozen=True)
class NormalEquations:
    """XᵀX and YᵀX of ``n`` centred samples, in the precision that they are solved in."""

    gram: Array
    cross: Array
    n: int

    def factor(self, penalty: float) -> Array:
        shifted = self.gram.copy().T  # symmetric, and LAPACK works in place on this order
        shifted[np.diag_indices_from(shifted)] += penalty
        return np.asarray(cholesky(shifted, lower=True, overwrite_a=True, check_finite=False))

    def weights(self, factor: Array) -> Array:
        return np.asarray(cho_solve((factor, True), self.cross.T, check_finite=False).T)

    def left_out(self, factor: Array, centred: Array, tuning: Tuning) -> Array:
        """The scores of the ``centred`` samples, which are overwritten.

        The mean is left out too, and then taken off, as it leans away from a sample's own target.
        """
        whiten = partial(solve_triangular, factor, lower=True, check_finite=False)
        whitened, cross = whiten(centred.T, overwrite_b=True).T, whiten(self.cross.T).T
        residuals = tuning.targets - whitened @ cross.T
        sizes = np.bincount(tuning.subjects)[tuning.subjects]
        order, scores = np.argsort(tuning.subjects, kind="stable"), np.empty_like(residuals)
        leverages = np.einsum("ij,ij->i", whitened, whitened).astype(float) + 1 / self.n
        for size in np.unique(sizes):
            rows = order[sizes[order] == size].reshape(-1, size)
            if size == 1:
                grown = residuals[rows] / (1 - leverages[rows, None])
            else:
                own = whitened[rows]
                grown = np.linalg.solve(np.eye(size) - 1 / self.n - own @ own.mT, residuals[rows])
            targets = tuning.targets[rows]
            scores[rows] = targets - grown + targets.sum(1, keepdims=True) / (self.n - size)
        return np.asarray(scores)


def tune(
    samples: Array,
    mean: Array,
    gram: Array,
    cross: Array,
    n: int,
    tuning: Tuning,
    loss: Callable[[Array, Tuning], float],
) -> Ridge:
    """Fit all ``n`` samples. ``samples`` are those of ``tuning``; ``loss`` judges the left-out
    scores of some of them.
    """
    equations, precision = NormalEquations(gram, cross, n), gram.dtype.type
    centred, searching = _centred(samples, mean, precision), tuning.take(tuning.searching)
    unit = float(np.trace(gram, dtype=float)) / len(gram) or 1.0

    def loss_at(exponent: float) -> float:
        factor = equations.factor(unit * 10**exponent)
        return loss(equations.left_out(factor, centred[tuning.searching], searching), searching)

    penalty = unit * 10 ** _best_exponent(loss_at, LEAST_EXPONENT[precision])
    factor = equations.factor(penalty)
    return Ridge(penalty, equations.weights(factor), equations.left_out(factor, centred, tuning))


def _best_exponent(loss_at: Callable[[float], float], least: float) -> float:
    losses = {exponent: loss_at(exponent) for exponent in FIRST_EXPONENTS}
    best = min(losses, key=losses.__getitem__)
    while True:
        near = [at for at in (best + STEP, best - STEP) if least <= at <= MOST_EXPONENT]
        losses |= {at: loss_at(at) for at in near if at not in losses}
        better = min(near, key=losses.__getitem__)
        if not losses[better] < (1 - WORTH_A_STEP) * losses[best]:
            return best
        best = better


def squared_error(scores: Array, tuning: Tuning, n: int) -> float:
    return float(np.square(scores - tuning.beyond_mean(n)).sum())


@any_layout
def centred_gram(band: Array, mean: Array, precision: Any) -> Array:
    centred = _centred(band, mean, precision)
    return np.asarray(centred.T @ centred)


def _centred(band: Array, mean: Array, precision: Any) -> Array:
    """The difference is taken in float64, so that a large offset costs no digits."""
    return np.asarray(np.subtract(band, mean, out=np.empty(band.shape, precision)))


@any_layout
def weighted_sums(block: Array, weights: Array, mean: Array) -> Array:
    """weightsᵀ · (block − mean), in float64."""
    total, height = (
        np.zeros((weights.shape[1], block.shape[1])),
        VALUES_AT_ONCE // block.shape[1] + 1,
    )
    for start in range(0, len(block), height):
        total += weights[start : start + height].T @ (block[start : start + height] - mean)
    return total


def linear_scores(band: Array, weights: Array, offsets: Array, method: str) -> Array:
    """band · weightsᵀ + offsets, in float64. ``method`` names the model in a complaint."""
    if not np.isfinite(band).all():
        refuse_missing(band, method)
    pieces = np.array_split(band, band.size // VALUES_AT_ONCE + 1)
    return np.asarray(np.concatenate([piece @ weights.T for piece in pieces]) + offsets)
