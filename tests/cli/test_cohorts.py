"""Merging, selecting, annotating, aggregating and correcting, from the shell."""

import io
import json
import shlex

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from click.testing import CliRunner
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import bigex as bx
from bigex.cli import main

X = bx.simulate(96, 120, random_state=0, counts=True).compute()
X = X.assign_coords(
    site=("sample", np.array(["north", "south"], object)[np.arange(96) % 2]),
    status=("sample", np.array(["case", "control"], object)[np.arange(96) // 2 % 2]),
    symbol=("gene", np.array([f"SYM{n // 2}" for n in range(120)], object)),
)


@pytest.fixture(autouse=True)
def _beside_a_store(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    bx.write(X, "x.zarr")


def shell(words):
    result = CliRunner().invoke(main, shlex.split(words))
    assert result.exit_code == 0, result.output or result.exception
    return result.stdout


def refusal(words):
    result = CliRunner().invoke(main, shlex.split(words))
    assert isinstance(result.exception, SystemExit), result.exception
    return result.output


def table(source):
    return pd.read_csv(source, sep="\t", index_col=0)


@pytest.mark.parametrize(("a", "b"), [("a.zarr", "b"), ("a.tsv", "b.gct.gz"), ("a.csv", "b.zarr")])
def test_convert_merges_stores_and_files(a, b, tmp_path):
    bx.write(X[:5, :100], a), bx.write(X[5:9, :19:-1], b)
    X["status"].to_series()[::-1].rename("more").to_csv("more.csv")
    shell(f"convert {a} {b} both.zarr --samples more.csv --scratch {tmp_path}")
    both = bx.open("both.zarr")
    assert_array_equal(both, X[:9, 20:100])
    assert "".join(both["cohort"].values) == "aaaaabbbb"
    assert_array_equal(both["more"], X["status"][:9])
    assert not list(tmp_path.glob("*bigex-scratch*"))
    shell(f"convert {a} {b} all.tsv --join outer --where cohort=b")
    assert table("all.tsv").isna().sum().tolist() == [20] * 4


def test_convert_takes_part_of_a_file_by_its_table():
    bx.write(X, "x.tsv")
    X["site"].to_series().to_csv("sites.csv")
    shell("convert x.tsv y.zarr --samples sites.csv --where site=south")
    assert_array_equal(bx.open("y.zarr"), X[1::2])


def test_files_of_one_sample_are_still_samples(tmp_path):
    for name in "abc":
        (tmp_path / f"{name}.tsv").write_text("gene\tcount\nTP53\t3\nMYC\t5\n")
        (tmp_path / f"{name}.txt").write_text("gene\tplus\tminus\nTP53\t3\t1\nMYC\t5\t2\n")
    shell("convert a.tsv b.tsv c.tsv y.zarr")
    assert list(bx.open("y.zarr")["sample"].values) == list("abc")
    assert "--value-column" in refusal("convert a.txt b.txt c.txt z.zarr")


def test_what_convert_cannot_merge():
    bx.write(np.log2(X[:5] + 1).assign_coords(sample=list("abcde")), "logged.zarr")
    bx.write(X, "again/x.zarr")
    assert "x holds counts, and logged holds log" in refusal("convert x.zarr logged.zarr y.zarr")
    assert "'x.zarr', 'again/x.zarr'" in refusal("convert x.zarr again/x.zarr y.zarr")
    assert "given twice" in refusal("convert x.zarr x.zarr y.zarr")
    assert "for merging" in refusal("convert x.zarr y.zarr --join outer")
    shell("convert x.zarr logged.zarr y.zarr --scale linear")
    with pytest.raises(bx.BigexError, match=r"x\.zarr is a store.*bigex\.concat"):
        bx.convert(["x.zarr", "logged.zarr"], "z.zarr")


@pytest.mark.parametrize(
    "text",
    [
        "SYM3\n{last}\nNOPE\n",
        "gene\r\nsym3\r\n\r\n{last}\r\n",
        "SYM3,{last}\n",
        "score,Gene Symbol\n3,SYM3\n4,{last}\n",
        "# my panel\nSYM3\t0.5\n{last}\t0.7\n",
    ],
)
def test_keep_genes_takes_a_list_as_people_save_it(text, tmp_path):
    (tmp_path / "genes.txt").write_text(text.format(last=X["gene"].values[-1]))
    shell("convert x.zarr x.zarr --overwrite --keep-genes genes.txt --where site=south")
    xr.testing.assert_equal(bx.open("x.zarr"), X[1::2, [6, 7, 119]])


def test_keep_genes_takes_a_store_and_refuses_a_list_of_strangers(tmp_path):
    bx.write(X[:2, [9, 4]], "other.zarr")
    listed = table(io.StringIO(shell("info x.zarr --genes --keep-genes other.zarr")))
    assert listed["symbol"].tolist() == ["SYM2", "SYM4"]
    (tmp_path / "genes.txt").write_text("SIM33\n")
    assert "Did you mean 'SYM33'" in refusal("info x.zarr --genes --keep-genes genes.txt")


def test_a_table_from_info_goes_back_through_annotate():
    samples = table(io.StringIO(shell("info x.zarr --samples")))
    assert_array_equal(samples.index, X["sample"])
    assert_array_equal(samples["site"], X["site"])
    samples.assign(RIN=np.arange(96) / 10, site="west")[::-1].to_csv("samples.csv")
    shell("annotate x.zarr --samples samples.csv --drop symbol")
    assert "intact" in shell("verify x.zarr")
    chosen = table(io.StringIO(shell("info x.zarr --samples --where 'RIN>9.3'")))
    assert chosen[["site", "RIN"]].to_numpy().tolist() == [["west", 9.4], ["west", 9.5]]
    assert json.loads(shell("info x.zarr --json --where 'RIN<1'"))["selected"] == [10, 120]


def test_aggregate():
    shell("aggregate x.zarr medians.tsv --by site,status --how median --where status=case")
    expected = X[X["status"] == "case"].groupby("site").median().to_pandas().T.add_suffix("_case")
    pd.testing.assert_frame_equal(
        table("medians.tsv"),
        expected,
        check_names=False,
        check_dtype=False,
        check_index_type=False,
        check_column_type=False,
    )
    shell("aggregate x.zarr genes.zarr --by symbol --how sum")
    assert_array_equal(bx.open("genes.zarr").sel(gene="SYM3"), X[:, 6] + X[:, 7])


def test_every_command_that_reads_a_store_selects():
    takers = {
        name
        for name, command in main.commands.items()
        if {"where", "keep_genes"} <= {p.name for p in command.params}
    }
    assert set(main.commands) - takers == {"annotate", "demo", "verify"}
    bx.write(X[::2, 20:], "north.zarr")
    for words, result in [
        ("classify {} --label status --no-report --cv 2 --out {}", "/predictions.tsv"),
        ("predict whole-classify/model {} --out {}.tsv", ".tsv"),
        ("transform {} {}.tsv --recipe log2", ".tsv"),
    ]:
        whole, part = (f"{name}-{words.split()[0]}" for name in ("whole", "part"))
        shell(words.format("north.zarr", whole))
        shell(words.format("x.zarr --where site=north --keep-genes north.zarr", part))
        pd.testing.assert_frame_equal(table(part + result), table(whole + result), rtol=1e-4)
    shell("compare x.zarr --by status --where site=north --keep-genes north.zarr --out part.tsv")
    whole = bx.differential_expression(X[::2], "status", genes=X["gene"][20:])
    assert_allclose(table("part.tsv")["statistic"], whole["statistic"], rtol=1e-4)


def test_batch_puts_combat_between_normalizing_and_scaling():
    shell("transform x.zarr y.zarr --recipe log2 --batch site --keep status")
    expected = bx.ComBat("site", keep="status").fit_transform(bx.Log2().transform(X))
    assert_allclose(bx.open("y.zarr"), expected, atol=1e-5)
    shell("classify x.zarr --label status --batch site --recipe rnaseq --cv 2 --no-report --out r")
    steps = [type(step).__name__ for _, step in bx.load_model("r/model").steps]
    assert steps[2:6] == ["Log2", "QuantileNormalizer", "ComBat", "VarianceFilter"]
    shell(f"predict r/model x.zarr --where sample={X['sample'].values[3]} --out one.tsv")
    assert len(table("one.tsv")) == 1


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("transform x.zarr y.zarr --recipe none --batch site", "ComBat is for log values"),
        ("transform x.zarr y.zarr --recipe log2 --batch stie", "Did you mean 'site'"),
        ("transform x.zarr y.zarr --recipe log2 --keep site", "needs --batch"),
        ("transform x.zarr y.zarr --recipe log2 --batch tissue --keep family", "confounded"),
        ("classify x.zarr --label site --batch site --out r", "confounded with the label"),
        ("classify x.zarr --label family --batch tissue --out r", "confounded with the label"),
        ("classify x.zarr --label status --recipe eqtl --out r", "InverseNormal ranks"),
    ],
)
def test_a_correction_that_would_mislead(words, message):
    assert message in refusal(words)


@pytest.mark.parametrize(
    "step",
    [
        'name = "ComBat", batch = "site", keep = ["status"]',
        'name = "RegressOut", columns = ["site"], keep = "status"',
        'name = "RegressOut", columns = "status"',
        'name = "SmoothQuantileNormalizer", by = "status"',
    ],
)
def test_no_step_sees_the_label_by_a_side_door(step, tmp_path):
    (tmp_path / "r.toml").write_text(f'steps = [{{ name = "Log2" }}, {{ {step} }}]')
    shell("transform x.zarr y.zarr --recipe r.toml")
    assert "label" in refusal("classify x.zarr --label status --recipe r.toml --out r")


def test_the_recipe_eqtl():
    shell("transform x.zarr y.zarr --recipe eqtl")
    normalized = bx.TMM().fit_transform(bx.ExpressionFilter().fit_transform(X))
    expected = stats.norm.ppf(stats.rankdata(normalized, axis=0) / 97)
    assert_allclose(bx.open("y.zarr"), expected, atol=1e-5)


@pytest.mark.slow
def test_montgomery_and_pickrell_are_merged_corrected_and_classified(data):
    a, b = (data / "cohorts" / name for name in ("montgomery", "pickrell"))
    tables = f"--samples {a}.samples.tsv --samples {b}.samples.tsv"
    shell(f"convert {a}.tsv.gz {b}.tsv.gz both.zarr {tables}")
    both = bx.open("both.zarr")
    assert both.shape == (129, 52_580)
    assert_array_equal(both["cohort"], both["study"].str.lower())
    shell("classify both.zarr --label gender --batch study --no-report --out r")
    predictions = table("r/predictions.tsv")
    assert (predictions["label"] == predictions["predicted"]).mean() > 0.8  # the majority is 0.57


def test_chosen_genes_are_normalized_by_all(tmp_path):
    (tmp_path / "genes.txt").write_text("\n".join(f"SYM{n}" for n in range(10)))
    shell("transform x.zarr whole.zarr --recipe tmm")
    shell("transform x.zarr panel.zarr --recipe tmm --keep-genes genes.txt")
    panel = bx.open("panel.zarr")
    assert 0 < panel.shape[1] <= 20
    assert_array_equal(panel, bx.open("whole.zarr").sel(gene=panel["gene"]))


def test_several_gene_sets_are_refused(tmp_path):
    (tmp_path / "sets.gmt").write_text("one\tna\tSYM1\tSYM2\ntwo\tna\tSYM3\tSYM4\n")
    assert "several gene sets" in refusal("info x.zarr --genes --keep-genes sets.gmt")


def test_transform_and_compare_take_the_recipe_auto():
    shell("transform x.zarr auto.zarr --recipe auto")
    shell("transform x.zarr named.zarr --recipe rnaseq")
    assert_allclose(bx.open("auto.zarr"), bx.open("named.zarr"), atol=1e-6)
    compare = "compare x.zarr --by status --overwrite --out de.tsv"
    assert shell(f"{compare} --recipe auto") == shell(compare)


def test_the_given_scale_reaches_combat():
    shell("transform x.zarr y.zarr --recipe none --batch site --scale log")
    assert_allclose(bx.open("y.zarr"), bx.ComBat("site", scale="log").fit_transform(X), rtol=1e-4)


def test_combat_remarks_once_and_not_in_every_fold(caplog):
    bx.write(X.where(X["gene"] != X["gene"][0], 0), "flat.zarr")
    shell("classify flat.zarr --label status --batch site --recipe log2 --cv 3 --no-report --out r")
    assert caplog.text.count("ComBat leaves") == 1


def test_logged_counts_need_a_recipe_that_normalizes():
    shell("transform x.zarr logged.zarr --recipe log2")
    compare = "compare logged.zarr --by status --out de.tsv --recipe"
    assert "log2(count + 1), and the recipe 'none' does not normalize" in refusal(f"{compare} none")
    shell(f"{compare} logged")
