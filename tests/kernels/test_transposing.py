import numpy as np
import pytest
from numpy.testing import assert_array_equal

from bigex.kernels import transposing


@pytest.mark.parametrize("dtype", ["f4", "f8", ">f4", "i4", "u2"])
def test_any_view_becomes_contiguous_on_both_sides_of_the_tiled_size(dtype, monkeypatch):
    monkeypatch.setattr(transposing, "LEAST_TILED", 600)
    whole = np.random.default_rng(0).integers(2**15, size=(40, 150)).astype(dtype)
    whole[0, 0] = np.iinfo(dtype).min if whole.dtype.kind in "iu" else np.nan
    for height in range(1, 20):
        for width in (1, 7, 8, 9, 17, 129, 150):
            part = whole[:height, :width]
            for view in (part, part.T, part[::-1].T, part[:, ::2].T):
                result = transposing.contiguous(view)
                assert result.flags.c_contiguous
                assert_array_equal(result, view, strict=True)
