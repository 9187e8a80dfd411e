"""How far a sample lies from a training set, measured against samples that were held out of it.

No one distance serves. A sample of another platform is far from every class; one of a new tissue is
no further than a noisy one, but points another way; and one whose genes are mixed up may lie near
the centre, but outside the directions in which real samples vary.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from bigex.kernels import Array

#: A class has a prototype for about this many samples, until all classes have ``MOST_PROTOTYPES``.
SAMPLES_PER_PROTOTYPE, MOST_PROTOTYPES = 12, 256
#: The directions of most variance within prototypes are damped: this many, from this many samples.
DAMPED, SURVEYED = 32, 256
#: A prototype's radius is drawn towards the usual one, as if by this many more subjects.
PRIOR_SUBJECTS = 3
#: From this many samples, one fold is enough to hold out.
ENOUGH, FOLDS = 2_000, 5
#: The share of held-out samples that is taken to be familiar.
FAMILIAR = 0.975
#: Each row is measured against every prototype, of which there may be thousands.
ROWS_AT_ONCE = 512
TINY = 1e-12


class Map(NamedTuple):
    """``prototypes`` are means of similar samples of one class, about ``centre``, and with the
    ``damped`` directions shrunk by ``damping``. ``span`` is a basis of the main variation.
    """

    centre: Array
    damped: Array
    damping: Array
    prototypes: Array
    radii: Array
    span: Array


def draw_map(samples: Array, classes: Array, subjects: Array) -> tuple[Map, Array, Array]:
    """The map, and for each distance its usual value and the excess at which it is unfamiliar."""
    n, rng = len(samples), np.random.default_rng(0)
    turns = np.unique(subjects, return_inverse=True)[1]
    folds = rng.permutation(turns.max() + 1)[turns] % FOLDS
    maps, held_out = [], []
    for fold in np.unique(folds)[: 1 if n >= ENOUGH else None]:
        maps.append(_map_of(*(own[folds != fold] for own in (samples, classes, turns))))
        held_out.append(distances(samples[folds == fold], maps[-1]))
    found = np.concatenate(held_out)
    usual, high = np.quantile(found, [0.5, 0.9], axis=0)
    unit = np.maximum(high - usual, 1e-3)
    scores = np.sort(((found - usual) / unit).max(1))
    limit = scores[min(int(np.ceil(FAMILIAR * (len(scores) + 1))), len(scores)) - 1]
    if len(scores) > 2:
        limit = min(limit, 2 * scores[-2])  # one failed sample must not make everything familiar
    # Few samples place the limit badly, and the steps before this one have fitted them too well.
    limit = max(limit, 1) * (1 + (18 / len(scores)) ** 2)
    # A map of all the samples would have distances of its own, which nothing has measured.
    nearest = np.argmin([np.median(((part - usual) / unit).max(1)) for part in held_out])
    return maps[nearest], usual, limit * unit


def novelty(band: Array, usual: Array, excess: Array, **fields: Array) -> Array:
    """The largest of a sample's distances, where 0 is usual and above 1 is unfamiliar."""
    pieces = np.array_split(band, len(band) // ROWS_AT_ONCE + 1)
    found = np.concatenate([distances(piece, Map(**fields)) for piece in pieces])
    return np.asarray(((found - usual) / excess).max(1, keepdims=True))


def distances(samples: Array, chart: Map) -> Array:
    """The logs of three: to the nearest prototype, in angle to one, and in angle to the span."""
    centred = _centred(samples, chart.centre)
    inside = _squares(centred @ chart.span.T) / (_squares(centred) + TINY)
    straight, angle = _to_prototypes(_damp(centred, chart.damped, chart.damping), chart.prototypes)
    return np.column_stack(
        [
            _log(straight.min(1)) - chart.radii[0, straight.argmin(1)],
            _log(angle.min(1)) - chart.radii[1, angle.argmin(1)],
            -_log(inside),
        ]
    )


def _map_of(samples: Array, classes: Array, subjects: Array) -> Map:
    known = np.isfinite(samples)
    centre = np.sum(samples, 0, float, where=known) / np.maximum(known.sum(0), 1)
    centred = _centred(samples, centre)
    few = np.linspace(0, len(samples) - 1, min(len(samples), SURVEYED)).astype(np.intp)
    span = _directions(centred[few])[1][:-1]
    members = _clusters(centred @ span.T, classes)
    means = _means(centred, members)[1]
    variances, damped = _directions(centred[few] - means[members[few]])
    damped, damping = damped[:-1], np.asarray(1 - np.sqrt(variances[-1:] / variances[:-1]))
    centred, prototypes = _damp(centred, damped, damping), _damp(means, damped, damping)
    radii = _radii(centred, prototypes, members, subjects)
    return Map(centre, damped, damping, prototypes, radii, span)


def _radii(rows: Array, prototypes: Array, members: Array, subjects: Array) -> Array:
    """How much further than usual each prototype's samples lie from its other subjects, in the log
    of each distance. Half of that is allowed for.
    """
    pairs = np.unique(members * (subjects.max() + 1) + subjects, return_inverse=True)[1]
    (own, others), sizes = _means(rows, pairs), np.bincount(members)[members]
    others, own = others[pairs], own[pairs]
    others -= prototypes[members]
    others *= (-own / np.maximum(sizes - own, 1)).astype(np.float32)[:, None]
    others += prototypes[members]
    product, radii = np.einsum("ij,ij->i", rows, others), np.zeros((2, len(prototypes)))
    if (shared := own < sizes).any():
        at, weights = members[shared], 1 / own[shared]
        found = _two_distances(product, _squares(rows), _squares(others))
        for radius, logs in zip(radii, _log(np.array(found)[:, shared]), strict=True):
            sums = np.bincount(at, weights * (logs - logs.mean()), len(radius))
            radius[:] = sums / (np.bincount(at, weights, len(radius)) + PRIOR_SUBJECTS) / 2
    return radii


def _directions(rows: Array) -> tuple[Array, Array]:
    """The leading variances and their directions: few enough to leave most of the space outside."""
    wide = rows.astype(float)
    variances, vectors = np.linalg.eigh(wide @ wide.T)
    rank = np.count_nonzero(variances > 1e-6 * variances[-1] + TINY)
    leading = slice(-1, -2 - min(DAMPED, int(rank) // 2), -1) if rank > 1 else slice(0)
    variances = variances[leading]
    return variances, ((vectors[:, leading] / np.sqrt(variances)).T @ wide).astype(np.float32)


def _clusters(points: Array, classes: Array) -> Array:
    """A code for each sample, after a few rounds of k-means within its class."""
    size = max(SAMPLES_PER_PROTOTYPE, len(points) // MOST_PROTOTYPES)
    members = np.unique(classes, return_inverse=True)[1]
    for code in np.flatnonzero(np.bincount(members) >= 2 * size):
        rows = np.flatnonzero(members == code)
        own = points[rows]
        centres = own[::size][: len(rows) // size]
        for _ in range(3):
            nearest = (_squares(centres) - 2 * own @ centres.T).argmin(1)
            nearest = np.unique(nearest, return_inverse=True)[1]
            centres = _means(own, nearest)[1]
        members[rows] = members.max() + 1 + nearest
    return np.unique(members, return_inverse=True)[1]


def _means(rows: Array, codes: Array) -> tuple[Array, Array]:
    sizes = np.bincount(codes)
    shares = (1 / sizes[codes]).astype(rows.dtype)
    return sizes, csr_array((shares, (codes, np.arange(len(rows))))) @ rows


def _to_prototypes(rows: Array, prototypes: Array) -> tuple[Array, Array]:
    return _two_distances(rows @ prototypes.T, _squares(rows)[:, None], _squares(prototypes))


def _two_distances(product: Array, squares: Array, others: Array) -> tuple[Array, Array]:
    lengths = np.sqrt(squares) * np.sqrt(np.abs(others))
    return squares + others - 2 * product, 1 - product / (lengths + TINY)


def _centred(samples: Array, centre: Array) -> Array:
    """A missing value counts as its gene's mean."""
    centred = np.subtract(samples, centre, out=np.empty(samples.shape, np.float32))
    centred[np.isnan(centred)] = 0
    return np.asarray(centred.clip(-1e15, 1e15, out=centred))


def _damp(rows: Array, directions: Array, damping: Array) -> Array:
    rows -= (rows @ directions.T * damping.astype(np.float32)) @ directions
    return rows


def _squares(rows: Array) -> Array:
    return np.asarray(np.einsum("ij,ij->i", rows, rows))


def _log(values: Array) -> Array:
    return np.asarray(np.log(np.maximum(values, TINY), dtype=float))
