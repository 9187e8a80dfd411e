"""Samples in an order of their own, without reading every chunk again for every band."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bigex.engine.scratch import Spilled
from bigex.store.chunks import Indices, Loader


class ScratchCopy:
    """Bands that are spilled in scratch when first needed, where any row is quick to reach."""

    def __init__(self, loaders: Sequence[Loader], cuts: Sequence[int]) -> None:
        self._loaders, self._cuts = loaders, cuts
        self._spilled: dict[int, Spilled] = {}
        self._locks = [threading.Lock() for _ in loaders]

    def take(self, rows: Indices) -> NDArray[Any]:
        owners = np.searchsorted(self._cuts, rows, side="right") - 1
        values = None
        # A band that another thread is spilling comes last, so that the threads share the work.
        waiting = set(owners.tolist())
        while waiting:
            owner = min(waiting, key=lambda band: self._locks[band].locked())
            waiting.remove(owner)
            band = self._band(owner)
            if values is None:
                values = np.empty((len(rows), band.shape[1]), band.dtype)
            values[owners == owner] = band[rows[owners == owner] - self._cuts[owner]]
        assert values is not None
        return values

    def _band(self, number: int) -> NDArray[Any]:
        with self._locks[number]:
            if number not in self._spilled:
                self._spilled[number] = Spilled(self._loaders[number]())
        return self._spilled[number]()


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
