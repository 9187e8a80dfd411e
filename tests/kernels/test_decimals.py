import math
from decimal import Decimal, localcontext
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bigex.formats.request import StartOver
from bigex.formats.text.body import Grammar, parse
from bigex.formats.text.numbers import Notation
from bigex.kernels.decimals import PADDING, read_decimal

SIGN = st.sampled_from(["", "-", "+"])
DIGITS = st.builds(str.zfill, st.integers(0, 10**24).map(str), st.integers(0, 25))
MANTISSA = st.builds(str.format, st.sampled_from(["{}", "{}.", ".{}", "{:.3}.{}"]), DIGITS, DIGITS)
EXPONENT = st.sampled_from(["", "", "e{}{}", "E{}{:03}"])
SPELLINGS = st.builds(
    "{}{}{}".format, SIGN, MANTISSA, st.builds(str.format, EXPONENT, SIGN, st.integers(0, 400))
)


def parsed(cells, dtype):
    kinds = np.zeros(len(cells), np.uint8)
    piece = parse(["\t".join(cells).encode()], Grammar("\t", Notation(), kinds, None, dtype=dtype))
    return None if piece.fault else piece.values[0]


def nearest_single(text):
    """By exact arithmetic, with ties to the even neighbour."""
    guess = np.float32(float(text))
    near = [guess, *np.nextafter(guess, np.float32([-np.inf, np.inf]))]
    return min(near, key=lambda x: (abs(Fraction(float(x)) - Fraction(text)), x.view("u4") & 1))


@settings(max_examples=300)
@given(SPELLINGS)
def test_every_spelling_gives_what_float_gives(text):
    expected = float(text)
    if math.isinf(expected):
        assert parsed([text, text], "float64") is None
        return
    assert parsed([text, text], "float64").tobytes() == np.float64([expected] * 2).tobytes()
    if abs(expected) > 3.5e38 or (expected % 1 == 0 and float(np.float32(expected)) != expected):
        with pytest.raises(StartOver):
            parsed([text, text], "float32")
    else:
        assert parsed([text, text], "float32").tolist() == [nearest_single(text)] * 2


@pytest.mark.parametrize("style", ["{!r}", "{:.15g}", "{:.17e}", "{:.3E}", "{:.25g}", "{:.12f}"])
def test_many_random_values_in_float64(style):
    random = np.random.default_rng(0)
    values = random.normal(size=20_000) * 10.0 ** random.integers(-320, 300, 20_000)
    values[::2] = np.exp(random.normal(0, 6, 10_000))
    cells = [style.format(value) for value in values.tolist()]
    np.testing.assert_array_equal(parsed(cells, "float64"), list(map(float, cells)))


def test_text_next_to_a_float32_tie_is_not_rounded_twice():
    low = np.float32(10.0 ** np.random.default_rng(0).uniform(-44, 6, 300))
    high = np.nextafter(low, np.float32(np.inf))
    with localcontext(prec=200):
        ties = [(Decimal(float(a)) + Decimal(float(b))) / 2 for a, b in zip(low, high, strict=True)]
        cells = [str(tie * (1 + step * Decimal("1e-24"))) for tie in ties for step in (-1, 0, 1)]
    cells += [f"{tie:.15e}" for tie in ties]
    expected = [nearest_single(cell) for cell in cells]
    np.testing.assert_array_equal(parsed(cells, "float32"), expected)
    assert (np.float32(list(map(float, cells))) != expected).sum() > 250


@pytest.mark.parametrize(
    "text", ["9007199254740993", "9007199254740993.0000001", "2.2e-308", "1e23"]
)
def test_float64_ties_and_extremes(text):
    assert parsed([text], "float64")[0] == float(text)


@pytest.mark.parametrize(
    "text",
    ["-", ".", "e5", "1e", "1e+", "1.2.3", "--1", "0x10", "1_000", "1 2", "1f", "5%", "1e999"],
)
def test_other_text_is_no_number(text):
    assert parsed(["1", text, "1"], "float32") is None


@pytest.mark.parametrize("double", [False, True])
def test_the_kernel_settles_ordinary_numbers_itself(double):
    values = np.exp(np.random.default_rng(0).normal(0, 3, 500)).tolist()
    for cell in (f"{value:{style}}" for value in values for style in (".15g", ".17g", ".3e")):
        text = np.frombuffer(cell.encode() + PADDING, np.uint8)
        value, end = read_decimal(text, 0, ord("."), double)
        assert (value, end) == (float(cell) if double else float(np.float32(cell)), len(cell))
