"""Ranks within each row, and the sums of the sorted rows.

A rank is kept as a *code*: the first plus the last position of its tie, counting from 0. That is
twice the average rank, and a small integer. A missing value has the code ``2 × width − 1``.
"""

import operator
from dataclasses import replace
from typing import Any

import numpy as np

from bigex.errors import BadValue
from bigex.kernels import Array
from bigex.kernels.jit import kernel, scanning_kernel
from bigex.kernels.reductions import Reduction
from bigex.kernels.transposing import transposed
from bigex.kernels.values import refuse_infinite

#: Values sorted in one call: enough to hide the call, and few enough to stay in cache.
_BATCH = 2**15
_LARGEST_KEY = 2**63 - 1
#: From this many float32 values, counting their digits is quicker than NumPy's vector sort.
_LEAST_COUNTED = 1500


def code_dtype(width: int) -> type[np.unsignedinteger[Any]]:
    return np.uint16 if 2 * width <= 2**16 else np.uint32


def rank_rows(band: Array) -> tuple[Array, Array]:
    """Give the codes, and the sum of the sorted rows followed by the number of rows in it.

    >>> rank_rows(np.array([[5.0, 0.0, 0.0, -1.0]]))
    (array([[6, 3, 3, 0]], dtype=uint16), array([-1.,  0.,  0.,  5.,  1.]))
    """
    total = np.zeros((1, band.shape[1] + 1))
    return rank_into(band, np.zeros(len(band), np.intp), total, np.empty((0, 0))), total[0]


def rank_genes(block: Array) -> Array:
    """The codes of each column among the samples, with genes in rows."""
    try:
        return rank_rows(transposed(block))[0]
    except BadValue as error:
        raise BadValue(error.args[0], error.args[2], error.args[1]) from None


