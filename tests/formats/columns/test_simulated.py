"""Simulated tables are read right or refused by name, and clean ones are never refused."""

import ast
import io
import re

import layouts
import numpy as np
import pandas as pd
import pytest
from sweeping import some

import bigex as bx

KINDS = {
    "clean": layouts.clean,
    "clean, transposed": lambda random: layouts.clean(random).transposed(),
    "wide": layouts.wide,
    "wide, transposed": lambda random: layouts.wide(random, with_text=False).transposed(),
    "two header rows": lambda random: layouts.wide(random, two_rows=True),
    "long": layouts.long,
}


def source_of(table, folder, random):
    form = random.choice(["\t", "\t", ",", "DataFrame", "Parquet"])
    headings = table.cells[0]
    if len(form) == 1 or table.n_header_rows > 1 or len(set(headings)) < len(headings):
        (folder / "table").write_text(table.text("," if form == "," else "\t"))
        return folder / "table"
    frame = pd.read_csv(io.StringIO(table.text("\t")), sep="\t")
    if form == "Parquet":
        frame.to_parquet(folder / "table")
    return frame if form == "DataFrame" else folder / "table"


def check(folder, kind, seed):
    """Convert one table. After a refusal, follow its advice, which must lead to the same result."""
    random = np.random.default_rng(seed)
    table = KINDS[kind](random)
    source, options = source_of(table, folder, random), {}
    for _ in range(2):
        try:
            X = bx.convert(source, folder / "x.zarr", overwrite=True, **options)
            break
        except bx.BigexError as refusal:
            if not any(repr(name) in str(refusal) for name in table.extras) or options:
                raise
            name, value = re.search(r"in Python, (\w+)=('.*?')\)", str(refusal)).groups()
            options = {name: table.options.get(name, ast.literal_eval(value))}
    found = X.to_pandas().T
    assert sorted(found.columns) == sorted(table.expected.columns)
    assert sorted(found.index) == sorted(table.expected.index)
    found = found if kind != "long" else found.reindex_like(table.expected)
    np.testing.assert_array_equal(found, table.expected.astype(X.dtype))
    return "read after a refusal" if options else "read"


@pytest.mark.parametrize("kind", KINDS)
def test_no_table_is_misread(tmp_path, kind):
    pytest.importorskip("pyarrow")
    outcomes = [check(tmp_path, kind, seed) for seed in some(range(2000), 8)]
    assert outcomes.count("read") >= len(outcomes) / 2
