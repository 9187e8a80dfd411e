"""What was measured of a sample is no gene, wherever it stands, and no gene is taken for that."""

import numpy as np
import pandas as pd
import pytest
from converting import assert_matrix, convert, listed

import bigex as bx

RANDOM = np.random.default_rng(0)
SAMPLES = [f"GSM{n}" for n in range(8)]
GENES = {
    "human": "BMI1 OS9 TP53 RIN1 AGER MYC EFS STAG1 TIMELESS SCORE2 Y_RNA HLA-A DIO3OS eGFP",
    "mouse": "Bmi1 Os9 Trp53 Rin1 Ager Myc Actb Timeless mt-Co1 Rian Pmis2 tdTomato",
    "fly": "rin Pmi CG1234 Act5C dpp tim Sxl wg ph-p zld os",
    "rice": "OsWRKY45 OsActin OsMADS1 OsbZIP Os01g0100100",
    "worm": "age-1 sex-1 rin-1 pfs-2 daf-16 unc-54",
    "Ensembl": " ".join(f"ENSG{n:011}" for n in range(12)),
}
TRAITS = [
    *("BMI", "OS_MONTHS", "purity", "tumor_purity", "RIN", "PMI", "lib.size", "norm.factors"),
    *("age", "Age (years)", "Total", "total_reads", "sizeFactor", "percent.mt", "OS.time"),
    *("StromalScore", "patient", "DV200", "nCount_RNA", "Total counts", "PFS", "seq_batch"),
]


def expression(genes):
    return pd.DataFrame(RANDOM.lognormal(3, 1, (8, len(genes))).round(2), SAMPLES, genes)


@pytest.mark.crossed
@pytest.mark.parametrize("species", GENES)
@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("as_text", [False, True])
def test_traits_anywhere_among_the_genes(tmp_path, species, transposed, as_text):
    clean = expression(GENES[species].split())
    traits, frame = expression(TRAITS), clean.copy()
    for name, values in traits.items():
        frame.insert(int(RANDOM.integers(frame.shape[1] + 1)), name, values)
    for own in (clean, frame):
        own = own.T if transposed else own
        X = (
            convert(tmp_path, own.to_csv())
            if as_text
            else bx.convert(own, tmp_path / f"{own.size}")
        )
        assert_matrix(X, clean, SAMPLES, clean.columns)
    assert {name: listed(X[name]) for name in TRAITS} == traits.to_dict("list")


def test_long_names_of_proteins_and_tables_of_scores_stay_whole(tmp_path):
    proteins = ["serum albumin", "high molecular weight kininogen", "early growth response"]
    for genes in ([*proteins, "heat shock protein"], ["immune_score", "stromal_score"]):
        frame = expression(genes)
        assert_matrix(convert(tmp_path, frame.T.to_csv()), frame, SAMPLES, genes)


@pytest.mark.parametrize("transposed", [False, True])
def test_an_unknown_word_beside_symbols_is_asked_about(tmp_path, transposed):
    frame = expression([*GENES["human"].split(), "glucose"])
    text = (frame.T if transposed else frame).to_csv()
    with pytest.raises(bx.BigexError, match=r"'glucose' may be no gene.*--annotation-columns"):
        convert(tmp_path, text)
    X = convert(tmp_path, text, annotation_columns="glucose")
    assert listed(X["glucose"]) == frame["glucose"].tolist()
    assert convert(tmp_path, text, value_column="*").shape == frame.shape


def test_the_last_genes_of_the_fruit_fly_are_words(tmp_path):
    ends = ["Act5C", "Adh", "dpp", "hh", "mir-8", "tim", "wg", "zld", "zip", "zuc"]
    frame = expression([*ends[:2], *(f"CG{n}" for n in range(20)), *ends[2:], "zormin"])
    assert_matrix(convert(tmp_path, frame.T.to_csv()), frame, SAMPLES, frame.columns)


def test_a_trait_shows_which_way_round_a_table_is(tmp_path):
    X = convert(tmp_path, ",BMI,BMI1,OS9\nu,21.5,1.5,2\nv,30.1,3,4.5\n")
    assert_matrix(X, [[1.5, 2], [3, 4.5]], "uv", ["BMI1", "OS9"])


ROWS = {
    "RIN": [7.1, 8.4, 6.9],
    "donor": ["D1", "D2", "D3"],
    "patient_id": ["7a", "7a", "9b"],
    "lib.size": [23456789, 31000001, 1200],
    "stage": ["II", "II", "II"],
}


@pytest.mark.crossed
@pytest.mark.parametrize("corner", ["gene", "", "id", "Name", "x"])
@pytest.mark.parametrize("place", [0, 1, 2, 4], ids=["above", "first", "among", "last"])
@pytest.mark.parametrize("names", [["RIN"], ["donor"], list(ROWS)], ids=str)
def test_rows_of_traits_around_the_header_and_the_values(tmp_path, corner, place, names):
    lines = [f"{corner},a,b,c", "TP53,1,2,3", "RIN1,4,5,7", "MYC,9,0,8"]
    lines[place:place] = [",".join(map(str, [name, *ROWS[name]])) for name in names]
    X = convert(tmp_path, "\n".join(lines))
    assert_matrix(X, [[1, 4, 9], [2, 5, 0], [3, 7, 8]], "abc", ["TP53", "RIN1", "MYC"])
    assert {name: listed(X[name]) for name in names} == {name: ROWS[name] for name in names}


@pytest.mark.parametrize("rin", ["7.1;8.4", "7,1;8,4"])
def test_a_trait_may_have_the_only_decimal_mark(tmp_path, rin):
    for text in (f"RIN;{rin}\ngene;a;b\nTP53;1;2\n", f"gene;a;b\nRIN;{rin}\nTP53;1;2\n"):
        assert listed(convert(tmp_path, text + "MYC;3;5\n")["RIN"]) == [7.1, 8.4]
