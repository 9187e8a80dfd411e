"""The filter that ranks genes by how well they tell each class from the rest."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bigex.errors import BigexError, name_some
from bigex.kernels import Array
from bigex.kernels.contrasts import welch_scores
from bigex.kernels.moments import MOMENTS
from bigex.progress import say
from bigex.steps.base import Role
from bigex.steps.filters import GeneFilter
from bigex.steps.labelled import Labelled
from bigex.steps.targets import class_codes


class TopGenesByClass(GeneFilter):
    """Keep each class's ``n`` genes with the largest |Welch t| against the rest. One pass.

    ``scores_`` holds |t|, with a row for each of ``classes_``. A tie goes to the earlier gene, and
    a gene with no t, such as a constant one, is never chosen.

    >>> X = [[1, 0, 5], [2, 1, 6], [2, 8, 5], [1, 9, 7]]
    >>> TopGenesByClass(1).fit(X, ["lung", "lung", "liver", "liver"]).get_support()
    array([False,  True, False])
    """

    roles = (Role.LEARNS_FROM_LABEL,)

    def __init__(self, n: int) -> None:
        self.n = n

    def check(self) -> None:
        self._need_number("n", 1, whole=True)

    def _fit(self, data: Labelled, y: Any) -> None:
        classes, codes = class_codes(data.original, y)
        check_sizes(classes, np.bincount(codes), tested=len(classes))
        self.classes_ = classes
        self.scores_ = data.reduce(MOMENTS.then(welch_scores, 8), by=codes)
        support = np.zeros(data.values.shape[1], bool)
        for scores in self.scores_:
            support[_largest(scores, self.n)] = True
        self._keep(support, self.scores_, "t statistics", data)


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
