"""How every page is made: one template, and charts that are marks in percent of a frame.

Pages draw their own SVG because importing and running matplotlib would take longer than a report
may, and because their text should stay readable as a frame shrinks to a phone.
"""

import math
import platform
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Any, Self

import jinja2
import numpy as np

from bigex import __version__
from bigex.kernels import Array
from bigex.report.styles import Group, back_to_front, shortened

LIBRARIES = ("numpy", "scipy", "numba", "pandas", "xarray", "dask", "zarr", "scikit-learn")
#: Dots are placed on a grid of this many steps each way, and one is drawn in each place.
GRID = 250
#: The height of a name and the width of a letter, in percent of a narrow frame.
NAME_HEIGHT, LETTER = 5, 2.2
LONGEST_NAME = 24


def fill(template: str, **values: Any) -> bytes:
    """A page: one HTML file, with no script and nothing to fetch."""
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("bigex.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {
        "count": "{:,}".format,
        "percent": "{:.1%}".format,
        "mebibytes": lambda size: f"{size / 2**20:,.0f} MiB",
    }
    templates.tests["nan"] = math.isnan
    versions = {"bigex": __version__, "Python": platform.python_version()}
    versions |= {name: version(name) for name in LIBRARIES}
    page = templates.get_template(template).render(versions=versions, **values)
    return page.encode(errors="backslashreplace")


@dataclass(frozen=True)
class Axis:
    title: str
    low: float
    high: float

    @classmethod
    def around(cls, title: str, values: Array) -> Self:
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


@dataclass
class Chart:
    """A frame and its marks, from back to front. Methods take values in the units of the axes.

    ``keys`` has the text, the colour and the shape of each entry of the legend.
    """

    title: str
    x: Axis
    y: Axis
    marks: list[dict[str, Any]] = field(default_factory=list)
    keys: list[tuple[str, str, str]] = field(default_factory=list)

    def points(self, x: Array, y: Array, ids: Any, groups: Sequence[Group]) -> Self:
        """A shape for each sample, which shows its id. Groups that have a name get a key."""
        numbers = {group.name: len(self.keys) + number for number, group in enumerate(groups)}
        self.keys += [(group.name, group.colour, group.shape) for group in groups if group.name]
        for group in back_to_front(list(groups)):
            titles = [f"{ids[row]}{': ' * bool(group.name)}{group.name}" for row in group.rows]
            at = zip(titles, *self._at(x[group.rows], y[group.rows]), strict=True)
            self._add("points", key=numbers[group.name], group=group, at=list(at))
        return self

    def dots(self, x: Array, y: Array, colour: str) -> Self:
        """Any number of nameless points: lines with no length, which round caps show."""
        places = (np.column_stack(self._at(x, y)) * GRID / 100).round().astype(int)
        path = "".join(f"M{a} {b}h0" for a, b in np.unique(places, axis=0).tolist())
        return self._add("dots", colour=colour, path=path, grid=GRID)

    def curve(self, x: Array, y: Array, colour: str, title: str = "") -> Self:
        path = " ".join(f"{a:g},{b:g}" for a, b in zip(*self._at(x, y), strict=True))
        return self._add("curve", colour=colour, path=path, title=title)

    def line(self, x: Sequence[float], y: Sequence[float], style: str) -> Self:
        """A straight line, whose ``style`` is ``dashed``, ``range`` or ``leader``."""
        return self._add("line", style=style, ends=self._at(x, y))

    def diagonal(self) -> Self:
        return self.line((self.x.low, self.x.high), (self.y.low, self.y.high), "dashed")

    def bar(self, x: Sequence[float], height: float, title: str) -> Self:
        return self._add("bar", ends=self._at(x, (self.y.low, height)), title=title)

    def name(self, text: object, x: float, y: float, place: tuple[float, float]) -> Self:
        """Name a point from a ``place``, in percent from the left and from the top."""
        [left], [top] = self._at([x], [y])
        self._add("line", style="leader", ends=((left, place[0]), (top, place[1])))
        anchor = "start" if place[0] > left else "end"
        return self._add("name", text=shortened(text, LONGEST_NAME), at=place, anchor=anchor)

    def _at(self, x: Any, y: Any) -> tuple[list[float], list[float]]:
        return self.x.percent(x).tolist(), (100 - self.y.percent(y)).round(2).tolist()

    def _add(self, kind: str, **mark: Any) -> Self:
        self.marks.append({"kind": kind, **mark})
        return self
