import numpy as np
import pytest
from matrices import labelled
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics, model_selection
from sklearn.dummy import DummyClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import bigex as bx
from bigex.engine import budget
from bigex.learning.classification import classify
from bigex.learning.recipes import load_recipe

RNG = np.random.default_rng(0)
LABELS = RNG.choice(np.array(["liver", "lung", "skin"], dtype=object), 90, p=[0.5, 0.3, 0.2])
SIGNAL = LABELS[:, None] == np.resize(["liver", "lung", "skin", "", ""], 15)
VALUES = np.exp2(RNG.normal(size=(90, 15)) + SIGNAL + RNG.uniform(0, 5, 15))
DONORS = np.arange(90) // 3
X = labelled(VALUES, (40, -1)).assign_coords(tissue=("sample", LABELS), donor=("sample", DONORS))

SCALED = '{name="Log2"}, {name="StandardScaler"}'
NEAREST = '{name="KNeighborsClassifier", n_neighbors=3}'
FOLDS = model_selection.StratifiedKFold(5, shuffle=True, random_state=0)


@pytest.fixture(params=["loaded", "lazy"])
def either_way(request, monkeypatch):
    """A matrix this small is loaded, unless the budget says that it cannot be."""
    if request.param == "lazy":
        monkeypatch.setattr(budget, "can_hold", lambda size: False)


@pytest.fixture
def recipe(tmp_path):
    def recipe(steps):
        (tmp_path / "recipe.toml").write_text(f"steps = [{steps}]")
        return load_recipe(tmp_path / "recipe.toml")

    return recipe


def reference(n_steps=2):
    steps = [FunctionTransformer(lambda x: np.log2(x + 1)), StandardScaler()][:n_steps]
    return Pipeline(
        [*((str(i), s) for i, s in enumerate(steps)), ("model", KNeighborsClassifier(3))]
    )


def held_out():
    how = {"test_size": 0.3, "stratify": LABELS, "random_state": 0}
    return map(np.sort, model_selection.train_test_split(np.arange(90), **how))


@pytest.mark.usefixtures("either_way")
def test_every_score_equals_scikit_learn(recipe):
    result = classify(X, "tissue", recipe(f"{SCALED}, {NEAREST}"), test_size=0.3, by_stage=True)
    train, test = held_out()

    def predict(model):
        return model.fit(VALUES[train], LABELS[train]).predict(VALUES[test])

    truth, predicted = LABELS[test], predict(reference())
    assert list(result.predictions.index) == [f"s{row}" for row in test]
    assert_array_equal(result.predictions["predicted"], predicted)
    assert_array_equal(result.model.predict(X[test]), predicted)
    assert_array_equal(result.confusion, metrics.confusion_matrix(truth, predicted))
    assert_allclose(
        result.per_class["accuracy"], metrics.recall_score(truth, predicted, average=None)
    )
    assert_allclose(result.balanced_accuracy, metrics.balanced_accuracy_score(truth, predicted))
    assert result.baseline == np.mean(predict(DummyClassifier()) == truth)
    assert result.stage_scores == [np.mean(predict(reference(n)) == truth) for n in range(3)]


@pytest.mark.parametrize("by_stage", [False, True])
def test_cross_validation_equals_scikit_learn(recipe, by_stage):
    result = classify(X, "tissue", recipe(f"{SCALED}, {NEAREST}"), cv=5, by_stage=by_stage)
    how = (reference(), VALUES, LABELS)
    assert_array_equal(
        result.predictions["predicted"], model_selection.cross_val_predict(*how, cv=FOLDS)
    )
    assert_allclose(result.fold_accuracies, model_selection.cross_val_score(*how, cv=FOLDS))
    assert_allclose(result.model[1].mean_, np.log2(VALUES + 1).mean(0))


@pytest.mark.usefixtures("either_way")
def test_shared_work_gives_the_predictions_of_separate_fits():
    cohort = bx.simulate(400, 300, random_state=0).persist()
    recipe, y = load_recipe("gtex"), cohort["family"].values
    model = make_pipeline(*(choice.step for [choice] in recipe.levels))
    separate = model_selection.cross_val_predict(model, cohort.values, y, cv=FOLDS)
    result = classify(cohort, "family", recipe, cv=5)
    assert_array_equal(result.predictions["predicted"], separate)
    alone = model.fit(cohort, y)[:-1].transform(cohort)
    assert_allclose(result.model[:-1].transform(cohort), alone, atol=1e-5)
    assert_allclose(result.stages[-1].data, alone, atol=1e-5)


