import warnings

import numpy as np
import pandas as pd
import pytest
from matrices import KINDS, Counted, as_kind
from numpy.testing import assert_allclose, assert_array_equal
from planting import FAULTS, cohort, is_found, plant
from scipy.stats import f_oneway
from sklearn.decomposition import PCA

import bigex as bx
from bigex.stats.quality import profiles
from bigex.stats.quality.checks import check
from bigex.stats.quality.columns import COLUMNS, flagged


@pytest.fixture(autouse=True)
def no_warnings():
    with warnings.catch_warnings(action="error", category=RuntimeWarning):
        yield


def per_million(X):
    return X / X.sum("gene") * 1e6


def expressed_logs(counts):
    scaled = counts / counts.sum(1, keepdims=True) * np.median(counts.sum(1))
    scaled = scaled[:, 5:]  # without the sex genes
    return np.log2(scaled[:, (scaled >= 10).mean(0) >= 0.2] + 5)


def test_the_measures_are_numpys():
    X = cohort(30).astype(float)
    X[:, 100:300] = 0
    X[2, 9] = 2**25 + 1
    X[4, 10:40] = np.nan
    table, values = bx.qc(X.chunk(sample=7), "group"), X.values
    totals = np.nansum(values, 1)
    assert list(table) == list(COLUMNS)
    assert_array_equal(table.index, X["sample"])
    assert_array_equal(table["library_size"], totals)
    assert_array_equal(table["detected_genes"], (values > 0).sum(1))
    assert_allclose(table["missing_share"], np.isnan(values).mean(1))
    top = np.sort(np.nan_to_num(values))[:, -50:].sum(1)
    assert_allclose(table["top_genes_share"], top / totals)
    assert_allclose(table["mitochondrial_share"], X.sel(gene="MT-CO1") / totals)


@pytest.mark.parametrize("kind", KINDS)
def test_the_correlation_is_the_mean_of_every_pair_in_a_class(kind):
    counts = cohort(12).values.astype(float)
    counts[:, :50] = np.arange(12)[:, None] % 3
    labels = np.array([*"aaaaabbc", None, None, "a", None], object)
    pairs = np.corrcoef(expressed_logs(counts)) + np.diag(np.full(12, np.nan))
    means = pd.DataFrame(pairs).where(labels[:, None] == labels).mean(axis=1)
    table = bx.qc(as_kind(counts, kind), labels)
    assert_allclose(table["correlation"], means, atol=1e-5)
    assert "alone in their class" in table.attrs["skipped"]["correlation"]


def test_what_annotations_explain_is_an_anova_on_scikit_learns_components():
    X = cohort(40, batch=0.4)
    X["RIN"] = "sample", np.where(X["batch"] == "first", 6, 8) + np.linspace(0, 1, 40)
    logs = expressed_logs(X.values.astype(float))
    model = PCA(3, svd_solver="full")
    scores = model.fit_transform(logs - logs.mean(1, keepdims=True))
    result = check(X, "group")
    assert_allclose(result.places.shares[:3], model.explained_variance_ratio_, 1e-3)
    f = f_oneway(*(scores[X["batch"] == name] for name in ("first", "second"))).statistic
    shares = {"batch": f / (f + 38), "RIN": np.corrcoef(X["RIN"], scores.T)[0, 1:] ** 2}
    for name, share in shares.items():
        adjusted = np.maximum(1 - (1 - share) * 39 / 38, 0)
        assert_allclose(result.explained.loc[name].iloc[:3], adjusted, atol=2e-3)
    assert {"batch", "RIN"} <= set(result.effects)


@pytest.mark.parametrize("scale", ["counts", "linear", "log"])
def test_every_fault_is_found_and_nothing_else_on_any_scale(scale):
    X, rng = cohort(80, n_classes=3), np.random.default_rng(0)
    rows = {fault: 10 * n + 5 for n, fault in enumerate(FAULTS)}
    if scale != "counts":  # which keep no depth
        del rows["shallow"]
    for fault, row in rows.items():
        plant(X, fault, row, rng)
    X = {"counts": X, "linear": per_million(X), "log": np.log2(per_million(X) + 1)}[scale]
    table = bx.qc(X, "group")
    assert table.attrs["scale"] == scale
    assert [fault for fault, row in rows.items() if not is_found(table, fault, row)] == []
    assert np.flatnonzero(flagged(table)).tolist() == list(rows.values())
    told = " ".join(table.attrs["findings"])
    assert all(f" s{row} (" in told for row in rows.values())
    assert set(table.columns[table.isna().all()]) == set(table.attrs["skipped"])


