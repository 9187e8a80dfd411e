import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from stores import matrix, stream

import bigex as bx
from bigex.store.entries import Entries
from bigex.store.parallel import load_lazily
from bigex.store.writing import write_source

forwards = st.builds(slice, st.integers(0, 12), st.integers(0, 30), st.integers(1, 4))


def untidy(seed, shape, dtype):
    """Entries in any order, some of them repeated or zero, and some rows empty."""
    random = np.random.default_rng(seed)
    ends = np.cumsum([0, *random.integers(0, 12, shape[0])])
    parts = random.integers(0, 9, ends[-1]).astype(dtype), random.integers(0, shape[1], ends[-1])
    return csr_array((*parts, ends), shape)


@given(st.integers(0, 99), forwards, forwards)
def test_any_rectangle_equals_scipys(seed, rows, columns):
    block = untidy(seed, (19, 23), "float32")
    indices = block.indices.copy()
    found = np.asarray(Entries.of(block)[rows, columns])
    np.testing.assert_array_equal(found, block.toarray()[rows, columns], strict=True)
    np.testing.assert_array_equal(block.indices, indices)


@pytest.mark.parametrize("rows_are", ["sample", "gene"])
@pytest.mark.parametrize(("last", "stored_as"), [(7, "float32"), (2**24 + 1, "float64")])
def test_sparse_bands_of_integers_keep_their_digits(tmp_path, rows_are, last, stored_as):
    block = untidy(0, (37, 37), "int64")
    block.data[-1] += last - block.toarray()[-1, block.indices[-1]]
    bands = load_lazily(lambda rows: lambda: block[rows], block.shape, block.dtype, rows_are)
    write_source(
        stream(matrix(37, 37), rows_are, blocks=bands), tmp_path / "x.zarr", overwrite=False
    )
    expected = block.toarray() if rows_are == "sample" else block.toarray().T
    np.testing.assert_array_equal(
        bx.open(tmp_path / "x.zarr"), expected.astype(stored_as), strict=True
    )


def test_a_stream_may_reuse_a_sparse_block_and_mix_in_dense_ones(tmp_path):
    X, block = matrix(), csr_array(np.ones((1, 53), "float32"))

    def refill():
        for number, row in enumerate(X.values):
            block.data[:] = row
            yield block if number % 5 < 4 else row[None]

    write_source(stream(X, blocks=refill()), tmp_path / "x.zarr", overwrite=False)
    np.testing.assert_array_equal(bx.open(tmp_path / "x.zarr"), X)
