"""Samples in an order of their own, without reading every chunk again for every band."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bigex.engine.scratch import Spilled, rows_of
from bigex.store.chunks import Indices, Loader


class ScratchCopy:
    """Bands that are spilled in scratch when first needed, where any row is quick to reach."""

    def __init__(self, loaders: Sequence[Loader], cuts: Sequence[int]) -> None:
        self._loaders, self._cuts = loaders, cuts
        self._spilled: dict[int, Spilled] = {}
        self._locks = [threading.Lock() for _ in loaders]

    def take(self, rows: Indices) -> NDArray[Any]:
        # A band that another thread is spilling comes last, so that the threads share the work.
        waiting = set((np.searchsorted(self._cuts, rows, "right") - 1).tolist())
        while waiting:
            waiting.remove(number := min(waiting, key=lambda band: self._locks[band].locked()))
            with self._locks[number]:
                if number not in self._spilled:
                    self._spilled[number] = Spilled(self._loaders[number]())
        return rows_of(rows, self._cuts, self._spilled.__getitem__)


@dataclass(frozen=True)
class Reordered:
    """Loads rows of a copy. In another process, which cannot see that, it is ``direct``."""

    copy: ScratchCopy
    rows: Indices
    direct: Loader

    def __call__(self) -> NDArray[Any]:
        return self.copy.take(self.rows)

    def __reduce__(self) -> tuple[Any, ...]:
        return partial, (self.direct,)
