"""Work on cohorts gives on a cluster what it gives in memory."""

import numpy as np
from distributed import Client
from matrices import expression, labelled
from numpy.testing import assert_allclose

import bigex as bx
from bigex.engine.bands import collect

WORK = [
    lambda X: bx.ComBat("site").fit_transform(X),
    lambda X: bx.ComBat("site", keep="age").fit(X[:30]).transform(X),
    lambda X: bx.RegressOut(["site", "age"]).fit(X[:30]).transform(X),
    lambda X: bx.SmoothQuantileNormalizer("site").fit_transform(X),
    lambda X: bx.InverseNormal().transform(X),
    lambda X: bx.aggregate(X, "site"),
    lambda X: bx.aggregate(X, "site", "median"),
    lambda X: bx.aggregate(X, "symbol", "var"),
    lambda X: bx.correlate(X, ["g3", "g1"], method="spearman"),
    lambda X: bx.concat([X[25:, 3:], X[:25, ::-1]], join="outer", scale="linear")[::-3],
]


def test_every_kind_of_work(tmp_path):
    values = np.log2(expression(np.random.default_rng(0), missing=0.02) + 1).astype("float32")
    X = labelled(values).assign_coords(
        site=("sample", np.repeat(list("abcd"), 10)),
        age=("sample", np.arange(40) % 7 * 1.5),
        symbol=("gene", np.arange(30) // 3),
    )
    expected = [work(X.compute()) for work in WORK]
    local = {"processes": False, "dashboard_address": "127.0.0.1:0", "local_directory": tmp_path}
    with Client(n_workers=2, threads_per_worker=1, **local):
        for work, result in zip(WORK, expected, strict=True):
            assert_allclose(collect(work(X).data), result, rtol=1e-4, atol=1e-4)
