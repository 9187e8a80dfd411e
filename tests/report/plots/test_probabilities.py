import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax
from sklearn import metrics
from sklearn.calibration import calibration_curve

import bigex as bx

RNG = np.random.default_rng(0)
CLASSES = np.array([f"${name}$" for name in "abcdefgh"], dtype=object)
LABELS = CLASSES[np.arange(400) % 8]
CHANCES = softmax(RNG.normal(size=(400, 8)) + 2 * (LABELS[:, None] == CLASSES), axis=1)


def test_roc_curves_are_scikit_learns_with_the_worst_first():
    ax = bx.plot.roc(LABELS, CHANCES)
    areas = metrics.roc_auc_score(LABELS, CHANCES, multi_class="ovr", average=None)
    for line, at in zip(ax.lines, areas.argsort(), strict=False):
        expected = metrics.roc_curve(CLASSES[at] == LABELS, CHANCES[:, at])[:2]
        assert_allclose(line.get_data(), expected)
    names = [text.get_text() for text in ax.get_legend().get_texts()]
    assert names[0] == rf"\${'abcdefgh'[areas.argmin()]}\$ ({areas.min():.3f})"
    assert names[-1].startswith("2 more")


def test_a_table_of_scores_is_matched_by_id_and_by_class():
    labels = pd.Series(LABELS, [f"s{n}" for n in range(400)])
    table = pd.DataFrame(CHANCES, labels.index, CLASSES).iloc[::-1, ::-1]
    first, second = bx.plot.roc(labels, table), bx.plot.roc(LABELS, CHANCES)
    assert_allclose(first.lines[0].get_data(), second.lines[0].get_data())


def test_calibration_is_scikit_learns():
    right = CLASSES[CHANCES.argmax(1)] == LABELS
    expected = calibration_curve(right, CHANCES.max(1), n_bins=10)[::-1]
    assert_allclose(np.float64(bx.plot.calibration(LABELS, CHANCES).lines[0].get_data()), expected)


def test_a_regression_shows_each_sample_and_its_scores():
    ages = pd.Series(RNG.uniform(20, 70, 30), [f"s{n}" for n in range(30)], name="age")
    predicted = ages + RNG.normal(0, 5, 30)
    ax = bx.plot.regression(ages, predicted[::-1])
    assert_allclose(ax.collections[0].get_offsets(), np.column_stack([ages, predicted]))
    assert f"{metrics.r2_score(ages, predicted):.3f}" in ax.get_title("left")
    assert ax.get_xlabel() == "age"


@pytest.mark.parametrize(
    ("draw", "arguments", "message"),
    [
        (bx.plot.roc, (LABELS[::2], CHANCES[::2]), "model.classes_"),
        (bx.plot.roc, (LABELS, LABELS), "Expected a number"),
        (bx.plot.roc, (LABELS[::8], CHANCES[::8], CLASSES), "all of one"),
        (bx.plot.roc, (LABELS, CHANCES, range(8)), "No label"),
        (bx.plot.calibration, (LABELS, np.log(CHANCES)), "not probabilities"),
        (bx.plot.regression, (LABELS, LABELS), "one number for each sample"),
    ],
)
def test_bad_input_is_explained(draw, arguments, message):
    with pytest.raises(bx.BigexError, match=message):
        draw(*arguments)
