"""The checks of a cohort's samples."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.lines import Line2D

from bigex.errors import BigexError
from bigex.report.plots.canvas import (
    SMALL,
    add_legend,
    axes_for,
    dot_style,
    legend_size,
    marks_of,
    name_points,
    plain,
    ring,
)
from bigex.report.styles import back_to_front
from bigex.report.views import MOST_NAMED, View, view_of_components, view_of_sex, views_of_table
from bigex.stats.quality.checks import check
from bigex.stats.quality.columns import COLUMNS
from bigex.steps.annotations import as_series, in_sample_order


def qc(X: Any, by: Any = None, *, scale: str | None = None, ax: Any = None) -> Any:
    """Draw depth, correlation, sex and two components, with flagged samples ringed and named.

    A panel is left out if its check cannot be made. It gives the axes as a flat array, and ``ax``
    must have as many.

    Parameters
    ----------
    X
        A matrix, which is checked as ``bigex.qc`` checks it. Or the table that it gave, which has
        enough for the first two panels.
    by
        The classes: a coordinate's name, or a value for each sample.

    Examples
    --------
    >>> import bigex as bx
    >>> X = bx.simulate(40, 2000, random_state=0, counts=True)
    >>> [panel.get_title() for panel in qc(X, "family")]
    ['Depth', 'Correlation', 'Principal components']
    """
    if isinstance(X, pd.DataFrame) and set(COLUMNS) <= set(X.columns):
        by = X[by] if isinstance(by, str) and by in X else by
        labels = None if by is None else as_series(in_sample_order(X, by))
        views = views_of_table(X, labels)
    else:
        labels = (result := check(X, by, scale)).labels
        views = views_of_table(result.table, labels)
        views += [*view_of_sex(result), *view_of_components(result)]
    if not views:
        raise BigexError("No check could be made on these samples, so there is nothing to draw.")

    of_classes = [view for view in views if labels is not None and view.labels is labels]
    groups = max((view.groups() for view in of_classes), key=len, default=[])
    width, height = legend_size(names := [group.name for group in groups])
    shape = (2, 2) if len(views) == 4 else (1, len(views))
    axes = axes_for(ax, (4.2 * shape[1] + width, max(3.6 * shape[0], height)), shape)
    for panel, view in zip(axes.flat, views, strict=True):
        marks = _draw(panel, view)
        if view.labels is not labels:
            own = [group.name for group in view.groups()]
            panel.legend(marks, own, fontsize=SMALL, handletextpad=0.1, framealpha=0.7)
    if labels is not None and groups:
        add_legend(axes, marks_of(groups), names, labels.name)
    return axes.ravel()


def _draw(ax: Any, view: View) -> list[Line2D]:
    points, groups = np.column_stack([view.x, view.y]), view.groups()
    for group in back_to_front(groups):
        style = dot_style(len(points), 2)
        ax.scatter(*points[group.rows].T, color=group.colour, marker=group.shape, **style)
    ax.set(title=view.title, xlabel=plain(view.x.name), ylabel=plain(view.y.name))
    ring(ax, points[view.ringed])
    name_points(ax, points, view.ringed[:MOST_NAMED], view.x.index)
    return marks_of(groups)
