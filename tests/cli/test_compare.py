import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from matrices import labelled
from numpy.testing import assert_allclose
from scipy.stats import false_discovery_control
from sklearn.pipeline import make_pipeline

import bigex as bx
from bigex.cli import main


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    X = bx.simulate(64, 300, random_state=0, counts=True)
    status = np.array(["tumour", "normal", "=other", np.nan], dtype=object)[np.arange(64) % 4]
    path = tmp_path_factory.mktemp("compare") / "counts.zarr"
    bx.write(X.assign_coords(status=("sample", status), batch=("sample", np.arange(64) % 2)), path)
    bx.write(bx.Log2().transform(bx.open(path)), path.with_name("logged.zarr"))
    return path


def compare(store, out, options):
    return CliRunner().invoke(main, ["compare", str(store), "--out", str(out), *options.split()])


def test_the_recipe_is_fitted_on_the_compared_samples(store, tmp_path, caplog):
    out = tmp_path / "de.csv"
    result = compare(store, out, "--by status --case tumour --control normal --recipe tmm")
    assert result.exit_code == 0, result.output
    assert result.stdout.splitlines()[1].split()[:4] == ["tumour", "16", "normal", "16"]
    assert caplog.text.count("Left out 16 of 64 samples") == 1

    X = bx.open(store)[np.arange(64) % 4 < 2]
    X = make_pipeline(bx.PrevalenceFilter(10, 0.01), bx.TMM(log=True)).fit_transform(X)
    expected = bx.differential_expression(X, "status", case="tumour", control="normal")
    pd.testing.assert_frame_equal(pd.read_csv(out, index_col="gene"), expected, rtol=1e-12)


def test_each_class_against_the_rest(store, tmp_path):
    result = compare(store, tmp_path / "de.tsv", "--by status --method wilcoxon")
    assert result.exit_code == 0, result.output
    table = pd.read_csv(tmp_path / "de.tsv", sep="\t", index_col=["class", "gene"])
    assert list(table.index.unique("class")) == ["'=other", "normal", "tumour"]
    X = bx.open(store)
    assert_allclose(table, bx.differential_expression(X, "status", method="wilcoxon"), atol=1e-15)


def test_fold_changes_are_not_scaled(store, tmp_path):
    store = store.with_name("logged.zarr")
    assert compare(store, tmp_path / "de.tsv", "--by batch --case 1 --recipe logged").exit_code == 0
    table = pd.read_csv(tmp_path / "de.tsv", sep="\t", index_col="gene")
    X = bx.QuantileNormalizer().fit_transform(bx.open(store)).to_pandas()[table.index]
    assert_allclose(table["log2_fold_change"], X[1::2].mean() - X[::2].mean(), 1e-4, 1e-2)


def test_a_class_that_is_a_number(store, tmp_path):
    result = compare(store, tmp_path / "de.tsv", "--by batch --case 1")
    assert result.stdout.splitlines()[1].split()[:5] == ["1", "32", "the", "rest", "32"]


def test_sequencing_depth_is_not_mistaken_for_biology(tmp_path):
    X = bx.simulate(2400, 1500, random_state=0, counts=True)
    tissue = X["tissue"].to_series().mode()[0]
    X, rng = X[X["tissue"] == tissue].compute(), np.random.default_rng(0)
    thinned = rng.permutation(len(X)) < len(X) / 2
    X.values[thinned] = rng.binomial(X.values[thinned].astype(int), 0.5)
    bx.write(X.assign_coords(thinned=("sample", thinned)), tmp_path / "x.zarr")

    def significant(options):
        out = tmp_path / "de.tsv"
        compare(tmp_path / "x.zarr", out, f"--by thinned --case True --overwrite {options}")
        return pd.read_csv(out, sep="\t", index_col="gene")["p_adjusted"] < 0.05

    assert not significant("").any()
    assert significant("--recipe tmm").mean() < 0.01
    assert significant("--scale log --method wilcoxon").mean() > 0.5


