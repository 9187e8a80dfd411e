import json
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from matrices import labelled
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline

import bigex as bx
from bigex.cli import main


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def cohort():
    bx.write(bx.simulate(120, 200, random_state=0, counts=True), "cohort.zarr")
    return bx.open("cohort.zarr")


def bigex(line, *more, code=0):
    result = CliRunner().invoke(main, [*line.split(), *map(str, more)], catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def table(path):
    return pd.read_csv(path, sep="\t", index_col=0)


CLASSIFY = "classify cohort.zarr --label family --no-report --out results"


def test_the_results_agree_with_the_same_steps_in_python(cohort, folder):
    printed = bigex(f"{CLASSIFY} --test-size 0.25 --seed 3").stdout
    train, test = bx.train_test_split(cohort, test_size=0.25, stratify="family", random_state=3)
    model = make_pipeline(
        *(bx.CPM(), bx.PrevalenceFilter(1, 0.01), bx.Log2(), bx.QuantileNormalizer()),
        *(bx.VarianceFilter(top=2000), bx.StandardScaler(), bx.LinearClassifier()),
    ).fit(train, train["family"])
    metrics = json.loads((folder / "results/metrics.json").read_text())
    assert metrics["accuracy"] == model.score(test, test["family"])
    assert f"{metrics['accuracy']:.4f}" in printed
    assert list(table("results/predictions.tsv")["predicted"]) == list(model.predict(test))
    assert np.trace(table("results/confusion.tsv")) == metrics["n_correct"]

    bigex("predict results/model cohort.zarr --out all.tsv")
    assert list(table("all.tsv")["predicted"]) == list(model.predict(cohort))
    expected = bx.predict(model, cohort)
    assert_allclose(table("all.tsv")["probability"], expected["probability"], atol=1e-3)
    assert list(table("all.tsv")["unfamiliar"]) == list(expected["unfamiliar"])

    genes = table("results/genes.tsv")
    weights = pd.DataFrame(model[-1].coef_, model.classes_, model[-1].feature_names_in_).stack()
    assert_allclose(genes["weight"], weights[zip(genes.index, genes["gene"], strict=True)], 0.01)
    assert_allclose(genes["length"], cohort["length"].sel(gene=list(genes["gene"])))


def test_a_measurement_is_regressed_and_predicted(cohort, folder):
    level = np.log2(bx.CPM().transform(cohort).values + 1)[:, :40].mean(1)
    bx.write(cohort.assign_coords(level=("sample", level)), "measured.zarr")
    line = "classify measured.zarr --label level --no-report --overwrite --out results"
    printed = bigex(line).stdout
    metrics = json.loads((folder / "results/metrics.json").read_text())
    found = table("results/predictions.tsv")
    assert_allclose(metrics["mean_absolute_error"], abs(found["predicted"] - level).mean())
    assert metrics["r2"] > 0.5
    assert f"{metrics['r2']:.4f}" in printed
    assert "is a measurement" in bigex(f"{line} --recipe gtex", code=1).stderr
    bigex("predict results cohort.zarr --out p.tsv")
    assert list(table("p.tsv")) == ["predicted", "unfamiliar"]


def test_a_failure_keeps_earlier_results_and_other_files_are_never_deleted(cohort, folder):
    bigex(CLASSIFY)
    before = (folder / "results/metrics.json").read_text()
    assert "--overwrite" in bigex(CLASSIFY, code=1).stderr
    assert (
        "keep no gene" in bigex(f"{CLASSIFY} --overwrite --recipe", strict(folder), code=1).stderr
    )
    assert "no --test-size" in bigex(f"{CLASSIFY} --cv 3 --test-size 0.2", code=1).stderr
    assert (folder / "results/metrics.json").read_text() == before
    (folder / "results/notes.txt").touch()
    assert "other files" in bigex(f"{CLASSIFY} --overwrite", code=1).stderr


@pytest.mark.parametrize(
    "command",
    [
        f"{CLASSIFY} --overwrite",
        "predict results cohort.zarr --out p.tsv",
        "transform cohort.zarr t.zarr --recipe rnaseq",
    ],
)
def test_a_small_budget_is_answered_with_the_one_that_steps_need(cohort, folder, command):
    bigex(CLASSIFY)
    with bx.set_options(memory="100MiB"), pytest.raises(bx.BigexError) as refusal:
        bx.StandardScaler().fit(bx.open("cohort.zarr"))
    assert str(refusal.value) in bigex(f"{command} --memory 100MiB", code=1).stderr


def strict(folder):
    (folder / "strict.toml").write_text('steps = [{name="SumFilter", threshold=1e30}]')
    return "strict.toml"


def test_a_model_for_counts_refuses_a_logged_cohort_and_missing_genes(cohort, folder):
    bigex(CLASSIFY)
    bx.write(bx.Log2().transform(cohort), "logged.zarr")
    bx.write(cohort[:, 5:], "fewer.zarr")
    assert "looks logged" in bigex("predict results logged.zarr --out p.tsv", code=1).stderr
    assert "5 are missing" in bigex("predict results fewer.zarr --out p.tsv", code=1).stderr
    assert not (folder / "p.tsv").exists()
    bigex("predict results fewer.zarr --out p.tsv --fill 0 --min-overlap 0.9")
    assert (table("p.tsv")["predicted"] == cohort["family"].values).mean() > 0.8


def test_shuffled_labels_score_at_chance_though_a_leak_would_not(folder):
    rng = np.random.default_rng(0)
    y = rng.permutation(np.arange(80) % 2)
    X = labelled(rng.normal(size=(80, 3000)), -1).assign_coords(family=("sample", y))
    bx.write(X, "cohort.zarr")
    bx.write(bx.TopGenesByClass(30).fit_transform(X, y), "leaked.zarr")
    (folder / "search.toml").write_text(
        'steps = [{name="TopGenesByClass", n=[5, 20]}, {name="GaussianNB"}, {name="SVC"}]'
    )
    accuracies = []
    for store in ("leaked.zarr", "cohort.zarr"):
        bigex(
            CLASSIFY.replace("cohort.zarr", store), "--cv=5", "--recipe=search.toml", "--overwrite"
        )
        accuracies.append(json.loads((folder / "results/metrics.json").read_text())["accuracy"])
    assert accuracies[0] > 0.85
    assert abs(accuracies[1] - 0.5) < 0.15
    assert table("results/search.tsv").groupby("fold")["chosen"].sum().tolist() == [1] * 6


@pytest.mark.slow
def test_the_real_gtex_excerpt(data, folder):
    [gct] = data.glob("studies/gtex/*acmg_59.gct.gz")
    labels = data / "studies/gtex/acmg59_labels_partial.tsv"
    bigex("convert --ignore-declared-size --samples", labels, gct, "gtex.zarr")
    bigex("classify gtex.zarr --label SMTS --recipe gtex --no-report --out results")
    metrics = json.loads((folder / "results/metrics.json").read_text())
    assert (metrics["n_correct"], metrics["n_test"], metrics["n_unlabelled"]) == (3081, 3148, 6891)
    assert [step["n_genes"] for step in metrics["steps"]] == [59, 59, 59, 51, 51, 51]


@pytest.mark.slow
def test_a_leukaemia_model_predicts_in_another_process_without_its_store(data):
    train, test = (
        bx.convert(f"{stem}.gct", f"{name}.zarr", samples=f"{stem}.cls")
        for name in ("train", "test")
        for stem in [data / f"formats/gct12/all_aml_{name}"]
    )
    model = make_pipeline(
        *(bx.Clip(20, 16_000), bx.Log2(), bx.QuantileNormalizer(), bx.TopGenesByClass(50)),
        *(bx.StandardScaler(), bx.KNeighborsClassifier(3)),
    ).fit(train, train["class"])
    expected = list(model.predict(test))
    assert np.mean(expected == test["class"].values) > 0.9
    bx.save_model(model, "model")
    shutil.rmtree("train.zarr")

    bx.write(test[:, np.random.default_rng(0).permutation(test.shape[1])], "shuffled.zarr")
    predict = "-m bigex predict model shuffled.zarr --out p.tsv"
    subprocess.run([sys.executable, *predict.split()], check=True)
    assert list(table("p.tsv")["predicted"]) == expected
    loaded, test = bx.load_model("model"), test.compute()
    assert [loaded.predict(test[[row]])[0] for row in range(len(test))] == expected


def test_transform_writes_scores_with_their_annotations(cohort, folder):
    (folder / "pca.toml").write_text('steps = [{name="Log2"}, {name="PCA", n_components=3}]')
    bigex("transform cohort.zarr scores.zarr --recipe pca.toml")
    scores, logged = bx.open("scores.zarr"), np.log2(cohort.values.astype(float) + 1)
    u, s, _ = np.linalg.svd(logged - logged.mean(0), full_matrices=False)
    assert_allclose(abs(scores), abs(u * s)[:, :3], atol=0.05)
    assert scores.dims == ("sample", "component")
    assert list(scores["tissue"].values) == list(cohort["tissue"].values)


def test_transform_takes_labels_for_a_step_that_needs_them(cohort, folder):
    (folder / "top.toml").write_text('steps = [{name="TopGenesByClass", n=1}]')
    assert "--label" in bigex("transform cohort.zarr top.tsv --recipe top.toml", code=1).stderr
    bigex("transform cohort.zarr top.tsv --recipe top.toml --label family")
    expected = bx.TopGenesByClass(1).fit(cohort, cohort["family"]).get_feature_names_out()
    assert list(table("top.tsv").index) == list(expected)


@pytest.mark.slow
def test_the_demo_runs_twice(folder, monkeypatch):
    monkeypatch.setattr(sys.modules["bigex.cli.demo"], "GENES", 400)
    assert bigex("demo").stdout == bigex("demo").stdout
    metrics = json.loads((folder / "bigex-demo/simulated-results/metrics.json").read_text())
    assert metrics["accuracy"] > 0.5 > metrics["baseline_accuracy"]


@pytest.mark.parametrize("command", main.commands)
def test_every_help_has_an_example(command):
    assert f"  bigex {command}" in bigex(f"{command} --help").stdout.partition("Example")[2]


@pytest.mark.parametrize(
    "command",
    [
        "classify typed.zarr --label status --no-report --out results",
        "compare typed.zarr --by status --case Tumor --out de.tsv",
    ],
)
def test_classes_that_differ_only_in_case_are_pointed_out(cohort, caplog, command):
    status = np.resize(["Tumor", "normal", "tumor"], len(cohort))
    bx.write(cohort.assign_coords(status=("sample", status)), "typed.zarr")
    bigex(command)
    assert "'Tumor', 'tumor' differ only in letter case" in caplog.text
