import matplotlib.pyplot as plt
import numpy as np
import pytest
from figures import AWKWARD, assert_legible, shown_text
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import confusion_matrix, recall_score

import bigex as bx

PLOTS = [bx.plot.confusion, bx.plot.class_accuracy]


@pytest.fixture(scope="module")
def guessed(logged):
    labels = logged["tissue"].values
    return np.where(np.random.default_rng(0).random(500) < 0.9, labels, np.roll(labels, 1))


def test_confusion_is_scikit_learns_and_legible(logged, guessed):
    ax, labels = bx.plot.confusion(logged["tissue"], guessed), logged["tissue"].values
    counts = np.zeros((53, 53))
    for text in ax.texts:
        counts[text.get_position()[::-1]] = int(text.get_text())
    assert_array_equal(counts, confusion_matrix(labels, guessed))
    assert_allclose(ax.images[0].get_array(), confusion_matrix(labels, guessed, normalize="true"))
    assert [text.get_text() for text in ax.get_yticklabels()] == sorted(set(labels))
    names = [*ax.get_xticklabels(), *ax.get_yticklabels(), ax.xaxis.label, ax.yaxis.label]
    assert_legible(ax.figure, names + list(ax.texts))


def test_class_accuracy_is_scikit_learns_recall_and_legible(logged, guessed):
    labels = logged["tissue"]
    ax = bx.plot.class_accuracy(labels, labels.copy(data=guessed).to_series()[::-1])
    names = [text.get_text() for text in ax.get_yticklabels()]
    widths = [bar.get_width() for bar in ax.patches]
    assert_allclose(widths, recall_score(labels.values, guessed, labels=names, average=None))
    assert widths == sorted(widths)
    assert len(names) == 53
    assert_legible(ax.figure, [*ax.get_yticklabels(), *ax.texts])


@pytest.mark.parametrize("plot", PLOTS)
def test_names_stay_text_on_the_users_axes(plot):
    ax = plt.gca()
    assert plot(AWKWARD, [*AWKWARD[1:], "never a label"], ax=ax) is ax
    assert set(AWKWARD) <= shown_text(ax.figure)


@pytest.mark.parametrize(
    ("labels", "predicted", "message"),
    [
        (["a", "b"], ["a"], "1 predictions for 2 samples"),
        (["a", None], ["a", "a"], "missing label"),
        ([0, 1], np.eye(2), "one predicted class for each sample"),
        (["0", "1"], [0, 1], "both be text"),
        (range(500), range(500), "500 classes"),
    ],
)
def test_mistakes(labels, predicted, message):
    with pytest.raises(bx.BigexError, match=message):
        bx.plot.confusion(labels, predicted)
