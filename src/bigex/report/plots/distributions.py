"""Samples' distributions, before and after normalizing."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bigex.engine.bands import collect, take_rows
from bigex.errors import BigexError, name_some
from bigex.report.curves import SAMPLES, densities, spread
from bigex.report.plots.canvas import add_legend, axes_for, legend_size
from bigex.report.styles import COLOURS
from bigex.steps.labelled import Labelled, unwrap

SMALL_COHORT = 100


def density(
    X: Any, after: Any = None, *, samples: int | Sequence[Any] | None = None, ax: Any = None
) -> Any:
    """Draw the distribution of values in each sample, or in a few, reading only those.

    Values that are not logged yet are drawn as log2(x + 1), and the axis says so.

    Parameters
    ----------
    X
        A matrix with samples in rows.
    after
        The same samples after normalizing, for a second panel. ``ax`` is then a pair of axes.
    samples
        How many samples to draw, evenly spread through ``X``, or else their ids. By default
        it is all of up to 100 samples, and 10 of more.

    Examples
    --------
    >>> import bigex as bx
    >>> X = bx.Log2().transform(bx.simulate(100, 500, random_state=0))
    >>> left, right = density(X, bx.QuantileNormalizer().fit_transform(X))
    >>> len(right.lines)
    100
    """
    first = unwrap(X)
    if samples is None:
        samples = SMALL_COHORT if len(first.values) <= SMALL_COHORT else SAMPLES
    if isinstance(samples, Integral):
        rows = spread(len(first.values), max(int(samples), 0))
    else:
        rows = find_samples(first, np.atleast_1d(np.asarray(samples, dtype=object)))
    if not len(rows):
        raise BigexError(f"samples={samples!r} leaves nothing to draw. Ask for at least one.")
    ids = np.asarray(first.samples)[rows]
    panels = [densities(_read(first, rows))]
    if after is not None:
        second = unwrap(after)
        in_step = isinstance(second.samples, range) or np.array_equal(first.samples, second.samples)
        same = in_step and len(second.values) == len(first.values)
        panels.append(densities(_read(second, rows if same else find_samples(second, ids))))

    names = list(ids) if len(ids) <= 2 * len(COLOURS) else []
    size = 1 + 3.8 * len(panels) + legend_size(names)[0], max(3.6, legend_size(names)[1])
    axes = axes_for(ax, size, (1, len(panels)), sharex=True, sharey=True)
    for panel, curves in zip(axes.flat, panels, strict=True):
        dashes = ["-"] * len(COLOURS) + ["--" if names else "-"] * len(COLOURS)
        panel.set_prop_cycle(color=2 * COLOURS, linestyle=dashes)
        lines = panel.plot(curves.grid, curves.heights.T, lw=1.2, alpha=0.9 if names else 0.4)
        panel.set_xlabel(curves.scale)
    axes[0, 0].set(ylabel="density", ylim=(0, None))
    if names:
        add_legend(axes, lines, names, "sample")
    if after is None:
        return axes[0, 0]
    axes[0, 0].set_title("Before")
    axes[0, 1].set_title("After")
    return axes[0]


def find_samples(data: Labelled, ids: NDArray[Any]) -> NDArray[np.intp]:
    rows, absent = pd.Index(data.samples).get_indexer_non_unique(ids)
    if len(absent):
        raise BigexError(
            f"The matrix has no sample {name_some(ids[absent])}. Its samples are "
            f"{name_some(data.samples)}."
        )
    return np.asarray(rows)


def _read(data: Labelled, rows: NDArray[np.intp]) -> NDArray[Any]:
    ascending, order = np.unique(rows, return_inverse=True)
    return collect(take_rows(data.values, ascending))[order]
