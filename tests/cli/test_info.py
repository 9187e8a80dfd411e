import json
import subprocess
import sys

from click.testing import CliRunner
from stores import matrix

import bigex as bx
from bigex.cli import main


def test_info_describes_a_store(tmp_path):
    bx.write(matrix().rename(tissue="\x1b[2Jtissue"), path := str(tmp_path / "x.zarr"))
    text = CliRunner().invoke(main, ["info", path]).stdout
    assert "37 samples × 53 genes" in text
    assert r"sample annotations  \x1b[2Jtissue" in text
    facts = json.loads(CliRunner().invoke(main, ["info", path, "--json"]).stdout)
    assert (facts["shape"], facts["dtype"], facts["bytes"]) == ([37, 53], "float32", 37 * 53 * 4)
    assert facts["annotations"]["gene"] == {"length": "int64"}


def test_info_on_anything_else_is_one_message(tmp_path):
    result = CliRunner().invoke(main, ["info", str(tmp_path)])
    assert (result.exit_code, result.stdout) == (1, "")
    assert "is not a bigex store" in result.stderr


def test_info_imports_nothing_heavy(tmp_path):
    bx.write(matrix(), tmp_path / "x.zarr")
    command = [sys.executable, "-X", "importtime", "-m", "bigex", "info", tmp_path / "x.zarr"]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "click" in imported
    assert not imported & {"dask", "fsspec", "numpy", "pandas", "zarr"}
