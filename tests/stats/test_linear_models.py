"""limma and voom, against R's results for the inputs that ``scripts/reference.R`` made."""

import numpy as np
import pandas as pd
import pytest
from matrices import Counted, chunked_at_random, labelled
from numpy.testing import assert_allclose, assert_array_equal
from references import from_r

import bigex as bx

CLASS, DONOR, SEX, QUALITY = from_r("design")
COVARIATES = {"paired": ["quality", "sex", "donor"], "plain": ["quality"]}
FIRST, BOTH = {1: 1, 2: -1}, ["1 - 2", "2 - 3"]
COLUMNS = ["log2_fold_change", "statistic", "p_value", "ci_low", "ci_high"]


def annotated(values):
    columns = {"class": CLASS, "donor": DONOR, "sex": SEX, "quality": QUALITY}
    return labelled(values).assign_coords({name: ("sample", v) for name, v in columns.items()})


def held(values, lazy):
    X = annotated(chunked_at_random(values, np.random.default_rng(0)))
    return X if lazy else X.compute()


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize(
    ("values", "design"),
    [(values, design) for values in ("logs", "gaps", "counts") for design in COVARIATES]
    + [("even", "plain")],
)
def test_t_and_f_equal_r(values, design, lazy, caplog):
    X, expected = held(from_r(f"linear_{values}"), lazy), from_r(f"linear_{values}_{design}")
    if values == "gaps":
        # Where a gene's gaps hide the contrast, R drops a column and gives another contrast.
        # The first gene lacks a class, and the second has four values.
        expected[:, : 1 + (design == "paired")] = np.nan
    table = bx.differential_expression(X, "class", contrast=FIRST, covariates=COVARIATES[design])
    joint = bx.differential_expression(X, "class", contrast=BOTH, covariates=COVARIATES[design])
    assert_allclose(table[COLUMNS].T, expected[:5], 1e-8, 1e-12)
    assert_allclose(joint[["statistic", "p_value"]].T, expected[5:], 1e-8)
    assert_allclose(table["standard_error"] * table["statistic"], expected[0], 1e-8, 1e-12)
    assert ("'sex', which only repeats" in caplog.text) == (design == "paired")


@pytest.mark.parametrize("values", ["gaps", "counts"])
def test_blocks_of_any_number_of_genes_agree(values, monkeypatch):
    """Genes with no gaps share their normal equations, and so does a block of one gene."""
    X = annotated(from_r(f"linear_{values}")).compute()
    X[:, 40:60] = X[:, 40:60].fillna(3)
    how = {"contrast": BOTH, "covariates": COVARIATES["paired"]}
    expected = bx.differential_expression(X, "class", **how)
    for size in 2 ** np.arange(10, 18):
        monkeypatch.setattr("bigex.engine.budget.CACHED_BAND", int(size))
        assert_allclose(bx.differential_expression(X, "class", **how), expected, 1e-9)


def test_every_gene_is_kept_on_request_even_one_of_zeros():
    X = annotated(from_r("linear_counts"))
    table = bx.differential_expression(
        X, "class", contrast=FIRST, covariates="quality", min_count=0
    )
    assert_allclose(table[COLUMNS].T, from_r("linear_counts_all")[:5], 1e-8)


def test_a_measurement_gets_a_slope_in_its_own_units():
    X = annotated(from_r("linear_logs"))
    table = bx.differential_expression(X, "quality", covariates="donor")
    assert_allclose(table[COLUMNS].T, from_r("linear_logs_slope")[:5], 1e-8)
    assert_allclose(table["mean"], X.mean("sample"))
    far = bx.differential_expression(X, 1e9 + 1e3 * QUALITY, covariates="donor")
    assert_allclose(far[COLUMNS[:2]] * [1e3, 1], table[COLUMNS[:2]], 1e-8)


def test_the_trend_for_every_small_number_of_genes():
    values, how = from_r("linear_logs"), {"contrast": FIRST, "covariates": {"quality": QUALITY}}
    for n, t in from_r("linear_logs_few").T:
        table = bx.differential_expression(values[:, : int(n)], CLASS, **how)
        assert_allclose(table["statistic"].iloc[0], t, 1e-8)


