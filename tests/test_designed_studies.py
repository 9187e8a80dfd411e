"""Designed experiments on public counts, against edgeR 3.40 and limma 3.54."""

import functools
import shlex

import pandas as pd
import pytest
from click.testing import CliRunner

import bigex as bx
from bigex.cli import main

TREATED = {"case": "trt", "control": "untrt"}
INTERACTION = "(basal.lactate - basal.pregnant) - (luminal.lactate - luminal.pregnant)"
LANES = {"covariates": "lane", "min_count": 0}


@pytest.fixture(scope="module")
def store(data, tmp_path_factory):
    @functools.cache
    def convert(name):
        path, files = tmp_path_factory.mktemp(name) / "x.zarr", data / "cohorts"
        bx.convert(files / f"{name}.tsv.gz", path, samples=files / f"{name}.samples.tsv")
        return path

    return convert


@pytest.fixture(params=["Python", "shell"])
def compare(request, store, tmp_path):
    def in_python(name, by, **how):
        return bx.differential_expression(bx.open(store(name)), by, **how)

    def in_shell(name, by, **how):
        options = [f"--{key.replace('_', '-')}={value}" for key, value in how.items()]
        words = ["compare", str(store(name)), "--by", by, "--out", str(out := tmp_path / "de.tsv")]
        result = CliRunner().invoke(main, words + options)
        assert result.exit_code == 0, shlex.join(words + options) + result.output
        table = pd.read_csv(out, sep="\t", dtype={"gene": str}).set_index("gene")
        printed = result.stdout.splitlines()[1].split()[-4:-1]
        genes, down, up = counted(table)
        assert printed == [str(genes), str(up), str(down)]
        return table

    return in_python if request.param == "Python" else in_shell


def counted(table):
    changes = table["log2_fold_change"][table["p_adjusted"] < 0.05]
    return len(table), (changes < 0).sum(), (changes > 0).sum()


def test_airway_paired(compare):
    table = compare("airway", "dex", **TREATED, covariates="cell")
    assert counted(table) == (15_926, 2_432, 2_582)
    crispld2, alox15b = table.loc["ENSG00000103196"], table.loc["ENSG00000179593"]
    assert crispld2["log2_fold_change"] == pytest.approx(2.6241151, abs=5e-8)
    assert crispld2["statistic"] == pytest.approx(15.251598, abs=5e-7)
    assert alox15b["log2_fold_change"] == pytest.approx(8.0630569, abs=5e-8)


@pytest.mark.parametrize(
    ("name", "by", "how", "counts", "first", "t"),
    [
        ("airway", "dex", TREATED, (15_926, 848, 1_034), "ENSG00000152583", 18.527604),
        (
            "bottomly",
            "strain",
            {"case": "DBA/2J", "control": "C57BL/6J", "covariates": "experiment.number"},
            *((8_413, 839, 751), "ENSMUSG00000023236", 22.914162),
        ),
        (
            "gse60450",
            "group",
            {"contrast": INTERACTION},
            (15_969, 2_847, 2_664),
            "19041",
            22.851583,
        ),
    ],
)
def test_the_first_gene(compare, name, by, how, counts, first, t):
    table = compare(name, by, **how)
    assert counted(table) == counts
    assert table["p_value"].idxmin() == first
    assert table.loc[first, "statistic"] == pytest.approx(t, abs=5e-7)


@pytest.mark.parametrize(
    ("contrast", "down", "up"),
    [("Basal - LP", 4_653, 4_884), ("Basal=1,ML=-1", 4_995, 4_780), ("LP-ML", 3_108, 2_481)],
)
def test_law_2016(compare, contrast, down, up):
    assert counted(compare("law2016", "group", contrast=contrast, **LANES)) == (16_624, down, up)


def test_bottomly_after_a_logged_tmm(store):
    logged = bx.TMM(log=True).fit_transform(bx.open(store("bottomly")).astype(float))
    assert logged.values[:2, 0] == pytest.approx([6.965418952, 6.919154118], abs=5e-10)
