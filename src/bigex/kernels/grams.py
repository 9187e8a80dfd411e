"""A Gram matrix kept as its lower triangle, in panels of rows that threads can add to apart."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from bigex.kernels import Array

#: Products with this many rows run at full speed.
PANEL = 512


class Gram:
    """The sum of bandᵀ · band. Each panel runs from the first column to its own last diagonal."""

    def __init__(self, panels: list[Array]) -> None:
        self.panels = panels

    @classmethod
    def zeros(cls, width: int, dtype: DTypeLike) -> "Gram":
        return cls([np.zeros((min(PANEL, end), end), dtype) for end in range(width, 0, -PANEL)])

    def plus(self, other: "Gram", dtype: DTypeLike) -> "Gram":
        return Gram(list(map(partial(np.add, dtype=dtype), self.panels, other.panels)))

    def add(self, band: Array, each: Callable[..., Any] = map) -> "Gram":
        """Add products in the band's precision. ``each`` maps a function over the panels."""

        def add_to(panel: Array) -> None:
            start, end = panel.shape[1] - len(panel), panel.shape[1]
            own = band[:, start:end]
            with np.errstate(over="ignore", invalid="ignore"):  # the caller sees the scale later
                panel[:, :start] += own.T @ band[:, :start]
                panel[:, start:] += own.T @ own

        list(each(add_to, self.panels))
        return self

    def times(self, rows: Array) -> Array:
        """rows · the whole symmetric matrix."""
        rows = rows.astype(self.panels[0].dtype, copy=False)
        product = np.zeros_like(rows)
        for panel in self.panels:
            start, end = panel.shape[1] - len(panel), panel.shape[1]
            product[:, :end] += rows[:, start:end] @ panel
            product[:, start:end] += rows[:, :start] @ panel[:, :start].T
        return product

    def lower(self) -> Array:
        """A float64 square, of which only the lower triangle is whole."""
        square = np.zeros((self.panels[0].shape[1],) * 2)
        for panel in self.panels:
            square[panel.shape[1] - len(panel) : panel.shape[1], : panel.shape[1]] = panel
        return square
