"""The page's figures, as positions in percent of a frame.

The page draws its own SVG because importing and running matplotlib would take longer than the
report may, and because its text should stay readable as a frame shrinks to a phone.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from bigex.engine.bands import collect, take_rows
from bigex.engine.staging import stage
from bigex.errors import BigexError
from bigex.learning.evaluation import Evaluation, Regression
from bigex.learning.recipes import step_name
from bigex.report.curves import SAMPLES, densities, spread
from bigex.report.styles import COLOURS, Group, axis_name, by_class, by_range
from bigex.steps.base import Role, roles_of
from bigex.steps.labelled import coordinate, take_samples, unwrap
from bigex.steps.pca import PCA

#: The PCA takes as many samples as make this many values, within the bounds below.
PCA_VALUES = 25_000_000
LEAST_POINTS, MOST_POINTS = 200, 2_000


@dataclass(frozen=True)
class Axis:
    title: str
    low: float
    high: float

    @classmethod
    def around(cls, title: str, values: NDArray[Any]) -> Self:
        low, high = float(values.min()), float(values.max())
        margin = 0.04 * (high - low) or 1
        return cls(title, low - margin, high + margin)

    def percent(self, values: Any) -> Any:
        return np.round(100 * (np.asarray(values, float) - self.low) / (self.high - self.low), 2)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        """The positions and texts of a few round numbers.

        >>> [text for _, text in Axis("x", -0.3, 1.1).ticks]
        ['0', '0.5', '1']
        """
        least = (self.high - self.low) / 6
        steps = np.array([1, 2, 5, 10]) * 10 ** np.floor(np.log10(least))
        step = steps[steps >= least][0]
        values = step * np.arange(np.ceil(self.low / step), np.floor(self.high / step) + 1) + 0
        return [(self.percent(value), f"{value:g}") for value in values]


@dataclass(frozen=True)
class DensityPanel:
    """``lines`` has each sample's id, colour and points."""

    title: str
    x: Axis
    y: Axis
    lines: list[tuple[str, str, str]]


@dataclass(frozen=True)
class Scatter:
    """``points`` has each sample's id, and its position from the left and from the top."""

    x: Axis
    y: Axis
    points: list[tuple[str, float, float]]
    groups: list[Group]


def density_panels(result: Evaluation) -> list[DensityPanel]:
    """A few training samples on either side of the last normalizing step, or else as input."""
    steps = [fitted.step for fitted in result.stages]
    last = max(
        (n for n, step in enumerate(steps) if Role.NORMALIZES_SAMPLES in roles_of(step)),
        default=None,
    )
    few = take_samples(result.train, spread(len(result.train), SAMPLES))
    few = few.copy(deep=False, data=collect(unwrap(few).values))
    sides = {"Input": few}
    if last is not None:
        for step in steps[:last]:
            few = step.transform(few)
        name = step_name(steps[last])
        sides = {f"Before {name}": few, f"After {name}": steps[last].transform(few)}

    curves = {title: densities(side.to_numpy()) for title, side in sides.items()}
    ends = np.array([side.grid[[0, -1]] for side in curves.values()])
    y = Axis("density", 0, 1.05 * max(side.heights.max() for side in curves.values()))
    panels = []
    for title, side in curves.items():
        x = Axis(side.scale, ends.min(), ends.max())
        traces = (trace(x.percent(side.grid), y.percent(row)) for row in side.heights)
        lines = list(zip(unwrap(few).samples, COLOURS, traces, strict=False))
        panels.append(DensityPanel(title, x, y, lines))
    return panels


def pca_scatter(result: Evaluation) -> Scatter:
    """Two principal components of what the model was given, for a bounded set of samples."""
    final = result.stages[-1]
    if final.n_genes == 1:
        raise BigexError("It has only one feature.")
    data = unwrap(final.features)
    labels = coordinate(result.train, result.label).to_numpy()
    most = int(np.clip(PCA_VALUES // final.n_genes, LEAST_POINTS, MOST_POINTS))
    if isinstance(result, Regression):
        rows = spread(len(labels), most)
        groups = by_range(labels[rows].astype(float))
    else:
        rows = _from_every_class(labels, most)
        groups = by_class(labels[rows])
    values = take_rows(data.values, rows)
    if not hasattr(final.step, "training_"):  # which has staged its input already
        values = stage(values).matrix

    model = PCA(2)
    scores = collect(model.fit_transform(values))
    x, y = (
        Axis.around(axis_name(f"PC{n + 1}", share), scores[:, n])
        for n, share in enumerate(model.explained_variance_ratio_)
    )
    positions = x.percent(scores[:, 0]), (100 - y.percent(scores[:, 1])).round(2)
    points = list(zip(np.asarray(data.samples)[rows], *positions, strict=True))
    return Scatter(x, y, points, groups)


def _from_every_class(labels: NDArray[Any], most: int) -> NDArray[np.intp]:
    """Rows in the classes' own proportions, but with at least one of each if there is room."""
    order = np.argsort(labels, kind="stable")
    firsts = np.unique(labels, return_index=True)[1][: most // 2]
    others = order[~np.isin(order, firsts)]
    return np.union1d(firsts, others[spread(len(others), most - len(firsts))])


def trace(x: NDArray[Any], y: NDArray[Any]) -> str:
    return " ".join(f"{a:g},{100 - b:.4g}" for a, b in zip(x.tolist(), y.tolist(), strict=True))
