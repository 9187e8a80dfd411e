import matplotlib.pyplot as plt
import numpy as np
import pytest
from figures import AWKWARD, assert_legible, shown_text
from numpy.testing import assert_allclose
from sklearn import decomposition
from sklearn.pipeline import make_pipeline

import bigex as bx


@pytest.fixture(scope="module")
def reference(logged):
    model = decomposition.PCA(4, svd_solver="full").fit(logged.values.astype(float))
    return model.transform(logged.values), model.explained_variance_ratio_


def points_of(ax, name):
    """The points that have the colour and the shape of a legend's entry."""
    legend = ax.get_legend()
    mark = legend.legend_handles[[text.get_text() for text in legend.get_texts()].index(name)]
    shape = plt.matplotlib.markers.MarkerStyle(mark.get_marker())
    [points] = [
        drawn.get_offsets()
        for drawn in ax.collections
        if plt.matplotlib.colors.to_hex(drawn.get_facecolor()[0]) == mark.get_color()
        and np.array_equal(
            drawn.get_paths()[0].vertices,
            shape.get_path().transformed(shape.get_transform()).vertices,
        )
    ]
    return points


@pytest.mark.parametrize("given", ["genes", "genes and model", "scores and model", "scikit-learn"])
def test_each_class_is_where_scikit_learn_puts_it(logged, reference, given):
    ours = make_pipeline(bx.PCA(4), bx.KNeighborsClassifier(1)).fit(logged, logged["tissue"])
    arguments = {
        "genes": [logged.chunk(sample=200)],
        "genes and model": [logged, ours],
        "scores and model": [ours[0].transform(logged), ours],
        "scikit-learn": [logged, bx.Blockwise(decomposition.PCA(4)).fit(logged)],
    }[given]
    ax, (scores, shares) = bx.plot.pca(*arguments, color="tissue", components=(3, 1)), reference
    for name in "Organ - Liver", "Brain - Cortex":
        assert_allclose(points_of(ax, name), scores[logged["tissue"] == name][:, [2, 0]], atol=0.02)
    assert f"({shares[2]:.1%} of variance)" in ax.get_xlabel()
    assert f"({shares[0]:.1%} of variance)" in ax.get_ylabel()


def test_selected_scores_keep_their_own_variance(logged, reference):
    model = bx.PCA(4).fit(logged)
    ax = bx.plot.pca(model.transform(logged).sel(component=["PC2", "PC4"]), model)
    assert ax.get_ylabel() == f"PC4 ({reference[1][3]:.1%} of variance)"


def test_a_grid_has_every_pair(logged, reference):
    axes = bx.plot.pca(logged, components=4, ax=plt.subplots(3, 3)[1])
    for row, column in zip(*np.tril_indices(3), strict=True):
        points = axes[row, column].collections[0].get_offsets()
        assert_allclose(points, reference[0][:, [column, row + 1]], atol=0.02)


@pytest.mark.parametrize("how", [{}, {"components": 3}, {"three_d": True}], ids=str)
def test_53_long_names_are_legible(logged, how):
    figure = np.ravel(bx.plot.pca(logged, color="tissue", **how))[0].figure
    [legend] = figure.findobj(plt.matplotlib.legend.Legend)
    assert len({(mark.get_color(), mark.get_marker()) for mark in legend.legend_handles}) == 53
    assert_legible(figure, legend.get_texts())


def test_colours_match_by_id_may_be_missing_and_stay_text(logged, reference):
    labels = logged["tissue"].to_series()
    labels = labels.where(labels == "", np.resize(np.array([*AWKWARD, None]), len(labels)))
    ax = bx.plot.pca(logged, color=labels[::-1].rename("$n$"))
    assert {*AWKWARD, "$n$"} <= shown_text(ax.figure)
    assert_allclose(points_of(ax, "no value"), reference[0][5::6, :2], atol=0.02)


def test_measurements_get_a_scale_and_too_many_classes_are_gathered(logged):
    ax = bx.plot.pca(logged, color=np.arange(500))
    assert_allclose(ax.collections[0].get_array(), np.arange(500))
    assert len(points_of(bx.plot.pca(logged, color="sample"), "440 more")) == 440


def test_scree(logged, reference):
    ax = bx.plot.scree(make_pipeline(bx.PCA(4)).fit(logged))
    assert_allclose([bar.get_height() for bar in ax.patches], reference[1], rtol=1e-4)
    assert_allclose(ax.lines[0].get_ydata(), reference[1].cumsum(), rtol=1e-4)


def test_mistakes(logged):
    for how, message in [
        ({"color": "tisue"}, "Did you mean 'tissue'"),
        ({"color": [1, 2]}, "for 500 samples"),
        ({"components": (0, 1)}, "counted from 1"),
        ({"components": 10**9}, "from 2 to 8"),
        ({"model": bx.PCA(2)}, "Fit it first"),
        ({"model": bx.PCA(2).fit(logged), "three_d": True}, "no component 3"),
        ({"three_d": True, "ax": plt.gca()}, "3D axes"),
    ]:
        with pytest.raises(bx.BigexError, match=message):
            bx.plot.pca(logged, **how)


def test_a_second_variable_is_the_shape_and_names_point_at_their_samples(logged, reference):
    odd, ids = np.arange(500) % 2, logged["sample"].values[:12]
    ax = bx.plot.pca(logged, color=np.arange(500) < 100, shape=odd, names=ids)
    drawn = {len(own.get_offsets()): own for own in ax.collections}  # the last of each size
    assert_allclose(drawn[50].get_offsets(), reference[0][1:100:2, :2], atol=0.02)
    assert len({own.get_paths()[0].vertices.tobytes() for own in ax.collections}) == 2
    assert [text.get_text() for text in ax.texts] == list(ids)
    assert_allclose([text.xy for text in ax.texts], reference[0][:12, :2], atol=0.02)
    assert_legible(ax.figure, ax.texts)
    for how, message in ({"names": True}, "up to 60"), ({"shape": "family"}, "up to 5"):
        with pytest.raises(bx.BigexError, match=message):
            bx.plot.pca(logged, **how)
