"""What every search keeps for a band of queries: the k nearest training samples so far."""

import numpy as np

from bigex.kernels import Array
from bigex.kernels.distances import RIGHT_ANGLE
from bigex.kernels.jit import scanning_kernel

#: A position after that of every sample.
NOBODY = np.iinfo(np.intp).max


class Nearest:
    """No query's neighbour is its ``own`` sample, which is -1 if it has none."""

    def __init__(self, band: Array, own: Array, k: int, metric: str) -> None:
        self.band, self.own, self.metric = band, own, metric
        self.best = np.full((len(band), k), np.inf)
        self.found = np.full((len(band), k), NOBODY)

    def result(self) -> Array:
        """The k distances of each query, and then the k positions."""
        distances = self.best if self.metric == "euclidean" else (self.best / RIGHT_ANGLE) ** 2
        return np.hstack([distances, self.found])


@scanning_kernel
def keep_if_nearer(best: Array, found: Array, distance: float, position: int) -> None:
    """Keep one query's neighbours in order of distance, and then of position."""
    place = len(best)
    while place and (
        distance < best[place - 1] or (distance == best[place - 1] and position < found[place - 1])
    ):
        place -= 1
        if place + 1 < len(best):
            best[place + 1], found[place + 1] = best[place], found[place]
        best[place], found[place] = distance, position
