import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from matrices import KINDS, Counted, as_kind, chunked_at_random, expression, labelled, seeds
from numpy.testing import assert_allclose, assert_array_equal
from references import from_r
from scipy.stats import gmean, rankdata
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

import bigex as bx

LENGTHS = np.arange(1, 31) * 100.0
EVERY = [bx.CPM(), bx.TPM(LENGTHS), bx.TMM(), bx.MedianOfRatios()]


def counts(seed=0, **options):
    values = 4 * expression(np.random.default_rng(seed), **options)
    values[:, :3] += 1
    return values


def with_lengths():
    return labelled(counts()).assign_coords(length=("gene", LENGTHS))


def trimmed_mean(sample, reference):
    both = (sample > 0) & (reference > 0)
    a, b = sample[both] / np.nansum(sample), reference[both] / np.nansum(reference)
    ratios, kept = np.log2(a / b), np.ones(both.sum(), bool)
    for values, trim in (ratios, 0.3), (np.log2(a) + np.log2(b), 0.05):
        ranks, cut = rankdata(values), int(len(values) * trim)
        kept &= (ranks >= cut + 1) & (ranks <= len(values) - cut)
    variances = (1 - a) / sample[both] + (1 - b) / reference[both]
    return 2 ** np.average(ratios[kept], weights=1 / variances[kept]) if kept.any() else 1


@given(seeds)
def test_cpm_and_tpm_follow_their_definitions(seed):
    values = counts(seed, missing=0.05)
    lazy = chunked_at_random(values, np.random.default_rng(seed))
    for step, rates in (bx.CPM(), values), (bx.TPM(LENGTHS), values / LENGTHS):
        expected = rates / np.nansum(rates, axis=1, keepdims=True) * 1e6
        assert_allclose(step.fit_transform(lazy), expected, rtol=1e-12)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("dtype", [np.float32, np.int64])
@pytest.mark.parametrize("name", ["deep", "shallow", "sparse"])
def test_tmm_equals_edger(name, dtype, kind):
    values, factors = from_r(f"counts_{name}"), from_r(f"counts_{name}_edger")
    step = bx.TMM()
    result = step.fit_transform(as_kind(values.astype(dtype), kind))
    assert_allclose(step.norm_factors_, factors, rtol=1e-12)
    assert_allclose(result, values / (values.sum(axis=1) * factors)[:, None] * 1e6, rtol=1e-6)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("dtype", [np.float32, np.int64])
@pytest.mark.parametrize("name", ["deep", "shallow"])
def test_size_factors_equal_deseq2(name, dtype, kind):
    values, factors = from_r(f"counts_{name}"), from_r(f"counts_{name}_deseq2")
    step = bx.MedianOfRatios()
    result = step.fit_transform(as_kind(values.astype(dtype), kind))
    assert_allclose(step.size_factors_, factors, rtol=1e-12)
    assert_allclose(result, values / factors[:, None], rtol=1e-6)


@given(seeds)
def test_missing_counts_are_skipped_and_stay_missing(seed):
    rng = np.random.default_rng(seed)
    values = counts(seed, n=12, d=60, missing=0.05) * rng.uniform(1, 2, (12, 60))
    lazy = chunked_at_random(values, rng)

    tmm = bx.TMM().fit(lazy)
    factors = [trimmed_mean(sample, tmm.reference_) for sample in values]
    assert_allclose(tmm.norm_factors_, factors / gmean(factors), rtol=1e-9)
    assert_array_equal(np.isnan(tmm.transform(values)), np.isnan(values))

    logs = np.log(values[:, ~(values == 0).any(axis=0)])
    expected = np.exp(np.nanmedian(logs - np.nanmean(logs, axis=0), axis=1))
    assert_allclose(bx.MedianOfRatios().fit(lazy).size_factors_, expected, rtol=1e-9)


