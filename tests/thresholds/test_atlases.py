"""Every layout of an atlas reads back equal, wherever its pieces end and whatever is chosen."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from atlases import LAYOUTS, assert_frame, counts, tiny_pieces
from sweeping import some

import bigex as bx


@pytest.mark.parametrize(
    ("layout", "seed"),
    sorted(
        {*((name, at) for at, name in enumerate(LAYOUTS)), *some(product(LAYOUTS, range(24)), 6)}
    ),
)
def test_random_matrices_read_back(tmp_path, layout, seed):
    random = np.random.default_rng([seed, len(layout)])
    shape = np.exp(random.uniform(0, 3.8, 2)).astype(int)
    frame = counts(*shape, random.choice([0, 0.03, 0.3, 1], p=[0.1, 0.2, 0.5, 0.2]), seed)
    if random.random() < 0.25:
        frame.iloc[-1, -1] = 16_777_217
    kept = [random.random(n) < random.choice([0.1, 0.6, 1]) for n in shape]
    kept[0][random.integers(shape[0])] = kept[1][random.integers(shape[1])] = True
    options, expected = {}, frame
    if seed % 2:
        options = {
            "samples": pd.DataFrame({"id": frame.index, "use": np.where(kept[0], "y", "n")}),
            "where": ["use=y", f"gene={','.join(frame.columns[kept[1]])}"],
        }
        expected = frame.loc[kept[0], kept[1]]
    source = LAYOUTS[layout](tmp_path / "in", frame)
    with tiny_pieces(int(random.integers(8, 90))):
        X = bx.convert(source, tmp_path / "x.zarr", **options)
    assert_frame(X, expected)
    assert X.dtype == "float32" or frame.to_numpy().max() > 2**24
