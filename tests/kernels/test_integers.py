import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bigex.kernels.integers import GAP, to_integers
from bigex.kernels.tiles import transpose_into


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("from_integers", [False, True])
def test_every_shape_around_a_tile_and_a_strip_fills_its_part_only(dtype, from_integers):
    floats = np.random.default_rng(0).integers(2**24, size=(270, 270)).astype(dtype)
    floats[::3, ::5] = np.nan
    source = np.nan_to_num(floats, nan=GAP).astype(np.int32) if from_integers else floats
    for height, width in itertools.product([*range(1, 19), *range(126, 138), 257], repeat=2):
        found, expected = np.zeros((2, height + 4, width + 5), dtype)
        transpose_into(found[1:-3, 2:-3], source[3 : 3 + width, 1 : 1 + height])
        expected[1:-3, 2:-3] = floats[3 : 3 + width, 1 : 1 + height].T
        assert np.array_equal(found, expected, equal_nan=True)


def test_strided_and_reversed_arrays_are_transposed_too():
    source = np.arange(400.0).reshape(20, 20)
    for part in source[::2, ::2], source[::-2], source[:, ::-1], source.T:
        transpose_into(target := np.empty(part.T.shape), part)
        np.testing.assert_array_equal(target, part.T)


@given(
    st.floats(width=32) | st.integers(2**31 - 200, 2**31 + 200),
    st.integers(0, 99),
    st.sampled_from([np.float32, np.float64]),
)
def test_only_what_comes_back_becomes_an_integer(value, place, dtype):
    floats, integers = np.arange(100, dtype=dtype), np.empty(100, np.int32)
    floats[place] = value
    value, largest = float(floats[place]), to_integers(floats, integers)
    if np.isnan(value) or (value.is_integer() and not np.signbit(value) and value < 2**31):
        assert largest == np.nanmax(floats)
        np.testing.assert_array_equal(np.where(integers == GAP, np.nan, integers), floats)
    else:
        assert largest == -1
