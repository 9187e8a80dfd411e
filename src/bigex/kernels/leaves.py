"""Which points lie near each other, at a cost that grows in step with their number."""

from collections.abc import Iterator

import numpy as np

from bigex.kernels import Array

LEAF, TREES = 400, 6


def leaves(points: Array) -> Iterator[tuple[Array, Array]]:
    """Sets of ascending rows, each with its squared distances, which are infinite on the diagonal.

    A few trees halve the points along random directions until ``LEAF`` are left, so two that are
    close share a leaf in some tree. No more than ``LEAF`` points are one set, which is exact.
    """
    rng = np.random.default_rng(0)
    for _ in range(TREES if len(points) > LEAF else 1):
        waiting = [np.arange(len(points))]
        depth = len(points).bit_length()
        along = rng.standard_normal((depth, points.shape[1]), np.float32) @ points.T
        for positions in along:
            if max(map(len, waiting)) <= LEAF:
                break
            in_order = (rows[np.argsort(positions[rows])] for rows in waiting)
            waiting = [half for rows in in_order for half in np.array_split(rows, 2)]
        for rows in map(np.sort, waiting):
            own = points[rows] - points[rows].mean(0)
            distances, squares = own @ (-2 * own.T), np.einsum("ij,ij->i", own, own)
            distances += squares
            distances += squares[:, None]
            np.fill_diagonal(distances, np.inf)
            yield rows, distances


def reach(points: Array, k: int) -> Array:
    """The squared distance from each point to its ``k``th neighbour, or a little more.

    >>> reach(np.array([[0.0], [1], [5]]), 1)
    array([ 1.,  1., 16.])
    """
    least = np.full(len(points), np.inf)
    for rows, distances in leaves(points):
        least[rows] = np.minimum(least[rows], np.partition(distances, k - 1)[:, k - 1])
    return np.asarray(np.maximum(least, 0))


def close_pairs(points: Array) -> Array:
    """Pairs of rows, the earlier first: each with its nearest earlier and nearest later one.

    The nearest of all would not do, since it can split four copies into two pairs.

    >>> close_pairs(np.array([[0.0], [1], [5]])).tolist()
    [[0, 1], [1, 2]]
    """
    n = len(points)
    least, nearest = np.full((2, n), np.inf), np.full((2, n), -1)
    for rows, distances in leaves(points):
        distances[~np.tri(len(rows), dtype=bool)] = np.inf
        for side, seen in enumerate((distances, distances.T)):
            best = seen.argmin(1)
            found = seen[np.arange(len(rows)), best]
            closer = found < least[side, rows]
            least[side, rows[closer]] = found[closer]
            nearest[side, rows[closer]] = rows[best[closer]]
    own = np.broadcast_to(np.arange(n), (2, n))
    keys = np.unique((np.minimum(own, nearest) * n + np.maximum(own, nearest))[nearest >= 0])
    return np.column_stack(np.divmod(keys, n))


def random_axes(n_columns: int, n_axes: int) -> Array:
    """Axes on which distances are about what they were, or the columns' own if those are fewer."""
    if n_columns <= n_axes:
        return np.eye(n_columns, dtype=np.float32)
    signs = np.random.default_rng(0).choice(np.array([-1, 1], np.float32), (n_columns, n_axes))
    return np.asarray(signs / np.float32(np.sqrt(n_axes)))
