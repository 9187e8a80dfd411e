"""Several samples as one."""

from typing import Any

import numpy as np

from bigex.kernels import Array
from bigex.kernels.values import refuse_infinite


def pool(block: Array, members: Any, add_up: bool) -> Array:
    """The mean or the sum of the rows that each sparse column of ``members`` marks.

    A missing value counts as the mean of the others.
    """
    refuse_infinite(block)
    present = ~np.isnan(block)
    counts = members.T @ present
    shares = np.bincount(members.indices)[:, None] if add_up else 1
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.asarray((members.T @ np.where(present, block, 0)) * (shares / counts))
