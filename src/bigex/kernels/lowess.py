"""Cleveland's robust local regression, as R's ``lowess`` computes it."""

import numpy as np

from bigex.kernels import Array
from bigex.kernels.jit import kernel, summing_kernel

PASSES = 4
#: Lines are fitted only at anchors, which are about this share of the range apart.
DELTA = 0.01
#: Weights are rounded to 1 and to 0 within this share of either end of their window.
EDGE = 0.001


def lowess(x: Array, y: Array, span: float) -> tuple[Array, Array]:
    """The corners of the smooth curve, which is straight between them.

    >>> lowess(np.arange(4.0), np.array([1.0, 3, 5, 7]), 1)[1].round(9)
    array([1., 3., 5., 7.])
    """
    order = np.argsort(x, kind="stable")
    x, y = x[order], y[order]
    anchors, nearest = _anchors(x), min(max(int(span * len(x) + 1e-7), 2), len(x))
    robustness, ends = np.ones(len(x)), np.searchsorted(x, x[anchors], side="right")
    for _ in range(PASSES):
        heights = _local_lines(x, y, robustness, anchors, ends, nearest)
        residuals = np.abs(y - np.interp(x, x[anchors], heights))
        if (reach := 6 * np.median(residuals)) <= 1e-7 * residuals.mean():
            break
        shares = residuals / reach
        robustness = np.select([shares <= EDGE, shares <= 1 - EDGE], [1, (1 - shares**2) ** 2])
    return x[anchors], heights


def _anchors(x: Array) -> Array:
    anchors = [0]
    while (last := x[anchors[-1]]) < x[-1]:
        larger, beyond = np.searchsorted(x, [last, last + DELTA * (x[-1] - x[0])], side="right")
        anchors.append(max(larger, beyond - 1))
    return np.array(anchors)


@kernel
def _local_lines(
    x: Array, y: Array, robustness: Array, anchors: Array, ends: Array, nearest: int
) -> Array:
    heights, first = np.empty(len(anchors)), 0
    for at, anchor in enumerate(anchors):
        here = x[anchor]
        while first + nearest < len(x) and here - x[first] > x[first + nearest] - here:
            first += 1
        reach = max(here - x[first], x[first + nearest - 1] - here)
        near = slice(first, max(first + nearest, ends[at]))
        total, sx, sy, sxx, sxy = _sums(x[near], y[near], robustness[near], here, reach)
        centre, height = sx / total, sy / total
        variance = sxx / total - centre**2
        if variance > (EDGE * (x[-1] - x[0])) ** 2:
            height -= centre * (sxy / total - centre * height) / variance
        heights[at] = height if total > 0 else y[anchor]
    return heights


@summing_kernel
def _sums(x: Array, y: Array, robustness: Array, here: float, reach: float) -> tuple[float, ...]:
    total = sx = sy = sxx = sxy = 0.0
    for i in range(len(x)):
        offset = x[i] - here
        weight = (1 - (abs(offset) / reach) ** 3) ** 3 if abs(offset) <= (1 - EDGE) * reach else 0
        weight = (1.0 if abs(offset) <= EDGE * reach else weight) * robustness[i]
        total += weight
        sx += weight * offset
        sy += weight * y[i]
        sxx += weight * offset * offset
        sxy += weight * offset * y[i]
    return total, sx, sy, sxx, sxy
