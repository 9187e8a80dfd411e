"""Decimal text to the nearest float.

Each product is computed together with a bound on its error. If both ends of that interval round to
the same float, that float is correct. The rare number that is left gives NaN, and the caller hands
it to a library parser.

Text must end in ``PADDING``: every scan stops at a line break, and digits are read eight at a time.
"""

from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic
from numpy import uint64

from bigex.kernels import Text
from bigex.kernels.jit import scanning_kernel

PADDING = b"\n" * 16

_PLUS, _MINUS, _ZERO, _NINE, _SMALL_E, _CAPITAL_E = b"+-09eE"
_MOST_DIGITS = 19  # what 64 bits hold
_MOST_POWER = 270  # keeps every term of an exact product a normal float
_EXACT_POWERS = [Fraction(10) ** power for power in range(-_MOST_POWER, _MOST_POWER + 1)]
_POWERS = np.array([float(power) for power in _EXACT_POWERS])
_POWER_ERRORS = np.array([float(power - Fraction(float(power))) for power in _EXACT_POWERS])
_SHIFTS = 10 ** np.arange(9, dtype=uint64)
_intrinsic: Callable[[Any], Any] = intrinsic


@_intrinsic
def _load_word(_: Any, text: Any, at: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(text)(context, builder, arguments[0]).data
        word = context.get_value_type(types.uint64).as_pointer()
        return builder.load(builder.bitcast(builder.gep(data, [arguments[1]]), word), align=1)

    return types.uint64(text, at), generate


@_intrinsic
def trailing_zeros(_: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(types.boolean, False))

    return types.int64(word), generate


@scanning_kernel
def byte(text: Text, at: int) -> int:
    # An unsigned index spares Numba's test for a negative one.
    return text[uint64(at)]  # type: ignore[no-any-return]


@scanning_kernel
def append_digits(text: Text, at: int, number: uint64) -> tuple[uint64, int]:
    """Append a run of digits to a number, which wraps around if they are too many."""
    while True:
        byte(text, at + 7)  # compiles to nothing, unless bounds checking is on
        word = _load_word(text, at) ^ uint64(0x3030303030303030)
        others = (word | (word + uint64(0x7676767676767676))) & uint64(0x8080808080808080)
        count = trailing_zeros(others) >> 3
        half = uint64(32 - 4 * count)
        word = word << half << half
        word = (word * uint64(2561) >> uint64(8)) & uint64(0x00FF00FF00FF00FF)
        word = (word * uint64(6553601) >> uint64(16)) & uint64(0x0000FFFF0000FFFF)
        number = number * _SHIFTS[uint64(count)] + (word * uint64(42949672960001) >> uint64(32))
        if count < 8:
            return number, at + count
        at += 8


@scanning_kernel
def _leading_digits(text: Text, start: int, stop: int) -> tuple[uint64, int]:
    """The first significant digits of a long number, and how many follow them."""
    number, dropped = uint64(0), 0
    for at in range(start, stop):
        if _ZERO <= byte(text, at) <= _NINE:
            if number < uint64(10 ** (_MOST_DIGITS - 1)):
                number = number * uint64(10) + uint64(byte(text, at) - _ZERO)
            else:
                dropped += 1
    return number, dropped


@scanning_kernel
def _halves(value: float) -> tuple[float, float]:
    spread = value * (2.0**27 + 1)
    high = spread - (spread - value)
    return high, value - high


@scanning_kernel
def _nearest_double(number: uint64, power: int, shortened: bool) -> float:
    """Multiply in twice the precision, by Dekker's method."""
    high = float(number)
    low = float(np.int64(number - uint64(high)))
    scale = _POWERS[power + _MOST_POWER]
    product = high * scale
    (a, b), (c, d) = _halves(high), _halves(scale)
    rest = ((a * c - product) + a * d + b * c) + b * d
    rest += high * _POWER_ERRORS[power + _MOST_POWER] + low * scale
    doubt = product * (1.1e-18 if shortened else 1e-30)
    below, above = product + (rest - doubt), product + (rest + doubt)
    return below if below == above else np.nan


@scanning_kernel
def _nearest_single(number: uint64, power: int, shortened: bool) -> float:
    """Also NaN where float32 would change an integer or overflow."""
    rough = float(number) * _POWERS[uint64(power + _MOST_POWER)]
    below, above = np.float32(rough * (1 - 1e-15)), np.float32(rough * (1 + 1e-15))
    if rough > 2.0**24:
        exact = _nearest_double(number, power, shortened)
        if exact != below and not exact > np.floor(exact):
            return np.nan
    return np.float64(below) if below == above else np.nan


@scanning_kernel
def read_decimal(text: Text, at: int, point: int, double: bool) -> tuple[float, int]:
    """Read a number, and give where it ends. The value is NaN if it is in doubt or no number."""
    negative = byte(text, at) == _MINUS
    start = at + (negative | (byte(text, at) == _PLUS))
    number, at = append_digits(text, start, uint64(0))
    digits, power, dropped = at - start, 0, 0
    if byte(text, at) == point:
        number, stop = append_digits(text, at + 1, number)
        power, at = at + 1 - stop, stop
        digits -= power
    if digits == 0:
        return np.nan, at
    if digits > _MOST_DIGITS:
        number, dropped = _leading_digits(text, start, at)
        power += dropped
    if byte(text, at) == _SMALL_E or byte(text, at) == _CAPITAL_E:
        sign = byte(text, at + 1)
        start = at + 1 + ((sign == _MINUS) | (sign == _PLUS))
        exponent, at = append_digits(text, start, uint64(0))
        if not 0 < at - start < 10:
            return np.nan, at
        power += int(np.int64(exponent)) * (-1 if sign == _MINUS else 1)
    if abs(power) > _MOST_POWER:
        return np.nan, at
    if double:
        value = _nearest_double(number, power, dropped > 0)
    else:
        value = _nearest_single(number, power, dropped > 0)
    return -value if negative else value, at