def rank_into(band: Array, classes: Array, totals: Array, spread: Array) -> Array:
    """Give the codes. Add each sorted row to its class's row of ``totals``, and count it there.

    Unless ``spread`` is empty, its two rows get the mean and the squared deviations at each rank.

    Each value is sorted as an integer key whose last bits are its column, which is several times
    faster than ``argsort``. Zeros are a known tie and are left out.
    """
    width = band.shape[1]
    codes = np.empty(band.shape, code_dtype(width))
    column_bits, step = (1 << (width - 1).bit_length()) - 1, max(1, _BATCH // width)
    keys, ordered = np.empty((step, width + 1), np.int64), np.empty(width)
    counts, bits = np.empty((step, 2), np.intp), band.view(f"i{band.itemsize}")
    for start in range(0, len(band), step):
        rows, out = band[start : start + step], codes[start : start + step]
        longest = _pack(rows, bits[start : start + step], column_bits, keys, counts)
        if longest < 0:
            refuse_infinite(band)
        if band.itemsize == 4 and longest >= _LEAST_COUNTED:
            _radix_sort(keys, counts[: len(rows)])
        else:
            keys[: len(rows), :longest].sort()
        done, sums = 0, (classes[start : start + step], totals, spread)
        while (done := _unpack(rows, done, keys, column_bits, counts, ordered, out, sums)) >= 0:
            # Two float64 values differ only in the bits that hold the column.
            columns = keys[done, : counts[done, 0]] & column_bits
            keys[done, : len(columns)] = columns[rows[done, columns].argsort(kind="stable")]
    return codes


def sum_sorted(band: Array) -> Array:
    return rank_rows(band)[1]


SORTED_SUM = Reduction(sum_sorted, operator.add, 8, whole_samples=True)
#: The same sum, after each band's codes.
RANKS = replace(SORTED_SUM, summarize=rank_rows)


@kernel
def _pack(rows: Array, bits: Array, column_bits: int, keys: Array, counts: Array) -> int:
    """Write each row's keys and count them and its zeros. Give the most keys, or -1 for an inf."""
    longest, to_top = 0, 64 - 8 * rows.itemsize
    for row in range(len(rows)):
        n = np.uintp(0)
        for column in range(rows.shape[1]):
            key = np.int64(bits[row, column]) << to_top
            key ^= key >> 63 & _LARGEST_KEY  # a negative float's bits count downwards
            keys[row, n] = key & ~column_bits | column
            n += np.uintp(abs(rows[row, column]) > 0)
        zeros = infinite = 0
        for column in range(rows.shape[1]):
            zeros += rows[row, column] == 0
            infinite += abs(rows[row, column]) == np.inf
        if infinite:
            return -1
        counts[row, 0], counts[row, 1] = n, zeros
        longest = max(longest, counts[row, 0])
    for row in range(len(rows)):
        keys[row, counts[row, 0] : longest] = _LARGEST_KEY
    return longest


@kernel
def _radix_sort(keys: Array, counts: Array) -> None:
    """Sort each row's keys by their top 33 bits, 11 at a time."""
    starts, spare = np.empty((3, 2048), np.uint32), np.empty((2, keys.shape[1]), np.int64)
    for row in range(len(counts)):
        own, n = keys[row], counts[row, 0]
        starts[:] = 0
        for i in range(n):
            for place in range(3):
                starts[place, _digit(own[i], place)] += 1
        for place in range(3):
            total = 0
            for digit in range(2048):
                starts[place, digit], total = total, total + starts[place, digit]
        _distribute(own[:n], 0, starts[0], spare[0])
        _distribute(spare[0, :n], 1, starts[1], spare[1])
        _distribute(spare[1, :n], 2, starts[2], own)


@scanning_kernel
def _distribute(keys: Array, place: int, starts: Array, out: Array) -> None:
    for i in range(len(keys)):
        key = keys[i]
        start = starts[_digit(key, place)]
        out[start], starts[_digit(key, place)] = key, start + 1


@scanning_kernel
def _digit(key: int, place: int) -> np.uintp:
    return np.uintp((key ^ ~_LARGEST_KEY) >> (31 + 11 * place) & 2047)


@kernel
def _unpack(
    rows: Array,
    first: int,
    keys: Array,
    column_bits: int,
    counts: Array,
    ordered: Array,
    codes: Array,
    sums: tuple[Array, Array, Array],
) -> int:
    """Turn sorted keys into codes. Stop at a row that is out of order and give it, or give -1."""
    width, (classes, totals, spread) = rows.shape[1], sums
    for row in range(first, len(rows)):
        values, key, code = rows[row], keys[row], codes[row]
        n, zeros = counts[row, 0], counts[row, 1]
        negative = disorder = 0
        for i in range(n):
            ordered[i] = values[np.uintp(key[i] & column_bits)]
            negative += ordered[i] < 0
        for i in range(n - 1):
            disorder += ordered[i] > ordered[i + 1]
        if disorder:
            return row

        for column in range(width):
            code[column] = 2 * negative + zeros - 1 if values[column] == 0 else 2 * width - 1
        # Ties end at unpredictable places, so their ends are carried along without branching.
        begin = 0
        for i in range(n):
            begin = begin if ordered[np.uintp(max(i - 1, 0))] == ordered[i] else i
            key[i] = key[i] & column_bits | begin << 32
        end = n - 1
        for i in range(n - 1, -1, -1):
            begin = key[np.uintp(i)] >> 32
            shift = 2 * zeros if i >= negative else 0
            code[np.uintp(key[np.uintp(i)] & column_bits)] = begin + end + shift
            end = i - 1 if begin == i else end

        for i in range(n - 1, negative - 1, -1):
            ordered[np.uintp(i + zeros)] = ordered[np.uintp(i)]
        ordered[negative : negative + zeros] = 0
        if n + zeros:
            stretch(ordered, n + zeros)
            _add(ordered, totals[classes[row]])
            if len(spread):
                _add_spread(ordered, totals[:, width].sum(), spread[0], spread[1])
    return -1


@kernel
def stretch(ordered: Array, present: int) -> None:
    """Spread the first ``present`` sorted values over the whole length, by interpolation."""
    if present < len(ordered):
        stride = (present - 1) / (len(ordered) - 1)
        for i in range(len(ordered) - 1, 0, -1):
            ordered[i] = interpolate(ordered[:present], i * stride)


@kernel
def _add(ordered: Array, total: Array) -> None:
    for i in range(len(ordered)):
        total[i] += ordered[i]
    total[len(ordered)] += 1


@kernel
def _add_spread(ordered: Array, count: float, mean: Array, squares: Array) -> None:
    share = 1 / count
    for i in range(len(ordered)):
        deviation = ordered[i] - mean[i]
        mean[i] += deviation * share
        squares[i] += deviation * deviation * (1 - share)


@kernel
def interpolate(values: Array, position: float) -> float:
    last = len(values) - 1
    below = min(int(position), last)
    low, high = values[np.uintp(below)], values[np.uintp(min(below + 1, last))]
    value: float = low + (high - low) * (position - below)
    return value