SEARCHED = SCALED + ', {name="KNeighborsClassifier", n_neighbors=[1, 7]}, {name="GaussianNB"}'
GRID = {"model": [KNeighborsClassifier(1), KNeighborsClassifier(7), GaussianNB()]}


@pytest.mark.usefixtures("either_way")
def test_a_search_sees_the_training_samples_only(recipe):
    result, (train, test) = classify(X, "tissue", recipe(SEARCHED), test_size=0.3), held_out()
    grid = model_selection.GridSearchCV(reference(), GRID, cv=FOLDS).fit(
        VALUES[train], LABELS[train]
    )
    assert_allclose(result.search["accuracy"], grid.cv_results_["mean_test_score"])
    assert result.search["chosen"].argmax() == grid.best_index_
    assert result.accuracy == grid.score(VALUES[test], LABELS[test])


def test_each_fold_makes_its_own_search(recipe):
    result = classify(X, "tissue", recipe(SEARCHED), cv=5)
    nested = model_selection.GridSearchCV(reference(), GRID, cv=FOLDS)
    expected = model_selection.cross_val_predict(nested, VALUES, LABELS, cv=FOLDS)
    assert_array_equal(result.predictions["predicted"], expected)
    assert list(result.fold_searches["fold"]) == list(np.repeat(range(1, 6), 3))


def test_a_common_prefix_is_fitted_once_a_fold(recipe, monkeypatch):
    fits = []
    for step in (bx.StandardScaler, bx.PCA):

        def fit(self, data, y, original=step._fit):
            fits.append(type(self))
            original(self, data, y)

        monkeypatch.setattr(step, "_fit", fit)
    grid = '{name="PCA", n_components=[2, 3]}, {name="KNeighborsClassifier", n_neighbors=[1, 3, 5]}'
    classify(X, "tissue", recipe(f"{SCALED}, {grid}"), test_size=0.3)
    assert (fits.count(bx.StandardScaler), fits.count(bx.PCA)) == (5 + 1, 5 * 2 + 1)


@pytest.mark.parametrize("cv", [None, 3])
def test_groups_keep_a_donor_from_giving_the_answer_away(recipe, cv):
    rng = np.random.default_rng(0)
    donors = np.arange(300) // 3
    twins = labelled(rng.normal(size=(100, 10))[donors] + rng.normal(0, 0.01, (300, 10)), (99, -1))
    twins = twins.assign_coords(
        y=("sample", rng.integers(2, size=100)[donors]), d=("sample", donors)
    )
    nearest = recipe('{name="KNeighborsClassifier", n_neighbors=[1, 2]}')
    how = {"cv": cv} if cv else {"test_size": 0.3}
    assert classify(twins, "y", nearest, **how).accuracy > 0.85
    assert classify(twins, "y", nearest, **how, groups="d").accuracy < 0.7


def test_unlabelled_samples_are_left_out_and_numbers_stay_whole(recipe, caplog):
    grade = np.where(np.arange(90) < 10, np.nan, 1 + (LABELS == "liver"))
    grade[10] = 7
    result = classify(
        X.assign_coords(grade=("sample", grade)), "grade", recipe(SCALED), test_size=0.3
    )
    assert (result.n_unlabelled, len(result.train) + len(result.test)) == (10, 80)
    assert list(result.metrics()["per_class"]) == ["1", "2"]
    assert "s10" in result.train["sample"]
    assert "Left out 10 of 90" in caplog.text
    assert "class of one sample" in caplog.text


def test_a_stage_that_the_classifier_cannot_take_has_no_accuracy(recipe):
    result = classify(X.where(X < 90), "tissue", recipe('{name="MeanImputer"}'), by_stage=True)
    assert [row["accuracy"] for row in result.metrics()["stage_accuracies"]] == [
        None,
        result.accuracy,
    ]


@pytest.mark.parametrize(
    ("label", "how", "message"),
    [
        ("Tisue", {}, "Did you mean 'tissue'"),
        ("sample", {}, "two classes of at least two samples"),
        ("weight", {"kind": "classes"}, "two classes"),
        ("weight", {"kind": "numbers"}, "The choices are"),
        ("tissue", {"groups": "tissue"}, "no tested class"),
        ("tissue", {"groups": "donor", "cv": 31}, "Cannot make 31 folds"),
        ("tissue", {"test_size": 0.01}, "Cannot split"),
    ],
)
def test_bad_requests(label, how, message):
    with pytest.raises(bx.BigexError, match=message):
        classify(
            X.assign_coords(weight=("sample", VALUES[:, 0])), label, load_recipe("log2"), **how
        )