@pytest.mark.parametrize("step", EVERY, ids=lambda step: type(step).__name__)
class TestEveryStep:
    def test_a_sample_alone_is_normalized_as_in_its_cohort(self, step):
        values, step = counts(), clone(step)
        together = step.fit_transform(values)
        for row in 0, 17:
            assert_allclose(step.transform(values[[row]]), together[[row]], rtol=1e-12)

    @pytest.mark.parametrize(
        ("where", "value", "message"),
        [
            ((12, 4), -1, "'g4' is -1 in sample 's12'. Negative.*'logged'"),
            ((12, 4), np.inf, "'g4' is inf in sample 's12'"),
            (12, 0, "'s12' has no counts"),
            (12, np.nan, "'s12' has no counts"),
        ],
    )
    def test_what_is_not_a_library_is_refused(self, step, where, value, message):
        values = counts()
        values[where] = value
        with pytest.raises(bx.BigexError, match=message):
            clone(step).fit_transform(labelled(values)).compute()
        with pytest.raises(bx.BigexError, match=message):
            clone(step).fit(counts()).transform(labelled(values)).compute()


def test_a_new_sample_is_measured_against_the_frozen_reference():
    values, new = counts(), counts(1, n=1) * np.random.default_rng(0).uniform(1, 2, 30)
    tmm = bx.TMM().fit(values)
    factor = trimmed_mean(new[0], tmm.reference_) / tmm.scale_
    assert_allclose(tmm.transform(new), new / (new.sum() * factor) * 1e6)
    ratios = bx.MedianOfRatios().fit(values)
    assert_allclose(ratios.transform(values[:1] * 10), ratios.transform(values[:1]))


def test_tmm_of_samples_with_nothing_to_compare_is_1():
    assert_array_equal(bx.TMM().fit([[1, 2, 0, 0], [0, 0, 3, 4]]).norm_factors_, [1, 1])
    assert_array_equal(bx.TMM().fit([[1, 2, 3]]).norm_factors_, [1])


def test_ratios_need_genes_that_every_sample_expresses():
    with pytest.raises(bx.BigexError, match=r"Every gene is zero in at least one sample.*TMM"):
        bx.MedianOfRatios().fit([[1, 0], [0, 1]])
    with pytest.raises(bx.BigexError, match="'0' has no count in any of the genes"):
        bx.MedianOfRatios().fit([[1, 0], [2, 1]]).transform([[0, 5]])


@pytest.mark.parametrize(("step", "passes"), list(zip(EVERY, [0, 0, 3, 2], strict=True)))
def test_passes(step, passes):
    source = Counted(counts(), height=1)
    clone(step).fit_transform(source.X)
    assert source.passes == pytest.approx(passes, abs=0.03)


def test_lengths_follow_their_genes_through_a_filter():
    X = with_lengths()
    kept = bx.VarianceFilter(top=20).fit_transform(X)
    expected = bx.TPM(kept["length"].values).fit_transform(kept)
    table = pd.concat([X["length"].to_series()[::-1], pd.Series({"other": 5})])
    for lengths in "length", table, table.to_dict(), X["length"]:
        pipeline = make_pipeline(bx.VarianceFilter(top=20), bx.TPM(lengths)).fit(X)
        assert pipeline.transform(X).equals(expected)
        assert_array_equal(pipeline.transform(X.drop_vars("length")), expected)


@pytest.mark.parametrize(
    ("lengths", "message"),
    [
        ("Lenght", "no column 'Lenght'. Did you mean 'length'"),
        (LENGTHS[1:], "29 lengths for 30 genes"),
        (LENGTHS - 100, "1 genes have no positive length: 'g0'"),
        (pd.Series({"g0": 5, "g1": "long"}), "29 genes have no positive length: 'g1'"),
        (pd.Series([5, 6], ["g3", "g3"]), "several lengths: 'g3'"),
    ],
)
def test_bad_lengths_are_named(lengths, message):
    with pytest.raises(bx.BigexError, match=message):
        bx.TPM(lengths).fit(with_lengths())
