"""The distribution of each sample's values, as smooth curves."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bigex.errors import BigexError
from bigex.kernels.scales import LARGEST_LOGGED

SAMPLES = 10
POINTS = 400
#: The kernel is cut off at this many bandwidths.
REACH = 4


@dataclass(frozen=True)
class Curves:
    """Densities over ``grid``, one sample a row, and the name of what the grid measures."""

    grid: NDArray[Any]
    heights: NDArray[Any]
    scale: str


def spread(n: int, most: int) -> NDArray[np.intp]:
    """Up to ``most`` positions, evenly spread, since cohorts are often sorted by class or batch.

    >>> spread(100, 4)
    array([ 0, 33, 66, 99])
    """
    return np.linspace(0, n - 1, min(n, most)).round().astype(np.intp)


def densities(samples: NDArray[Any]) -> Curves:
    """Gaussian kernel estimates with one bandwidth, Silverman's. Missing values are skipped.

    Values that are not logged yet are drawn as log2(x + 1), or all would be one spike at zero.
    """
    rows, scale = [row[np.isfinite(row)] for row in samples], "value"
    if not (filled := [row for row in rows if len(row)]):
        raise BigexError("Every value of these samples is missing, so they have no distribution.")
    low, high = min(row.min() for row in filled), max(row.max() for row in filled)
    if low > -1 and high > LARGEST_LOGGED:
        rows, scale = [np.log2(row + 1) for row in rows], "log2(value + 1)"
        low, high = np.log2(low + 1), np.log2(high + 1)

    rule = np.mean([0.9 * row.std(dtype=float) * len(row) ** -0.2 for row in rows if len(row)])
    bandwidth = max(rule, (float(high) - float(low)) / POINTS) or max(abs(float(low)), 1) / 100
    edges = np.linspace(float(low) - REACH * bandwidth, float(high) + REACH * bandwidth, POINTS + 1)
    grid, step = (edges[:-1] + edges[1:]) / 2, edges[1] - edges[0]
    kernel = np.exp(-0.5 * ((grid[:, None] - grid) / bandwidth) ** 2)
    kernel /= kernel.sum(1, keepdims=True) * step
    shares = np.array([np.histogram(row, edges)[0] / max(len(row), 1) for row in rows])
    return Curves(grid, shares @ kernel, scale)
