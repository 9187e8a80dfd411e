"""The smooth normalizer against its formulas, and the inverse normal transform against SciPy."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from matrices import Counted, chunked_at_random, expression, labelled, seeds
from numpy.testing import assert_allclose
from scipy import stats

import bigex as bx
from bigex.engine import budget


def by_the_formulas(values, classes):
    """Rows with gaps are stretched, and read their target at the same quantiles, as in limma."""

    def resized(ordered, size):
        return np.interp(np.linspace(0, 1, size), np.linspace(0, 1, len(ordered)), ordered)

    n_genes = values.shape[1]
    ordered = np.array([resized(np.sort(row[~np.isnan(row)]), n_genes) for row in values])
    ref, own = ordered.mean(axis=0), pd.DataFrame(ordered).groupby(classes).transform("mean").values
    sst, ssb = ((ordered - ref) ** 2).sum(axis=0), ((own - ref) ** 2).sum(axis=0)
    rough = np.array(
        [1 if total < 1e-6 else 1 - b / total for total, b in zip(sst, ssb, strict=True)]
    )
    width = int(0.05 * n_genes)
    width += width % 2 == 0
    starts = np.clip(np.arange(n_genes) - width // 2, 0, n_genes - width)
    weights = np.array([np.median(rough[start : start + width]) for start in starts])
    result = np.full(values.shape, np.nan)
    for row, target, out in zip(values, weights * ref + (1 - weights) * own, result, strict=True):
        present = np.sort(row[~np.isnan(row)])
        target = resized(target, len(present))
        for value in np.unique(present):
            out[row == value] = target[present == value].mean()
    return result


def tissues(values, classes):
    return labelled(values).assign_coords(tissue=("sample", classes))


@settings(max_examples=10)
@given(seed=seeds)
def test_the_smooth_normalizer_equals_its_formulas(seed):
    rng = np.random.default_rng(seed)
    classes = rng.integers(rng.integers(1, 6), size=24)
    values = expression(rng, 24, rng.integers(15, 200), missing=rng.choice([0, 0.05]))
    values = values * (1 + classes[:, None]) + rng.choice([0, -2, 1e5])
    expected, step = by_the_formulas(values, classes), bx.SmoothQuantileNormalizer("tissue")
    lazy = tissues(chunked_at_random(values, rng), classes)
    for X in (lazy, lazy.compute()):
        assert_allclose(step.fit_transform(X), expected, atol=1e-8)
        assert_allclose(step.fit(X).transform(X[3:4]), expected[3:4], atol=1e-8)


@pytest.mark.parametrize("n_classes", range(5, 12))
def test_sums_of_many_classes_are_made_a_few_ranks_at_a_time(n_classes, monkeypatch):
    """The band here holds the sums of 8 classes."""
    monkeypatch.setattr(budget, "LARGEST_BAND", 8 * 10 * 60)
    values, classes = (
        expression(np.random.default_rng(0), 30, 60, missing=0.02),
        np.arange(30) % n_classes,
    )
    source, step = Counted(values, 5), bx.SmoothQuantileNormalizer("tissue")
    result = step.fit_transform(tissues(source.X.data, classes))
    assert_allclose(result, by_the_formulas(values, classes), atol=1e-10)
    assert source.passes == (1 if n_classes <= 8 else 2)


def test_what_the_smooth_normalizer_refuses():
    values, step = expression(np.random.default_rng(0), 4), bx.SmoothQuantileNormalizer("tissue")
    with pytest.raises(bx.BigexError, match="1 samples have no tissue: 's1'"):
        step.fit(tissues(values, np.array(["a", np.nan, "b", "b"], object)))
    with pytest.raises(bx.BigexError, match="no tissue that was trained on: 'c'"):
        step.fit(tissues(values, list("aabb"))).transform(tissues(values, list("aabc")))
    values[:2] = np.nan
    with pytest.raises(bx.BigexError, match="Every value is missing where tissue is 'a'"):
        step.fit(tissues(values, list("aabb")))


@settings(max_examples=10)
@given(seed=seeds)
def test_inverse_normal_equals_scipy(seed):
    rng = np.random.default_rng(seed)
    values = expression(rng, rng.integers(1, 60), missing=rng.choice([0, 0.2])) - rng.integers(2)
    values[:, 0] = np.nan
    ranks = stats.rankdata(values, axis=0, nan_policy="omit")
    expected = stats.norm.ppf(ranks / (np.isfinite(values).sum(axis=0) + 1))
    for X in (values, np.asfortranarray(values), chunked_at_random(values, rng)):
        assert_allclose(bx.InverseNormal().transform(X), expected, atol=1e-12)


@pytest.mark.parametrize("n_samples", [1499, 1500, 32768, 32769])
def test_inverse_normal_where_ranking_changes_its_method(n_samples):
    values = np.random.default_rng(0).normal(size=(n_samples, 2)).round(3).astype("float32") + 9
    expected = stats.norm.ppf(stats.rankdata(values, axis=0).astype(float) / (n_samples + 1))
    assert_allclose(bx.InverseNormal().transform(values), expected, atol=1e-6)


def test_inverse_normal_names_an_infinity():
    with pytest.raises(bx.BigexError, match="'g2' is inf in sample 's1'"):
        bx.InverseNormal().transform(labelled(np.array([[1, 2, 3], [4, 5, np.inf]]))).compute()
