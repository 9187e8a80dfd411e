"""Floats to decimal text.

A value is scaled to an integer of 18 or 19 digits, in twice the precision of float64. The shortest
text is that integer with as many digits dropped as the gap to the neighbouring floats allows.
"""

import math
from itertools import pairwise
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic
from numpy import uint64
from numpy.typing import NDArray

from bigex.kernels import Text
from bigex.kernels.jit import scanning_kernel

_LONGEST_CELL = len("\t-1.2345678901234567e-308")
_LEAST_EXPONENT = -1074
_TENS = 10 ** np.arange(20, dtype=uint64)
_PAIRS = np.frombuffer("".join(f"{pair:02}" for pair in range(100)).encode(), np.uint8)
_LINE_FEED, _PLUS, _MINUS, _POINT, _ZERO, _E = b"\n+-.0e"
_MISSING, _INFINITE = tuple(b"NA"), tuple(b"inf")


def _scale(exponent: int) -> tuple[float, float, int]:
    """``2**exponent * 10**power`` within [1e17, 1e18), as the sum of two floats, and the power."""
    power = 17 - math.floor(exponent * math.log10(2))
    above = 10 ** max(power, 0) << max(exponent, 0)
    below = 10 ** max(-power, 0) << max(-exponent, 0)
    high = above / below
    return high, (above - int(high) * below) / below, power


_SCALES = np.array([_scale(exponent) for exponent in range(_LEAST_EXPONENT, 1024)])


def format_rows(
    values: NDArray[Any], separator: str, digits: int | None = None
) -> list[memoryview]:
    """The text of each row, with a separator before every value and a line break at the end.

    Values get ``digits`` significant digits, or else the fewest that read back as the same float.
    Large integers are spelled out even in float32, since a reader would keep a shortened one.

    >>> rows = format_rows(np.array([[0.1, 3, np.nan], [1e-7, -np.inf, 2**27]], np.float32), ",")
    >>> [bytes(row) for row in rows]
    [b',0.1,3,NA\\n', b',1e-07,-inf,134217728\\n']
    """
    text = np.empty(values.size * _LONGEST_CELL + len(values), np.uint8)
    ends = np.zeros(len(values) + 1, np.int64)
    doubles = np.require(values, np.float64, ["C", "W"])
    _write_rows(doubles, values.dtype == np.float32, digits or 0, ord(separator), text, ends)
    return [text.data[start:stop] for start, stop in pairwise(ends.tolist())]


@scanning_kernel
def _write_rows(
    values: NDArray[np.float64],
    single: bool,
    digits: int,
    separator: int,
    text: Text,
    ends: NDArray[np.int64],
) -> None:
    positional = digits or 16
    plain_integers = min(10.0**positional, 2.0**53)
    at = 0
    for row in range(len(values)):
        for column in range(values.shape[1]):
            value = values[row, column]
            text[at] = separator
            text[at + 1] = _MINUS
            at += 1 + (value < 0)
            value = abs(value)
            if value < plain_integers and value == np.floor(value):
                count = _count_digits(uint64(value))
                _put_digits(text, at + count, uint64(value), count)
                at += count
            elif value < np.inf:
                if digits:
                    number, power = _rounded(value, digits)
                else:
                    number, power = _shortest(value, single and value < 2.0**24)
                at = _put_decimal(text, at, number, power, positional)
            elif value == np.inf:
                text[at], text[at + 1], text[at + 2] = _INFINITE
                at += 3
            else:
                text[at], text[at + 1] = _MISSING
                at += 2
        text[at] = _LINE_FEED
        ends[row + 1] = at = at + 1


@intrinsic
def _fused_multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fma(*arguments)

    return types.float64(a, b, c), generate


@scanning_kernel
def _split(value: float) -> tuple[float, int]:
    """A positive value as a mantissa within [1, 2) and a power of two."""
    shift = 64 if value < 2.0**-1022 else 0
    bits = np.float64(value * 2.0**64 if shift else value).view(np.int64)
    mantissa = np.int64(bits & (2**52 - 1) | 1023 << 52).view(np.float64)
    return mantissa, int(bits >> 52) - 1023 - shift


