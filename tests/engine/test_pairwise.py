import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from bigex.engine.pairwise import TILE_ROWS, pairwise
from bigex.engine.staging import stage


class Pairs:
    """Gives each row's number, its sum of products, and the most pairs that it was shown."""

    def __init__(self, band, numbers):
        self.band, self.numbers, self.sums, self.most = band, numbers, 0, 0

    def update(self, tile, rows, pass_):
        self.sums += self.band @ tile.sum(0)
        self.most = max(self.most, len(self.band) * len(tile))

    def result(self):
        return np.column_stack([self.numbers, self.sums, np.full(len(self.band), self.most)])


@pytest.mark.parametrize("lazy", [False, True])
def test_tall_bands_meet_a_tile_at_a_time(lazy):
    values = np.random.default_rng(0).integers(9, size=(5000, 3)).astype(float)
    x = da.from_array(values, chunks=(3000, -1)) if lazy else values
    numbers, sums, most = np.asarray(pairwise(Pairs, x, np.arange(5000), over=stage(x), width=3)).T
    assert_array_equal(numbers, np.arange(5000))
    assert_array_equal(sums, values @ values.sum(0))
    assert most.max() <= TILE_ROWS**2
