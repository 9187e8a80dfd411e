"""Statistics of each class against the rest, and the filter that ranks genes by them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import dask.array as da
import numpy as np
from numpy.typing import NDArray
from sklearn.utils import Tags

from bigex.engine import budget
from bigex.engine.bands import CACHED_BAND, merge_bands
from bigex.engine.columns import map_columns
from bigex.engine.plans import plan_of
from bigex.errors import BigexError, name_some
from bigex.kernels import Array
from bigex.kernels.contrasts import class_moments, from_moments, welch_scores
from bigex.kernels.moments import Moments, combine
from bigex.progress import say
from bigex.steps.filters import GeneFilter
from bigex.steps.labelled import Labelled
from bigex.steps.targets import class_codes

#: The bytes of one class's moments for one gene.
MOMENT_BYTES = 8 * len(Moments._fields)
#: Combining or finishing moments takes up to this many copies of them.
COPIES = 4


@dataclass(frozen=True)
class Classes:
    """A matrix, and each sample's class as a code from 0, or -1 to leave it out."""

    data: Labelled
    codes: Array
    n_classes: int

    def from_moments(self, finish: Callable[[Moments], Array], shape: tuple[int, int]) -> Array:
        """Give ``finish(moments)``, of shape ``(*shape, genes)``, after one pass.

        The moments of a few classes are added up band by band. Those of many would outweigh the
        bands, and so are made and finished for a few genes at a time.
        """
        x = self.data.values
        if isinstance(x, da.Array):
            most = budget.band_rows(x.shape[1] * x.itemsize, budget.LARGEST_BAND)
            x = merge_bands(x, min(2 * self._work_bytes // x.itemsize, most))
            room = max(plan_of(x).band_bytes, CACHED_BAND)
        else:
            room = 0 if x.flags.f_contiguous else CACHED_BAND  # its columns are what lie together
        if self._work_bytes * x.shape[1] > room:
            return self.from_columns(from_moments, shape, finish=finish)
        data = replace(self.data, values=x)
        return finish(data.fold(class_moments, combine, self.codes, n_classes=self.n_classes))

    def from_columns(
        self, kernel: Callable[..., Array], shape: tuple[int, int], **shared: Any
    ) -> Array:
        """Give a kernel whole genes, with ``codes`` and ``n_classes``. One pass."""
        return map_columns(
            kernel,
            self.data.values,
            self.data.samples,
            self.data.gene_names,
            shape=shape,
            work_bytes=self._work_bytes,
            codes=self.codes,
            n_classes=self.n_classes,
            **shared,
        )

    @property
    def _work_bytes(self) -> int:
        return COPIES * MOMENT_BYTES * self.n_classes


class TopGenesByClass(GeneFilter):
    """Keep each class's ``n`` genes with the largest |Welch t| against the rest. One pass.

    ``scores_`` holds |t|, with a row for each of ``classes_``. A tie goes to the earlier gene, and
    a gene with no t, such as a constant one, is never chosen.

    >>> X = [[1, 0, 5], [2, 1, 6], [2, 8, 5], [1, 9, 7]]
    >>> TopGenesByClass(1).fit(X, ["lung", "lung", "liver", "liver"]).get_support()
    array([False,  True, False])
    """

    def __init__(self, n: int) -> None:
        self.n = n

    def _check(self) -> None:
        self._need_number("n", 1, whole=True)

    def _fit(self, data: Labelled, y: Any) -> None:
        classes, codes = class_codes(data.original, y)
        check_sizes(classes, np.bincount(codes), tested=len(classes))
        by_class = Classes(data, codes, len(classes))
        self.classes_ = classes
        (self.scores_,) = by_class.from_moments(welch_scores, (1, len(classes)))
        support = np.zeros(data.values.shape[1], bool)
        for scores in self.scores_:
            support[_largest(scores, self.n)] = True
        self._keep(support, self.scores_, "t statistics", data)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def check_sizes(classes: Array, sizes: Array, tested: int) -> None:
    """Refuse classes of which none can have a Welch test, and name those that cannot."""
    if len(classes) < 2:
        raise BigexError(f"There is only one class, {name_some(classes)}, and so no other to test.")
    untestable = (np.minimum(sizes, sizes.sum() - sizes) < 2)[:tested]
    lone = classes[sizes < 2]
    found = f"A Welch test needs 2 samples on each side, but {name_some(lone)} has only 1"
    if untestable.all():
        raise BigexError(f"{found}. Merge classes, or add samples.")
    if untestable.any():
        say(f"{found}, and is not tested.")


def _largest(scores: Array, n: int) -> NDArray[np.intp]:
    known = np.flatnonzero(~np.isnan(scores))
    if len(known) > n:
        known = known[scores[known] >= np.partition(scores[known], -n)[-n]]
    return known[np.argsort(-scores[known], kind="stable")[:n]]
