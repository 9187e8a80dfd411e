"""Conversion on a cluster gives what it gives on threads."""

import gzip

import numpy as np
import pandas as pd
import pytest
from converting import assert_matrix, convert, listed
from distributed import Client, get_task_stream

import bigex as bx

FRAME = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 7)), columns=list("abcdefg"))
FRAME.index = pd.Index([f"g{n}" for n in range(300)], name="gene")


@pytest.fixture(scope="module")
def client():
    options = {"processes": False, "threads_per_worker": 1, "dashboard_address": "127.0.0.1:0"}
    with Client(n_workers=2, **options) as client:
        yield client


def tasks(stream, prefix):
    return [task for task in stream.data if str(task["key"]).strip("('").startswith(prefix)]


@pytest.mark.parametrize("transposed", [False, True])
def test_plain_text_is_split_by_byte_range(client, tmp_path, transposed):
    frame = FRAME.T.rename_axis("sample") if transposed else FRAME
    with get_task_stream(client) as stream:
        X = convert(tmp_path, frame.assign(note="two\nlines").to_csv(), samples=list("uvwxyz!"))
    assert_matrix(X, FRAME.T, FRAME.columns, FRAME.index)
    assert listed(X["label"]) == list("uvwxyz!")
    assert len(tasks(stream, "load")) > 3


def test_a_late_wide_value_and_a_late_fault(client, tmp_path):
    X = convert(tmp_path, FRAME.to_csv() + "z" + ",16777217" * 7)
    np.testing.assert_array_equal(X.values.T, [*FRAME.to_numpy(), [16777217] * 7])
    with pytest.raises(bx.BigexError, match="line 302: expected 7 values"):
        convert(tmp_path, FRAME.to_csv() + "z,1\n")


def test_a_gzip_stream_is_one_task(client, tmp_path, caplog):
    with get_task_stream(client) as stream:
        X = convert(tmp_path, gzip.compress(FRAME.to_csv().encode()))
    assert len(stream.data) == 1
    assert_matrix(X, FRAME.T, FRAME.columns, FRAME.index)
    assert "Read with genes in rows" in caplog.text


@pytest.mark.parametrize("n_in_first", [300, 200])
def test_many_files_are_shared_out(client, tmp_path, n_in_first):
    expected = FRAME.copy()
    expected.iloc[n_in_first:, 0] = np.nan
    for name, column in expected.items():
        column.dropna().to_csv(tmp_path / f"{name}.csv")
    with get_task_stream(client) as stream:
        X = bx.convert(tmp_path / "*.csv", tmp_path / "x.zarr")
    assert_matrix(X, expected.T, FRAME.columns, FRAME.index)
    assert len(tasks(stream, "load")) > 3
