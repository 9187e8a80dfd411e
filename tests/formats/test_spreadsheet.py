import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from bigex.formats.spreadsheet import guard, unguard, write_table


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
    assert (tmp_path / "x.csv").read_text() == "id,'=class,t\n'=1+1,'@a,-1.5\nb,,2.0\n"
    write_table(table, tmp_path / "x.tsv", overwrite=False, index=False)
    assert (tmp_path / "x.tsv").read_text() == "'=class\tt\n'@a\t-1.5\n\t2.0\n"
