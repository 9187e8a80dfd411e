import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from figures import AWKWARD, assert_legible, shown_text
from numpy.testing import assert_allclose
from planting import cohort, plant
from scipy.cluster.hierarchy import leaves_list, linkage
from scipy.stats import zscore

import bigex as bx


@pytest.fixture(scope="module")
def X():
    return cohort(20, n_genes=200)


@pytest.fixture(scope="module")
def logs(X):
    counts = X.to_pandas().astype(float)
    return np.log2(counts.div(counts.sum(axis=1), axis=0) * 1e6 + 1)


def texts(labels):
    return [label.get_text() for label in labels]


def test_a_gene_is_drawn_per_million_in_each_class(X, logs):
    ax = bx.plot.gene(X.chunk(sample=7), "xist", "gender")
    assert texts(ax.get_xticklabels()) == ["F\n(n = 10)", "M\n(n = 10)"]
    for at, sex in enumerate("FM"):
        x, y = ax.collections[at].get_offsets().T
        assert_allclose(y, logs["XIST"][X["gender"].values == sex], 1e-5)
        assert abs(x - at).max() < 0.3
    ax = bx.plot.gene(logs, "XIST", np.arange(20) / 2)
    assert_allclose(ax.collections[0].get_offsets(), np.c_[np.arange(20) / 2, logs["XIST"]])


def test_53_classes_of_a_gene_are_legible(logged):
    ax = bx.plot.gene(logged, logged["gene"].values[0], "tissue")
    assert_legible(ax.figure, ax.get_yticklabels())


def test_a_heat_map_is_z_scores_in_scipys_order_under_its_bars(X, logs):
    ax = bx.plot.heatmap(X, 12, annotations=["group", "gender"])
    scores = logs.loc[:, logs.columns.isin(logs.var().nlargest(12).index)].apply(zscore, ddof=1)
    down, across = (leaves_list(linkage(own, "average")) for own in (scores.T, scores))
    assert texts(ax.get_yticklabels()) == list(scores.columns[down])
    assert texts(ax.get_xticklabels()) == list(scores.index[across])
    assert_allclose(ax.images[0].get_array(), scores.iloc[across, down].T, atol=1e-4)
    legend = ax.get_legend()
    colours = dict(zip(texts(legend.get_texts()), legend.legend_handles, strict=True))
    for bar, name in zip(ax.child_axes[0].images[0].get_array(), ["group", "gender"], strict=True):
        assert_allclose(bar, [colours[own].get_facecolor() for own in X[name].values[across]])
    assert_legible(ax.figure, [*ax.get_xticklabels(), *ax.get_yticklabels(), *legend.get_texts()])


def test_class_means_and_a_subsample_are_stated(X, logs):
    genes = ["G9", "XIST", "G7"]
    ax = bx.plot.heatmap(X, genes, by="group", cluster=False, standardize=False)
    assert_allclose(ax.images[0].get_array(), logs[genes].groupby(X["group"].values).mean().T, 1e-5)
    assert ax.get_xlabel() == "mean of each group"
    ax = bx.plot.heatmap(X, genes, annotations="group", samples=6, cluster="genes", ax=plt.gca())
    assert ax.get_xlabel() == "6 of 20 samples"
    assert np.diff(X["group"].sel(sample=texts(ax.get_xticklabels())) == "class 0").sum() == 1


def test_names_stay_text_and_gaps_are_drawn():
    frame = pd.DataFrame(np.eye(5) + 0.5, AWKWARD, AWKWARD).assign(**{"$n$": [*AWKWARD[:4], None]})
    frame.iloc[0, 1], frame.iloc[:, 2] = np.nan, np.nan
    ax = bx.plot.heatmap(frame, AWKWARD, annotations="$n$")
    assert {*AWKWARD, "$n$", "no value"} <= shown_text(ax.figure)
    assert np.ma.count_masked(ax.images[0].get_array()) == 6
    assert {"$x$", "$n$", r"$\frac$"} <= shown_text(bx.plot.gene(frame, "$x$", "$n$").figure)


def test_the_checks_name_their_samples_from_a_matrix_or_a_table(X):
    X = X.copy(deep=True)
    for fault, row in ("shallow", 3), ("wrong sex", 8):
        plant(X, fault, row, np.random.default_rng(0))
    axes = bx.plot.qc(X, "group")
    assert [texts(ax.texts) for ax in axes] == [["s3"], ["s3"], ["s8"], ["s3", "s8"]]
    depth, correlation = bx.plot.qc(table := bx.qc(X, "group"), X["group"])
    assert depth.texts[0].xy[0] == X.values[3].sum(dtype=float) / 1e6
    assert tuple(correlation.texts[0].xy) == (4, table["correlation"].iloc[3])


def test_mistakes(X):
    for draw, message in [
        (lambda: bx.plot.gene(X, "XISTT", "group"), "Did you mean 'XIST'"),
        (lambda: bx.plot.gene(X, ["XIST", "G7"], "group"), "one gene"),
        (lambda: bx.plot.heatmap(X, 10**6), "to 500 genes"),
        (lambda: bx.plot.heatmap(X, samples=0), "to 1,000 samples"),
        (lambda: bx.plot.heatmap(X, cluster="rows"), "not 'rows'"),
        (lambda: bx.plot.heatmap(X, annotations="grop"), "Did you mean 'group'"),
        (lambda: bx.plot.qc(np.full((2, 2), 0.5)), "nothing to draw"),
    ]:
        with pytest.raises(bx.BigexError, match=message):
            draw()
