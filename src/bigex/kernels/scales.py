"""What a block of values shows about the scale of its matrix. NumPy only, for a quick start."""

from enum import IntFlag
from typing import Literal

import numpy as np

from bigex.kernels import Array

Scale = Literal["counts", "log", "linear"]

#: No logarithm of an expression value is larger.
LARGEST_LOGGED = 50


class Seen(IntFlag):
    """The kinds of value that a matrix has. Those of its blocks combine with ``|``."""

    NOTHING = 0
    NO_COUNT = 1
    LARGE = 2

    def scale(self) -> Scale:
        if Seen.NO_COUNT not in self:
            return "counts"
        return "linear" if Seen.LARGE in self else "log"


def survey(block: Array, seen: Seen = Seen.NOTHING) -> Seen:
    """Add what a block shows to what has been seen. Missing values show nothing.

    >>> survey(np.array([[0, 2.5, np.nan]])).scale(), survey(np.array([[0, 2, np.nan]])).scale()
    ('log', 'counts')
    """
    if Seen.LARGE not in seen and np.fmax.reduce(block, axis=None, initial=0) > LARGEST_LOGGED:
        seen |= Seen.LARGE
    if Seen.NO_COUNT not in seen and (
        (np.floor(block) < block).any() or np.fmin.reduce(block, axis=None, initial=0) < 0
    ):
        seen |= Seen.NO_COUNT
    return seen
