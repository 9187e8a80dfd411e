"""The correlation filter, against pandas."""

import numpy as np
import pandas as pd
from numpy.testing import assert_array_equal
from thresholds.cases import (
    ORDINARY,
    around,
    draw,
    forms,
    held,
    in_float64,
    moved,
    sweep,
    with_gaps,
)

import bigex as bx

FORMS = forms(*ORDINARY, "gaps")


def check(rng, values, form, quantile=None):
    """The threshold lies just beside a pair's correlation, so that rounding would show."""
    frame = pd.DataFrame(in_float64(values, form)[0])
    strengths = np.tril((frame - frame.median()).corr().abs().fillna(0), -1)
    best = strengths.max(axis=1)
    near = np.quantile(best, rng.uniform(0.3, 1) if quantile is None else quantile, method="lower")
    threshold = np.clip(near + rng.choice([-1e-9, 1e-9]), 1e-9, 1 - 1e-9)
    above = strengths > threshold
    expected = np.where(above.any(axis=1), above.argmax(axis=1), -1)
    step = bx.CorrelationFilter(threshold).fit(held(rng, values))
    assert_array_equal(step.correlated_with_, expected)


@sweep(25, n=range(2, 40), form=FORMS)
def test_few_samples(rng, n, form):
    check(rng, draw(rng, n, 40, form), form)


@sweep(25, n=around(*range(1024, 7169, 512), by=1), form=FORMS)
def test_samples_in_one_part_or_up_to_twelve(rng, n, form):
    check(rng, draw(rng, n, 40, form), form)


@sweep(6, d=around(1024, 2048), form=FORMS)
def test_genes_in_one_tile_or_several(rng, d, form):
    check(rng, draw(rng, 24, d, form), form)


@sweep(15, tile=range(1, 32), form=FORMS)
def test_tiles_of_any_height(rng, tile, form):
    with moved(tile_rows=tile):
        check(rng, draw(rng, 50, 30, form), form)


@sweep(12, quantile=np.linspace(0, 1, 21).round(2), gaps=[0, 1], skewed=[0, 1], dtype="fd")
def test_stopping_after_any_part(rng, quantile, gaps, skewed, dtype):
    shared = rng.normal(size=(3100, 25))[:, rng.integers(25, size=60)]
    values = shared + rng.normal(size=shared.shape) * rng.uniform(0.05, 2, 60)
    values = np.exp(2 * values) if skewed else values
    values = with_gaps(rng, values) if gaps else values
    check(rng, values.astype(dtype), ("clusters", dtype), quantile)


@sweep(10, exponent=range(13), n=[30, 1100], dtype="fd")
def test_an_outlier_in_the_gap_of_another_gene(rng, exponent, n, dtype):
    values = draw(rng, n, 30, ("clusters", dtype))
    for row in (0, *rng.integers(n, size=2)):
        values[row] *= rng.choice([1, np.nan, 10.0**exponent], 30)
    check(rng, values, ("gaps", dtype))
