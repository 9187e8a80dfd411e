"""Log values with sequencing depth left in are tested as their counts, or refused."""

import numpy as np
import pandas as pd
import pytest
from matrices import labelled
from numpy.testing import assert_allclose

import bigex as bx
from bigex.kernels.logarithms import find_logarithm

STATUS = np.repeat(["deep", "shallow"], 6)
DEPTH = np.repeat([3, 1], 6) * np.linspace(0.8, 1.2, 12)


def simulated(seed=0, n_genes=800, level=3):
    """Counts in which no gene changes."""
    random = np.random.default_rng(seed)
    means = np.outer(DEPTH, random.lognormal(level, 2, n_genes))
    return random.poisson(means * random.gamma(20, 1 / 20, means.shape)).astype(float)


COUNTS = simulated() * (np.arange(800) >= 20)
#: Half of the genes share reads with others.
ESTIMATED = COUNTS * np.where(np.arange(800) % 2, np.random.default_rng(1).uniform(0.6, 1, 800), 1)


def compared(values, **options):
    return bx.differential_expression(values, STATUS, case="deep", **options)


@pytest.mark.crossed
@pytest.mark.parametrize("counts", [COUNTS, ESTIMATED], ids=["raw", "estimated"])
@pytest.mark.parametrize(
    ("log", "offset"), [(np.log2, 1), (np.log, 1), (np.log10, 0.5), (np.log2, 0.001), (np.log2, 4)]
)
def test_logged_counts_give_the_results_of_the_counts(counts, log, offset, caplog):
    table = compared(labelled(log(counts + offset)))
    expected = compared(labelled(counts), scale="counts")
    # The last digits of fractions break TMM's ties.
    pd.testing.assert_frame_equal(table, expected, atol=1e-3, check_exact=counts is COUNTS)
    assert table.attrs["method"] == "voom"
    assert f"(count + {offset}) of" in caplog.text


@pytest.mark.parametrize("digits", [2, 3, 4, 9])
def test_rounded_logarithms_find_no_false_genes(digits):
    logs = np.log2(COUNTS + 1).round(digits).astype("float32")
    table, expected = compared(logs), compared(COUNTS)
    assert_allclose(table["log2_fold_change"], expected["log2_fold_change"], atol=0.01)
    assert (table["p_adjusted"] < 0.05).sum() < 3
    assert (compared(logs, scale="log")["p_adjusted"] < 0.05).sum() > 400


@pytest.mark.parametrize("seed", range(20))
def test_only_raw_counts_are_taken_for_raw_counts(seed):
    random = np.random.default_rng(seed)
    counts = simulated(seed, random.choice([30, 300, 3000]), random.choice([0, 3, 8]))
    assert str(find_logarithm(np.float32(np.log2(counts + 1)))) == "log2(count + 1)"
    shares = counts / counts.sum(axis=1, keepdims=True)
    for values in (shares * 1e6, (shares * 1e6).round(2), counts / DEPTH[:, None]):
        for offset, digits in [(1, 1), (1, 2), (1, 9), (2, 4), (0.5, 3)]:
            assert find_logarithm(np.log2(values + offset).round(digits)) is None


def test_clipped_intensities_are_no_counts():
    assert find_logarithm(np.log2(COUNTS.clip(20))) is None


@pytest.mark.parametrize("by", [STATUS, np.log2(DEPTH)], ids=["classes", "slope"])
def test_other_logs_with_depth_left_in_are_refused(by, caplog):
    logs = np.log2(COUNTS * np.random.default_rng(0).uniform(0.5, 1.5, 800) + 1)
    with pytest.raises(bx.BigexError, match=r"not normalized.*--recipe logged.*--scale log"):
        bx.differential_expression(logs, by)
    bx.differential_expression(logs, by, scale="log")
    assert "nearly all in one direction" in caplog.text


def test_a_true_shift_of_normalized_values_is_tested():
    """A few genes take half of the reads, as in blood. Or a quarter of the genes go up."""
    counts = COUNTS.copy()
    counts[:6, 0] = counts[:6].sum(axis=1)
    per_million = np.log2(counts / counts.sum(axis=1, keepdims=True) * 1e6 + 1)
    raised = np.random.default_rng(0).normal(8, 0.3, (12, 800))
    raised[:6, :200] += 2
    for values in (per_million, raised):
        assert compared(values).attrs["method"] == "limma"
