"""The passes of a ridge fit: a Gram matrix along the short side, or one for each block of genes."""

import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bigex.engine.bands import merge_bands
from bigex.engine.genes import PerGene, stage_transposed
from bigex.engine.graphs import even_heights, spans
from bigex.engine.reductions import reduce
from bigex.engine.tall import Tall
from bigex.engine.whole import on_whole
from bigex.kernels import Array
from bigex.kernels.groups import STATISTICS
from bigex.kernels.reductions import Reduction
from bigex.kernels.ridge import Ridge, Tuning, centred_gram, tune, weighted_sums
from bigex.steps.ids import Rows
from bigex.steps.labelled import Labelled, take_samples
from bigex.steps.targets import draw_subjects

#: The longest side of a Gram matrix. No size here follows the budget, which must change no model.
LONGEST_SIDE = 2048
#: The samples that are left out in turn hold at most this many values, and this many scores.
TUNED_VALUES, TUNED_SCORES = 2**23, 2**21
MOST_TUNED = 2**14
#: Where there are more samples than one Gram matrix takes, this share of them choose the penalty.
SEARCHING = 1 / 4
#: With more products than this, float32 values are multiplied as they are.
MOST_IN_FLOAT64 = 2**33
#: A Gram matrix is added up from bands of about this many rows.
BAND_ROWS = 2048
#: Tuning works on this many copies of the left-out scores.
SCORE_COPIES = 4


@dataclass(frozen=True)
class Targets:
    """A measurement for each sample or, with each class's share, a code for its class."""

    values: Array
    shares: Array | None = None

    @property
    def width(self) -> int:
        return 1 if self.shares is None else len(self.shares)

    def centred(self, rows: Rows | slice) -> Array:
        if self.shares is None:
            return np.asarray(self.values[rows, None] - self.values.mean())
        return np.asarray((self.values[rows, None] == np.arange(self.width)) - self.shares)

    def cross(self, data: Labelled, mean: Array | None = None) -> Array:
        """YᵀX, both centred. Indicators are never written out for all the samples."""
        if self.shares is None:
            return _weighted_sums(
                data, self.centred(slice(None)), data.moments.mean if mean is None else mean
            )
        sums: Array = data.reduce(STATISTICS["sum"].by_group(self.width), self.values)
        total = sums.sum(0)
        for own, share in zip(sums, self.shares, strict=True):
            own -= share * total
        return sums


@dataclass(frozen=True)
class Problem:
    """A staged matrix with its genes' means, its targets, and the rows that tune the fit."""

    data: Labelled
    mean: Array
    targets: Targets
    rows: Rows
    tuning: Tuning

    @classmethod
    def of(cls, data: Labelled, mean: Array, targets: Targets, subjects: Rows) -> "Problem":
        n, p = data.values.shape
        most = min(TUNED_VALUES // min(n, p, LONGEST_SIDE), TUNED_SCORES // targets.width)
        drawn = draw_subjects(subjects, min(most, MOST_TUNED))
        searching = drawn[: max(int(SEARCHING * len(drawn)), LONGEST_SIDE // 2)]
        rows = np.sort(drawn)
        chosen = np.isin(subjects[rows], subjects[searching if n > LONGEST_SIDE else rows])
        return cls(data, mean, targets, rows, Tuning(targets.centred(rows), subjects[rows], chosen))

    def solve(self, loss: Callable[[Array, Tuning], float]) -> Iterator[tuple[slice, Ridge]]:
        """A fit for each block of genes. There is one block, unless both sides are long."""
        n, p = self.data.values.shape
        if n < p and n <= LONGEST_SIDE:
            yield slice(0, p), self._by_samples(loss)
            return
        for genes in spans(even_heights(p, LONGEST_SIDE)):
            block = self.data if p <= LONGEST_SIDE else self.data.select(np.arange(p)[genes])
            yield genes, replace(self, data=block, mean=self.mean[genes])._by_genes(loss)

    def _by_genes(self, loss: Any) -> Ridge:
        x, (n, p) = self.data.values, self.data.values.shape
        precision = x.dtype.type if n * p * p > MOST_IN_FLOAT64 else np.float64
        x = x if isinstance(x, np.ndarray) else merge_bands(x, BAND_ROWS)
        cross = self.targets.cross(replace(self.data, values=x), self.mean).astype(precision)
        products = Reduction(
            centred_gram, operator.add, np.dtype(precision).itemsize * p, whole_samples=True
        )
        product = reduce(products, x, mean=self.mean, precision=precision)
        given = {"gram": product, "cross": cross, "n": n, "tuning": self.tuning, "loss": loss}
        work = 2 * (product.nbytes + cross.nbytes) + SCORE_COPIES * self.tuning.targets.nbytes
        ridge: Ridge = on_whole(tune, take_samples(x, self.rows), work, mean=self.mean, **given)
        return ridge

    def _by_samples(self, loss: Any) -> Ridge:
        """The samples' coordinates in their own span have the same fit as their genes."""
        n, targets = len(self.data.values), self.targets.centred(slice(None))
        genes = Tall(stage_transposed(self.data.values), self.mean, np.ones(n))
        squares, vectors = np.linalg.eigh(genes.gram(np.float64).lower())
        squares = squares.clip(0)
        vectors *= np.sqrt(squares)
        own = np.zeros(n), np.diag(squares), targets.T @ vectors
        ridge = tune(vectors[self.rows], *own, n, self.tuning, loss)
        duals = (targets - vectors @ ridge.weights.T) / ridge.penalty
        return ridge._replace(weights=_weighted_sums(self.data, duals, self.mean))


def _weighted_sums(data: Labelled, weights: Array, mean: Array) -> Array:
    sums = Reduction(weighted_sums, operator.add, 8 * weights.shape[1])
    return np.asarray(data.reduce(sums, weights, mean=PerGene(mean)))
