"""``concat`` against pandas."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given, settings
from matrices import seeds
from numpy.testing import assert_array_equal
from stores import matrix, tiny_blocks

import bigex as bx
from bigex.store.chunks import Grid


def cohort(prefix, genes, n=3, seed=0, **coords):
    values = np.random.default_rng(seed).poisson(20, (n, len(genes))).astype("float32")
    ids = {"sample": [f"{prefix}{number}" for number in range(n)], "gene": list(genes)}
    return xr.DataArray(values, ids | coords, ("sample", "gene"))


@pytest.mark.parametrize("join", ["inner", "outer"])
@settings(max_examples=5)
@given(seed=seeds)
def test_any_selection_equals_pandas(join, seed, tmp_path_factory):
    rng, folder = np.random.default_rng(seed), tmp_path_factory.mktemp("cohorts")
    parts = [cohort(p, [f"g{j}" for j in rng.permutation(30)[:24]], 9, seed) for p in "abc"]
    expected = pd.concat([X.to_pandas() for X in parts], join=join)
    assert_array_equal(bx.concat(parts, join=join).to_pandas()[expected.columns], expected)
    with tiny_blocks():
        bx.write(parts[0], folder / "a.zarr")
        merged = bx.concat([bx.open(folder / "a.zarr"), parts[1].chunk(4), parts[2]], join=join)
        assert merged.shape == expected.shape
        for n_samples, n_genes in [(27, expected.shape[1]), (5, 3), (1, 1)]:
            samples, genes = rng.permutation(expected.index), rng.permutation(expected.columns)
            for rows in (samples[:n_samples], np.sort(samples[:n_samples])):
                picked = merged.sel(sample=rows, gene=genes[:n_genes])
                assert_array_equal(picked, expected.loc[rows, genes[:n_genes]])
        assert_array_equal(merged.sel(gene=genes[0]), expected[genes[0]])
        bx.write(merged, folder / "all.zarr")
    xr.testing.assert_equal(bx.open(folder / "all.zarr"), merged)


def test_a_selection_reads_only_its_chunks(tmp_path, monkeypatch):
    a = matrix() * 100
    b = (a + 1).assign_coords(sample="b" + a["sample"])[:, ::-1]
    read, files = [], Grid.files

    def counting(grid, places):
        read.extend(grid.folder.name for _ in places)
        return files(grid, places)

    with tiny_blocks():
        bx.write(a, tmp_path / "a"), bx.write(b, tmp_path / "b")
        monkeypatch.setattr(Grid, "files", counting)
        merged = bx.concat([bx.open(tmp_path / name) for name in "ab"], scale="linear")
        assert not read
        assert_array_equal(merged.isel(sample=[40, 2]).sel(gene=["g5"]), [b[3, [47]], a[2, [5]]])
        assert sorted(read) == ["a", "b"]
        read.clear()
        merged[merged["cohort"] == "cohort_2"].compute()
        assert set(read) == {"b"}


def test_versions_match_and_the_overlap_is_reported(caplog):
    a = cohort("a", ["ENSG01.4", "ENSG02.1", "ENSG02.1_PAR_Y"])
    b = cohort("b", ["ENSG09", "ENSG02.7", "ENSG01.4", "MYC"], seed=1)
    merged = bx.concat({"old": a, "new": b})
    assert list(merged["gene"].values) == ["ENSG01.4", "ENSG02.1"]
    assert_array_equal(merged, np.vstack([a[:, :2], b[:, [2, 1]]]))
    assert list(merged["cohort"].values) == ["old"] * 3 + ["new"] * 3
    overlap = {"shared": 2, "union": 5, "genes": {"old": 3, "new": 4}, "other_version": 1}
    assert merged.attrs["overlap"] == overlap
    assert "share 2 genes, of 3 in old, 4 in new. 1 are matched under another" in caplog.text


def test_every_annotation_is_kept(caplog):
    def along(axis, **columns):
        return {name: (axis, values) for name, values in columns.items()}

    days = pd.to_datetime(["2020-01-02"] * 2)
    a = along("sample", Sex=["F", "M"], age=[30, 40], grade=[1, 2], day=days, cohort=["x", "y"])
    a |= along("gene", symbol=["A", "B"], length=[1, 2])
    b = along("sample", sex=["M", "M"], age=[50.5, np.nan], grade=["2", "high"], ill=[True, False])
    b |= along("gene", symbol=["B", "C"], length=[7, 3])
    merged = bx.concat(
        {"a": cohort("a", "12", 2, **a), "b": cohort("b", "23", 2, **b)}, join="outer"
    )
    found = {
        name: [str(cell).removesuffix(" 00:00:00") for cell in pd.Series(own.values)]
        for name, own in merged.coords.items()
    }
    assert found == {
        "sample": ["a0", "a1", "b0", "b1"],
        "cohort": list("aabb"),
        "Sex": list("FMMM"),
        "age": ["30.0", "40.0", "50.5", "nan"],
        "grade": ["1", "2", "2", "high"],
        "day": ["2020-01-02"] * 2 + ["NaT"] * 2,
        "ill": ["nan", "nan", "True", "False"],
        "earlier_cohort": ["x", "y", "nan", "nan"],
        "gene": list("123"),
        "symbol": list("ABC"),
        "length": list("123"),
        "length_b": ["nan", "7.0", "3.0"],
    }
    assert "b has another 'length' for 1 genes" in caplog.text


@pytest.mark.parametrize(
    ("others", "message"),
    [
        ([cohort("b", "XY")], "cohort_1 has no gene in common.*'A', 'B'.*'X', 'Y'"),
        ([cohort("b", "A"), cohort("c", "B")], "No gene is in all of.*--join outer"),
        (
            [cohort("a", "AB", 2)],
            "2 sample ids occur more than once, in 'cohort_1', 'cohort_2': 'a0'",
        ),
        ([np.log2(cohort("b", "AB"))], "cohort_1 holds counts, and cohort_2 holds log values"),
        ([cohort("b", "AB") * 9.1], "different scales.*linear values.*--scale"),
        ([cohort("b", "ABB")], "cohort_2 has the same gene more than once"),
        ([np.ones((2, 2))], "cohort_2 has no gene ids"),
        (["b.zarr"], "bigex.open opens a store"),
        ([bx.PCA(1).fit_transform(cohort("b", "AB"))], "cohort_2 holds PCA scores"),
    ],
)
def test_what_cannot_be_merged(others, message):
    with pytest.raises(bx.BigexError, match=message):
        bx.concat([cohort("a", "AB"), *others])


def test_genes_that_have_only_numbers_match_only_in_lists_of_one_length(caplog):
    a, b = cohort("a", ["gene_1", "gene_2"]), cohort("b", ["gene_1", "gene_2", "gene_3"])
    with pytest.raises(bx.BigexError, match="no gene in common"):
        bx.concat([a, b])
    bx.concat([a, b[:, :2]])
    assert "matched by position" in caplog.text


def test_align_takes_a_matrix_or_a_list():
    X = cohort("a", ["ENSG01.4", "ENSG02.1", "ENSG03.1"], Symbol=("gene", ["TP53", "MYC", "U6"]))
    other = cohort("b", ["ENSG03.9", "ENSG01"])
    for wanted in (other, other.T, other.to_pandas(), other["gene"], ["U6", "ENSG01"]):
        assert_array_equal(bx.align(X, wanted), X[:, [2, 0]])
    assert list(bx.align(X, ["myc"])["gene"].values) == ["myc"]
    with pytest.raises(bx.BigexError, match=r"Found 1 of the list's 2 genes.*missing: 'EGFR'"):
        bx.align(X, ["MYC", "EGFR"])
    with pytest.raises(bx.BigexError, match=r"bigex\.load_model"):
        bx.align(X, "results/model")
