import re

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from matrices import labelled

import bigex as bx
from bigex.cli import main

SCRIPT = "<script>x</script>"


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    rng, classes = np.random.default_rng(0), np.array([SCRIPT, "b", "c"], object).repeat(6)
    counts = rng.poisson(rng.lognormal(5, 1, 300) * rng.gamma(20, 1 / 20, (18, 300)))
    counts[:6, 7] *= 30
    X = labelled(counts).assign_coords(
        group=("sample", classes),
        age=("sample", rng.uniform(20, 70, 18)),
        symbol=("gene", np.array([f"<i>{gene}" for gene in range(300)], object)),
    )
    bx.write(X, path := tmp_path_factory.mktemp("report") / "x.zarr")
    return path


def report(store, folder, *options):
    words = ["compare", str(store), "--out", str(folder / "de.tsv.gz"), *options, "--report"]
    result = CliRunner().invoke(main, words, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return (folder / "de.html").read_text(), pd.read_csv(folder / "de.tsv.gz", sep="\t")


def test_the_page_shows_the_table_and_keeps_text_as_text(store, tmp_path):
    page, table = report(store, tmp_path, "--by=group", f"--case={SCRIPT}", "--covariates=age")
    assert not re.search("<script|<i>|https?:", page)
    for part in "group (3 classes)", "age (a slope)", "14 residual degrees", "voom&#39;s trend":
        assert part in page
    bars = [int(n) for n in re.findall(r"<title>(\d+) genes", page)]
    assert bars == np.histogram(table["p_value"], 20, (0, 1))[0].tolist()
    listed = re.findall(r"<td>&lt;i&gt;\d+ <code>(g\d+)", page)
    assert listed == table.nsmallest(20, "p_value")["gene"].tolist()
    assert re.search(r'<text class="name"[^>]*>&lt;i&gt;7<', page)


@pytest.mark.parametrize(
    ("options", "volcanoes", "shown"),
    [
        (["--by=group"], 3, "<summary>b against the rest"),
        (["--by=age"], 1, "for each unit of age"),
        (["--by=group", "--contrast=b-c", f"--contrast=b-{SCRIPT}"], 0, "log2 fold change 2"),
        (["--by=group", "--case=b", "--method=wilcoxon"], 1, "too small for a rank test"),
        (["--by=group", "--case=b", "--recipe=tmm"], 1, "The trend of the variance"),
    ],
)
def test_every_kind_of_test_has_a_page(store, tmp_path, options, volcanoes, shown):
    page, _ = report(store, tmp_path, *options)
    assert (page.count(">Volcano<"), shown in page) == (volcanoes, True)
