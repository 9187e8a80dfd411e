"""``scales.survey`` compiled, which confirms counts at a quarter of the cost."""

import numpy as np

from bigex.kernels import Array
from bigex.kernels.jit import kernel
from bigex.kernels.scales import LARGEST_LOGGED, Seen


def survey_quickly(block: Array, seen: Seen) -> Seen:
    """Starting Numba costs more than this saves, so it is for readers that run it already."""
    if seen.scale() == "linear":
        return seen
    has_no_count, has_large = _survey(block.ravel(), block.dtype.type(LARGEST_LOGGED))
    return seen | Seen(Seen.NO_COUNT * has_no_count + Seen.LARGE * has_large)


@kernel
def _survey(values: Array, largest: float) -> tuple[bool, bool]:
    has_no_count = has_large = False
    for i in range(len(values)):
        has_no_count |= np.floor(values[i]) < abs(values[i])
        has_large |= values[i] > largest
    return has_no_count, has_large
