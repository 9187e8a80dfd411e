"""Clusters of training samples, and the walls between them that let a search skip most.

All of it is about *points*: framed rows, moved to the centre, scaled to about 1 and rounded to
float32. Poor clusters cost time, but never a neighbour, since every wall is measured.
"""

from typing import NamedTuple

import numpy as np

from bigex.kernels import Array
from bigex.kernels.distances import TINY, frames_for, similar_together
from bigex.kernels.values import refuse_missing

#: A panel has this many points in its columns, which a product takes together.
PANEL = 64
#: What the exact distance needs to know of a panel's column: the row's frame, the most that its
#: rounding adds to a lower bound, and its place in the band.
SLACK, ROW = 2, 3
#: Coordinates are clipped to this, so that no product overflows. That brings no two points apart.
FARTHEST = 2.0**50
#: The rows whose products with every centre stay in cache.
PIECE = 256
ROUNDS_OF_K_MEANS = 4


class Points(NamedTuple):
    """A squared distance is at least ``floors[i] + floors[j] − 2 values[i] · values[j]``, summed in
    float32, and at most ``slacks[i] + slacks[j]`` more than that.
    """

    values: Array
    floors: Array
    slacks: Array
    margins: Array
    frames: Array


class Space(NamedTuple):
    metric: str
    centre: Array
    zoom: float

    def points(self, band: Array) -> Points:
        frames = frames_for(band, self.metric)
        with np.errstate(all="ignore"):
            moved = (_framed(band, frames) - self.centre) * self.zoom
        values = moved.clip(-FARTHEST, FARTHEST).astype(np.float32)
        squares = _squares(values)
        margins = _margins(values)
        is_true = (squares < FARTHEST**2) & (frames[:, 1] != 0)
        slacks = np.where(is_true, 2 * margins, np.inf)
        return Points(values, squares - margins, slacks, margins, frames)

    def homes(self, band: Array, centres: Array) -> Array:
        """The nearest centre to each row."""
        if not np.isfinite(band).all():
            refuse_missing(band, "The search for neighbours")
        pieces = np.array_split(band, len(band) // (8 * PIECE) + 1)
        return np.concatenate([_nearest(self.points(piece).values, centres) for piece in pieces])


class Index(NamedTuple):
    """A band's points by cluster, in the ``panels[starts[cluster] : starts[cluster + 1]]``.

    A panel has a row for each coordinate times −2, and last the floors, NaN in spare columns.
    For centres a and b, ``walls[b, a]`` is the least that (b − a) · x can be for a point x of b,
    and ``apart[b, a]`` is the length of b − a.
    """

    panels: Array
    details: Array
    starts: Array
    sizes: Array
    walls: Array
    apart: Array


def survey_clusters(some: Array, metric: str, n_clusters: int) -> tuple[Space, Array]:
    """From some rows, a space in which most are near 1, and centres that follow similar ones."""
    some = np.nan_to_num(some, posinf=0, neginf=0)  # making the index will refuse these by name
    with np.errstate(all="ignore"):
        framed = np.nan_to_num(_framed(some, frames_for(some, metric)))
        few = framed[:: len(framed) // 1024 + 1]
        centre = np.quantile(few, 0.5, axis=0, method="lower")
        spread = np.quantile(abs(few - centre).max(1), 0.9, method="lower")
    space = Space(metric, centre, 2.0 ** -int(np.frexp(spread)[1].clip(-900, 900)))
    points = space.points(some).values
    centres = points[np.random.default_rng(0).permutation(len(points))[:n_clusters]]
    for _ in range(ROUNDS_OF_K_MEANS):
        homes = _nearest(points, centres)
        counts = np.bincount(homes)
        sums = np.column_stack([np.bincount(homes, column) for column in points.T])
        centres = (sums[counts > 0] / counts[counts > 0, None]).astype(np.float32)
    return space, centres[similar_together(centres)]


def index_of(band: Array, space: Space, centres: Array) -> Index:
    homes = space.homes(band, centres)
    counts = np.bincount(homes, minlength=len(centres))
    starts = np.append(0, (-(-counts // PANEL)).cumsum())
    panels = _aligned((starts[-1], band.shape[1] + 1, PANEL))
    panels[:, -1] = np.nan
    details = np.zeros((starts[-1] * PANEL, ROW + 1))
    walls = np.full((len(centres), len(centres)), np.inf)
    for cluster, members in enumerate(np.split(homes.argsort(kind="stable"), counts.cumsum()[:-1])):
        for first in range(0, len(members), 4 * PIECE):
            points = space.points(band[rows := members[first : first + 4 * PIECE]])
            slots = starts[cluster] * PANEL + first + np.arange(len(rows))
            panels[slots // PANEL, :, slots % PANEL] = np.c_[-2 * points.values, points.floors]
            details[slots] = np.c_[points.frames, points.slacks, rows]
            lowest = (points.values @ (centres[cluster] - centres).T).min(0)
            walls[cluster] = np.minimum(walls[cluster], lowest - points.margins.max())
    margins = _margins(centres)
    apart = np.array([np.sqrt(_squares(centres - centre)) for centre in centres], np.float32)
    walls -= margins + margins[:, None]
    return Index(panels, details, starts, counts, walls.astype(np.float32), apart)


def _framed(band: Array, frames: Array) -> Array:
    return np.asarray((band - frames[:, :1]) * frames[:, 1:])


def _squares(points: Array) -> Array:
    return np.asarray(np.einsum("ij,ij->i", points, points, dtype=float))


def _margins(points: Array) -> Array:
    """Each point's share of the error of a float32 product with it, its own rounding included."""
    return np.asarray((points.shape[1] + 16) * 2.0**-23 * _squares(points) + TINY)


def _nearest(points: Array, centres: Array) -> Array:
    halves, nearest = (centres**2).sum(1) / 2, np.empty(len(points), np.intp)
    for first in range(0, len(points), PIECE):
        products = points[first : first + PIECE] @ centres.T
        products -= halves
        products.argmax(1, out=nearest[first : first + PIECE])
    return nearest


def _aligned(shape: tuple[int, ...]) -> Array:
    """Zeros that start on a cache line, as a vector that straddles two takes twice as long."""
    memory = np.zeros(np.prod(shape) + 16, np.float32)
    return memory[-memory.ctypes.data % 64 // 4 :][: np.prod(shape)].reshape(shape)
