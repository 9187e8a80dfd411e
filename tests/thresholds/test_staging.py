"""However a matrix is cut, kept or read, every kind of work on it gives the reference's answer."""

import dask.array as da
import numpy as np
import psutil
from matrices import labelled
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.spatial.distance import cdist
from sklearn.naive_bayes import GaussianNB
from thresholds.cases import always, around, draw, moved, sweep

import bigex as bx

MiB = 2**20


def moments(X, rows):
    scaler = bx.StandardScaler()
    assert_allclose(scaler.fit_transform(X), stats.zscore(rows), 1e-6, 1e-9)
    assert_allclose(scaler.var_, rows.var(axis=0), 1e-11)


def quantiles(X, rows):
    target = np.sort(rows).mean(axis=0)
    expected = np.interp(stats.rankdata(rows, axis=1) - 1, np.arange(len(target)), target)
    assert_allclose(bx.QuantileNormalizer().fit_transform(X), expected, 2e-7, 1e-12)


def rank_sums(X, rows):
    case = np.arange(len(rows)) % 3 == 0
    found = bx.differential_expression(X, case, case=True, method="wilcoxon", scale="log")
    assert_array_equal(found["statistic"], stats.mannwhitneyu(rows[case], rows[~case]).statistic)


def correlations(X, rows):
    above = np.tril(np.abs(np.corrcoef(rows.T)) > 0.7, -1)
    expected = np.where(above.any(axis=1), above.argmax(axis=1), -1)
    assert_array_equal(bx.CorrelationFilter(0.7).fit(X).correlated_with_, expected)


def neighbours(X, rows):
    found = bx.NearestNeighbors(3).fit(X).kneighbors(X[:40], return_distance=False)
    assert_array_equal(found, cdist(rows[:40], rows).argsort(kind="stable")[:, :3])


def blockwise(X, rows):
    labels = np.arange(len(rows)) % 3
    model = bx.Blockwise(GaussianNB()).fit(X, labels).estimator_
    assert_allclose(model.theta_, GaussianNB().fit(rows, labels).theta_, 0, 1e-3)


WORK = {
    work.__name__: work
    for work in (moments, quantiles, rank_sums, correlations, neighbours, blockwise)
}
STAGING = ["quantiles", "rank_sums", "correlations", "neighbours"]


def clusters(rng, n, d, dtype):
    values = draw(rng, n, d, ("clusters", dtype))
    return values, values.astype(float)


@sweep(6, bands=[*range(1, 20), *around(32, 64, 72)], work=WORK, threads=[1, 2], dtype="fd")
def test_one_band_or_many_in_runs(rng, bands, work, threads, dtype):
    values, rows = clusters(rng, 80, 20, dtype)
    heights = tuple(len(band) for band in np.array_split(values, bands))
    with bx.set_options(threads=threads):
        WORK[work](da.from_array(values, chunks=(heights, -1)), rows)


@sweep(10, height=range(1, 33), work=WORK, in_memory=[False, True], dtype="fd")
def test_staged_and_transposed_in_memory_or_in_scratch(rng, height, work, in_memory, dtype):
    values, rows = clusters(rng, 30, 23, dtype)
    X = da.from_array(values, chunks=(int(rng.integers(1, 31)), int(rng.choice([9, 23]))))
    limits = {"band_rows": always(height), "can_hold": always(in_memory)}
    with moved(**limits, scratch_file=int(rng.choice([1, 2**14, 2**28]))):
        WORK[work](X, rows)


@sweep(3, n=around(1024, by=1), size=[1, 8, 16], work=WORK, lazy=[False, True], dtype="fd")
def test_matrices_of_one_eight_and_sixteen_mebibytes(rng, n, size, work, lazy, dtype):
    values, rows = clusters(rng, n, size * 1024 // np.dtype(dtype).itemsize, dtype)
    WORK[work](da.from_array(values, chunks=(300, -1)) if lazy else values, rows)


@sweep(1, n=around(2**15, by=1), work=["moments", "rank_sums", "correlations", "neighbours"])
def test_a_block_that_is_cut_for_passing_64_mebibytes(rng, n, work):
    values, rows = clusters(rng, n, 256, "d")
    WORK[work](da.from_array(values, chunks=-1), rows)


@sweep(3, room=[*range(170, 230, 4), 400, 420], work=STAGING, threads=[1, 2])
def test_real_budgets_from_the_least_to_one_that_holds_the_matrix(rng, room, work, threads):
    values, rows = clusters(rng, 1500, 400, "f")
    taken = max(psutil.Process().memory_info().rss, 420 * MiB) + 32 * MiB
    with bx.set_options(memory=taken + room * MiB, threads=threads):
        WORK[work](da.from_array(values, chunks=(200, -1)), rows)


@sweep(8, shuffled=range(0, 97, 3), height=[4, 8, 12, 40], repeats=[False, True])
def test_a_store_in_another_order_directly_or_through_scratch(
    rng, shuffled, height, repeats, tmp_path
):
    values, rows = clusters(rng, 96, 23, "f")
    with moved(chunk_rows=8, chunk_bytes=8 * 5 * 4):
        bx.write(labelled(values), tmp_path / "a.zarr")
    samples, genes = np.arange(96), rng.permutation(23)[: rng.integers(2, 24)]
    places = rng.permutation(96)[:shuffled]
    samples[places] = rng.choice(places, shuffled, replace=repeats)
    with moved(band_rows=always(height)):
        X = bx.open(tmp_path / "a.zarr")[samples][:, genes]
        assert_array_equal(X, values[samples][:, genes])
        assert_array_equal(X[::-3], values[samples[::-3]][:, genes])
        WORK[rng.choice(list(WORK))](X, rows[samples][:, genes])


@sweep(4, step=around(0, by=3), sign=[-1, 1], lazy=[False, True], dtype=["i4", "i8", "f8"])
def test_a_store_is_float64_once_float32_would_change_an_integer(
    rng, step, sign, lazy, dtype, tmp_path
):
    values = rng.integers(1000, size=(20, 6)).astype(dtype)
    values[rng.integers(20), rng.integers(6)] = sign * (2**24 + step)
    X = labelled(values)
    bx.write(X if lazy else X.compute(), tmp_path / "a.zarr")
    stored = bx.open(tmp_path / "a.zarr")
    assert_array_equal(stored.astype(float), values)
    assert stored.dtype == ("d" if step in (1, 3) else "f")


@sweep(4, dtype=["u1", "i2", "i4", "u8", "f2", ">f4", ">f8"], work=WORK, lazy=[False, True])
def test_other_types_are_worked_on_as_float64(rng, dtype, work, lazy):
    values = rng.integers(200, size=(30, 23)).astype(dtype)
    WORK[work](da.from_array(values, chunks=(7, 5)) if lazy else values, values.astype(float))
