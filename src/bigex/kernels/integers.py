"""From floats to the int32 that a store keeps of counts."""

import numpy as np

from bigex.kernels import Array
from bigex.kernels.jit import kernel

#: Stands for NaN.
GAP = -(2**31)


@kernel
def to_integers(floats: Array, integers: Array) -> int:
    """Convert a flat array. Gives its largest count, or -1 unless every value would come back.

    >>> to_integers(np.array([7, np.nan]), out := np.empty(2, np.int32)), out.tolist()
    (7, [7, -2147483648])
    >>> [to_integers(np.array([value]), out) for value in (0.5, -1, -0.0, 2.0**31, np.inf)]
    [-1, -1, -1, -1, -1]
    """
    largest, unfit, limit = np.int32(0), False, floats.dtype.type(2**31)
    for i in range(len(floats)):
        value = floats[i]
        fits = (np.copysign(limit, value) > value) & (value >= 0) & (np.floor(value) == value)
        integers[i] = whole = np.int32(value if fits else -limit)
        largest = max(largest, whole)
        unfit |= (not fits) & (value == value)
    return -1 if unfit else int(largest)
