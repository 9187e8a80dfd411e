import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matrices import KINDS, Counted, as_kind, chunked_at_random, expression, labelled, seeds
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import bigex as bx

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning:scipy")
every_method = pytest.mark.parametrize("method", ["welch", "wilcoxon"])
LABELS = np.array(list("abc"), dtype=object)[np.arange(40) % 3]


def logged(seed=0, **options):
    return np.log2(expression(np.random.default_rng(seed), **options) + 1)


def two_sample(X, by, method="welch", **options):
    return bx.differential_expression(X, by, method=method, scale="log", **options)


def by_scipy(case, control, method):
    """Gene by gene, since SciPy chooses an exact or asymptotic test for all of them at once."""
    rows = []
    for a, b in zip(case.T.astype(float), control.T.astype(float), strict=True):
        a, b = a[~np.isnan(a)], b[~np.isnan(b)]
        if not (len(a) and len(b)):
            rows.append([np.nan, np.nan])
        elif method == "welch":
            t, p = stats.ttest_ind(a, b, equal_var=False)
            rows.append([t, np.nan if np.isinf(t) else p])  # SciPy gives 0 with no spread at all
        elif np.ptp([*a, *b]) == 0:  # every order is as extreme, though SciPy 1.18 gives NaN
            rows.append([len(a) * len(b) / 2, 1])
        else:
            rows.append(stats.mannwhitneyu(a, b))
    return np.array(rows)


def check(table, case, control, method):
    means = [pd.DataFrame(group, dtype=float).mean() for group in (case, control)]
    assert_allclose(table[["mean_case", "mean_control"]].T, means, atol=1e-12)
    assert_allclose(table["log2_fold_change"], means[0] - means[1], atol=1e-11)
    expected = by_scipy(case, control, method)
    assert_allclose(table["statistic"], expected[:, 0], rtol=1e-9, atol=1e-9)
    assert_allclose(table["p_value"], expected[:, 1], rtol=1e-8)
    tested = table.dropna(subset="p_value")
    assert_allclose(tested["p_adjusted"], stats.false_discovery_control(tested["p_value"]))


@every_method
@settings(max_examples=12)
@given(seeds, st.sampled_from([0, 0.3]), st.integers(2, 5), st.sampled_from("fd"))
def test_each_class_against_the_rest_equals_scipy(method, seed, missing, n_classes, dtype):
    rng = np.random.default_rng(seed)
    values, y = expression(rng, 30, 12, missing=missing), rng.permutation(30) % n_classes
    values[:, :4] += rng.normal([0, 0, 0, 10_000], size=(30, 4))
    values[:, 4], values[:, 5], values[:, 6], values[y == 0, 7] = 0, 2.5, y == 1, np.nan
    values = values.astype(dtype)
    table = two_sample(chunked_at_random(values, rng), y, method=method)
    assert table.index.names == ["class", "gene"]
    for label in range(n_classes):
        check(table.loc[label], values[y == label], values[y != label], method)


@every_method
@pytest.mark.parametrize("kind", KINDS)
def test_case_minus_control_for_every_kind(method, kind):
    values = logged(d=10, missing=0.05)
    X = as_kind(values, kind)
    table = two_sample(X, LABELS, case="c", control="a", method=method)
    check(table, values[LABELS == "c"], values[LABELS == "a"], method)
    assert table.index[1] == (1 if kind in ("ndarray", "dask") else "g1")
    assert (table.attrs["n_case"], table.attrs["n_control"]) == (13, 14)


@every_method
def test_many_classes_agree_with_one_case_at_a_time_and_take_one_pass(method):
    values, y = logged(n=160, d=1500), pd.Categorical(np.arange(160) % 53)
    source = Counted(values)
    table = two_sample(source.X, y, method=method)
    assert source.passes == 1
    for label in 0, 52:
        alone = two_sample(values, y, case=label, method=method)
        assert_allclose(table.loc[label], alone, rtol=1e-8, atol=1e-11)
        assert table.attrs["pi0"][label] == pytest.approx(alone.attrs["pi0"])


def test_a_few_samples_against_thousands_get_the_exact_rank_test():
    values, y = np.random.default_rng(0).normal(size=(2000, 3)), np.arange(2000) < 8
    values[y] += [0, 1, 9]
    table = two_sample(values, y, case=True, method="wilcoxon")
    check(table, values[y], values[~y], "wilcoxon")


@every_method
@pytest.mark.parametrize("gap", [np.nan, None, pd.NA, ""])
def test_samples_with_no_label_are_left_out_unread_and_counted(method, gap, caplog):
    values, labels = logged(), LABELS.copy()
    labels[:10], source = gap, Counted(values)
    X = source.X.assign_coords(tissue=("sample", labels))
    table = two_sample(X, "tissue", method=method)
    assert_allclose(table, two_sample(values[10:], LABELS[10:], method=method))
    assert_allclose(table, two_sample(values, list(labels), method=method))
    assert (table.attrs["n_unlabelled"], source.passes) == (10, 0.75)
    assert "Left out 10 of 40 samples" in caplog.text


