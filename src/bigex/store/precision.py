"""The rule for values: float32, unless that would change an integer or overflow."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bigex.errors import BigexError


def as_float(band: NDArray[Any], dtype: str) -> NDArray[Any] | None:
    """The band as ``dtype``, or None if float32 would change an integer or overflow."""
    with np.errstate(over="ignore", invalid="ignore"):
        values = band.astype(dtype, copy=False)
        if np.can_cast(band.dtype, np.float32):
            return values
        large = (values >= 2**24) | (values <= -(2**24))  # where float32 starts to skip integers
        before, after = band[large], values[large]
        changed = before[(before != after.astype(band.dtype)) & (before == np.trunc(before))]
    if not len(changed):
        return values
    if dtype == "float64":
        raise BigexError(
            f"The integer {changed[0]} is too large to store exactly, even as float64."
        )
    return None
