from decimal import Decimal

import numpy as np
import pytest

from bigex.kernels.formatting import format_rows


def spell(values, digits=None):
    [row] = format_rows(values[None], ",", digits)
    return bytes(row).decode().removesuffix("\n").split(",")[1:]


def samples(dtype):
    """Random bits, everyday numbers, and the neighbours of every power of two and of ten."""
    random, limits = np.random.default_rng(0), np.finfo(dtype)
    powers = np.concatenate(
        [
            2.0 ** np.arange(limits.minexp - limits.nmant, limits.maxexp),
            10.0 ** np.arange(-int(np.log10(limits.max)), int(np.log10(limits.max)) + 1),
        ]
    ).astype(dtype)
    values = np.concatenate(
        [
            np.frombuffer(random.bytes(80_000), dtype),
            random.lognormal(0, 4, 5_000).astype(dtype),
            random.lognormal(0, 4, 5_000).round(3).astype(dtype),
            *(np.nextafter(powers, dtype(toward)) for toward in (0, np.inf)),
            powers,
            [limits.max, -limits.max],
        ],
        dtype=dtype,
    )
    return values[np.isfinite(values) & (values != 0)]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_text_reads_back_equal(dtype):
    values = samples(dtype)
    read = np.array([float(text) for text in spell(values)])
    np.testing.assert_array_equal(read.astype(dtype), values)
    whole = values == np.trunc(values)
    np.testing.assert_array_equal(read[whole], values[whole].astype(np.float64))


@pytest.mark.parametrize(("dtype", "largest"), [(np.float32, 2**21), (np.float64, 2**50)])
def test_text_is_as_short_as_numpys(dtype, largest):
    values = samples(dtype)
    values = values[abs(values) < largest]
    assert [Decimal(text) for text in spell(values)] == [Decimal(str(value)) for value in values]


@pytest.mark.parametrize("digits", [1, 4, 15, 17])
def test_a_count_of_digits_matches_printf(digits):
    values = np.concatenate([samples(np.float64), [0.5, 2.5, 0.125, 99995, 9.9996, 12345]])
    values = values[abs(values) < 1e17]
    assert spell(values, digits) == [f"{value:.{digits}g}" for value in values]


def test_special_values():
    values = np.array([0, -0.0, np.nan, -np.nan, np.inf, -np.inf, -7, 16_777_217])
    assert spell(values) == ["0", "0", "NA", "NA", "inf", "-inf", "-7", "16777217"]


def test_the_longest_cells_fit():
    values = np.full((3, 4), -1.2345678901234568e-300)
    assert [bytes(row) for row in format_rows(values, "\t")] == [
        b"\t-1.2345678901234568e-300" * 4 + b"\n"
    ] * 3
