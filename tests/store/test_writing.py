import json

import dask.array as da
import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from stores import encoded_as, matrix, names_in, stream

import bigex as bx
from bigex.store import chunks, streaming
from bigex.store.writing import write_source

lengths = st.integers(1, 70)


@given(lengths, lengths, st.sampled_from(["sample", "gene"]), st.none() | lengths, st.booleans())
def test_xarray_reads_what_any_stream_wrote(tmp_path, n_samples, n_genes, rows_are, guess, double):
    X = matrix(n_samples, n_genes, dtype="float64" if double else "float32")
    write_source(stream(X, rows_are, n_rows=guess), tmp_path / "x.zarr", overwrite=True)
    for read in (
        xr.open_zarr(tmp_path / "x.zarr", chunks=None).expression,
        bx.open(tmp_path / "x.zarr"),
    ):
        np.testing.assert_array_equal(read.values, X.values, strict=True)
        assert list(read["gene"].values) == list(X["gene"].values)


@given(lengths, lengths, st.booleans())
def test_any_chunking_is_written_right(tmp_path, height, width, transposed):
    X = matrix()
    lazy = X.chunk(sample=height, gene=width + 5)
    bx.write(lazy.T if transposed else lazy, tmp_path / "x.zarr", overwrite=True)
    xr.testing.assert_identical(bx.open(tmp_path / "x.zarr"), X)


@given(st.lists(st.integers(0, 37), max_size=4), st.sampled_from(["sample", "gene"]))
def test_blocks_may_be_sparse(tmp_path, cuts, rows_are):
    X = matrix().where(matrix() > 2, 0)
    X[-1, -1] = np.nan
    blocks = map(
        csr_array, np.split(X.values if rows_are == "sample" else X.values.T, sorted(cuts))
    )
    write_source(stream(X, rows_are, blocks=blocks), tmp_path / "x.zarr", overwrite=True)
    np.testing.assert_array_equal(bx.open(tmp_path / "x.zarr"), X, strict=True)


def test_a_source_may_reuse_its_block(tmp_path):
    X, block = matrix(), np.empty((1, 53), "float32")

    def refill():
        for row in X.values:
            block[:] = row
            yield block

    write_source(stream(X, blocks=refill()), tmp_path / "x.zarr", overwrite=False)
    np.testing.assert_array_equal(bx.open(tmp_path / "x.zarr"), X)


@pytest.mark.parametrize("encoding", ["raw", "counts", "sparse"])
def test_far_more_genes_than_expected_still_give_short_chunks(tmp_path, encoding):
    X = encoded_as(encoding, 40, 400)
    header = write_source(stream(X, "gene", n_rows=8), tmp_path / "x.zarr", overwrite=False)
    assert header.encoding == encoding
    assert header.chunks[0] * 400 * 4 <= 3 * chunks.ROW_BYTES
    assert len(list(tmp_path.glob("x.zarr/expression/c/*/*"))) == header.n_chunks
    np.testing.assert_array_equal(bx.open(tmp_path / "x.zarr"), X)


@pytest.mark.parametrize(
    ("last", "given_as", "stored_as"),
    [
        (16_777_217, "int64", "float64"),
        (-16_777_217, "float64", "float64"),
        (2**32 - 1, "uint32", "float64"),
        (1e39, "float64", "float64"),
        (16_777_218, "int64", "float32"),
        (np.inf, "float64", "float32"),
        (np.nan, "float64", "float32"),
        (1, "bool", "float32"),
    ],
)
def test_float64_is_used_only_where_needed(tmp_path, last, given_as, stored_as):
    X = matrix(dtype=given_as)
    X[-1, -1] = last
    bx.write(X, tmp_path / "x.zarr")
    read = bx.open(tmp_path / "x.zarr").values
    np.testing.assert_array_equal(read, X.values.astype(stored_as), strict=True)


def test_an_integer_that_no_float_holds_is_refused(tmp_path):
    with pytest.raises(bx.BigexError, match="9007199254740993 is too large"):
        bx.write(xr.full_like(matrix(), 2**53 + 1, "int64"), tmp_path / "x.zarr")
    assert names_in(tmp_path) == []


def test_scores_keep_their_dims(tmp_path):
    scores = matrix(9, 3).drop_vars("length").rename(gene="component")
    bx.write(scores, tmp_path / "x.zarr")
    xr.testing.assert_identical(bx.open(tmp_path / "x.zarr"), scores)


def test_a_filtered_view_can_replace_its_own_source(store):
    X = bx.open(store)
    bx.write(X.isel(sample=slice(3, None, 2), gene=[9, 2, 30]), store, overwrite=True)
    xr.testing.assert_identical(bx.open(store), matrix()[3::2, [9, 2, 30]])


def test_a_matrix_past_the_limit_is_refused_unread(tmp_path):
    huge = da.empty((streaming.LONGEST_AXIS + 1, 10**6), chunks=(-1, -1))
    with pytest.raises(bx.BigexError, match="more than 10,000,000 samples"):
        bx.write(xr.DataArray(huge, dims=("sample", "gene")), tmp_path / "x.zarr")


def test_an_endless_stream_is_stopped_at_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(streaming, "LONGEST_AXIS", 100)
    X = matrix()
    endless = (X.values for _ in iter(int, 1))
    with pytest.raises(bx.BigexError, match="more than 100 samples"):
        write_source(stream(X, blocks=endless), tmp_path / "x.zarr", overwrite=False)
    assert names_in(tmp_path) == []


@pytest.mark.parametrize(("n_rows", "message"), [(0, "no samples"), (5, "5 samples but 37")])
def test_values_and_ids_must_agree(tmp_path, n_rows, message):
    source = stream(matrix(), blocks=iter([matrix().values[:n_rows]]))
    with pytest.raises(bx.BigexError, match=message):
        write_source(source, tmp_path / "x.zarr", overwrite=False)


def test_no_credential_of_a_source_is_recorded(tmp_path):
    source = stream(matrix())
    source.origin = {"sources": ["https://ada:hunter2@example.org/x.gct?token=hunter3"]}
    write_source(source, tmp_path / "x.zarr", overwrite=False)
    attributes = json.loads((tmp_path / "x.zarr/zarr.json").read_bytes())["attributes"]
    assert attributes["bigex"]["origin"]["sources"] == ["https://example.org/x.gct"]
