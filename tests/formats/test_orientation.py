import pandas as pd
import pytest
from converting import convert, listed

import bigex as bx


@pytest.mark.parametrize(
    ("corner", "columns", "rows", "options", "rows_are"),
    [
        ("", "a b c", "x y", {}, "genes"),
        ("", "a b c", "x y", {"samples_in": "rows"}, "samples"),
        ("sample_id", "a b c", "x y", {}, "samples"),
        ("sample_id", "a b c", "x y", {"samples_in": "columns"}, "genes"),
        ("sample", "TCGA-A TCGA-B TCGA-C", "x y", {}, "genes"),
        ("", "TP53 MYC x", "p q", {}, "samples"),
        ("", "ENSG000001 ENSG000002 ENSG000003", "p q", {}, "samples"),
        ("", "a b c", "GSM1 GSM2", {}, "samples"),
        ("gene", "a b c", "x y", {"samples": "id,n\nx,1\ny,2\n"}, "samples"),
        ("", "a b c", "x y", {"samples": "lung\nskin\n"}, "samples"),
    ],
)
def test_the_evidence_decides_and_is_told(
    tmp_path, caplog, corner, columns, rows, options, rows_are
):
    frame = pd.DataFrame(
        [[1, 2, 3], [4, 5, 6]], pd.Index(rows.split(), name=corner), columns.split()
    )
    X = convert(tmp_path, frame.to_csv(), **options)
    expected = frame if rows_are == "samples" else frame.T
    assert X.values.tolist() == expected.to_numpy().tolist()
    assert listed(X["sample"]) == list(expected.index)
    assert caplog.text.count("Read with") == caplog.text.count(f"Read with {rows_are} in rows") == 1


def test_a_table_that_lists_only_late_rows_turns_the_matrix(tmp_path):
    text = "id,a,b\n" + "".join(f"r{n},{n},1\n" for n in range(20_000))
    X = convert(tmp_path, text, samples="id,tissue\nr19998,lung\nr19999,skin\n")
    assert X.shape == (20_000, 2)
    assert listed(X["tissue"])[-3:] == [None, "lung", "skin"]


def test_entrez_ids_that_match_row_numbers_turn_nothing(tmp_path):
    with pytest.raises(bx.BigexError, match="no sample id in common"):
        convert(tmp_path, "entrez,a,b\n1,5,6\n2,7,8\n", samples=",name\n1,u\n2,v\n")


def test_a_data_frame_is_oriented_like_a_file(tmp_path):
    frame = pd.DataFrame([[1, 2, 3], [4, 5, 6]], ["x", "x"], ["a", "b", "c"])
    X = bx.convert(frame, tmp_path / "x.zarr", samples=["u", "v", "w"], duplicates="sum")
    assert X.values.tolist() == [[5], [7], [9]]
    assert listed(X["label"]) == ["u", "v", "w"]
