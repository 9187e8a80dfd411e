"""One column of numbers from lines whose beginnings are known, 64 bytes at a time.

Both texts must end in ``PADDING``.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy import uint64

from bigex.kernels import Array, Text
from bigex.kernels.decimals import byte, read_decimal, trailing_zeros
from bigex.kernels.entries import EXACT_DIGITS, read_whole
from bigex.kernels.jit import scanning_kernel

WINDOW = 64
PADDING = b"\n" * 2 * WINDOW

_NEWLINE, _RETURN, _QUOTE = b'\n\r"'
_ONE = uint64(1)
_BYTES = ir.VectorType(ir.IntType(8), WINDOW)
_intrinsic: Callable[[Any], Any] = intrinsic


def _window(context: Any, builder: Any, kind: Any, text: Any, at: Any) -> Any:
    data = context.make_array(kind)(context, builder, text).data
    return builder.load(builder.bitcast(builder.gep(data, [at]), _BYTES.as_pointer()), align=1)


@_intrinsic
def _places(_: Any, text: Any, at: Any, character: Any) -> Any:
    """A bit for each byte of a window that is this character."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        one = context.cast(builder, arguments[2], character, types.uint8)
        alone = builder.insert_element(_BYTES(None), one, ir.IntType(32)(0))
        spread = builder.shuffle_vector(alone, alone, ir.VectorType(ir.IntType(32), WINDOW)(None))
        equal = builder.icmp_unsigned("==", _window(context, builder, text, *arguments[:2]), spread)
        return builder.bitcast(equal, ir.IntType(WINDOW))

    return types.uint64(text, at, character), generate


@_intrinsic
def _differences(_: Any, text: Any, at: Any, other: Any, other_at: Any) -> Any:
    """A bit for each byte in which two windows differ."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        ours = _window(context, builder, text, *arguments[:2])
        theirs = _window(context, builder, other, *arguments[2:])
        return builder.bitcast(builder.icmp_unsigned("!=", ours, theirs), ir.IntType(WINDOW))

    return types.uint64(text, at, other, other_at), generate


@scanning_kernel
def _starts_alike(text: Text, at: int, known: Text, start: int, stop: int) -> bool:
    while True:
        same: int = trailing_zeros(_differences(text, at, known, start))
        if same < WINDOW or stop - start <= WINDOW:
            return same >= stop - start
        at, start = at + WINDOW, start + WINDOW


@scanning_kernel
def read_column(
    text: Text,
    known: Text,
    edges: Array,
    marks: tuple[int, int],
    around: tuple[int, int],
    values: Array,
    cells: Array,
) -> int:
    """Read a line for each value. Gives where the last ends, or -1 if any is not as expected.

    Parameters
    ----------
    known, edges
        What the lines start with, one after the other, and where each part begins.
    marks
        The separator and the decimal mark.
    around
        How many cells stand between the known part and the value, and how many after the value.
        They must be without quotes, and together shorter than a window.
    values, cells
        Receive each value, or NaN if it is no plain number, and where its cell starts.
    """
    (separator, point), at, end = marks, 0, len(text) - len(PADDING)
    for row in range(len(values)):
        start, stop = edges[uint64(row)], edges[uint64(row + 1)]
        if at + stop - start > end or not _starts_alike(text, at, known, start, stop):
            return -1
        at += stop - start
        breaks = _places(text, at, _NEWLINE) | _places(text, at, _RETURN)
        inside = (breaks - _ONE) & ~breaks
        if not breaks or _places(text, at, _QUOTE) & inside:
            return -1
        length = trailing_zeros(breaks)
        # Each cell ends at one of these bits.
        ends, first = (_places(text, at, separator) & inside) | (inside + _ONE), 0
        for _ in range(around[0]):
            first, ends = trailing_zeros(ends) + 1, ends & (ends - _ONE)
        last = at + trailing_zeros(ends)
        for _ in range(around[1]):
            ends &= ends - _ONE
        if ends != inside + _ONE:
            return -1
        whole, after = read_whole(text, at + first)
        value = float(whole)
        if after != last or not 0 < after - at - first <= EXACT_DIGITS:
            value, after = read_decimal(text, at + first, point, values.itemsize == 8)
        values[uint64(row)] = value if after == last else np.nan
        cells[uint64(row)] = at + first
        at += length + 1
        if byte(text, at - 1) == _RETURN and byte(text, at) == _NEWLINE:
            at += 1
    return at
