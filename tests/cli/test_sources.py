"""A command that is given a file does what it does after ``bigex convert``."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import bigex as bx
from bigex.cli import main

X = bx.simulate(48, 600, random_state=0, counts=True).compute().reset_coords(drop=True)
SAMPLES = pd.DataFrame(
    {"status": np.tile(["case", "control"], 24), "site": np.repeat([*"abc"], 16)}, X["sample"]
).rename_axis("sample")
GENES = pd.DataFrame({"kind": np.tile(["coding", "other"], 300)}, X["gene"]).rename_axis("gene")
TABLES = "--samples samples.csv --genes genes.csv"
#: Each command, and the table that it writes.
COMMANDS = {
    "classify {} --label status --no-report --out out": "out/predictions.tsv",
    "compare {} --by status --case case --out out.tsv": "out.tsv",
    "transform {} out.tsv --recipe tmm": "out.tsv",
    "aggregate {} out.tsv --by site": "out.tsv",
}


@pytest.fixture(autouse=True)
def _among_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    bx.write(X, "counts.tsv")
    SAMPLES[::-1].to_csv("samples.csv")
    GENES.to_csv("genes.csv")
    Path("scratch").mkdir()


def shell(words, exit_code=0):
    result = CliRunner().invoke(main, [*shlex.split(words), "--overwrite", "--scratch", "scratch"])
    assert result.exit_code == exit_code, result.output or result.exception
    assert not list(Path("scratch").iterdir())
    return result.output


@pytest.mark.crossed
@pytest.mark.parametrize("where", ["", "--where site!=a --where kind=coding"])
@pytest.mark.parametrize("command", COMMANDS)
def test_a_file_gives_what_its_store_gives(command, where):
    shell(f"convert counts.tsv whole.zarr {TABLES}")
    shell("convert counts.tsv bare.zarr")
    written = []
    for source in ("whole.zarr", f"counts.tsv {TABLES}", f"bare.zarr {TABLES}"):
        shell(f"{command.format(source)} {where}")
        written.append(Path(COMMANDS[command]).read_text())
    assert written[0] == written[1] == written[2]
    assert "status" not in bx.open("bare.zarr").coords


def test_predict_takes_a_file_and_the_options_of_convert():
    shell(f"classify counts.tsv {TABLES} --label status --no-report --out out")
    Path("latin.csv").write_text(Path("counts.tsv").read_text(), "utf-16")
    assert "--encoding" in shell("predict out latin.csv --out found.tsv", 1)
    shell("predict out latin.csv --encoding utf-16 --out found.tsv")
    found = pd.read_csv("found.tsv", sep="\t", index_col=0)["predicted"]
    assert found.to_dict() == bx.predict("out", X)["predicted"].to_dict()


def test_a_table_corrects_a_store_s_annotation_for_one_command():
    shell(f"convert counts.tsv whole.zarr {TABLES}")
    SAMPLES[:1].assign(site="c").to_csv("fix.csv")
    shell("aggregate whole.zarr out.tsv --by site --how count --samples fix.csv")
    assert pd.read_csv("out.tsv", sep="\t", index_col=0).iloc[0].tolist() == [15, 16, 17]


def test_what_cannot_be_read():
    shell("convert counts.tsv bare.zarr")
    assert "is a store" in shell("aggregate bare.zarr out.tsv --by sample --value-column TPM", 1)
    assert "does not exist" in shell("aggregate absent.zarr out.tsv --by sample", 1)
    assert "--samples" in shell("classify counts.tsv --label status --out out", 1)
    Path("bare.zarr/zarr.json").unlink()
    assert "damaged" in shell("aggregate bare.zarr out.tsv --by sample", 1)


@pytest.mark.parametrize("source", ["own.gct", "own.zarr"])
def test_a_table_corrects_a_file_s_own_annotation_before_samples_are_chosen(source):
    bx.write(X.assign_coords(SAMPLES.to_xarray().data_vars), source)
    SAMPLES[:1].assign(site="c").to_csv("fix.csv")
    shell(f"aggregate {source} out.tsv --by site --how count --samples fix.csv --where site!=b")
    assert pd.read_csv("out.tsv", sep="\t", index_col=0).iloc[0].tolist() == [15, 17]


@pytest.mark.parametrize("quoted", [True, False])
def test_files_of_one_sample_with_entrez_ids_and_their_sheet_among_them(quoted):
    Path("files").mkdir()
    ids = np.random.default_rng(0).choice(10**6, 600, replace=False) + 1
    for name, counts in X[:8].to_pandas().astype(int).iterrows():
        counts.set_axis(ids).to_csv(f"files/{name}.tsv", sep="\t", header=False)
    SAMPLES[:8].assign(age=range(8), dose=range(8)).to_csv("files/Design.tsv", sep="\t")
    files = "files/*.tsv" if quoted else " ".join(map(str, sorted(Path("files").iterdir())))
    shell(f"compare {files} --samples files/Design.tsv --by status --case case --out out.tsv")
    expected = bx.differential_expression(
        X[:8].assign_coords(gene=ids), SAMPLES["status"][:8], case="case"
    )
    found = pd.read_csv("out.tsv", sep="\t", index_col=0)["p_value"]
    assert found.to_dict() == pytest.approx(expected["p_value"].rename(int).to_dict())


def test_the_options_that_qc_suggests_work_on_its_file():
    (X // np.where(np.arange(48), 1, 1000)[:, None]).to_pandas().T.to_csv("counts.tsv", sep="\t")
    shell(f"qc counts.tsv {TABLES} --out qc")
    text = re.sub("<.*?>", "", Path("qc/report.html").read_text())
    options = re.search("--samples samples.csv .*=False", text)[0]
    shell(f"aggregate counts.tsv out.tsv --by site {options}")


@pytest.mark.parametrize("header", ["", "counts\ttpm\n"])
def test_counts_do_not_pass_for_entrez_ids(header):
    for name, counts in zip("xyz", X[:3].values, strict=True):
        Path(f"one-{name}.tsv").write_text(header + "".join(f"{n:.0f}\t{n / 7}\n" for n in counts))
    assert "no gene ids" in shell("convert one-x.tsv one-y.tsv one-z.tsv out.zarr", 1)
