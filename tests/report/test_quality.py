"""``bigex qc``: its table, its page read without a browser, and the way back into a store."""

import html
import re
import shlex

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose, assert_array_equal
from planting import cohort, plant

import bigex as bx
from bigex.cli import main
from bigex.report import quality
from bigex.stats.quality.checks import check

SCRIPT = "</title><script>{{ 1 }}</script>"


def bigex(*words, code=0):
    done = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
    assert done.exit_code == code, done.output
    return done


def run(folder, *options):
    bigex("qc", folder / "x.zarr", "--out", folder / "qc", "--overwrite", *options)
    table = pd.read_csv(folder / "qc" / "samples.tsv", sep="\t", index_col=0)
    return table, (folder / "qc" / "report.html").read_text()


def rows_of(page, section):
    part = page.partition(f'<section id="{section}">')[2].partition("</section>")[0]
    cells = (re.findall(r"<td[^>]*>(.*?)</td>", row) for row in part.split("<tr>"))
    return {html.unescape(row[0]): row[1:] for row in cells if row}


@pytest.fixture
def X():
    X, rng = cohort(30, batch=0.4, n_genes=600), np.random.default_rng(0)
    for fault, row in ("shallow", 3), ("wrong sex", 8), ("copied", 12), ("swapped", 20):
        plant(X, fault, row, rng)
    return X


def test_the_page_has_the_tables_numbers_and_findings(X, tmp_path):
    bx.write(X, tmp_path / "x.zarr")
    table, page = run(tmp_path, "--by", "group")
    expected, text = bx.qc(X, "group"), html.unescape(re.sub("<.*?>", "", page))
    assert_allclose(table["correlation"], expected["correlation"], atol=1e-6)
    assert "4 of 30 flagged" in text
    places = [text.index(sentence) for sentence in expected.attrs["findings"]]
    assert places == sorted(places)
    totals = X.values.sum(1, dtype=float)
    ends = [f"{value:,.0f}" for value in np.quantile(totals, [0, 0.5, 1])]
    assert rows_of(page, "checks")["library size"] == ends
    shares = check(X, "group").explained.loc["batch"]
    assert rows_of(page, "annotations")["batch"] == [f"{share:.0%}" for share in shares]

    pca = page.partition('id="pca"')[2]
    assert set(re.findall(r'class="name"[^>]*>(\w+)', pca)) == {"s3", "s8", "s12", "s20"}
    depth = page.partition(">Depth<")[2].partition("</figure>")[0]
    left = dict(map(reversed, re.findall(r'x="([\d.]+)%"[^>]*><title>(\w+): class', depth)))
    assert np.corrcoef([float(left[name]) for name in table.index], totals)[0, 1] > 0.99999


def test_text_stays_text(X, tmp_path):
    X = X.assign_coords(sample=[f"={SCRIPT}{n}" for n in range(30)])
    X["group"] = "sample", "@<i>" + X["group"].values
    bx.write(X.rename(group="<u>", batch="<img src=x>", gender="sex<em>"), tmp_path / "x.zarr")
    table, page = run(tmp_path, "--by", "<u>")
    assert not re.search("<script|<i>|<u>|<img|<em>|https?:", page)
    assert "<img src=x>" in rows_of(page, "annotations")
    assert table["duplicate_of"].dropna().tolist() == [f"'={SCRIPT}11"]
    assert table["looks_like"].dropna().str.startswith("'@<i>class").tolist() == [True]


def test_a_large_cohort_is_drawn_in_part_with_its_flagged_samples(X, monkeypatch):
    monkeypatch.setattr(quality, "MOST_POINTS", 10)
    page = quality.render(check(X, "group"), "", "", "").decode()
    drawn = set(re.findall(r"<title>(\w+): class", page.partition('id="pca"')[2]))
    assert {"s3", "s8", "s12", "s20"} < drawn
    assert f"{len(drawn)} of the 30 samples are drawn" in page


