"""Appending numbers and dummy-encoded levels to a band."""

import numpy as np

from bigex.kernels import Array


def append_encoded(band: Array, codes: Array, n_levels: Array) -> Array:
    """Append each column of ``codes``: as it is if it has no levels, else as 0/1 columns.

    >>> append_encoded(np.full((2, 1), 9.0), np.array([[61, 2], [48, np.nan]]), np.array([0, 3]))
    array([[ 9., 61.,  0.,  1.],
           [ 9., 48., nan, nan]])
    """
    blocks = [band]
    for column, count in zip(codes.T[:, :, None], n_levels, strict=True):
        dummies = np.where(np.isnan(column), np.nan, column == np.arange(1, count))
        blocks.append(dummies if count else column)
    return np.concatenate(blocks, axis=1, dtype=band.dtype)
