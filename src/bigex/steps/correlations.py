"""Dropping the genes that repeat what an earlier gene says."""

from dataclasses import replace
from typing import Any

import numpy as np

from bigex.engine.bands import collect, map_bands
from bigex.engine.genes import stage_transposed
from bigex.engine.pairwise import pairwise
from bigex.engine.staging import stage
from bigex.kernels.correlations import EarlierPartners
from bigex.kernels.values import take_columns
from bigex.steps.filters import GeneFilter
from bigex.steps.labelled import Labelled

#: The squares of smaller differences would underflow.
TINY = 1e-100


class CorrelationFilter(GeneFilter):
    """Drop each gene whose |Pearson r| with any earlier gene, kept or not, is above ``threshold``.

    Each pair is judged in float64 on the samples that both genes have. A constant gene has no
    correlation, and is kept. ``correlated_with_`` gives the position of the first such earlier
    gene, or -1. ``fit`` makes two passes and then works through a staged copy in tiles.

    >>> CorrelationFilter(0.9).fit([[1, 5, 6], [2, 0, 4], [3, 4, 2]]).correlated_with_
    array([-1, -1,  0])
    """

    def __init__(self, threshold: float) -> None:
        self.threshold = threshold

    def check(self) -> None:
        self._need_number("threshold", 0, 1)

    def _fit(self, data: Labelled, y: Any) -> None:
        data = _magnified(data)
        (n, d), moments = data.values.shape, data.moments
        scale = 1 / np.sqrt(np.where(moments.variance() > 0, moments.squares, np.inf))
        # Mixed samples rule pairs out sooner than samples that are sorted by tissue.
        mixed = np.random.default_rng(0).permutation(n).astype(np.uint32)
        genes = stage(map_bands(take_columns, stage_transposed(data.values), columns=mixed))
        partners = pairwise(
            EarlierPartners,
            genes.matrix,
            np.arange(d),
            over=genes,
            width=1,
            statistics=np.stack([moments.mean, scale, n - moments.n]),
            threshold=float(self.threshold),
        )
        self.correlated_with_ = collect(partners)[:, 0].astype(np.intp)
        self.support_ = self.correlated_with_ < 0


def _magnified(data: Labelled) -> Labelled:
    """Tiny genes times a power of two, which is exact and changes no correlation."""
    spread = data.moments.high - data.moments.low
    if not (is_tiny := (spread > 0) & (spread < TINY)).any():
        return data
    factors = np.ldexp(1.0, np.where(is_tiny, -np.frexp(spread)[1], 0).clip(max=1000))
    return replace(data, values=data.values * factors)
