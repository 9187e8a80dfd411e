import numpy as np
import pandas as pd
import pytest
from converting import assert_matrix, convert, listed
from hypothesis import given, settings
from hypothesis import strategies as st

from bigex import BigexError
from bigex.conversion import repeats
from bigex.formats.text import body

TEXT = "gene,Length,a,a\nx,5,1,2\nx_2,6,3,4\nx,7,5,6\n1-Mar,8,7,8\n"


def test_repeats_are_kept_under_unique_names(tmp_path, caplog):
    X = convert(tmp_path, TEXT)
    assert_matrix(X, [[1, 3, 5, 7], [2, 4, 6, 8]], ["a", "a_2"], ["x", "x_2", "x_2_2", "1-Mar"])
    assert listed(X["original_gene"]) == ["x", "x_2", "x", "1-Mar"]
    assert listed(X["original_sample"]) == ["a", "a"]
    assert "turned into dates: '1-Mar'" in caplog.text


def test_repeats_can_be_an_error(tmp_path):
    with pytest.raises(BigexError, match="repeats 1 sample ids: 'a'"):
        convert(tmp_path, TEXT, duplicates="error")


def merged(frame, how):
    if how in ("first", "drop"):
        return frame[~frame.index.duplicated(keep=how == "first" and how)]
    groups = frame.groupby(level=0, sort=False)
    return groups.sum(min_count=1) if how == "sum" else groups.mean()


@settings(max_examples=16)
@given(
    seed=st.integers(0, 999),
    how=st.sampled_from(["sum", "mean", "first", "drop"]),
    samples_in=st.sampled_from(["rows", "columns"]),
    block=st.integers(1, 300),
)
def test_merging_equals_pandas(tmp_path, monkeypatch, seed, how, samples_in, block):
    monkeypatch.setattr(repeats, "_BLOCK_BYTES", block)
    monkeypatch.setattr(body, "PIECE_BYTES", block)
    random = np.random.default_rng(seed)
    values = np.where(random.random((20, 4)) < 0.3, np.nan, random.integers(0, 99, (20, 4)))
    genes = ["alone", *random.choice(list("pqrstuvw"), 19)]
    frame = pd.DataFrame(values, genes, list("abcd"))
    text = (frame.T if samples_in == "rows" else frame).to_csv(na_rep="NA")
    X = convert(tmp_path, text, duplicates=how, samples_in=samples_in)
    assert_matrix(X, merged(frame, how).T, "abcd", merged(frame, how).index)


def test_a_sum_that_outgrows_float32_is_exact(tmp_path):
    X = convert(tmp_path, "gene,Length,a\nx,5,16777216\ny,6,2\nx,7,1\n", duplicates="sum")
    assert X.values.tolist() == [[16777217, 2]]
    assert listed(X["Length"]) == [None, 6]