@scanning_kernel
def _scaled(mantissa: float, exponent: int) -> tuple[int, float, float, int]:
    """The whole part and the fraction of a scaled value, the scale, and its power of ten."""
    row = exponent - _LEAST_EXPONENT
    scale = _SCALES[row, 0]
    product = mantissa * scale
    error: float = _fused_multiply_add(mantissa, scale, -product)  # type: ignore[call-arg]
    rest = error + mantissa * _SCALES[row, 1]
    return int(product) + int(np.floor(rest)), rest - np.floor(rest), scale, int(_SCALES[row, 2])


@scanning_kernel
def _shortest(value: float, single: bool) -> tuple[uint64, int]:
    mantissa, exponent = _split(value)
    whole, fraction, scale, power = _scaled(mantissa, exponent)
    # Staying clear of the midpoints also suits readers that reach float32 by way of float64.
    reach = scale * (2.0**-24 * (1 - 1e-8) if single else 2.0**-53 * (1 - 1e-12))
    least = -126 if single else -1022
    if exponent < least:
        reach *= 2.0 ** (least - exponent)
    reach_down = reach / 2 if mantissa == 1 and exponent > least else reach
    below = uint64(whole + int(np.floor(fraction - reach_down)))
    highest = uint64(whole + int(np.floor(fraction + reach)))
    dropped = 0
    if single:
        below, highest, dropped = below // uint64(10**9), highest // uint64(10**9), 9
    while below // uint64(10) < highest // uint64(10):
        below, highest, dropped = below // uint64(10), highest // uint64(10), dropped + 1
    return min(max(_nearest(whole, fraction, dropped), below + uint64(1)), highest), dropped - power


@scanning_kernel
def _rounded(value: float, digits: int) -> tuple[uint64, int]:
    mantissa, exponent = _split(value)
    whole, fraction, _, power = _scaled(mantissa, exponent)
    dropped = 18 + (whole >= 10**18) - digits
    number = _nearest(whole, fraction, dropped)
    while number % uint64(10) == 0:
        number, dropped = number // uint64(10), dropped + 1
    return number, dropped - power


@scanning_kernel
def _nearest(whole: int, fraction: float, dropped: int) -> uint64:
    """Drop digits, rounding half to even."""
    unit = uint64(_TENS[dropped])
    number = uint64(whole) // unit
    twice = (uint64(whole) - number * unit) * uint64(2)
    return number + uint64(twice + (uint64(fraction > 0) | number & uint64(1)) > unit)


@scanning_kernel
def _count_digits(number: uint64) -> int:
    if number < uint64(10):
        return 1
    exponent = (np.float64(np.int64(number)).view(np.int64) >> 52) - 1022
    count = exponent * 1233 >> 12  # times log10(2)
    return int(count + (number >= _TENS[count]))


@scanning_kernel
def _put_digits(text: Text, stop: int, number: uint64, count: int) -> uint64:
    """Write the last ``count`` digits so that they end at ``stop``, and give those before."""
    at = uint64(stop)
    for _ in range(count >> 1):
        pair, number, at = number % uint64(100) * uint64(2), number // uint64(100), at - uint64(2)
        text[at], text[at + uint64(1)] = _PAIRS[pair], _PAIRS[pair + uint64(1)]
    if count & 1:
        text[at - uint64(1)], number = uint64(_ZERO) + number % uint64(10), number // uint64(10)
    return number


@scanning_kernel
def _put_decimal(text: Text, at: int, number: uint64, power: int, positional: int) -> int:
    """Write ``number * 10**power`` as ``%g`` lays it out, and give where it ends."""
    count = _count_digits(number)
    exponent = power + count - 1
    scientific = not -4 <= exponent < positional
    if not scientific and power > 0:
        number, count, power = number * _TENS[power], count + power, 0
    after = count - 1 if scientific else -power
    before = max(count - after, 1)
    stop = at + before + after + (after > 0)
    text[at + before] = _POINT
    _put_digits(text, at + before, _put_digits(text, stop, number, after), before)
    if not scientific:
        return stop
    text[stop], text[stop + 1] = _E, _MINUS if exponent < 0 else _PLUS
    count = 2 + (abs(exponent) > 99)
    _put_digits(text, stop + 2 + count, uint64(abs(exponent)), count)
    return stop + 2 + count
