"""The small hard inputs of ../shared/inputs that are about labels, joins, folders and encodings."""

import re
import shlex
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner
from converting import listed

import bigex as bx
from bigex.cli import main

INPUTS = Path(__file__).parents[3] / "shared" / "inputs"
pytestmark = pytest.mark.skipif(not INPUTS.is_dir(), reason="../shared/inputs is absent")

ACCENTED = {"group": ["contrôle", "contrôle", "5 µM", "5 µM"]}
#: Genes × samples, all the sample annotations that matter, and the values of the first gene.
READ = {
    "legacy.h5ad": ((1, 3), {"cell": ["B", "T", None]}, None),
    "m.tsv --samples null_genotype.csv": ((3, 4), {"p53": ["null", "null", "wt", "wt"]}, None),
    "m.tsv --samples nbsp_label.csv": (
        (3, 4),
        {"group": ["solid tumour"] * 2 + ["normal"] * 2},
        None,
    ),
    "m.tsv --samples portal_nulls.tsv": (
        (3, 4),
        {"OS_MONTHS": [1.5, None, None, 20], "ER": ["Positive", None, None, "Negative"]},
        None,
    ),
    "m.tsv --samples half_1.csv --samples half_2.csv": (
        (3, 4),
        {"tissue": ["lung", "skin"] * 2},
        None,
    ),
    "m.tsv --samples idlist.txt": ((3, 4), {}, None),
    "m.tsv --samples sheet_wide.csv": ((3, 4), {"genotype": ["wt", "wt", "ko", "ko"]}, None),
    "m.tsv --samples sdrf_paired.txt": (
        (3, 4),
        {"Factor Value[tissue]": ["liver", "liver", "lung", "lung"]},
        None,
    ),
    "study": ((2, 2), {"sample": ["P1", "P2"], "SEX": ["Male", "Female"]}, [1.5, 2.5]),
    "tcga.tsv --samples tcga_clin.tsv": (
        (2, 3),
        {"stage": ["I", "III", "III"], "bcr_patient_barcode": [f"TCGA-AA-000{n}" for n in "122"]},
        None,
    ),
    "fc_paths.txt --samples s12.csv": ((2, 2), {"group": ["a", "b"]}, [5, 6]),
    "fc": ((2, 2), {}, [5, 6]),
    "gdc": ((2, 2), {}, [5, 6]),
    "m.tsv --samples sheet_cp1252.csv": ((3, 4), ACCENTED, None),
    "m.tsv --samples sheet_utf16.txt": ((3, 4), ACCENTED, None),
    "m_cp1252_desc.csv --encoding cp1252": ((3, 2), {}, [10, 0]),
    "m_utf16.txt --encoding utf-16": ((3, 4), {}, [10, 0, 7, 4]),
    "tenx": ((3, 2), {"symbol": ["AAA", "BBB", "CCC"]}, [5, 0]),
}
REFUSED = {
    "m.tsv --samples reversed.cls": "GSEA .* GenePattern .* write each sample's class by its name",
}


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(INPUTS)
    dest = str(tmp_path / "x.zarr")
    return lambda line: CliRunner().invoke(main, ["convert", *shlex.split(line), dest])


def test_no_case_is_left_out():
    cases = pd.read_csv(INPUTS / "CASES.tsv", sep="\t", index_col="kind").iloc[:, 0]
    assert set(cases[["labels", "joins", "folders", "encodings"]]) == {*READ, *REFUSED}


@pytest.mark.parametrize("line", READ)
def test_read(run, tmp_path, line):
    shape, annotations, first = READ[line]
    assert run(line).exit_code == 0
    X = bx.open(tmp_path / "x.zarr")
    assert X.shape[::-1] == shape
    assert {name: listed(X[name]) for name in annotations} == annotations
    assert not {"s0", "tissue_2"} & set(X.coords)
    assert first is None or X.values[:, 0].tolist() == first


@pytest.mark.parametrize("line", REFUSED)
def test_refused(run, line):
    result = run(line)
    assert result.exit_code == 1
    assert re.search(REFUSED[line], result.stderr)


def test_the_refusal_of_another_encoding_names_the_option(run):
    assert "--encoding cp1252" in run("m_cp1252_desc.csv").stderr
