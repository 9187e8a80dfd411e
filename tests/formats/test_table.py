import re
import sys
from pathlib import Path
from types import ModuleType

import numpy as np

import bigex as bx
from bigex.formats import table


def test_the_manual_s_format_is_one_module_and_one_line(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs" / "architecture.md").read_text()
    line, code = re.search(r"as `(Format\(.*?\))`:\s*```python\n(.*?)```", page, re.DOTALL).groups()
    monkeypatch.setitem(sys.modules, "bigex.formats.npy", module := ModuleType("npy"))
    exec(code, vars(module))
    monkeypatch.setattr(table, "FORMATS", (eval(line, vars(table)), *table.FORMATS))

    np.save(tmp_path / "x.npy", values := np.arange(6.0).reshape(2, 3))
    X = bx.convert(tmp_path / "x.npy", tmp_path / "x.zarr", samples=["lung", "skin"])
    np.testing.assert_array_equal(X, values)
    assert list(X["label"].values) == ["lung", "skin"]
