"""Principal components: the samples' scores, and the variance that each explains."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator, PercentFormatter
from numpy.typing import NDArray
from sklearn.pipeline import Pipeline

from bigex.engine.bands import collect
from bigex.errors import BigexError
from bigex.report.plots.canvas import (
    INK,
    add_legend,
    axes_for,
    legend_size,
    marks_of,
    name_points,
    plain,
)
from bigex.report.plots.colouring import Colouring
from bigex.report.plots.distributions import find_samples
from bigex.report.styles import COLOURS, Group, axis_name
from bigex.steps.blockwise import Blockwise
from bigex.steps.labelled import Labelled, unwrap
from bigex.steps.pca import PCA

MOST_COMPONENTS, MOST_NAMES = 8, 60


def pca(
    X: Any,
    model: Any = None,
    *,
    color: Any = None,
    shape: Any = None,
    names: bool | Sequence[Any] = False,
    components: int | Sequence[int] = 2,
    three_d: bool = False,
    ax: Any = None,
) -> Any:
    """Draw samples on their principal components: a pair, a grid of all pairs, or three in 3D.

    Parameters
    ----------
    X
        Scores, of which only the components drawn are kept in memory. Or a matrix of genes, which
        ``model`` transforms in one pass. With no model, a PCA is fitted on the matrix as it is.
    model
        The fitted PCA, or a pipeline with one, which gives the share of variance on each axis.
    color
        A coordinate's name, or a value for each sample. Numbers with more than 12 distinct values
        get a colour scale, and anything else a legend.
    shape
        The same for up to 5 classes that get a shape each.
    names
        The ids of samples to name, or True for all. It takes up to 60, and not in 3D.
    components
        How many to draw, or which, counting from 1. More than two make a grid, for which ``ax`` is
        a square array of axes with a side one shorter.
    three_d
        Draw three components, by default the first, on 3D axes.

    Examples
    --------
    >>> import bigex as bx
    >>> X = bx.Log2().transform(bx.simulate(100, 500, random_state=0))
    >>> pca(X, color="family").get_xlabel()
    'PC1 (...% of variance)'
    >>> pca(X, color="family", components=4).shape
    (3, 3)
    """
    three_d = three_d or getattr(ax, "name", None) == "3d"
    columns = _columns(components, three_d)
    data = unwrap(X)
    colouring, named = Colouring.of(data, color, shape), _named(data, names, three_d)
    scores, titles = _scores(data, model, columns)

    side = 1 if three_d else len(columns) - 1
    title = color if isinstance(color, str) else getattr(color, "name", None)
    keys = colouring.groups if color is not None and colouring.values is None else []
    heading = title if keys else None
    if colouring.shapes:
        second = shape if isinstance(shape, str) else getattr(shape, "name", None)
        keys = [*keys, *[Group(f"{second or 'shape'}:", INK, "", named)] * bool(keys)]
        keys, heading = [*keys, *colouring.shapes], heading if keys else second
    width, height = legend_size([key.name for key in keys])
    width += 0.8 * (colouring.values is not None and not keys)
    height = max(height, 6 if three_d else 4.6, 2.3 * side)
    how: dict[str, Any] = {"sharex": "col", "sharey": "row"}
    how = {"subplot_kw": {"projection": "3d"}} if three_d else how
    axes = axes_for(ax, (1.15 * height + width, height), (side, side), **how)
    if three_d:
        drawn = _draw_in_3d(axes[0, 0], scores, titles, colouring)
    else:
        drawn = _draw_pairs(axes, scores, titles, colouring)

    if colouring.values is not None:
        label = plain("" if title is None else title)
        where = {"location": "bottom" if keys else "right", "pad": 0.08 if three_d else 0.02}
        axes[0, 0].figure.colorbar(drawn, ax=axes, label=label, shrink=0.7, **where)
    if keys:
        add_legend(axes, marks_of(keys), [key.name for key in keys], heading)
    for row, column in zip(*np.tril_indices(side * bool(len(named))), strict=True):
        name_points(axes[row, column], scores[:, [column, row + 1]], named, data.samples)
    return axes if side > 1 else axes[0, 0]


def scree(model: Any, *, ax: Any = None) -> Any:
    """Draw the share of variance that each component explains, and the running total.

    ``model`` is a fitted PCA, or a pipeline with one.

    >>> scree(PCA(2).fit([[0, 1], [3, 4], [6, 8]])).get_ylabel()
    'variance explained'
    """
    _, shares = _up_to_pca(model)
    numbers = np.arange(1, len(shares) + 1)
    ax = axes_for(ax, (6.4, 3.6))[0, 0]
    ax.bar(numbers, shares, color=COLOURS[0], label="each")
    ax.plot(numbers, shares.cumsum(), ".-", color=COLOURS[1], ms=4, label="running total")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.set(xlabel="component", ylabel="variance explained", xlim=(0.3, len(shares) + 0.7))
    ax.legend(frameon=False)
    return ax


def _named(data: Labelled, names: Any, three_d: bool) -> NDArray[np.intp]:
    if isinstance(names, bool):
        rows = np.arange(len(data.values) * names)
    else:
        rows = find_samples(data, np.atleast_1d(np.asarray(names, dtype=object)))
    if len(rows) > (0 if three_d else MOST_NAMES):
        raise BigexError(
            f"The plot names up to {MOST_NAMES} samples, and none in 3D, but {len(rows):,} were "
            "asked for. List the ids of a few."
        )
    return rows


def _columns(components: int | Sequence[int], three_d: bool) -> NDArray[np.intp]:
    if isinstance(components, Integral):
        count = 3 if three_d and components == 2 else int(components)
        numbers = np.arange(min(count, MOST_COMPONENTS + 1)) + 1
    else:
        numbers = np.ravel(components)
    least, most = (3, 3) if three_d else (2, MOST_COMPONENTS)
    if not (least <= len(numbers) <= most and numbers.dtype.kind in "iu" and numbers.min() >= 1):
        wanted = "3 components in 3D" if three_d else f"from 2 to {most} components"
        raise BigexError(f"The plot takes {wanted}, counted from 1, not components={components!r}.")
    return numbers.astype(np.intp) - 1


def _scores(
    data: Labelled, model: Any, columns: NDArray[np.intp]
) -> tuple[NDArray[Any], list[str]]:
    """The chosen scores in memory, and the titles of their axes."""
    are_scores = "component" in getattr(data.original, "dims", ()) or data.gene_names[0] == "PC1"
    if model is None and not are_scores:
        model = PCA(int(columns.max()) + 1).fit(data.original)
    shares = None
    if model is not None:
        model, shares = _up_to_pca(model)
        data = data if are_scores else unwrap(model.transform(data.original))
    available = data.values.shape[1] if shares is None else min(data.values.shape[1], len(shares))
    if columns.max() >= available:
        raise BigexError(
            f"There is no component {columns.max() + 1}: there are {available}. Fit more, or draw "
            "fewer."
        )
    names = [f"PC{column + 1}" if data.genes is None else data.genes[column] for column in columns]
    # Scores may have been selected from, so a share is found by name and not by position.
    share_of = {} if shares is None else {f"PC{n}": share for n, share in enumerate(shares, 1)}
    share_of |= {f"pca{n}": share for n, share in enumerate(share_of.values())}
    titles = [axis_name(plain(name), share_of.get(name)) for name in names]
    return collect(data.select(columns).values), titles


def _up_to_pca(model: Any) -> tuple[Any, NDArray[Any]]:
    """A model as far as its PCA, and that step's shares of variance."""
    steps = [step for _, step in model.steps] if isinstance(model, Pipeline) else [model]
    for end, step in reversed(list(enumerate(steps, start=1))):
        inner = getattr(step, "estimator_", None) if isinstance(step, Blockwise) else step
        if (shares := getattr(inner, "explained_variance_ratio_", None)) is not None:
            return model[:end] if isinstance(model, Pipeline) else model, shares
    raise BigexError(
        f"Expected a fitted PCA, or a pipeline with one, but this {type(model).__name__} has no "
        "explained variance. Fit it first, as in bx.PCA(10).fit(X)."
    )


def _draw_pairs(
    axes: NDArray[Any], scores: NDArray[Any], titles: list[str], colouring: Colouring
) -> Any:
    for (row, column), ax in np.ndenumerate(axes):
        if column > row:
            ax.set_axis_off()
            continue
        drawn = colouring.scatter(ax, scores[:, [column, row + 1]], axes.size)
        if row == len(axes) - 1:
            ax.set_xlabel(titles[column])
        if column == 0:
            ax.set_ylabel(titles[row + 1])
    return drawn


def _draw_in_3d(ax: Any, scores: NDArray[Any], titles: list[str], colouring: Colouring) -> Any:
    if ax.name != "3d":
        raise BigexError("three_d needs 3D axes, as from figure.add_subplot(projection='3d').")
    ax.set(xlabel=titles[0], ylabel=titles[1], zlabel=titles[2])
    ax.locator_params(nbins=5)
    ax.set_box_aspect(None, zoom=0.92)
    return colouring.scatter(ax, scores)
