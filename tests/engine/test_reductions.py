"""Reductions against pandas, on each side of every choice between samples and genes."""

import operator
from dataclasses import replace

import dask
import dask.array as da
import numpy as np
import pandas as pd
import pytest
from matrices import Counted, chunked_at_random, expression, labelled
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import rankdata

import bigex as bx
from bigex.engine import budget, reductions
from bigex.engine.genes import PerGene
from bigex.kernels.moments import MEANS, MOMENTS
from bigex.kernels.reductions import Reduction, together
from bigex.steps.labelled import unwrap


def weighted(block, weights, offsets):
    return weights @ (block + offsets)


def median(block):
    return np.median(block, axis=0)


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(budget, "CACHED_BAND", 20_000)
    monkeypatch.setattr(budget, "band_rows", lambda *sizes: 11)


@pytest.mark.parametrize("moments", [MOMENTS, replace(MOMENTS, grouped=None)], ids=["own", "any"])
def test_moments_of_any_number_of_groups(moments, monkeypatch):
    routes, by_genes = set(), reductions._by_genes
    monkeypatch.setattr(reductions, "_by_genes", lambda *a: routes.add(n_groups) or by_genes(*a))
    for n_groups in range(1, 13):
        rng = np.random.default_rng(n_groups)
        values, codes = expression(rng, 60, 25, missing=0.1), rng.integers(-1, n_groups, 60)
        codes[0] = n_groups - 1
        groups = pd.DataFrame(values).groupby(codes)
        for x in (values, chunked_at_random(values, rng)):
            found = unwrap(x).reduce(moments, by=codes)
            assert_allclose(found.mean, groups.mean().reindex(range(n_groups)))
            assert_allclose(found.variance(1), groups.var().reindex(range(n_groups)), atol=1e-9)
    assert 1 < min(routes) < 12


@pytest.mark.parametrize("size", [8, 8000], ids=["by samples", "by genes"])
@pytest.mark.parametrize("lazy", [False, True])
def test_arguments_follow_their_samples_and_genes(size, lazy):
    rng = np.random.default_rng(0)
    values, weights, offsets = rng.normal(size=(200, 30)), rng.normal(size=200), rng.normal(size=30)
    data, codes = unwrap(labelled(values) if lazy else values), np.arange(200) % 3
    sums = Reduction(weighted, operator.add, size)
    found = data.reduce(sums, weights, by=codes, offsets=PerGene(offsets))
    assert_allclose(
        found, [weighted(values[codes == c], weights[codes == c], offsets) for c in range(3)]
    )


def test_several_reductions_share_a_pass():
    values, codes = expression(np.random.default_rng(0)), np.arange(40) % 4
    source, groups = Counted(values), pd.DataFrame(values).groupby(codes)
    both = together(MEANS, Reduction(median, None, 8))
    means, medians = unwrap(source.X).reduce(both, by=codes)
    assert_allclose([means, medians], [groups.mean(), groups.median()])
    assert source.passes == 1


@pytest.mark.parametrize("n_groups", [1, 20])
def test_a_bad_value_is_named_in_any_group(n_groups):
    values = np.ones((40, 30))
    values[27, 22] = np.inf
    with pytest.raises(bx.BigexError, match="'g22' is inf in sample 's27'"):
        unwrap(labelled(values)).reduce(replace(MOMENTS, grouped=None), by=np.arange(40) % n_groups)


@pytest.mark.parametrize("scheduler", ["threads", "synchronous"])
def test_a_summary_that_cannot_fit_is_refused_before_any_reading(scheduler):
    source = Counted(np.ones((40, 1000)))
    for whole_samples in (False, True):
        huge = Reduction(np.sum, operator.add, 10**8, whole_samples)
        with (
            dask.config.set(scheduler=scheduler),
            pytest.raises(bx.BigexError, match="more memory"),
        ):
            unwrap(source.X).reduce(huge)
    assert source.passes == 0


def test_a_map_over_whole_genes_is_lazy_and_reads_once():
    values = expression(np.random.default_rng(0), 50, 40)
    source = Counted(values)
    ranks = unwrap(source.X).map_genes(
        lambda block, plus: rankdata(block, axis=0) + plus, plus=PerGene(values[0])
    )
    assert isinstance(ranks, da.Array)
    assert source.passes == 0
    expected = rankdata(values, axis=0) + values[0]
    assert_array_equal(ranks, expected)
    assert source.passes == 1
    assert_allclose(bx.SumFilter(0).fit(ranks).sums_, expected.sum(0))
    medians = unwrap(values).map_genes(lambda block: median(block)[None], height=1)
    assert_array_equal(medians[0], median(values))
