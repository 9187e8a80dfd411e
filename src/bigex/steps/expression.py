"""The filter that keeps the genes with enough reads to be tested."""

from typing import Any

import numpy as np

from bigex.engine.bands import collect
from bigex.errors import BigexError
from bigex.kernels.depths import ENOUGH, size_column
from bigex.steps.annotations import as_series
from bigex.steps.filters import GeneFilter
from bigex.steps.kinds import is_measurement
from bigex.steps.labelled import Labelled

#: Of a class's samples beyond this many, only this share must express a gene.
LARGE_CLASS, SHARE = 10, 0.7
#: A gene's counts must add up to this many times ``min_count``.
TOTAL = 1.5


class ExpressionFilter(GeneFilter):
    """Keep the genes that have enough reads in enough samples, as edgeR's ``filterByExpr`` does.

    A gene must reach ``min_count`` in a library of the median size, or its like in another, in
    ``min_samples_`` samples. Its counts must also add up to 1.5 × ``min_count``. Two passes.

    Parameters
    ----------
    by
        The name of the annotation with the classes. ``min_samples_`` is the size of the smallest,
        so a gene that only one class expresses is kept. Without classes it is the number of
        samples. Beyond 10 samples, 70% are enough.
    min_count
        0 keeps every gene.

    Examples
    --------
    >>> ExpressionFilter().fit([[90, 10, 0], [80, 0, 20]]).get_support()
    array([ True, False, False])
    """

    annotation_arguments = ("by",)
    _takes_negative = False

    def __init__(self, by: str | None = None, *, min_count: float = 10) -> None:
        self.by = by
        self.min_count = min_count

    def check(self) -> None:
        self._need_number("min_count", 0)
        if not isinstance(self.by, str | None):
            raise BigexError("ExpressionFilter needs the name of a sample annotation as by.")

    def _fit(self, data: Labelled, y: Any) -> None:
        smallest = self._smallest_class(data)
        self.min_samples_ = float(min(smallest, LARGE_CLASS + SHARE * (smallest - LARGE_CLASS)))
        sizes = collect(data.map(size_column, width=1, dtype=float))[:, 0]
        reached, totals = data.reduce(ENOUGH, self.min_count * (sizes / np.median(sizes)))
        support = (reached >= self.min_samples_ - 1e-9) & (totals >= TOTAL * self.min_count)
        support |= self.min_count == 0
        if not support.any():
            raise BigexError(
                f"ExpressionFilter would keep no gene: of {len(sizes):,} sample(s), "
                f"{self.min_samples_:g} must have {self.min_count:g} reads of one. Lower min_count "
                "(--min-count), or check that these are counts."
            )
        self.support_ = support

    def _smallest_class(self, data: Labelled) -> int:
        if self.by is None or is_measurement(labels := data.annotation(self.by)):
            return len(data.values)
        sizes = as_series(labels).value_counts()
        return int(min(sizes[sizes > 0], default=len(labels)))
