"""Which samples are tested, as what, and the designs that are refused."""

import numpy as np
import pandas as pd
import pytest
from matrices import Counted, labelled
from numpy.testing import assert_allclose

import bigex as bx

VALUES = np.random.default_rng(0).normal(8, 1, (24, 40))
PATIENT = np.repeat(range(8), 3)
COLUMNS = {
    "status": np.where(PATIENT < 4, "ill", "well"),
    "tissue": np.tile(["lung", "skin", "liver"], 8),
    "site": np.array(list("wxyz"))[PATIENT // 2],
    "age": 30.0 + PATIENT**2 + np.tile([0, 0.5, 1], 8),
    "rin": np.random.default_rng(1).normal(7, 1, 24),
}


def cohort(values=VALUES, **more):
    return labelled(values).assign_coords({k: ("sample", v) for k, v in (COLUMNS | more).items()})


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize("scale", ["log", "counts"])
@pytest.mark.parametrize("by", ["status", "age"])
def test_a_subjects_samples_count_as_one(by, scale, lazy, caplog):
    values = VALUES.copy() if scale == "log" else np.round(2**VALUES)
    values[0, 0], run = np.nan, np.random.default_rng(2).choice(["a", "b"], 24)
    X = cohort(values, patient=PATIENT, run=run)
    table = bx.differential_expression(X if lazy else X.compute(), by, covariates=["rin", "run"])
    assert "24 samples count as 8" in caplog.text

    means = pd.DataFrame(values).groupby(PATIENT).mean().to_numpy() * (1 if scale == "log" else 3)
    numbers = pd.DataFrame({"rin": COLUMNS["rin"], "run": run == "b"}).groupby(PATIENT).mean()
    labels = COLUMNS[by][1::3]
    expected = bx.differential_expression(means, labels, covariates=numbers, scale=scale)
    assert_allclose(table, expected, 1e-9)


def test_a_label_that_varies_within_subjects_points_to_pairing_which_ids_allow(caplog):
    ids = [f"GTEX-100{patient}-{at:04}-SM-1" for at, patient in enumerate(PATIENT)]
    X = cohort().assign_coords(sample=ids)
    assert bx.differential_expression(X, "tissue", case="lung").attrs["n_case"] == 8
    assert "--covariates donor" in caplog.text
    caplog.clear()
    paired = bx.differential_expression(X, "tissue", case="lung", covariates="donor")
    assert "--covariates" not in caplog.text
    how = {"case": "lung", "covariates": {"p": PATIENT}}
    assert_allclose(paired, bx.differential_expression(VALUES, COLUMNS["tissue"], **how))


@pytest.mark.parametrize(
    ("name", "options", "kind"),
    [
        ("weight", {}, "a slope"),
        ("Patient ID", {}, "14 classes"),
        ("seq_batch", {}, "14 classes"),
        ("mouse", {"groups": "mouse"}, "14 classes"),
    ],
)
def test_numbered_batches_and_subjects_are_classes(name, options, kind, caplog):
    X = cohort(**{name: np.arange(24) % 14})
    bx.differential_expression(X, "tissue", covariates=name, **options)
    assert f"{name} ({kind})" in caplog.text


def test_samples_that_lack_a_covariate_are_left_out_unread_and_counted(caplog):
    source, gaps = Counted(VALUES, height=6), np.arange(24) < 6
    rin = np.where(gaps, np.nan, COLUMNS["rin"])
    how = {"case": "lung", "scale": "log"}
    table = bx.differential_expression(source.X, COLUMNS["tissue"], covariates={"rin": rin}, **how)
    assert_allclose(
        table, bx.differential_expression(cohort()[6:], "tissue", covariates="rin", **how)
    )
    assert (table.attrs["n_incomplete"], source.passes) == (6, 0.75)
    assert "Left out 6 of 24 samples, which lack a value for 'rin'" in caplog.text


def test_a_data_frame_may_hold_its_annotations_and_series_match_by_id():
    X = cohort()
    expected = bx.differential_expression(X, "tissue", covariates=["rin", "site"])
    frame = X.to_pandas().assign(**{name: COLUMNS[name] for name in ("tissue", "rin", "site")})
    assert_allclose(
        bx.differential_expression(frame, "tissue", covariates=["rin", "site"]), expected
    )
    assert_allclose(
        bx.differential_expression(X, "tissue", covariates=frame[["rin", "site"]][::-1]), expected
    )


@pytest.mark.filterwarnings("error")
def test_covariates_may_be_a_matrix_or_dates():
    days = np.arange(24) % 2
    dates = pd.to_datetime(days, unit="D")
    named = bx.differential_expression(cohort(day=dates), "tissue", covariates=["rin", "day"])
    matrix = np.c_[COLUMNS["rin"], days]
    assert_allclose(bx.differential_expression(cohort(), "tissue", covariates=matrix), named)


def test_the_table_carries_the_genes_annotations():
    symbols = np.array([f"S{gene}" for gene in range(40)], object)
    values = np.round(2**VALUES) * (np.arange(40) > 0)
    X = cohort(values).assign_coords(symbol=("gene", symbols), statistic=("gene", range(40)))
    table = bx.differential_expression(X, "tissue")
    assert list(table.columns[:3]) == ["symbol", "gene_statistic", "mean_case"]
    assert table.loc["skin", "symbol"].to_dict() == {f"g{at}": f"S{at}" for at in range(1, 40)}


def test_a_covariate_that_hides_only_other_classes_is_no_fault():
    X = cohort(kit=COLUMNS["tissue"] == "liver")
    plain = bx.differential_expression(X, "tissue", contrast="lung - skin")
    assert_allclose(
        bx.differential_expression(X, "tissue", contrast="lung - skin", covariates="kit"), plain
    )


@pytest.mark.parametrize(
    ("by", "options", "message"),
    [
        ("status", {"covariates": ["rin", "site"]}, "^'site' is confounded with 'status'.*Leave"),
        ("status", {"covariates": "status"}, "'status' is confounded with 'status'"),
        ("status", {"covariates": {"patient": PATIENT}}, "'patient' is confounded.*--groups"),
        ("age", {"covariates": {"days": 365 * COLUMNS["age"]}}, "'days' is confounded with 'age'"),
        ("sample", {}, r"No residual .* sample \(24 classes\) takes 24 .* Add replicates\.$"),
        ("status", {"covariates": list(VALUES.T[:22])}, "No residual .* leave out a covariate"),
        ("status", {"groups": "status"}, "No residual .* 2 subjects.*--groups none"),
        ("tissue", {"contrast": "lung - skn"}, "In 'tissue', .* 'skn'. Did you mean 'skin'"),
        ("tissue", {"contrast": {"lung": 1}}, "add up to 1 and not to 0"),
        ("tissue", {"contrast": "lung - skin", "case": "lung"}, "not both"),
        (
            "tissue",
            {"case": "lung", "covariates": {"x": [None, 1, 2] * 8}},
            "No sample of 'lung' has",
        ),
        ("tissue", {"covariates": {"x": [None] * 24}}, "Too few samples have a value for 'x'"),
        ("tissue", {"covariates": {"x": [np.inf, *range(23)]}}, "must be a finite number"),
        ("tissue", {"covariates": [[1, 2]]}, "2 covariates for 24 samples"),
        ("tissue", {"min_count": -1}, "at least 0 as min_count"),
        ("tissue", {"groups": "sit"}, "Did you mean 'site'"),
    ],
)
def test_a_design_that_cannot_answer_is_refused_before_reading(by, options, message):
    source = Counted(VALUES)
    X = source.X.assign_coords({name: ("sample", values) for name, values in COLUMNS.items()})
    with pytest.raises(bx.BigexError, match=message):
        bx.differential_expression(X, by, **options)
    assert source.passes == 0


def test_genes_are_chosen_by_symbol_and_a_panel_is_pointed_out(caplog):
    counts = np.round(2**VALUES) * (np.arange(40) > 0)
    X = cohort(counts).assign_coords(symbol=("gene", [f"S{n}" for n in range(40)]))
    assert list(bx.differential_expression(X, "rin", genes=["s7", "g3"]).index) == ["g3", "g7"]
    assert "Library sizes come from only 40 genes" in caplog.text
    assert list(bx.differential_expression(counts, COLUMNS["rin"], genes=[5]).index) == [5]
    with pytest.raises(bx.BigexError, match="left out every chosen gene: 'g0'"):
        bx.differential_expression(X, "rin", genes="S0")


def test_a_contrast_between_subjects_counts_each_once(caplog):
    patient = np.repeat(range(6), 4)
    group = np.char.add(np.where(patient < 3, "ill", "well"), np.tile(list("0011"), 6))
    X = cohort(patient=patient, group=group)
    table = bx.differential_expression(X, "group", contrast="ill0 - well0")
    means = VALUES.reshape(12, 2, -1).mean(axis=1)
    assert_allclose(table, bx.differential_expression(means, group[::2], contrast="ill0 - well0"))

    bx.differential_expression(X, "group", contrast="(ill0 + ill1)/2 - (well0 + well1)/2")
    assert "p-values can be far too small" in caplog.text
    assert "--covariates" not in caplog.text
    bx.differential_expression(X, "group", contrast="(ill1 - ill0) - (well1 - well0)")
    assert "--covariates patient" in caplog.text


def test_z_scores_with_an_outlier_are_not_taken_for_intensities():
    scores = VALUES - 8
    scores[0, 0] = 80
    with pytest.raises(bx.BigexError, match=r"of the values are negative.*--scale log"):
        bx.differential_expression(cohort(scores), "status")
    for scale in ("log", "linear"):
        table = bx.differential_expression(cohort(scores), "status", scale=scale)
        assert table.attrs["scale"] == scale


@pytest.mark.parametrize("groups", ["none", "patient"])
def test_a_batch_or_cohort_that_is_left_out_is_pointed_out(groups, caplog):
    X = cohort(cohort=np.array(["a", "b"])[PATIENT % 2], seq_batch=PATIENT // 2, patient=PATIENT)
    bx.differential_expression(X, "status", groups=groups)
    assert "pass --covariates cohort" in caplog.text
    assert "'status' goes with 'seq_batch'" in caplog.text
    caplog.clear()
    bx.differential_expression(X, "status", covariates="cohort", groups=groups)
    assert "--covariates cohort" not in caplog.text


def test_slips_in_a_sample_table_are_pointed_out(caplog):
    years = np.array(["90+", *map(str, 30 + np.arange(23) % 14)], object)
    X = cohort(years=years, sex=np.resize(["M", "F", "F", "m"], 24))
    bx.differential_expression(X, "rin", covariates=["years", "sex"])
    assert "'years' holds text, such as '90+', so each of its numbers" in caplog.text
    assert "'M', 'm' differ only in letter case" in caplog.text


def test_principal_components_as_covariates():
    scores = bx.PCA(2).fit_transform(X := cohort().compute())
    expected = bx.differential_expression(X, "status", covariates=scores.to_numpy())
    assert_allclose(bx.differential_expression(X, "status", covariates=scores[::-1]), expected)


def test_numbered_pairs_are_classes_once_named_as_the_subject():
    values, pair = np.tile(VALUES, (2, 1)) ** np.c_[np.linspace(1, 1.1, 48)], np.arange(48) // 2
    X = labelled(values).assign_coords(pair=("sample", pair), dex=("sample", ["t", "u"] * 24))
    expected = bx.differential_expression(X, "dex", covariates={"named": pair.astype(str)})
    assert_allclose(
        bx.differential_expression(X, "dex", covariates="pair", groups="pair"), expected
    )
