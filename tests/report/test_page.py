"""The report as ``bigex classify`` writes it, and as Chromium shows it."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.metrics import confusion_matrix

import bigex as bx
from bigex.cli import main

SCRIPT, IMAGE = "<script>console.error(1)</script>", '"><img src=x.png> $x$ {{ 1 + 1 }}'
LABEL = "<i>status</i>"
QUIET = [
    *("--disable-gpu", "--disable-quic", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync"),
]
SEARCH = """steps = [
    { name = "Log2" }, { name = "TopGenesByClass", n = [2, 5] },
    { name = "SVC", C = [0.1, 1] }, { name = "GaussianNB" },
]"""


def classify(X, folder, *options, recipe=None):
    bx.write(X, folder / "<b>.zarr")
    if recipe:
        (folder / "<u>.toml").write_text(recipe)
        options += ("--recipe", folder / "<u>.toml")
    words = "classify", folder / "<b>.zarr", "--out", folder / "out", *options
    done = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return folder / "out"


@pytest.fixture(scope="module")
def X():
    X = bx.simulate(500, 150, random_state=0).load()
    status = np.where(X["family"] == "Brain", SCRIPT, IMAGE).astype(object)
    ids = [f"</title><script>{n}</script>" for n in range(len(X))]
    return X.assign_coords({LABEL: ("sample", status), "sample": np.array(ids, dtype=object)})


@pytest.fixture(scope="module")
def results(X, tmp_path_factory):
    """By the number of classes."""
    two = "--label", LABEL, "--cv", 2, "--groups", "donor", "--stages"
    return {
        2: classify(X, tmp_path_factory.mktemp("two"), *two, recipe=SEARCH),
        53: classify(X, tmp_path_factory.mktemp("many"), "--label", "tissue", "--recipe", "gtex"),
    }


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on the PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def page(browser):
    with browser.new_context(offline=True) as context:
        yield context.new_page()


def cells(page, table):
    script = "rows => rows.slice(1).map(row => [...row.cells].map(cell => cell.textContent))"
    return page.locator(f"{table} tr").evaluate_all(script)


@pytest.mark.parametrize("n_classes", [2, 53])
def test_the_page_is_silent_fetches_nothing_and_fits_any_screen(page, results, n_classes):
    events, address = [], (results[n_classes] / "report.html").as_uri()
    page.on("request", lambda request: events.append(request.url))
    for trouble in "console", "pageerror", "dialog":
        page.on(trouble, lambda event: events.append(event))
    page.goto(address)
    assert events == [address]
    assert page.locator("script, img, i, u").count() == 0

    overflow = "e => e.scrollWidth - e.clientWidth"
    for width in 1280, 375:
        page.set_viewport_size({"width": width, "height": 800})
        assert page.locator("html").evaluate(overflow) == 0
        if width == 1280 or n_classes == 2:
            assert page.locator("#confusion .scroll").evaluate(overflow) == 0


def test_labels_and_ids_are_shown_as_text(page, results):
    page.goto((results[2] / "report.html").as_uri())
    assert page.inner_text("h1") == f"Predicting {LABEL}"
    assert page.locator("#pca .legend li").all_inner_texts() == [IMAGE, SCRIPT]
    assert {row[0] for row in cells(page, ".classes")} == {IMAGE, SCRIPT}
    assert page.locator(".confusion th[scope=row]").last.get_attribute("title") == SCRIPT
    assert (
        page.locator("#densities polyline title").first.text_content()
        == "</title><script>0</script>"
    )
    assert "<b>.zarr" in page.inner_text("#input")


@pytest.mark.parametrize("n_classes", [2, 53])
def test_the_numbers_follow_from_the_predictions(page, results, n_classes):
    folder = results[n_classes]
    page.goto((folder / "report.html").as_uri())
    metrics = json.loads((folder / "metrics.json").read_text())
    table = pd.read_csv(folder / "predictions.tsv", sep="\t")
    counts = confusion_matrix(table["label"], table["predicted"])
    recalls = counts.diagonal() / counts.sum(1)

    scores = counts.trace() / counts.sum(), metrics["baseline_accuracy"], recalls.mean()
    *shares, auc = page.locator(".scores b").all_inner_texts()
    assert (shares, auc) == ([f"{score:.1%}" for score in scores], f"{metrics['auc']:.3f}")
    assert "{:.1%} to {:.1%}".format(*metrics["accuracy_interval"]) in page.inner_text("#scores")
    assert page.locator("#certainty polyline").count() == (53 if n_classes == 53 else 1)
    genes = pd.read_csv(folder / "genes.tsv", sep="\t")
    assert page.locator(".genes td").first.text_content() == genes["gene"][0]
    order = page.locator("section").evaluate_all("all => all.map(section => section.id)")
    assert order[:5] == ["scores", "certainty", "classes", "genes", "confusion"]
    assert order[-2:] == ["steps", "reproduce"]
    assert [[int(n or 0) for n in row[1:]] for row in cells(page, ".confusion")] == counts.tolist()
    assert [row[2] for row in cells(page, ".classes") if row[2] != "Accuracy"] == [
        f"{r:.1%}" for r in sorted(recalls)
    ]
    steps = [[step["step"], str(step["n_genes"])] for step in metrics["steps"]]
    assert [row[:2] for row in cells(page, "#steps")[1:-1]] == steps
    assert page.inner_text("pre") == metrics["command"]
    assert page.locator("#pca g use").count() == metrics["n_train"]
    assert f"numpy {np.__version__}" in page.inner_text("#reproduce")


def test_pointing_at_a_class_fades_the_others(page, results):
    page.goto((results[53] / "report.html").as_uri())
    page.locator("#pca .legend li", has_text="Organ - Liver").hover()
    bright = "all => all.filter(g => getComputedStyle(g).opacity == 1).map(g => g.textContent)"
    [names] = page.locator("#pca g").evaluate_all(bright)
    assert "Organ - Liver" in names


def test_a_regression_has_its_own_scores_and_plot(page, X, tmp_path):
    X = X.assign_coords({LABEL: ("sample", np.log2(X.values + 1)[:, :30].mean(1))})
    recipe = 'steps = [{ name = "Log2" }, { name = "Ridge", alpha = [100, 1000], solver = "svd" }]'
    folder = classify(X, tmp_path, "--label", LABEL, "--stages", recipe=recipe)
    page.goto((folder / "report.html").as_uri())
    metrics = json.loads((folder / "metrics.json").read_text())
    shown = [float(text) for text in page.locator(".scores b").all_inner_texts()]
    names = "r2", "mean_absolute_error", "baseline_mean_absolute_error"
    assert shown == pytest.approx([metrics[name] for name in names], rel=0.01)
    assert page.locator("#predictions g use").count() == metrics["n_test"]
    assert page.locator("script, img, i, u").count() == 0
    assert page.locator("#pca .legend li").count() == 4


def test_no_report(X, tmp_path):
    folder = classify(X, tmp_path, "--label", "family", "--recipe", "log2", "--no-report")
    assert (folder / "metrics.json").exists()
    assert not (folder / "report.html").exists()


def test_data_that_cannot_be_drawn_still_gets_its_results(X, tmp_path):
    gaps = X.where(X > 0).assign_coords(pair=("sample", np.arange(500) // 4))
    recipe = 'steps = [{ name = "DecisionTreeClassifier", max_depth = 1 }]'
    text = (
        classify(gaps, tmp_path, "--label", "pair", "--kind", "classes", recipe=recipe)
        / "report.html"
    ).read_text()
    assert "cannot be drawn from the model's input" in text
    assert "too many classes to draw" in text
    assert text.partition('id="densities"')[2].count("<polyline") == 10
