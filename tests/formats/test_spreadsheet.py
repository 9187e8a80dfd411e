import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bigex.formats import spreadsheet
from bigex.formats.spreadsheet import CELLS_AT_ONCE, guard, unguard, write_table


@settings(max_examples=300)
@given(st.text("'=+-@\t\r 1.a", max_size=5))
def test_guarded_text_starts_no_formula_and_reads_back(text):
    guarded = guard(text)
    assert unguard(guarded) == text
    if guarded.lstrip().startswith(tuple("=+-@")) and guarded not in "+-":
        float(guarded)


def test_a_table_has_its_ids_headings_and_cells_guarded(tmp_path):
    table = pd.DataFrame(
        {"=class": pd.Categorical(["@a", None]), "t": [-1.5, 2]}, pd.Index(["=1+1", "b"], name="id")
    )
    write_table(table, tmp_path / "x.csv", overwrite=False)
    assert (tmp_path / "x.csv").read_text() == "id,'=class,t\n'=1+1,'@a,-1.5\nb,,2\n"
    write_table(table, tmp_path / "x.tsv", overwrite=False, index=False)
    assert (tmp_path / "x.tsv").read_text() == "'=class\tt\n'@a\t-1.5\n\t2\n"


@pytest.mark.slow
def test_a_long_table_reads_back_exactly(tmp_path):
    genes = ["a,b", 'c"d', "e\nf", "NADK", *map("g{}".format, range(CELLS_AT_ONCE // 2))]
    index = pd.MultiIndex.from_product([[1, 2, 3], genes], names=["class", "gene"])
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(len(index), 2)), index, ["t", "p"])
    table.iloc[:2] = [[np.nan, 1e-300], [-np.inf, np.nan]]
    write_table(table, path := tmp_path / "x.csv.gz", overwrite=False)
    assert pd.read_csv(path, index_col=[0, 1], dtype={"t": str, "p": str}).map(float).equals(table)
    write_table(table[:0], path, overwrite=True)
    assert list(pd.read_csv(path)) == ["class", "gene", "t", "p"]


@pytest.mark.parametrize("few", [0, 9998, 9999, 10_000, 10_001])
def test_few_numbers_and_many_are_spelled_alike(few, tmp_path, monkeypatch):
    monkeypatch.setattr(spreadsheet, "FEW_NUMBERS", few)
    rng = np.random.default_rng(few)
    values = rng.normal(size=10_000) * 10.0 ** rng.integers(-320, 300, 10_000)
    values[:12] = 0, -0.0, 3, 10.05, 1e15, 1e16, 1e-4, 1e-5, np.nan, np.inf, -np.inf, 1.0e-300
    write_table(pd.DataFrame({"x": values}), tmp_path / "x.tsv", overwrite=False)
    cells = [line.split("\t")[1] for line in (tmp_path / "x.tsv").read_text().splitlines()[1:]]
    assert "|".join(cells[:12]) == (
        "0|0|3|10.05|1000000000000000|1e+16|0.0001|1e-05||inf|-inf|1e-300"
    )
    assert [*map(float, cells[12:])] == values[12:].tolist()