def test_covariates_and_contrasts_are_those_of_python(store, tmp_path):
    options = "--by status --covariates donor, --contrast tumour-normal --contrast normal-=other"
    result = compare(store, tmp_path / "de.tsv", options)
    assert "any of: tumour against normal; normal against =other" in result.stdout
    contrasts = [{"tumour": 1, "normal": -1}, {"normal": 1, "=other": -1}]
    table = bx.differential_expression(
        bx.open(store), "status", contrast=contrasts, covariates="donor"
    )
    assert_allclose(pd.read_csv(tmp_path / "de.tsv", sep="\t", index_col="gene"), table)


@pytest.mark.parametrize(
    ("name", "recipe", "message"),
    [
        ("counts", "log2", "would find sequencing depth"),
        ("counts", "none", "does not log them"),
        ("logged", "log2", "would log it twice"),
        ("logged", "tmm", "would log it twice"),
    ],
)
def test_a_recipe_for_another_scale_is_refused(store, tmp_path, name, recipe, message):
    result = compare(
        store.with_name(f"{name}.zarr"), tmp_path / "x.tsv", f"--by status --recipe {recipe}"
    )
    assert (result.exit_code, message in result.stderr) == (1, True)


def test_transform_logs_only_once_unless_told_the_scale(store, tmp_path):
    words = [
        "transform",
        str(store.with_name("logged.zarr")),
        str(tmp_path / "x.zarr"),
        "--recipe=log2",
    ]
    assert "would log it twice" in CliRunner().invoke(main, words).stderr
    assert CliRunner().invoke(main, [*words, "--scale=linear"]).exit_code == 0


def test_an_earlier_result_is_kept_unless_asked(store, tmp_path):
    (out := tmp_path / "de.tsv").write_text("mine")
    assert "already exists" in compare(store, out, "--by status").stderr
    assert compare(store, out, "--by sample --overwrite").exit_code == 1
    assert out.read_text() == "mine"
    assert compare(store, out, "--by status --overwrite").exit_code == 0
    assert out.read_text().startswith("class\tgene\tlength\tmean_case")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--by status --covariates batch --report", "'batch' is confounded with 'status'"),
        ("--by status --covariates donr", "Did you mean 'donor'?"),
        ("--by status --report de.pdf", "ends in .html"),
        ("--by status --recipe tmm --method voom", "voom is for counts"),
        ("--by Status --recipe tmm", "Did you mean 'status'?"),
        ("--by status --case tumor --recipe tmm", "Did you mean 'tumour'?"),
        ("--by status --recipe top.toml", "p-values that are too small"),
        ("--by status --recipe tmm --out de.xlsx", "ends in .tsv or .csv"),
        ("--by status --recipe tmm --out -", "ends in .tsv or .csv"),
    ],
)
def test_bad_input_leaves_nothing(store, tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "top.toml").write_text('steps = [{ name = "TopGenesByClass", n = 5 }]')
    result = compare(store, "de.tsv", options)
    assert result.exit_code != 0
    assert message in result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["top.toml"]


@pytest.mark.parametrize("options", ["", "--recipe tmm", "--method welch"])
def test_chosen_genes_are_normalized_by_all_the_genes(options, tmp_path, caplog):
    rng = np.random.default_rng(0)
    means = np.tile(rng.uniform(100, 900, 600), (14, 1))
    means[::2, :10] *= 4
    means[:, 10] = 0
    X = labelled(rng.poisson(means).astype(float))
    X = X.assign_coords(dex=("sample", ["trt", "untrt"] * 7), day=("sample", np.arange(14)))
    bx.write(X, store := tmp_path / "x.zarr")
    (tmp_path / "panel.txt").write_text("\n".join(X["gene"].values[:11]))

    def tested(more):
        asked = f"--by dex --case trt --where day<12 --overwrite {options} {more}"
        assert compare(store, tmp_path / "de.tsv", asked).exit_code == 0
        return pd.read_csv(tmp_path / "de.tsv", sep="\t", index_col="gene")

    whole, panel = tested("")[:10], tested(f"--keep-genes {tmp_path / 'panel.txt'} --report")
    assert_allclose(panel["log2_fold_change"], 2, atol=0.2)
    assert_allclose(panel["statistic"], whole["statistic"])
    assert_allclose(panel["p_adjusted"], false_discovery_control(whole["p_value"]))
    assert "left out 1 of the chosen genes: 'g10'" in caplog.text
    assert "Library sizes come from only" not in caplog.text
