import dask.array as da
import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import bigex as bx
from bigex.stats.scale import decide_scale, find_scale, refuse_logging_twice, require_scale

KINDS = [np.asarray, pd.DataFrame, scipy.sparse.csr_array, lambda x: da.from_array(x, (2, 3))]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("first", "last", "scale"),
    [
        (3, np.nan, "counts"),
        (3, 1e6, "counts"),
        (3, 0.5, "log"),
        (50, -1, "log"),
        (3, -np.inf, "log"),
        (0.5, 51, "linear"),
        (51, 0.5, "linear"),
        (51, -1, "linear"),
    ],
)
def test_one_value_anywhere_settles_the_scale(kind, first, last, scale):
    values = np.ones((7, 5))
    values[0, 0], values[-1, -1] = first, last
    assert find_scale(kind(values)) == scale


def test_a_linear_first_sample_spares_the_rest():
    def first_only(block, block_id=None):
        assert block_id[0] == 0
        return block

    X = da.full((6, 4), 70.5, chunks=(2, 4)).map_blocks(first_only, meta=np.empty((0, 0)))
    assert find_scale(X) == "linear"


def test_estimated_counts_are_counts_until_they_are_changed(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.sf").write_text("Name\tTPM\tNumReads\ng1\t1.5\t70.25\ng2\t2.5\t3.5\n")
    bx.convert(sorted(tmp_path.glob("*.sf")), tmp_path / "x.zarr")
    X = bx.open(tmp_path / "x.zarr")
    assert find_scale(X) == find_scale(X[:1]) == "counts"
    assert find_scale(bx.Log2().transform(X)) == "log"


def test_a_given_scale_wins_and_a_found_one_is_said(caplog):
    assert decide_scale([[0.5]], "linear") == "linear"
    assert decide_scale([[0.5]]) == "log"
    assert caplog.messages == ["The matrix holds log values, as none is above 50."]
    with pytest.raises(bx.BigexError, match="Did you mean 'counts'"):
        find_scale([[1]], "count")


def test_work_on_the_wrong_scale_is_refused():
    with pytest.raises(bx.BigexError, match=r"voom is for counts, but .* linear.*--scale"):
        require_scale("linear", ["counts"], "voom", "Take limma.")
    with pytest.raises(bx.BigexError, match="would log it twice"):
        refuse_logging_twice([bx.Log2()], [[0.5]], "The recipe")
    with pytest.raises(bx.BigexError, match="logs twice"):
        refuse_logging_twice([bx.Log2(), bx.Log2()], [[70]], "The recipe")
    refuse_logging_twice([bx.Log2()], [[0.5]], "The recipe", "linear")