def test_wells_of_one_cell_line_are_no_repeats_but_two_runs_of_one_are():
    X = cohort(24, variation=0.03, n_classes=4)
    assert bx.qc(X, "group")["duplicate_of"].isna().all()
    plant(X, "resequenced", 9, np.random.default_rng(0))
    assert bx.qc(X, "group")["duplicate_of"].dropna().to_dict() == {"s9": "s8"}


def test_libraries_too_shallow_to_tell_apart_are_no_repeats():
    X = cohort(40, variation=0.1, n_classes=1)
    X.values[:] = np.random.default_rng(0).binomial(X.values.astype(int), 1e-3)
    assert bx.qc(X)["duplicate_of"].isna().all()


def test_every_lane_of_a_library_points_to_the_first():
    X, rng = cohort(250, n_genes=400), np.random.default_rng(0)
    lanes = rng.multinomial(10 * X.values.astype(int), [0.4, 0.3, 0.2, 0.1]).transpose(2, 0, 1)
    found = bx.qc(np.concatenate(lanes))["duplicate_of"]
    assert found[:250].isna().all()
    assert found[250:].tolist() == list(map(str, range(250))) * 3


def test_gaps_make_no_repeats_and_hide_none():
    X, rng = np.log2(per_million(cohort(30)) + 1), np.random.default_rng(0)
    X[7] = X[3].values
    X.values[rng.random(X.shape) < 0.1] = np.nan
    X[20:22, 12:] = np.nan
    table = bx.qc(X)
    assert table["duplicate_of"].dropna().to_dict() == {"s7": "s3"}


@pytest.mark.parametrize("size", [2, 3, 4])
def test_in_a_small_class_only_the_bad_sample_is_an_outlier(size):
    X = cohort(6 * size, n_classes=6, variation=0.12)
    plant(X, "degraded", 5, np.random.default_rng(0))
    assert np.flatnonzero(bx.qc(X, "group")["outlier"]).tolist() == [5]


def test_a_small_tissue_is_no_set_of_outliers_when_no_classes_are_given():
    X = cohort(200, n_classes=2)
    rows = [np.flatnonzero(X["group"] == f"class {n}")[:size] for n, size in enumerate([90, 10])]
    assert not bx.qc(X[np.concatenate(rows)])["outlier"].any()


def test_a_confounded_batch_comes_first_however_few_the_samples():
    X = cohort(6)
    X["batch"].values[:] = X["group"].values
    assert bx.qc(X, "group").attrs["findings"][0].startswith("'batch' is confounded with 'group'")


def test_a_measurement_is_no_classes_but_can_be_confounded():
    X = cohort(40)
    X["age"] = "sample", np.where(X["batch"] == "first", 30, 60) + np.arange(40) / 4
    X["age"].values[3] = np.nan
    result = check(X, "age")
    assert_allclose(result.table["correlation"], bx.qc(X)["correlation"])
    assert list(result.confounded) == ["batch"]
    assert "measurement" in result.skipped["looks_like"]


@pytest.mark.parametrize("value", [0, np.nan])
def test_an_empty_sample_is_an_outlier_and_spoils_no_other(value):
    X = cohort(20)
    X[4] = value
    table = bx.qc(X, "group")
    assert np.flatnonzero(flagged(table)).tolist() == [4]
    assert np.flatnonzero(table["correlation"].isna()).tolist() == [4]
    assert "no expression to compare: s4" in table.attrs["findings"][0]


def test_bad_input():
    X = cohort(8)
    with pytest.raises(bx.BigexError, match="Did you mean 'group'"):
        bx.qc(X, "grop")
    with pytest.raises(bx.BigexError, match="No sample has a value"):
        bx.qc(X, [None] * 8)
    for value in np.inf, -np.inf:
        X[3, 7] = value
        with pytest.raises(bx.BigexError, match=r"'G7' is -?inf in sample 's3'"):
            bx.qc(X)


def test_it_takes_one_pass_after_the_pilot(monkeypatch):
    monkeypatch.setattr(profiles, "PILOT_VALUES", 1)
    counted = Counted(cohort(160, n_genes=200).values, height=1)
    bx.qc(counted.X, scale="counts")
    assert counted.passes == 1.1


def test_the_users_sex_outlives_the_table(tmp_path):
    X = cohort(20).rename(gender="sex")
    bx.write(X, tmp_path / "x.zarr")
    bx.annotate(tmp_path / "x.zarr", samples=bx.qc(X))
    assert_array_equal((again := bx.open(tmp_path / "x.zarr"))["recorded_sex"], X["sex"])
    assert check(again).recorded_sex.name == "recorded_sex"