def test_a_contrast_that_repeats_others_changes_no_f():
    X = annotated(from_r("linear_gaps"))
    two, three = (
        bx.differential_expression(X, "class", contrast=listed)
        for listed in (BOTH, ["2 - 3", "2*2 - 2*3", "1 - 3"])
    )
    assert_allclose(three["statistic"], two["statistic"])
    assert_allclose(three["log2_fold_change_2"], 2 * two["log2_fold_change_2"])


def test_the_rest_is_the_other_classes_weighted_by_their_sizes():
    X = annotated(from_r("linear_counts"))[:-2]
    each = bx.differential_expression(X, "class", covariates="donor")
    alone = bx.differential_expression(X, "class", case=2, covariates="donor")
    weights = {2: 1, 1: -8 / 15, 3: -7 / 15}
    assert_allclose(each.loc[2], alone)
    assert_allclose(
        bx.differential_expression(X, "class", contrast=weights, covariates="donor"), alone
    )
    assert (alone.attrs["n_case"], each.attrs["n_control"][2]) == (7, 15)


def test_a_case_and_a_control_are_fitted_alone_and_have_their_plain_means():
    values = from_r("linear_gaps")
    table = bx.differential_expression(values, CLASS, case=2, control=3)
    assert_allclose(table, bx.differential_expression(values[CLASS > 1], CLASS[CLASS > 1], case=2))
    means = pd.DataFrame(values).groupby(CLASS).mean().loc[[2, 3]].T
    assert_allclose(table[["mean_case", "mean_control"]], means)


def test_linear_values_are_floored_filtered_normalized_and_logged(caplog):
    values = from_r("linear_counts") * 1.5
    values[0, 0], values[:, 5] = -3, 1e-4
    table = bx.differential_expression(values, CLASS, case=1)
    assert {5, 149} == set(range(150)) - set(table.index)
    logged = bx.TMM(log=True).fit_transform(values.clip(0)[:, table.index])
    assert_allclose(table, bx.differential_expression(logged, CLASS, case=1))
    assert "Raised 1 negative values" in caplog.text


def test_a_missing_count_is_skipped():
    values = from_r("linear_counts")
    values[CLASS == 3, 0], values[4, 1] = np.nan, np.nan
    table = bx.differential_expression(values, CLASS, contrast=FIRST, covariates={"q": QUALITY})
    whole = from_r("linear_counts_plain")[1]
    assert table["p_value"].notna().all()
    assert np.corrcoef(table["statistic"], whole)[0, 1] > 0.999


def test_constant_genes_are_no_discovery_however_many():
    values = np.tile(np.random.default_rng(0).normal(7, 2, 50), (24, 1))
    values[:, :10] += from_r("linear_even")[:, :10] / 4
    table = bx.differential_expression(values, CLASS, case=1, covariates={"q": QUALITY})
    assert_allclose(table["p_value"].iloc[10:], 1)


def test_log_values_take_one_pass_and_counts_seven():
    for name, scale, passes in ("logs", "log", 1), ("counts", "counts", 7):
        source = Counted(from_r(f"linear_{name}"), height=1)
        bx.differential_expression(source.X, CLASS, scale=scale)
        assert int(source.passes) == passes


@pytest.mark.parametrize("lazy", [False, True])
def test_the_filter_and_the_logged_tmm_equal_edger(lazy):
    X = held(from_r("linear_counts"), lazy)
    for by, kept in zip(["class", None], from_r("linear_counts_kept"), strict=True):
        assert_array_equal(bx.ExpressionFilter(by).fit(X).get_support(), kept)
    assert_array_equal(bx.ExpressionFilter("quality").fit(X).get_support(), kept)
    step, expected = bx.TMM(log=True), from_r("linear_counts_logged")
    assert_allclose(step.fit_transform(X[:, :30]), expected, 1e-12)
    assert_allclose(step.transform(X[[5], :30]), expected[[5]], 1e-12)
