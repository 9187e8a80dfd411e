"""``aggregate`` and ``correlate`` against pandas."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from matrices import Counted, chunked_at_random, expression, labelled, seeds
from numpy.testing import assert_allclose, assert_array_equal

import bigex as bx
from bigex.engine import budget

HOWS = ["mean", "sum", "median", "var", "count"]


def cohort(values, rng):
    def drawn(choices, size):
        return rng.choice(np.array(choices, object), size)

    n, d = values.shape
    return labelled(values).assign_coords(
        tissue=("sample", drawn(["lung", "skin", "liver", np.nan], n)),
        dose=("sample", rng.integers(1, 12, n)),
        symbol=("gene", drawn([*"ABCDEFGHIJKL", np.nan], d)),
    )


@pytest.mark.parametrize("how", HOWS)
@settings(max_examples=4)
@given(seed=seeds)
def test_aggregate_equals_pandas(how, seed):
    rng = np.random.default_rng(seed)
    values = expression(rng, missing=rng.choice([0, 0.3]))
    lazy = cohort(chunked_at_random(values, rng), rng)
    frame = pd.DataFrame(values)
    for X in (lazy, lazy.compute(), lazy.copy(data=np.asfortranarray(values)).T):
        for by in (["tissue"], ["dose", "tissue"]):
            expected = frame.groupby([X[name].values for name in by]).agg(how)
            result = bx.aggregate(X, by, how)
            assert_allclose(result, expected, atol=1e-12)
            assert_array_equal(result["tissue"], expected.index.get_level_values(-1))
        expected = frame.T.groupby(X["symbol"].values).agg(how).T
        assert_allclose(result := bx.aggregate(X, "symbol", how), expected, atol=1e-12)
        assert_array_equal(result["gene"], expected.columns)


@pytest.mark.parametrize("n_groups", range(1, 14, 2))
@pytest.mark.parametrize("how", ["mean", "var", "median"])
def test_one_lazy_pass_by_samples_or_by_genes(how, n_groups, monkeypatch):
    """The band here holds the sums of 10 groups, or the moments of 3."""
    monkeypatch.setattr(budget, "LARGEST_BAND", 12 * 10 * 30)
    source, groups = Counted(expression(np.random.default_rng(0)), 5), np.arange(40) % n_groups
    result = bx.aggregate(source.X.assign_coords(group=("sample", groups)), "group", how)
    assert source.passes == 0
    assert_allclose(result.values, pd.DataFrame(source.values).groupby(groups).agg(how))
    assert source.passes == 1


def test_groups_keep_what_their_members_share(caplog):
    X = labelled(np.ones((5, 2))).assign_coords(
        donor=("sample", [2, 2, 10, 10, np.nan]),
        cell=("sample", list("TTTBB")),
        sex=("sample", list("FFMMF")),
        depth=("sample", np.arange(5)),
        length=("gene", [5, 6]),
    )
    bulk = bx.aggregate(X, ["donor", "cell"], "sum")
    assert {name: own.values.tolist() for name, own in bulk.coords.items()} == {
        "sample": ["2_T", "10_B", "10_T"],
        "donor": [2, 10, 10],
        "cell": list("TBT"),
        "sex": list("FMM"),
        "n_samples": [2, 1, 1],
        "gene": ["g0", "g1"],
        "length": [5, 6],
    }
    assert "Left out 1 of 5 samples, which have no donor or no cell" in caplog.text


def test_a_frame_is_grouped_by_its_index_or_its_repeated_columns():
    frame = pd.DataFrame(np.arange(9).reshape(3, 3), pd.Index([*"aba"], name="tissue"), [*"XYY"])
    assert_array_equal(bx.aggregate(frame, "tissue"), frame.groupby("tissue").mean())
    assert_array_equal(bx.aggregate(frame, "gene"), frame.T.groupby(level=0).mean().T)


def test_sums_of_counts_stay_exact():
    X = labelled(np.float32([[2**24], [1]])).assign_coords(donor=("sample", ["a", "a"]))
    assert bx.aggregate(X, "donor", "sum").values.item() == 2**24 + 1


@pytest.mark.parametrize("name", ["out.zarr", "out.tsv"])
def test_results_are_written_as_they_are(name, tmp_path):
    rng = np.random.default_rng(0)
    X = cohort(expression(rng), rng)
    results = [bx.aggregate(X, by, how) for by in ("tissue", "symbol") for how in ("sum", "median")]
    for result in [*results, bx.correlate(X, ["g3", "g1"])]:
        bx.write(result, path := tmp_path / name, overwrite=True)
        read = (
            bx.open(path).to_pandas()
            if path.is_dir()
            else pd.read_csv(path, sep="\t", index_col=0).T
        )
        assert list(read.index) == list(result[result.dims[0]].values)
        assert_allclose(read[result["gene"].values], result, rtol=1e-6)


@pytest.mark.parametrize(
    ("by", "how", "message"),
    [
        ("tisue", "mean", "column 'tisue'. Did you mean 'tissue'"),
        ("tissue", "medain", "Did you mean 'median'"),
        (["tissue", "symbol"], "mean", "Aggregate twice"),
        ([], "mean", "must name one or several"),
        ("blank", "mean", "no groups"),
        (["left", "right"], "mean", "would share the id 'a_b_c'"),
        ("tissue", "var", "'g1' is inf in sample 's0'"),
        ("symbol", "var", "'g1' is inf in sample 's0'"),
    ],
)
def test_what_cannot_be_aggregated(by, how, message):
    X = labelled(np.array([[1, np.inf], [2, 3]])).assign_coords(
        tissue=("sample", ["a", "a"]),
        blank=("sample", [np.nan] * 2),
        left=("sample", ["a_b", "a"]),
        right=("sample", ["c", "b_c"]),
        symbol=("gene", ["A", "A"]),
    )
    with pytest.raises(bx.BigexError, match=message):
        bx.aggregate(X, by, how).compute()


@pytest.mark.parametrize("method", ["pearson", "spearman"])
@settings(max_examples=8)
@given(seed=seeds)
def test_correlate_equals_pandas(method, seed):
    rng = np.random.default_rng(seed)
    values = expression(rng, rng.integers(2, 50), missing=rng.choice([0, 0.02, 0.5]))
    values[:, 4], values[:, 5] = 0.25, np.nan
    expected = pd.DataFrame(values).corr(method).iloc[[7, 2, 4]]
    lazy = labelled(chunked_at_random(values + rng.choice([0, 1e6]), rng))
    for X in (lazy, lazy.compute()):
        result = bx.correlate(X, ["g7", "g2", "g4"], method=method)
        assert result.dims == ("query", "gene")
        assert_allclose(result, expected, atol=1e-10)


def test_genes_are_named_by_id_or_symbol():
    ids = ["ENSG01.4", "ENSG02.1", "ENSG03.1", "MYC|4609"]
    X = labelled(expression(np.random.default_rng(0), d=4)).assign_coords(
        gene=ids, Description=("gene", np.array(["TP53", "U6", "U6", np.nan], object))
    )
    result = bx.correlate(X, names := ["tp53", "ENSG03", "MYC"])
    assert list(result["query"].values) == names
    assert_array_equal(result, bx.correlate(X, [ids[0], *ids[2:]]))
    with pytest.raises(bx.BigexError, match=r"'U6' stands for 2 genes: 'ENSG02\.1', 'ENSG03\.1'"):
        bx.correlate(X, "U6")
    with pytest.raises(bx.BigexError, match=r"no gene called 'TP54'\. Did you mean 'TP53'"):
        bx.correlate(X, "TP54")
    with pytest.raises(bx.BigexError, match="bigex annotate --genes"):
        bx.correlate(X.drop_vars("Description"), "TP53")
    with pytest.raises(bx.BigexError, match="Did you mean 'spearman'"):
        bx.correlate(X, "TP53", method="Spearmann")


@pytest.mark.parametrize(
    ("values", "how"), [([2.5, 7], "sum"), ([2.5, 7], "mean"), ([2.5, 70], "sum")]
)
def test_a_sum_of_logs_is_pointed_out(values, how, tmp_path, caplog):
    X = labelled(np.array([values] * 2)).assign_coords(donor=("sample", ["a", "a"]))
    bx.write(X, tmp_path / "x.zarr")
    bx.aggregate(bx.open(tmp_path / "x.zarr"), "donor", how)
    assert ("no total of expression" in caplog.text) == (how == "sum" and max(values) < 50)


@pytest.mark.parametrize(
    ("by", "how", "scale"),
    [
        ("donor", "sum", "counts"),
        ("symbol", "sum", "counts"),
        ("symbol", "mean", "counts"),
        ("donor", "mean", "linear"),
        ("donor", "median", "linear"),
    ],
)
def test_summaries_of_estimated_counts_know_their_scale(tmp_path, by, how, scale, caplog):
    """No value is above 50, so the values alone would pass for logarithms."""
    reads = np.random.default_rng(0).uniform(8, 20, (8, 30)).round(2)
    for n, own in enumerate(reads):
        pd.DataFrame({"Name": [f"t{at}" for at in range(30)], "NumReads": own}).to_csv(
            tmp_path / f"s{n}.sf", sep="\t", index=False
        )
    X = bx.convert(sorted(tmp_path.glob("*.sf")), tmp_path / "x.zarr").assign_coords(
        donor=("sample", list("aabbccdd")),
        status=("sample", list("xxxxyyyy")),
        symbol=("gene", [f"G{at // 2}" for at in range(30)]),
    )
    result = bx.aggregate(X, by, how)
    assert ("normalize first" in caplog.text) == (scale == "linear")
    bx.write(result, tmp_path / "summed.zarr")
    for kind in (result, result[:, 1:], bx.open(tmp_path / "summed.zarr")):
        facts = bx.differential_expression(kind, "status", groups="none").attrs
        assert (facts["scale"], facts["method"] == "voom") == (scale, scale == "counts")
