import pandas as pd
import pytest
from figures import AWKWARD, shown_text
from numpy.testing import assert_allclose
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

import bigex as bx

STEP = "decisiontreeclassifier__"


@pytest.fixture(scope="module")
def grid(logged):
    values = {f"{STEP}min_samples_leaf": [100, 1, 10], f"{STEP}max_depth": [2, None]}
    model = make_pipeline(DecisionTreeClassifier(random_state=0))
    return GridSearchCV(model, values, cv=2).fit(logged.values[:, :20], logged["family"].values)


def test_each_point_is_the_best_candidate_with_its_value(grid):
    ax, scores = bx.plot.search(grid), grid.cv_results_["mean_test_score"].reshape(2, 3)
    assert (ax.get_xlabel(), ax.get_xscale()) == (f"{STEP}min_samples_leaf", "log")
    assert_allclose(ax.lines[0].get_xydata().T, [[1, 10, 100], scores.max(0)[[1, 2, 0]]])
    best = grid.best_params_[f"{STEP}min_samples_leaf"], grid.best_score_
    assert_allclose(ax.lines[-1].get_xydata()[0], best)


def test_a_line_for_each_value_of_a_second_parameter(grid):
    ax = bx.plot.search(grid.cv_results_, "min_samples_leaf", by="max_depth")
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["2", "None"]
    scores = grid.cv_results_["mean_test_score"].reshape(2, 3)[:, [1, 2, 0]]
    assert_allclose([line.get_xydata()[:, 1] for line in ax.lines[:2]], scores)


def test_a_table_from_cross_validation_shows_the_final_search():
    final = pd.DataFrame({"classifier": AWKWARD, "accuracy": 0.5, "accuracy_std": 0, "fold": "all"})
    ax = bx.plot.search(pd.concat([final.assign(fold="1", accuracy=1), final]))
    assert list(ax.lines[0].get_ydata()) == [0.5] * 5
    assert set(AWKWARD) <= shown_text(ax.figure)


def test_mistakes(grid):
    with pytest.raises(bx.BigexError, match="Did you mean 'max_depth'"):
        bx.plot.search(grid, "max_dept")
    with pytest.raises(bx.BigexError, match="fitted search"):
        bx.plot.search(GridSearchCV(DecisionTreeClassifier(), {}))
    with pytest.raises(bx.BigexError, match="Name one in full"):
        bx.plot.search(pd.DataFrame({"A.n": [1], "B.n": 1, "accuracy": 1, "accuracy_std": 0}), "n")
