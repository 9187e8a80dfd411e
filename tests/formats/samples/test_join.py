import pandas as pd
import pytest
from converting import convert, listed

from bigex import BigexError

MATRIX = "gene,s-1,s-2,03\nTP53,1,2,3\nMYC,4,5,6\n"
TABLE = "tissue,id,dose\nskin,03,2.5\nbone,extra,1\nlung,s-1,0.5\nlung,s-2,NA\n"

SAVED = {
    "commas": TABLE,
    "tabs and crlf": "\ufeff" + TABLE.replace(",", "\t").replace("\n", "\r\n"),
    "decimal commas": TABLE.replace(",", ";").replace(".", ","),
    "spaces": TABLE.replace(",", " "),
    "padded": TABLE.replace(",", " , ").replace("\n", ",\n,,,\n"),
    "title": f"Samples of the second batch,,\n\n{TABLE}",
    "group names": f"Sample,,Treatment,\n{TABLE.replace('dose', 'dose,unit')}",
    "comments": f"#Tissue,Id,Dose\n#STRING,STRING,NUMBER\n{TABLE}",
    "commented header": f"#{TABLE}",
    "row names": "tissue\tdose\n03\tskin\t2.5\ns-1\tlung\t0.5\ns-2\tlung\t\n",
    "names that R changed": TABLE.replace("s-", "s.").replace("03", "X03"),
    "other case": TABLE.replace("s-", "S-"),
    "settings": "Date,today\n[Data]\nSample_ID,tissue,dose\n03,skin,2.5\ns-1,lung,0.5\ns-2,lung,\n",
    "short row": TABLE.replace(",NA", ""),
    "repeated row": f"{TABLE}skin,03,2.5\n",
}


@pytest.mark.parametrize("name", SAVED)
def test_every_way_of_saving_joins_the_same(tmp_path, name):
    X = convert(tmp_path, MATRIX, samples=SAVED[name])
    assert listed(X["sample"]) == ["s-1", "s-2", "03"]
    assert listed(X["tissue"]) == ["lung", "lung", "skin"]
    assert listed(X["dose"]) == [0.5, None, 2.5]


@pytest.mark.parametrize(
    ("labels", "name"),
    [
        ("lung\nlung\nskin\n", "label"),
        ("tissue\nlung\nlung\nskin\n", "tissue"),
        ("lung lung skin", "label"),
        ("03\tskin\ns-1\tlung\ns-2\tlung\n", "label"),
        ("3 2 1\n# lung skin\n0 0 1\n", "class"),
        ("3 2 1\n# skin lung\nlung lung skin\n", "class"),
        (["lung", "lung", "skin"], "label"),
        (pd.Series(["skin", "lung", "lung"], ["03", "s-2", "s-1"], name="tissue"), "tissue"),
        (pd.DataFrame({"ER/PR": ["skin", "lung", "lung"], "n": ["03", "s-1", "s-2"]}), "ER/PR"),
    ],
)
def test_labels_in_any_form(tmp_path, labels, name):
    assert listed(convert(tmp_path, MATRIX, samples=labels)[name]) == ["lung", "lung", "skin"]


def test_a_list_of_labels_with_spaces_stays_whole(tmp_path):
    X = convert(tmp_path, MATRIX, samples="Whole Blood\nWhole Blood\nSmall Intestine\n")
    assert listed(X["label"]) == ["Whole Blood", "Whole Blood", "Small Intestine"]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("lung\nskin\n", "2 entries.* 3 samples"),
        ("lung\nlung\nskin\nskin\n", "4 entries"),
        ("class\nlung\nskin\n", "3 entries, counting any heading"),
        ("4 2 1\n# lung skin\n0 0 1\n", "declares 4 samples"),
        pytest.param("9" * 5000 + " 2 1\n# a b\n0 0 1\n", "no sample id", id="huge count"),
        ("id,tissue\nx,lung\ny,skin\nz,skin\n", "no sample id in common"),
        (f"{TABLE}bone,03,1\n", "2 different rows for '03'"),
        (f"{TABLE}bone, left,04,1\n", "line 6: found 4 cells under 3 headings"),
    ],
)
def test_tables_that_do_not_fit(tmp_path, table, message):
    with pytest.raises(BigexError, match=f"samples.txt.*{message}"):
        convert(tmp_path, MATRIX, samples=table)
    assert not (tmp_path / "matrix.zarr").exists()


def test_loose_matches_must_be_unambiguous_and_misses_are_named(tmp_path, caplog):
    X = convert(tmp_path, "gene,a-1,a.1,b-1\nx,1,2,3\n", samples="id,n\nA.1,1\nb.1,2\n")
    assert listed(X["n"]) == [None, None, 2]
    assert "1 of 3 samples matched" in caplog.text
    assert "Not found: 'a-1', 'a.1'" in caplog.text


def test_measurements_do_not_pass_for_numbered_ids(tmp_path):
    with pytest.raises(BigexError, match="no sample id in common"):
        convert(tmp_path, "gene,1,2,3\nx,1,2,3\n", samples="name,grade\na,1\nb,2\nc,2\nd,9\n")


def test_numeric_labels_are_not_taken_for_numbered_ids(tmp_path):
    X = convert(tmp_path, "gene,1,2,3\nx,1,2,3\n", samples="2\n1\n2\n")
    assert listed(X["label"]) == [2, 1, 2]


def test_stray_quotes_swallow_no_sample(tmp_path):
    X = convert(tmp_path, MATRIX, samples='id\tsize\ns-1\t"5 in\ns-2\t3 in"\n')
    assert listed(X["size"]) == ['"5 in', '3 in"', None]


def test_codes_stay_text(tmp_path):
    table = "id,zip,well,count\ns-1,01005,1E3,7\ns-2,90210,2E3,8\n03,10001,3E3,9\n"
    X = convert(tmp_path, MATRIX, samples=table)
    assert [X[name].values[0] for name in ("zip", "well", "count")] == ["01005", "1E3", 7]


def test_a_patient_table_joins_through_the_sample_table(tmp_path):
    (tmp_path / "a.csv").write_text("SAMPLE_ID,PATIENT_ID\ns-1,p1\ns-2,p2\n03,p1\n")
    (tmp_path / "b.csv").write_text("PATIENT_ID,AGE\np2,50\np1,61\n")
    X = convert(tmp_path, MATRIX, samples=[tmp_path / "a.csv", tmp_path / "b.csv"])
    assert listed(X["AGE"]) == [61, 50, 61]


@pytest.mark.parametrize(("ids", "first"), [("1,2,3", 0), ("0,1,2", 1)])
def test_row_numbers_do_not_join_numbered_samples_one_row_off(tmp_path, ids, first):
    table = pd.DataFrame({"tissue": ["lung", "skin", "bone"]}, range(first, first + 3)).to_csv()
    with pytest.raises(BigexError, match="has row numbers"):
        convert(tmp_path, f"gene,{ids}\nTP53,5,2,7\nMYC,4,9,6\n", samples=table)


def test_row_numbers_join_if_they_list_every_sample(tmp_path):
    table = ",tissue\n1,lung\n2,skin\n3,bone\n"
    X = convert(tmp_path, "gene,3,1,2\nTP53,5,2,7\nMYC,4,9,6\n", samples=table)
    assert listed(X["tissue"]) == ["bone", "lung", "skin"]
