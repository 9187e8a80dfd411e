"""The steps that rest on each gene's moments, and the logarithm, against NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from thresholds.cases import ORDINARY, around, draw, forms, held, moved, precision, sweep

import bigex as bx

FORMS = forms(*ORDINARY, "gaps")


def check(rng, values):
    values[rng.integers(len(values))] = np.nan_to_num(values[0])  # no gene is without a value
    rows, close = values.astype(float), precision(values)
    low, high = np.nanmin(rows, axis=0), np.nanmax(rows, axis=0)
    size = np.maximum(-low, high) + 1e-300
    mean, variance = low + np.nanmean(rows - low, axis=0), np.nanvar(rows - low, axis=0)

    scaler = bx.StandardScaler().fit(held(rng, values))
    assert_allclose(scaler.mean_ / size, mean / size, 0, 1e-13)
    assert_allclose(scaler.var_, variance, 1e-6)
    expected = (rows - mean) / np.sqrt(np.where(variance > 0, variance, 1))
    assert_allclose(scaler.transform(held(rng, values)), expected, 1e-6, 1e-5)

    ranges = bx.MinMaxScaler().fit(held(rng, values))
    assert_array_equal([ranges.data_min_, ranges.data_max_], [low, high])
    sums = bx.SumFilter(-np.inf).fit(held(rng, values)).sums_
    assert_allclose(sums / size, np.nansum(rows, axis=0) / size, 1e-11, 1e-11)
    assert_allclose(bx.VarianceFilter(-1).fit(held(rng, values)).variances_, variance, 1e-6)
    fractions = bx.PrevalenceFilter(0.5, 0).fit(held(rng, values)).fractions_
    assert_array_equal(fractions, (rows >= 0.5).mean(axis=0))
    filled = bx.MeanImputer().fit_transform(held(rng, values))
    assert_allclose(filled, np.where(np.isnan(rows), mean, rows), close, 1e-13 * size.min())


@sweep(15, n=range(1, 18), form=FORMS)
def test_rows_four_at_a_time(rng, n, form):
    check(rng, draw(rng, n, 11, form))


@sweep(10, d=[1, 2, 3, *around(512, 1024)], form=FORMS)
def test_genes_in_one_tile_or_several(rng, d, form):
    check(rng, draw(rng, 13, d, form))


@sweep(8, height=range(1, 26), form=FORMS)
def test_bands_in_memory_of_any_height(rng, height, form):
    values = draw(rng, 24, 11, form)
    with moved(band_in_memory=height * values[0].nbytes):
        check(rng, values)


@sweep(6, top=range(1, 13), form=forms("clusters", "offset", "gaps"))
def test_a_scaler_that_reuses_the_moments_of_a_filter(rng, top, form):
    values = draw(rng, 40, 12, form)
    rows = values.astype(float)
    kept = rows[:, np.sort(np.argsort(-np.nanvar(rows, axis=0))[:top])]
    scaler = bx.StandardScaler().fit(bx.VarianceFilter(top=top).fit_transform(held(rng, values)))
    assert_allclose(scaler.mean_, np.nanmean(kept, axis=0), 1e-12, 1e-14)
    assert_allclose(scaler.var_, np.nanvar(kept, axis=0), 1e-6)


@sweep(20, exponent=range(-44, 38), pseudocount=[0, 1e-3, 1], dtype="fd")
def test_log2_by_its_series_or_by_numpy(rng, exponent, pseudocount, dtype):
    values = (rng.uniform(1, 10, (7, 67)) * 10.0**exponent).astype(dtype)
    values[rng.random(values.shape) < 0.05] = np.nan
    expected = np.log2(values.astype(float) + pseudocount)
    assert_allclose(bx.Log2(pseudocount).transform(held(rng, values)), expected, precision(values))


@pytest.mark.parametrize("middle", [0.5**0.5, 1, 2**0.5, 2, 1e-30, 1e30])
def test_log2_of_every_float32_near_a_change_of_exponent_or_route(middle):
    bits = np.float32(middle).view(np.int32) + np.arange(-500, 500, dtype=np.int32)
    for values in bits.view(np.float32).reshape(10, 1, -1):
        assert_allclose(bx.Log2(0).transform(values), np.log2(values.astype(float)), 1e-7)
