"""Quantile normalization, against SciPy's ranks and NumPy's interpolation."""

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose
from scipy.stats import rankdata
from thresholds.cases import EXTREME, ORDINARY, around, draw, forms, held, precision, sweep

import bigex as bx

FORMS = forms(*ORDINARY, *EXTREME, "gaps")


def stretched(ordered, length):
    return np.interp(np.linspace(0, len(ordered) - 1, length), np.arange(len(ordered)), ordered)


def normalized(row, target, ties):
    present, result = ~np.isnan(row), np.full(len(row), np.nan)
    values = row[present]
    if len(values) == 1:
        result[present] = np.median(target)
    elif len(values) and ties == "mean":
        own = stretched(target, len(values))[rankdata(values, "ordinal").astype(int) - 1]
        result[present] = pd.Series(own).groupby(values).transform("mean")
    elif len(values):
        places = (2 * rankdata(values)).astype(int) - 2
        result[present] = stretched(target, 2 * len(values) - 1)[places]
    return result


def check(rng, values):
    rows, ties = values.astype(float), rng.choice(["midrank", "mean"])
    present = [np.sort(row[~np.isnan(row)]) for row in rows]
    target = np.mean([stretched(row, rows.shape[1]) for row in present if len(row)], axis=0)
    expected = [normalized(row, target, ties) for row in rows]
    close = {"rtol": precision(values), "atol": 1e-11 * np.abs(target).max()}
    close["atol"] += float(np.finfo(values.dtype).smallest_subnormal)

    step = bx.QuantileNormalizer(ties=ties)
    assert_allclose(step.fit_transform(held(rng, values)), expected, **close)
    assert_allclose(step.target_, target, 1e-11, close["atol"])
    assert_allclose(step.fit(held(rng, values)).transform(held(rng, values)), expected, **close)

    # On a target of 0, 1, 2, ... the result is the ranks, however close the values are.
    ladder = np.arange(rows.shape[1], dtype=float)
    ranks = bx.QuantileNormalizer(target=ladder).fit_transform(held(rng, values))
    assert_allclose(ranks, [normalized(row, ladder, "midrank") for row in rows], 2e-7, 1e-9)


@sweep(30, width=[*range(2, 20), *around(32, 64, 128, 256, 1024, 2048, by=1)], form=FORMS)
def test_widths_at_which_a_column_takes_one_more_bit(rng, width, form):
    check(rng, draw(rng, 9, width, form))


@sweep(20, nonzero=around(1500, by=6), form=FORMS)
def test_either_sort_by_the_number_of_values_that_are_not_zero(rng, nonzero, form):
    values = draw(rng, 5, 1700, form)
    for row, count in zip(values, [nonzero, nonzero - 1, 700, 1, 0], strict=True):
        row[rng.permutation(np.flatnonzero(np.abs(row) > 0))[count:]] = 0
    check(rng, rng.permutation(values))


@sweep(6, width=around(2**14, 2**15, 2**16, by=1), form=FORMS)
def test_one_row_a_batch_and_ranks_past_sixteen_bits(rng, width, form):
    check(rng, draw(rng, 3, width, form))


@sweep(12, n=around(16, 32, 48), form=FORMS)
def test_a_last_batch_of_any_height(rng, n, form):
    values = draw(rng, n, 2000, form)
    values[rng.random(values.shape) < rng.uniform(0.2, 1, (n, 1))] = 0
    check(rng, values)


@sweep(12, bits=range(1, 15), width=[40, 1600], dtype="fd", start=[0, 1, -1])
def test_values_that_differ_only_in_their_last_bits(rng, bits, width, dtype, start):
    first = np.array(start, dtype)
    steps = rng.integers(2**bits, size=(4, width), dtype=f"i{first.itemsize}")
    values = (first.view(steps.dtype) + steps).view(dtype)
    ranks = bx.QuantileNormalizer(target=range(1, width + 1)).fit_transform(held(rng, values))
    assert_allclose(ranks, rankdata(values, axis=1), 1e-12)


@sweep(10, present=range(13), dtype="fd")
def test_rows_with_any_number_of_values_left(rng, present, dtype):
    values = draw(rng, 8, 12, ("ties", dtype))
    for row in (1, 2, 4, 7):
        values[row, rng.permutation(12)[present:]] = np.nan
    check(rng, values)
