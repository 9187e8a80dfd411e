from fractions import Fraction
from functools import partial
from statistics import mean, variance

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matrices import Counted, chunked_at_random, expression, labelled, seeds
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import ttest_ind

import bigex as bx

pytestmark = pytest.mark.filterwarnings("ignore:Precision loss")


def by_scipy(values, y):
    welch = partial(ttest_ind, equal_var=False, nan_policy="omit")
    return np.abs([welch(values[y == c], values[y != c]).statistic for c in np.unique(y)])


@given(seeds, st.integers(2, 11), st.integers(1, 5))
def test_the_union_of_each_class_s_top_genes_is_kept(seed, n_classes, n):
    rng = np.random.default_rng(seed)
    values, y = rng.normal(size=(40, 30)), rng.permutation(40) % n_classes
    step = bx.TopGenesByClass(n).fit(chunked_at_random(values, rng), y)
    expected = by_scipy(values, y)
    assert_allclose(step.scores_, expected, rtol=1e-9)
    assert_array_equal(step.get_support(indices=True), np.unique(np.argsort(-expected)[:, :n]))


def test_few_classes_add_up_over_many_bands():
    rng, y = np.random.default_rng(0), np.sort(np.arange(900) % 3)
    values = np.where(rng.random((900, 6)) < 0.1, np.nan, rng.normal(1e4, 1, (900, 6)))
    step = bx.TopGenesByClass(1).fit(Counted(values).X, y)
    assert_allclose(step.scores_, by_scipy(values, y), atol=1e-8)


@pytest.mark.parametrize("lazy", [False, True])
def test_many_classes_take_one_pass(lazy):
    values, y = np.random.default_rng(0).normal(size=(106, 2500)), np.arange(106) % 53
    source = Counted(values)
    step = bx.TopGenesByClass(2).fit(source.X if lazy else values, y)
    assert_allclose(step.scores_, by_scipy(values, y), rtol=1e-7, atol=1e-12)
    assert source.passes == lazy

    values[60, 2400] = np.inf
    with pytest.raises(bx.BigexError, match=r"'g?2400' is inf in sample 's?60'"):
        step.fit(source.X if lazy else values, y)


def test_a_huge_class_does_not_cancel_the_spread_of_the_rest():
    y = np.arange(30) % 5
    gene = np.where(y == 0, 2.0**40, np.random.default_rng(0).normal(size=30))
    rest = [Fraction(value) for value in gene[y != 0]]
    expected = (2**40 - mean(rest)) / (variance(rest) / len(rest)) ** 0.5
    step = bx.TopGenesByClass(1).fit(labelled(gene[:, None]), y)
    assert step.scores_[0, 0] == pytest.approx(expected, rel=1e-12)


def test_ties_go_to_the_earlier_gene_and_constant_genes_are_never_chosen():
    gene, y = np.array([1.0, 2, 5, 7]), list("aabb")
    values = np.column_stack([np.full(4, 0.1), gene, gene, [0, 0, 1, 1]])
    assert_array_equal(bx.TopGenesByClass(2).fit(values, y).get_support(indices=True), [1, 3])
    assert_array_equal(bx.TopGenesByClass(9).fit(values, y).get_support(indices=True), [1, 2, 3])
    with pytest.raises(bx.BigexError, match="would keep no gene"):
        bx.TopGenesByClass(1).fit(values[:, :1], y)


def test_a_class_of_one_is_named(caplog):
    values = expression(np.random.default_rng(0), n=5)
    step = bx.TopGenesByClass(1).fit(values, list("aabbc"))
    assert "'c' has only 1, and is not tested" in caplog.text
    assert np.isnan(step.scores_[2]).all()
    with pytest.raises(bx.BigexError, match="'c' has only 1"):
        step.fit(values, list("aaaac"))
    with pytest.raises(bx.BigexError, match="only one class"):
        step.fit(values, list("aaaaa"))