@pytest.mark.parametrize("name", ["sex", "Sex", "gender", None])
def test_the_flags_go_back_into_the_store_and_lose_nothing(X, tmp_path, name):
    X = X.rename(gender=name) if name else X.drop_vars("gender")
    X["group"].values[:2] = "alone", None
    bx.write(X, store := tmp_path / "x.zarr")
    tables = []
    for _ in range(2):
        tables.append(run(tmp_path, "--by", "group"))
        bigex("annotate", store, "--samples", tmp_path / "qc" / "samples.tsv")
    pd.testing.assert_frame_equal(tables[0][0], tables[1][0])
    assert rows_of(tables[0][1], "annotations") == rows_of(tables[1][1], "annotations")
    if name:
        assert_array_equal(bx.open(store)[name], X[name])
        assert tables[1][0]["sex_mismatch"].sum() == 1
    else:
        assert tables[1][0]["sex_mismatch"].isna().all()
        assert "No annotation has a name like sex" in tables[1][1]
    kept, _ = run(tmp_path, "--where", "outlier=False", "--where", "duplicate_of=")
    assert set(X["sample"].values) - set(kept.index) == {"s3", "s12", "s20"}


def test_a_sex_that_the_user_adds_later_is_theirs(X, tmp_path):
    bx.write(X.drop_vars("gender"), store := tmp_path / "x.zarr")
    run(tmp_path)
    bigex("annotate", store, "--samples", tmp_path / "qc" / "samples.tsv")
    sexes = X["gender"].to_series().map({"M": "male", "F": "female"})
    bx.annotate(store, samples=sexes.rename("sex"))
    table, _ = run(tmp_path)
    assert "sex" not in table
    assert table.index[table["sex_mismatch"]].tolist() == ["s8"]


def test_kept_genes_are_compared_but_totals_and_sex_use_all(X, tmp_path):
    bx.write(X, tmp_path / "x.zarr")
    (tmp_path / "genes.txt").write_text("\n".join(X["gene"].values[300:]))
    table, page = run(tmp_path, "--keep-genes", tmp_path / "genes.txt")
    assert_array_equal(table["library_size"], X.values.sum(1, dtype=float))
    assert table["sex"].notna().sum() >= 29
    assert 290 < int(re.search(r"values of (\d+) expressed genes", page)[1]) <= 300


def test_another_folder_with_a_samples_file_is_never_replaced(X, tmp_path):
    bx.write(X, tmp_path / "x.zarr")
    (tmp_path / "qc").mkdir()
    (sheet := tmp_path / "qc" / "samples.tsv").write_text("sample\tsex\n")
    done = bigex("qc", tmp_path / "x.zarr", "--out", tmp_path / "qc", "--overwrite", code=1)
    assert "will not be replaced" in done.stderr
    assert sheet.read_text() == "sample\tsex\n"


def test_the_pages_options_leave_out_the_outliers_of_a_file(X, tmp_path):
    bx.write(X.reset_coords(drop=True), file := tmp_path / "x.tsv")
    X["group"].to_series().to_csv(sheet := tmp_path / "sheet.csv")
    given = ["qc", file, "--samples", sheet, "--by", "group", "--out"]
    bigex(*given, tmp_path / "first qc")
    text = html.unescape(re.sub("<.*?>", "", (tmp_path / "first qc" / "report.html").read_text()))
    bigex(*given, tmp_path / "qc", *shlex.split(re.search("--samples '.*=False", text)[0]))
    kept = pd.read_csv(tmp_path / "qc" / "samples.tsv", sep="\t", index_col=0)
    assert set(X["sample"].values) - set(kept.index) == {"s3", "s20"}


def test_the_summary_says_if_the_genes_are_too_few_to_compare_samples(X, tmp_path):
    bx.write(X[:, 6:12], store := tmp_path / "x.zarr")
    assert "were not compared" in bigex("qc", store, "--out", tmp_path / "qc").stdout
