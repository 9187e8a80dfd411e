import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from matrices import labelled
from stores import matrix

import bigex as bx
from bigex.cli import main
from bigex.stats.scale import find_scale

VERSION_1 = str(Path(__file__).parents[1] / "store" / "frozen" / "version-1.zarr")


def test_info_describes_a_store(tmp_path):
    bx.write(matrix().rename(tissue="\x1b[2Jtissue"), path := str(tmp_path / "x.zarr"))
    text = CliRunner().invoke(main, ["info", path]).stdout
    assert "37 samples × 53 genes" in text
    assert r"sample annotations  \x1b[2Jtissue" in text
    facts = json.loads(CliRunner().invoke(main, ["info", path, "--json"]).stdout)
    assert (facts["shape"], facts["dtype"], facts["bytes"]) == ([37, 53], "float32", 37 * 53 * 4)
    assert facts["annotations"]["gene"] == {"length": "int64"}


@pytest.mark.parametrize("form", ["array", "rows", "columns"])
@pytest.mark.parametrize(
    ("first", "last", "scale"), [(70, np.nan, "counts"), (3, -1, "log"), (0.5, 70, "linear")]
)
def test_the_scale_is_recorded_from_every_chunk(tmp_path, monkeypatch, form, first, last, scale):
    monkeypatch.setattr("bigex.store.chunks.CHUNK_BYTES", 64)
    monkeypatch.setattr("bigex.store.chunks.ROW_BYTES", 128)
    values = np.ones((12, 16))
    values[0, 0], values[-1, -1] = first, last
    if form == "array":
        bx.write(labelled(values), tmp_path / "x.zarr")
    else:
        bx.write(labelled(values), tmp_path / "x.tsv", samples_in=form)
        bx.convert(tmp_path / "x.tsv", tmp_path / "x.zarr", samples_in=form)
    text = CliRunner().invoke(main, ["info", str(tmp_path / "x.zarr")]).stdout
    [shown] = [line.split(None, 1)[1] for line in text.splitlines() if line.startswith("scale")]
    assert shown == scale


def test_an_array_that_only_starts_as_counts_is_not_recorded_as_counts(tmp_path, monkeypatch):
    monkeypatch.setattr("bigex.store.chunks.CHUNK_BYTES", 64)
    values = np.full((12, 16), 70.0)
    values[-1, -1] = 0.5
    bx.write(labelled(values), tmp_path / "x.zarr")
    assert find_scale(bx.open(tmp_path / "x.zarr")) == "linear"


@pytest.mark.parametrize(
    "text",
    [
        "gene\ta_raw_count\ta_TPM\tb_raw_count\tb_TPM\nTP53\t70.5\t1.5\t3.5\t2.5\nMYC\t7\t1.1\t3\t2.1\n",
        "gene\tsample\test_counts\nTP53\ta\t70.5\nMYC\ta\t7\nTP53\tb\t3.5\nMYC\tb\t3\n",
    ],
)
def test_a_column_that_is_called_counts_holds_counts_in_copies_too(tmp_path, text):
    (tmp_path / "x.tsv").write_text(text)
    bx.convert(tmp_path / "x.tsv", tmp_path / "x.zarr")
    bx.convert(tmp_path / "x.zarr", tmp_path / "copy.zarr")
    for name in "x", "copy":
        facts = CliRunner().invoke(main, ["info", str(tmp_path / f"{name}.zarr"), "--json"]).stdout
        assert json.loads(facts)["scale"] == "counts"


def test_a_scale_that_is_not_recorded_is_found_on_request():
    assert "not recorded; --find-scale" in CliRunner().invoke(main, ["info", VERSION_1]).stdout
    for flags, scale in [([], None), (["--find-scale"], "linear")]:
        facts = json.loads(CliRunner().invoke(main, ["info", VERSION_1, "--json", *flags]).stdout)
        assert (facts["format_version"], facts["scale"]) == (1, scale)


def test_info_gives_the_size_of_compressed_values(tmp_path):
    bx.write(matrix().round(), path := tmp_path / "x.zarr")
    size = sum(file.stat().st_size for file in path.glob("expression/c/*/*"))
    facts = json.loads(CliRunner().invoke(main, ["info", str(path), "--json"]).stdout)
    assert (facts["format_version"], facts["compressed_bytes"]) == (2, size)
    text = CliRunner().invoke(main, ["info", str(path)]).stdout
    assert f"float32, 7.8 kB, compressed to {size / 1000:.1f} kB" in text


def test_info_on_anything_else_is_one_message(tmp_path):
    result = CliRunner().invoke(main, ["info", str(tmp_path)])
    assert (result.exit_code, result.stdout) == (1, "")
    assert "is not a bigex store" in result.stderr


def test_info_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "bigex", "info", VERSION_1]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "click" in imported
    assert not imported & {"dask", "fsspec", "numpy", "pandas", "zarr"}
