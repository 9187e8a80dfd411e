"""ComBat against sva and RegressOut against limma, as ``scripts/reference_batches.R`` ran them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matrices import Counted, chunked_at_random, labelled
from numpy.testing import assert_allclose, assert_array_equal
from references import from_r
from sklearn.base import clone
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.pipeline import make_pipeline

import bigex as bx

SAMPLES = pd.read_csv(Path(__file__).parents[1] / "reference" / "batches_samples.tsv", sep="\t")
KEEP = ["status", "age"]
EXACT = {"rtol": 0, "atol": 1e-10}


def annotate(X):
    return X.assign_coords({name: ("sample", own.to_numpy()) for name, own in SAMPLES.items()})


def cohort(name="whole"):
    return annotate(labelled(from_r(f"batches_{name}"))).compute()


CASES = [
    ("combat_plain", "whole", bx.ComBat("site")),
    ("combat_keep", "whole", bx.ComBat("site", keep=KEEP)),
    ("combat_reference", "whole", bx.ComBat("site", reference="b")),
    ("combat_reference_keep", "whole", bx.ComBat("site", keep=KEEP, reference="b")),
    ("combat_lone", "whole", bx.ComBat("lone")),
    ("combat_lone_keep", "whole", bx.ComBat("lone", keep=KEEP)),
    ("combat_gaps", "gaps", bx.ComBat("site")),
    ("combat_gaps_keep", "gaps", bx.ComBat("site", keep=KEEP)),
    ("combat_gaps_reference", "gaps", bx.ComBat("site", keep=KEEP, reference="c")),
    ("combat_flat", "flat", bx.ComBat("site")),
    ("combat_flat_keep", "flat", bx.ComBat("site", keep=KEEP)),
    *(
        (f"limma_{case}_{name}", name, step)
        for name in ("whole", "gaps")
        for case, step in [
            ("site", bx.RegressOut("site")),
            ("age", bx.RegressOut("age", keep="status")),
            ("all", bx.RegressOut(["site", "lane", "age"], keep="status")),
        ]
    ),
]
each_correction = pytest.mark.parametrize(
    "step",
    [bx.ComBat("site"), bx.ComBat("site", keep=KEEP), bx.RegressOut("site", keep=KEEP)],
    ids=repr,
)


@pytest.mark.parametrize(("result", "name", "step"), CASES, ids=[case[0] for case in CASES])
def test_equals_r(result, name, step):
    X, expected = cohort(name), from_r(f"batches_{result}")
    lazy = X.copy(data=chunked_at_random(X.values, np.random.default_rng(len(result))))
    frame = X.to_pandas().assign(**{key: X[key].values for key in step.annotations})
    for kind in (X, lazy, frame):
        assert_allclose(clone(step).fit_transform(kind), expected, **EXACT)
    single = clone(step).fit_transform(X.astype("float32"))
    assert single.dtype == np.float32
    assert_allclose(single, expected, atol=1e-5)


def test_flat_genes_and_the_reference_pass_exactly(caplog):
    X = cohort("flat")
    corrected = bx.ComBat("site", keep=KEEP, reference="b").fit_transform(X)
    assert_array_equal(corrected[:, [1, 6]], X[:, [1, 6]])
    assert_array_equal(corrected[7:12], X[7:12])
    assert "leaves 2 of 24 genes as they are" in caplog.text
    bx.ComBat("lone").fit(X)
    assert "only means, and no variances, since the lone 'd' has one sample" in caplog.text


def test_a_gene_with_one_value_in_a_batch_is_set_aside():
    X = cohort()
    X[8:12, 0] = np.nan
    corrected = bx.ComBat("site").fit_transform(X)
    assert_array_equal(corrected[:, 0], X[:, 0])
    assert_allclose(corrected[:, 1:], bx.ComBat("site").fit_transform(X[:, 1:]), **EXACT)


def test_a_gap_in_a_batch_of_one_spoils_nothing():
    X = cohort()
    X[17, 0] = np.nan
    assert_array_equal(np.isnan(bx.ComBat("lone").fit_transform(X)), np.isnan(X))


def test_a_class_with_no_value_of_a_gene_has_no_say_in_its_level():
    X = cohort()
    X[:7, 0] = np.nan
    step = bx.RegressOut(["site", "lane"])
    assert_allclose(step.fit_transform(X)[7:, 0], step.fit_transform(X[7:])[:, 0], **EXACT)


@each_correction
def test_fit_makes_one_pass_and_transform_none(step):
    source = Counted(from_r("batches_whole"), height=5)
    result = clone(step).fit_transform(annotate(source.X))
    assert source.passes == 1
    result.compute()
    assert source.passes == 2


@each_correction
def test_a_saved_step_corrects_one_sample_of_a_known_batch(step, tmp_path):
    X = cohort()
    bx.save_model(fitted := clone(step).fit(X[1:]), tmp_path / "model")
    one = bx.load_model(tmp_path / "model").transform(X[:1, ::-1])
    assert_array_equal(one, fitted.transform(X)[:1])
    assert abs(one - X[:1]).mean() > 0.2


@each_correction
def test_dates_are_batches_that_stay_known(step):
    X, days = cohort(), {"a": "2020-01-02", "b": "2020-03-04 09:30", "c": "2021-05-06"}
    dated = X.assign_coords(site=("sample", np.array([*map(days.get, X["site"].values)], "M8[ns]")))
    assert_array_equal(
        clone(step).fit(dated).transform(dated[:1]), clone(step).fit_transform(X)[:1]
    )


def test_a_new_batch_is_brought_to_the_training_set_as_sva_brings_it_to_a_reference(caplog):
    source = Counted(from_r("batches_whole"), height=1)
    result = bx.ComBat("site").fit(cohort()[7:12]).transform(annotate(source.X))
    assert source.rows_read == 13
    assert_allclose(result, from_r("batches_combat_reference"), **EXACT)
    assert "not fitted on the site 'a', 'c', so it estimates that from its own 13" in caplog.text


def test_a_new_batch_keeps_the_frozen_effects():
    """With the kept effect taken out by hand, the same correction needs no ``keep``."""
    X = cohort()
    kept = bx.ComBat("site", keep="age").fit(X[:12])
    effect = np.outer(X["age"] - X["age"][:12].mean(), kept.coef_[0])
    plain = bx.ComBat("site").fit((X - effect)[:12])
    assert_allclose(kept.transform(X), plain.transform(X - effect) + effect, **EXACT)


def test_regress_out_gives_a_new_class_the_mean_residual_of_its_samples():
    X = cohort()
    is_case, sites = (X["status"] == "case").values, np.where(X["site"] == "a", 1, -1)
    design = np.c_[np.ones(18), is_case, X["age"], sites]
    beta = np.linalg.lstsq(design[:12], X[:12].values)[0]
    expected = X.values - np.outer(sites, beta[3])
    expected[12:] = X[12:] - (X[12:].values - design[12:, :3] @ beta[:3]).mean(axis=0)
    assert_allclose(bx.RegressOut("site", keep=KEEP).fit(X[:12]).transform(X), expected, **EXACT)


@each_correction
def test_folds_refit_it(step):
    X = cohort()
    model = make_pipeline(clone(step), bx.KNeighborsClassifier(1))
    folds, y = KFold(3, shuffle=True, random_state=1), X["lane"].values
    predicted = cross_val_predict(model, X, y, cv=folds)
    for train, test in folds.split(X):
        assert_array_equal(predicted[test], clone(model).fit(X[train], y[train]).predict(X[test]))


@pytest.mark.parametrize("n_batches", [2, 3, 5, 9, 17, 33, 60])
@pytest.mark.parametrize("kind", [bx.ComBat, bx.RegressOut])
def test_blocks_of_samples_and_of_genes_agree(kind, n_batches, monkeypatch):
    values = np.random.default_rng(n_batches).normal(size=(120, 40))
    X = labelled(values, (30, 40)).assign_coords(batch=("sample", np.arange(120) % n_batches))
    expected = kind("batch").fit_transform(X.compute())
    monkeypatch.setattr("bigex.engine.budget.CACHED_BAND", 2**15)
    assert_allclose(kind("batch").fit_transform(X), expected, **EXACT)


def test_numbered_batches_and_subjects_are_classes_and_other_numbers_follow_the_rule(caplog):
    X = labelled(np.random.default_rng(0).normal(size=(60, 3))).compute()
    numbers = ("sample", np.arange(60) % 20)
    X = X.assign_coords(Batch_no=numbers, donor_id=numbers, days=numbers)
    rows = [len(bx.RegressOut(name).fit(X).coef_) for name in ("Batch_no", "donor_id", "days")]
    assert rows == [20, 20, 1]
    assert "takes whole numbers as days (a slope)" in caplog.text


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (bx.ComBat("site", keep="lone"), "'site' is confounded with 'lone'"),
        (bx.ComBat("site", keep=["age", "dose"]), "'site' is confounded with 'dose'"),
        (bx.RegressOut(["lane", "lone"], keep="site"), "'lone' is confounded with 'site'"),
        (bx.ComBat("site", keep=["age", "rest"]), "'site' and what is kept.*confounded"),
        (bx.ComBat("site", keep="site"), "both take out 'site' and keep it"),
        (bx.RegressOut("site", keep=["site"]), "both take out 'site' and keep it"),
        (bx.ComBat("stie"), "no column 'stie'. Did you mean 'site'"),
        (bx.ComBat("holed"), "1 samples have no holed: 's2'.*--where 'holed!='"),
        (bx.RegressOut("site", keep="holed"), "1 samples have no holed"),
        (bx.ComBat("site", reference="B"), "No.* site 'B'.*Did you mean 'b'"),
        (bx.ComBat("lone", reference="d"), "'d' has one sample"),
        (bx.ComBat("sample"), "every sample has one sample"),
        (bx.RegressOut("sample"), "would explain all 18 samples"),
        (bx.ComBat(["site", "lane"]), "RegressOut takes several"),
        (bx.RegressOut([]), "at least one annotation"),
        (bx.RegressOut([1.5]), "needs names of sample annotations"),
    ],
)
def test_what_cannot_be_fitted(step, message):
    X = cohort()
    dose = X["site"].to_pandas().map({"a": 0.5, "b": 1.5, "c": 4.0}).to_numpy()
    holed = X["site"].where(X["sample"] != "s2").values
    X = X.assign_coords(dose=("sample", dose), holed=("sample", holed), rest=X["age"] - dose)
    with pytest.raises(bx.BigexError, match=message):
        step.fit(X)


@each_correction
def test_what_cannot_be_corrected(step):
    X = cohort()
    fitted = clone(step).fit(X[:12])
    with pytest.raises(bx.BigexError, match=r"site 'c', and cannot estimate .* from one sample"):
        fitted.transform(X[:13])
    with pytest.raises(bx.BigexError, match="no column 'site'"):
        fitted.transform(X.drop_vars("site"))
    X[3, 2] = np.inf
    with pytest.raises(bx.BigexError, match="'g2' is inf in sample 's3'"):
        clone(step).fit(X)


@each_correction
@pytest.mark.parametrize("lazy", [False, True])
def test_values_that_are_not_logged_are_refused(step, lazy):
    logs = cohort() - cohort().mean() + 6
    for X, held in [
        ((2**logs).round(), "counts"),
        (logs.round().clip(0), "counts"),
        (2**logs, "linear values"),
        (2**logs - 20, "linear values"),
    ]:
        X = X.chunk({"sample": 5}) if lazy else X
        with pytest.raises(bx.BigexError, match=f"for log values, but .* holds {held}.*TMM"):
            clone(step).fit(X)
        assert np.isfinite(clone(step).set_params(scale="log").fit_transform(X)).all()


@each_correction
def test_centred_values_of_any_size_are_corrected(step):
    X = cohort() - cohort().mean("sample")
    assert_allclose(clone(step).fit_transform(100 * X), 100 * clone(step).fit_transform(X))
    scores = bx.PCA(3).fit_transform(100 * X)
    moved = clone(step).fit_transform(scores + 1000)
    assert_allclose(moved, clone(step).fit_transform(scores) + 1000)


@each_correction
def test_a_state_that_would_be_read_past_its_end_is_refused(step):
    state = clone(step).fit(cohort()).get_state()[1]
    for change in ({"coef_": np.zeros((1, 24))}, {"centres_": np.zeros(9)}):
        with pytest.raises(ValueError, match="wrong shape"):
            clone(step).set_state(state | change)


def test_bottomly_has_the_values_of_sva_and_limma(data):
    counts = pd.read_csv(data / "cohorts" / "bottomly.tsv.gz", sep="\t", index_col=0).T
    samples = pd.read_csv(data / "cohorts" / "bottomly.samples.tsv", sep="\t", index_col=0)
    batch, names = "experiment.number", ["experiment.number", "strain"]
    logged = bx.TMM(log=True).fit_transform(counts.astype(float)).join(samples[names])
    assert_allclose(logged.iloc[:2, 0], [6.965418952, 6.919154118], rtol=0, atol=1e-9)
    for step, expected in [
        (bx.ComBat(batch, keep="strain"), [6.903108461, 6.817278295]),
        (bx.RegressOut(batch, keep="strain"), [6.899637324, 6.791693380]),
    ]:
        assert_allclose(step.fit_transform(logged).iloc[:2, 0], expected, rtol=0, atol=1e-9)
