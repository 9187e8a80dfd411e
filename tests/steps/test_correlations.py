import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matrices import Counted, chunked_at_random, expression, seeds
from numpy.testing import assert_array_equal

import bigex as bx
from bigex.kernels import correlations


def first_partners(r, threshold):
    above = np.tril(np.abs(r) > threshold, -1)
    return np.where(above.any(axis=1), above.argmax(axis=1), -1)


def in_modules(rng, n, d, modules):
    shared = rng.normal(size=(n, modules))[:, rng.integers(modules, size=d)]
    return shared * rng.normal(0, 2, d) + rng.normal(size=(n, d))


@given(seeds, st.sampled_from([0, 0.01, 0.4]), st.sampled_from([0.1234, 0.4321, 0.8765]))
def test_it_agrees_with_pandas_with_gaps_zeros_and_constant_genes(seed, missing, threshold):
    rng = np.random.default_rng(seed)
    values = expression(rng, n=rng.integers(3, 40), d=60, missing=missing)
    values[:, 7], values[:, 9] = 0.25, np.nan
    expected = first_partners(pd.DataFrame(values).corr(), threshold)
    step = bx.CorrelationFilter(threshold).fit(chunked_at_random(values, rng))
    assert_array_equal(step.correlated_with_, expected)
    assert_array_equal(step.get_support(), expected < 0)


@pytest.mark.parametrize("missing", [0, 0.05])
@pytest.mark.parametrize("skewed", [False, True])
def test_stopping_early_on_many_samples_misses_nothing(missing, skewed):
    rng = np.random.default_rng(0)
    values = in_modules(rng, 3100, 150, modules=60)
    values = (np.exp(values) if skewed else values).astype(np.float32)
    values[rng.random(values.shape) < missing] = np.nan
    expected = first_partners(pd.DataFrame(values, dtype=float).corr(), 0.75)
    assert 0 < (expected >= 0).sum() < 100
    assert_array_equal(bx.CorrelationFilter(0.75).fit(values).correlated_with_, expected)


@pytest.mark.parametrize("lazy", [False, True])
def test_only_the_lower_triangle_of_tiles_is_multiplied(lazy, monkeypatch):
    values = in_modules(np.random.default_rng(0), 50, 4000, modules=2000)
    source, pairs, multiply = Counted(values), [], correlations._open_pairs

    def counting(a, b, *rest):
        pairs.append(len(a.rows) * len(b.rows))
        return multiply(a, b, *rest)

    monkeypatch.setattr(correlations, "_open_pairs", counting)
    step = bx.CorrelationFilter(0.8).fit(source.X if lazy else values)
    assert_array_equal(step.correlated_with_, first_partners(np.corrcoef(values.T), 0.8))
    assert 0 < sum(pairs) < 0.65 * 4000**2
    assert source.passes == 2 * lazy


@pytest.mark.parametrize("offset", [0, 10_000])
@pytest.mark.parametrize("n", [50, 5000])
def test_a_pair_at_the_threshold_is_decided_as_in_float64(n, offset):
    for seed in range(5):
        values = (in_modules(np.random.default_rng(seed), n, 2, 1) + offset).astype(np.float32)
        r = abs(np.corrcoef(values.T.astype(float))[0, 1])
        assert bx.CorrelationFilter(r + 1e-12).fit(values).support_[1]
        assert not bx.CorrelationFilter(r - 1e-12).fit(values).support_[1]


def test_a_dropped_gene_still_drops_later_ones():
    a, b = np.array([[1.0, -1, 0, 0], [0, 0, 1, -1]])
    step = bx.CorrelationFilter(0.7).fit(np.column_stack([a, a + b, b]))
    assert_array_equal(step.correlated_with_, [-1, 0, 1])


def test_no_correlation_is_above_1():
    gene = np.random.default_rng(0).normal(size=(99, 1))
    assert bx.CorrelationFilter(1).fit(gene * np.arange(1, 30) / 7).support_.all()
    with pytest.raises(bx.BigexError, match="at most 1 as threshold"):
        bx.CorrelationFilter(80).fit(gene)


@pytest.mark.parametrize("power", [-90, -101, -155, -162, -200, -300, -310])
def test_tiny_genes_correlate_as_any_others(power):
    rng = np.random.default_rng(0)
    values = in_modules(rng, 30, 40, 4)
    values[rng.random(values.shape) < 0.05] = np.nan
    tiny = values * np.resize([10.0**power, 10.0**power, 1], 40)
    for kind in (tiny, chunked_at_random(tiny, rng)):
        found = bx.CorrelationFilter(0.7).fit(kind).correlated_with_
        assert_array_equal(found, first_partners(pd.DataFrame(values).corr(), 0.7))
