import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from converting import assert_matrix, listed

import bigex as bx
from bigex.cli import main


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("m.csv").write_text("id,psa,grade,x,y\na,4.5,2,1,2\nb,6,3,3,4\n")
    Path("t.csv").write_text("id,tissue\nb,skin\na,lung\n")


def bigex(line):
    return CliRunner().invoke(main, line.split(), catch_exceptions=False)


def test_to_a_store_and_back():
    assert (
        bigex("convert m.csv m.zarr --samples t.csv --annotation-columns psa,grade").exit_code == 0
    )
    for name in ("back.gct", "back.csv"):
        assert bigex(f"convert m.zarr {name} --samples-in rows").exit_code == 0
        X = bx.convert(name, f"{name}.zarr")
        assert_matrix(X, [[1, 2], [3, 4]], "ab", "xy")
    assert listed(bx.open("back.gct.zarr")["tissue"]) == ["lung", "skin"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("absent.csv m.zarr", "absent.csv does not exist"),
        ("m.csv m.zarr --samples absent.csv", "absent.csv does not exist"),
        ("m.csv m.zarr --annotation-columns gread", "Did you mean 'grade'?"),
        ("m.csv t.csv --overwrite", "Only a store converts to a file"),
        ("m.csv m.csv m.zarr", "given twice"),
    ],
)
def test_bad_input_is_one_message(line, message):
    result = bigex(f"convert {line}")
    assert (result.exit_code, result.stdout) == (1, "")
    assert message in result.stderr
    assert sorted(path.name for path in Path().iterdir()) == ["m.csv", "t.csv"]


def test_the_script_converts_without_the_libraries_for_analysis():
    script = Path(__file__).parents[2] / "scripts" / "convert.py"
    command = [sys.executable, "-X", "importtime", script, "m.csv", "m.zarr", "--memory", "512MiB"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert "numba" in imported
    assert not imported & {"xarray", "dask.array", "sklearn", "zarr", "distributed"}
    assert bx.open("m.zarr").shape == (4, 2)


def test_each_conversion_shows_the_ids_at_both_ends(caplog):
    Path("m.csv").write_text("gene,a,b\n" + "".join(f"g{n},1.5,2\n" for n in range(9)))
    for line in ("convert m.csv m.zarr", "convert m.zarr back.tsv"):
        caplog.clear()
        assert bigex(line).exit_code == 0
        assert "Samples: 'a', 'b'." in caplog.messages
        assert "Genes: 'g0', 'g1', 'g2' … 'g6', 'g7', 'g8'." in caplog.messages


def test_gene_tables_and_an_encoding():
    Path("m.csv").write_text("gene,a,b\nTP53,1,2\nMYC,3,4\n", "utf-16")
    Path("g.csv").write_text("symbol,chr\nMYC,8\nTP53,17\n")
    assert bigex("convert m.csv m.zarr --genes g.csv --encoding utf-16").exit_code == 0
    assert listed(bx.open("m.zarr")["chr"]) == ["17", "8"]
    assert "Only a store converts" in bigex("convert m.zarr x.gct --genes g.csv").stderr
