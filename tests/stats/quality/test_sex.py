import numpy as np
import pytest
from planting import MARKERS, cohort

import bigex as bx

Y_GENES = list(MARKERS)[1:5]


def truth(X):
    return np.where(X["gender"] == "M", "male", "female").tolist()


def mismatches(X):
    return np.flatnonzero(bx.qc(X)["sex_mismatch"].fillna(False)).tolist()


@pytest.mark.parametrize("males", [0, 0.004, 0.5, 0.995, 1])
@pytest.mark.parametrize("kind", ["counts", "log", "array"])
def test_any_mix_of_sexes_is_called(males, kind):
    X = cohort(200, males=males, n_genes=600)
    if kind != "counts":
        rng, amounts = np.random.default_rng(0), X / X.sum("gene") * 1e5
        background = 30 * rng.lognormal(0, 0.15, X.shape) if kind == "array" else 0.1
        X = np.log2(amounts + background)
    assert bx.qc(X)["sex"].tolist() == truth(X)


@pytest.mark.crossed
@pytest.mark.parametrize(
    ("heading", "male", "female"),
    [
        ("Sex", "M", "F"),
        ("donor_gender", " Male", "FEMALE"),
        ("characteristics_ch1.sex", "sex: m", "sex: f"),
        ("chromosomalSex", "XY", "46,XX"),
        ("SEX", 1, 2),
        ("sex", 2.0, 1.0),
        ("sex", 0, 1),
        ("gender", "1", "0"),
        ("is_male", True, False),
    ],
)
@pytest.mark.parametrize("males", [0, 0.5, 1])
def test_any_spelling_finds_the_wrong_label_and_no_other(heading, male, female, males):
    X = cohort(16, males=males, n_genes=300)
    is_male = (X["gender"] == "M").values
    X = X.drop_vars("gender")
    assert mismatches(X.assign_coords({heading: ("sample", np.where(is_male, male, female))})) == []
    is_male[5] ^= True
    assert mismatches(X.assign_coords({heading: ("sample", np.where(is_male, male, female))})) == [
        5
    ]


def test_unknown_sex_and_codes_that_fit_neither_way_are_left_empty():
    X = cohort(40, n_genes=300)
    X["gender"].values[:3] = "unknown", None, ""
    assert np.flatnonzero(bx.qc(X)["sex_mismatch"].isna()).tolist() == [0, 1, 2]
    table = bx.qc(X.assign_coords(gender=("sample", np.arange(40) % 2)))
    assert table["sex_mismatch"].isna().all()
    assert "No reading" in table.attrs["skipped"]["sex_mismatch"]


@pytest.mark.parametrize("males", [0, 0.5, 1])
def test_tumours_that_lost_a_chromosome_and_testes_are_no_mismatch(males):
    X, rng = cohort(120, males=males, n_genes=600), np.random.default_rng(0)
    is_male = (X["gender"] == "M").values
    kept = 10 ** np.linspace(-3, 0, 30)[:, None]  # the share of cells that still have it
    X.values[:30, :5] = rng.binomial(X.values[:30, :5].astype(int), kept)
    X.values[30:40, 0] += is_male[30:40] * rng.integers(100, 4000, 10)
    table = bx.qc(X)
    assert not table["sex_mismatch"].any()
    assert table["sex"].iloc[0] == "neither"
    assert table["sex"].iloc[40:].tolist() == truth(X)[40:]


def test_a_tissue_with_less_of_the_y_genes_is_not_female():
    X = cohort(60, males=1, n_genes=600).drop_sel(gene="XIST")
    X.loc[X["group"] == "class 0", Y_GENES] //= 8
    assert mismatches(X) == []


def test_a_mixture_expresses_both():
    X = cohort(30, n_genes=600)
    X[0] = X[X["gender"] == "M"][-1].values + X[X["gender"] == "F"][-1].values
    table = bx.qc(X)
    assert table["sex"].iloc[0] == "both"
    assert "both XIST and the Y genes: s0" in table.attrs["findings"][-1]


@pytest.mark.parametrize(
    "ids",
    [
        ["ENSG00000229807.10", "ENSG00000129824.15"],
        ["Xist", "Ddx3y"],
        ["ENSMUSG00000086503", "ENSMUSG00000069049"],
        ["XIST|7503", "RPS4Y1|6192"],
        ["213742", "26900"],
        None,
    ],
)
def test_markers_go_by_any_name(ids):
    X = cohort(12, n_genes=300)
    names = [f"{n}_at" for n in range(300)]
    X = X.assign_coords(gene=[*ids, *names[2:]] if ids else names)
    X = X if ids else X.assign_coords({"Gene Symbol": ("gene", [*MARKERS, *names[6:]])})
    assert bx.qc(X)["sex"].tolist() == truth(X)


def test_row_numbers_are_no_entrez_ids():
    values = np.roll(cohort(12, n_genes=9000).values, 7503, axis=1)
    assert bx.qc(values)[["sex", "mitochondrial_share"]].isna().all(axis=None)