def test_labels_match_by_id_and_numbers_by_value():
    X = labelled(logged())
    y = pd.Series(np.arange(40) % 3.0, X.indexes["sample"])
    table = two_sample(X.T, y[::-1], case="1", control=2)
    assert table.equals(two_sample(X, LABELS, case="b", control="c"))


def test_q_is_scaled_by_pi0_or_else_the_result_says_so(caplog):
    values, y = np.random.default_rng(0).normal(size=(40, 2000)), np.arange(40) % 2
    values[y == 1, :800] += 3
    table = two_sample(values, y, case=1)
    assert table.attrs["pi0_estimated"]
    assert table.attrs["pi0"] == pytest.approx(0.6, abs=0.1)
    assert_allclose(table["q_value"], table["p_adjusted"] * table.attrs["pi0"])
    assert "cannot be estimated" not in caplog.text

    table = two_sample(values[:, :800], y, case=1)
    assert (table.attrs["pi0"], table.attrs["pi0_estimated"]) == (1, False)
    assert_array_equal(table["q_value"], table["p_adjusted"])
    assert "cannot be estimated" in caplog.text


@every_method
def test_counts_are_filtered_normalized_and_logged_first(method):
    X = labelled(400 * expression(np.random.default_rng(0))).assign_coords(y=("sample", LABELS))
    logs = bx.TMM(log=True).fit_transform(bx.ExpressionFilter("y").fit_transform(X))
    assert_allclose(
        bx.differential_expression(X, "y", method=method), two_sample(logs, "y", method)
    )


def test_welch_gives_scipys_interval():
    values = np.random.default_rng(0).normal(size=(40, 9))
    table = two_sample(values, LABELS, case="a")
    test = stats.ttest_ind(values[LABELS == "a"], values[LABELS != "a"], equal_var=False)
    assert_allclose(table[["ci_low", "ci_high"]].T, list(test.confidence_interval()))
    assert_allclose(table["log2_fold_change"] / table["standard_error"], test.statistic)


@pytest.mark.parametrize(
    ("method", "cases", "n", "warnings"),
    [
        ("welch", 10, 510, ["10 samples, 'True' is too small for Welch", "constant on one side"]),
        ("welch", 25, 510, ["constant on one side"]),
        ("welch", 255, 510, []),
        ("wilcoxon", 3, 6, ["too small for a rank test: no order"]),
        ("wilcoxon", 500, 510, ["'the rest' is too small for a rank test: where many values tie"]),
        ("wilcoxon", 20, 510, []),
        ("auto", 1, 510, ["a class of one sample"]),
        ("auto", 10, 510, []),
    ],
)
def test_a_class_that_is_too_small_for_the_test_is_named(method, cases, n, warnings, caplog):
    values = np.log2(1 + np.random.default_rng(0).poisson(0.1, (n, 500)))
    two_sample(values, np.arange(n) < cases, method, case=True)
    said = [message for message in caplog.messages if "too small" in message]
    assert all(part in message for part, message in zip(warnings, said, strict=True))


@every_method
def test_an_infinity_is_named(method):
    values = logged()
    values[31, 20] = -np.inf
    with pytest.raises(bx.BigexError, match="'g20' is -inf in sample 's31'"):
        two_sample(labelled(values), LABELS, case="b", control="c", method=method)


def test_a_table_too_big_for_the_budget_is_refused_before_reading():
    source = Counted(np.zeros((2000, 1), np.float32))
    wide = np.broadcast_to(source.X.data, (2000, 500_000))
    with bx.set_options(memory="8GiB"), pytest.raises(bx.BigexError, match="needs at least"):
        two_sample(wide, (np.arange(2000) // 2).astype(str))
    assert source.passes == 0


@pytest.mark.parametrize(
    ("by", "options", "message"),
    [
        (LABELS, {"case": "A"}, "case's label 'A'. Did you mean 'a'"),
        (LABELS, {"case": "a", "control": "a"}, "both 'a'"),
        (LABELS, {"control": "a"}, "Name the case"),
        (LABELS, {"method": "wilcox"}, "Did you mean 'wilcoxon'"),
        (LABELS[1:], {}, "39 labels for 40 samples"),
        ("tissue", {}, "no column 'tissue'"),
        (None, {}, "one label for each sample"),
        (["a"] * 40, {}, "the only label is 'a'"),
        ([None] * 40, {}, "none has a label"),
        (["a"] * 39 + ["b"], {"case": "a"}, "2 samples on each side"),
        (np.linspace(0, 1, 40), {}, "measurements"),
        (np.arange(40) // 2 + 30, {"method": "wilcoxon"}, "measurements"),
        (LABELS, {"covariates": [np.arange(40)]}, "takes no covariates"),
        (LABELS, {"contrast": "a - b"}, "takes no contrast"),
        (LABELS, {"method": "voom"}, "voom is for counts"),
    ],
)
def test_bad_comparisons_are_named(by, options, message):
    with pytest.raises(bx.BigexError, match=message):
        two_sample(labelled(logged()), by, **options)
