"""Values looked up from ranks: those of a target distribution, or of the normal one."""

import functools
from typing import Any

import numpy as np

from bigex.kernels import Array
from bigex.kernels.jit import kernel
from bigex.kernels.ranks import interpolate, rank_genes, rank_rows
from bigex.kernels.values import in_type_of


def look_up(
    codes: Array,
    classes: Array | None = None,
    *,
    target: Array,
    mean_of_ties: bool,
    like: np.dtype[Any],
) -> Array:
    """Replace each code by the value of ``target`` at the same quantile.

    With each row's class, the target has a row for each class.
    """
    targets = np.atleast_2d(target)
    result = np.empty(codes.shape, in_type_of(like, targets[:, [0, -1]]).dtype)
    classes = np.zeros(len(codes), np.intp) if classes is None else classes
    _look_up(codes, classes, targets, mean_of_ties, result)
    return result


def normalize(band: Array, classes: Array | None = None, **mapping: Any) -> Array:
    return look_up(rank_rows(band)[0], classes, like=band.dtype, **mapping)


def inverse_normal(block: Array) -> Array:
    """Φ⁻¹(rank / (count + 1)) within each column."""
    codes = rank_genes(block)
    result, gaps = np.empty(codes.shape, block.dtype), np.empty(len(codes), np.intp)
    _take(codes, _normal_scores(len(block), len(block), block.dtype), result, gaps)
    for count in np.unique(gaps[gaps > 0]).tolist():
        scores = _normal_scores(len(block) - count, len(block), block.dtype)
        result[gaps == count] = scores[codes[gaps == count]]
    return result.T


@functools.lru_cache(maxsize=2)
def _normal_scores(present: int, n_samples: int, dtype: np.dtype[Any]) -> Array:
    """The value of each code, in a gene with this many values."""
    from scipy.special import ndtri

    scores, ranks = np.full(2 * n_samples, np.nan, dtype), np.arange(2 * present - 1) / 2 + 1
    scores[: len(ranks)] = ndtri(ranks / (present + 1))
    return scores


@kernel
def _take(codes: Array, table: Array, out: Array, gaps: Array) -> None:
    for row in range(len(codes)):
        missing = 0
        for column in range(codes.shape[1]):
            out[row, column] = table[codes[row, column]]
            missing += codes[row, column] == len(table) - 1
        gaps[row] = missing


@kernel
def _look_up(codes: Array, classes: Array, targets: Array, mean_of_ties: bool, out: Array) -> None:
    width = codes.shape[1]
    missing = 2 * width - 1
    table, occurs = np.empty(2 * width, out.dtype), np.empty(2 * width, np.bool_)
    table[missing], made_for = np.nan, (-1, -1)
    for row in range(len(codes)):
        code, target = codes[row], targets[classes[row]]
        present = 0
        for column in range(width):
            present += code[column] != missing
        stride = (len(target) - 1) / max(present - 1, 1)
        if present == 1:
            table[0], made_for = interpolate(target, stride / 2), (-1, -1)
        elif mean_of_ties:
            occurs[:] = False
            for column in range(width):
                occurs[code[column]] = True
            _average_ties(occurs, present, target, stride, table)
        elif (present, classes[row]) != made_for:
            for rank in range(2 * present - 1):
                table[rank] = interpolate(target, rank * stride / 2)
            made_for = present, classes[row]
        for column in range(width):
            out[row, column] = table[code[column]]


@kernel
def _average_ties(occurs: Array, present: int, target: Array, stride: float, table: Array) -> None:
    """A tie's code is its first position plus its last, so the next code tells where it ends."""
    first, total = 0, 0.0
    for last in range(present):
        value = target[last] if stride == 1 else interpolate(target, last * stride)
        code = np.uintp(first + last)
        if not occurs[code]:
            total += value
        elif first == last:
            table[code], first = value, last + 1
        else:
            table[code], first, total = (total + value) / (last - first + 1), last + 1, 0.0
