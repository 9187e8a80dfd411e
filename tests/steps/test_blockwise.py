import dask.array as da
import numpy as np
import pandas as pd
import pytest
from matrices import KINDS, Counted, as_kind, labelled
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import preprocessing
from sklearn.base import clone, is_classifier
from sklearn.decomposition import FactorAnalysis, IncrementalPCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression, Ridge, SGDClassifier
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, RobustScaler, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks
from sklearn.utils.validation import has_fit_parameter

import bigex as bx
from bigex.steps import blockwise

LABELS = np.repeat(np.array(["liver", "lung", "skin"], dtype=object), 20)
VALUES = np.random.default_rng(0).normal(size=(60, 12)) + np.repeat(np.eye(3, 12) * 2.5, 20, 0)

CLASSIFIERS = [
    SVC(),
    GaussianNB(),
    DecisionTreeClassifier(random_state=0),
    RandomForestClassifier(5, random_state=0),
    MLPClassifier((4,), solver="lbfgs", tol=0.1, random_state=0),
    LogisticRegression(),
]


@parametrize_with_checks([bx.Blockwise(LogisticRegression()), bx.Blockwise(RobustScaler())])
def test_scikit_learn_checks(estimator, check):
    if "sample_weight" in repr(check) and not has_fit_parameter(
        estimator.estimator, "sample_weight"
    ):
        pytest.skip("the wrapped estimator takes no weights")
    check(estimator)


@pytest.mark.parametrize("estimator", CLASSIFIERS, ids=lambda e: type(e).__name__)
def test_a_classifier_answers_as_it_does_in_memory(estimator):
    X, plain = labelled(VALUES), clone(estimator).fit(VALUES, LABELS)
    model = bx.Blockwise(estimator).fit(X, LABELS)
    shuffled = X.isel(gene=np.random.default_rng(0).permutation(12))
    assert is_classifier(model)
    assert_array_equal(model.predict(shuffled), plain.predict(VALUES))
    assert model.score(X, LABELS) == plain.score(VALUES, LABELS)
    for method in ("predict_proba", "decision_function"):
        assert hasattr(model, method) == hasattr(plain, method)
        if hasattr(plain, method):
            answer = getattr(model, method)(shuffled)
            assert isinstance(answer, np.ndarray)
            assert_allclose(answer, getattr(plain, method)(VALUES), atol=1e-12)


def test_a_regressor_is_scored_by_r_squared():
    y = VALUES[:, 0] + VALUES[:, 1] ** 2
    score = bx.Blockwise(Ridge()).fit(labelled(VALUES), y).score(labelled(VALUES), y)
    assert score == pytest.approx(Ridge().fit(VALUES, y).score(VALUES, y))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "estimator", [FactorAnalysis(2), SelectKBest(k=3), RobustScaler()], ids=repr
)
def test_a_transformer_gives_the_same_kind(estimator, kind):
    X = as_kind(VALUES, kind)
    result = bx.Blockwise(estimator).fit_transform(X, LABELS)
    assert type(result) is type(X)
    assert_allclose(result, clone(estimator).fit(VALUES, LABELS).transform(VALUES), atol=1e-12)


def test_transformed_columns_keep_their_ids():
    X = labelled(VALUES)
    chosen = bx.Blockwise(SelectKBest(k=3)).fit(X, LABELS).transform(X[:, ::-1])
    assert list(chosen["gene"].values) == ["g0", "g1", "g2"]
    assert_array_equal(chosen, VALUES[:, :3])
    assert bx.Blockwise(FactorAnalysis(2)).fit_transform(X).dims == ("sample", "component")


def test_fitting_reads_once_and_transforming_not_at_all():
    source = Counted(VALUES)
    bx.Blockwise(FactorAnalysis(2)).fit_transform(source.X)
    assert source.passes == 1


def test_input_beyond_the_budget_is_refused_unread():
    huge = da.zeros((20_000, 50_000), chunks=(100, -1))
    ways_out = "VarianceFilter.*PCA.*incremental=True"
    with bx.set_options(memory="2GiB"), pytest.raises(bx.BigexError, match=ways_out):
        bx.Blockwise(SVC()).fit(huge, np.arange(20_000) % 2)


def test_incremental_training_sees_every_sample_and_gene_once(monkeypatch):
    monkeypatch.setattr(blockwise, "BATCH", 12 * 7)
    source = Counted(VALUES)
    model = bx.Blockwise(GaussianNB(), incremental=True).fit(source.X, LABELS)
    assert source.passes == 1
    assert_allclose(model.estimator_.theta_, GaussianNB().fit(VALUES, LABELS).theta_)
    pca = bx.Blockwise(IncrementalPCA(2), incremental=True).fit(labelled(VALUES))
    assert_allclose(pca.estimator_.mean_, VALUES.mean(0))


def test_incremental_training_depends_on_neither_chunks_nor_sorted_classes(monkeypatch):
    monkeypatch.setattr(blockwise, "BATCH", 12 * 10)
    model = bx.Blockwise(SGDClassifier(random_state=0), incremental=True, epochs=3)
    lazy, in_memory = (clone(model).fit(X, LABELS) for X in (labelled(VALUES), VALUES))
    assert_array_equal(lazy.estimator_.coef_, in_memory.estimator_.coef_)
    assert lazy.score(VALUES, LABELS) > 0.85


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (bx.Blockwise(SVC(), incremental=True), "no partial_fit"),
        (bx.Blockwise(SVC(C=-1)), "SVC: The 'C' parameter"),
        (bx.Blockwise(SVC(), epochs=2), "only with incremental"),
        (bx.Blockwise("SVC"), "needs an estimator"),
    ],
)
def test_bad_arguments(model, message):
    with pytest.raises(bx.BigexError, match=message):
        model.fit(VALUES, LABELS)


def test_missing_values_point_to_the_imputer():
    with pytest.raises(bx.BigexError, match=r"contains NaN.*MeanImputer"):
        bx.Blockwise(SVC()).fit(labelled(np.where(VALUES > 3, np.nan, VALUES)), LABELS)


def test_cross_validation_of_lazy_input_equals_scikit_learn():
    X = labelled(VALUES).assign_coords(tissue=("sample", LABELS))
    ours = make_pipeline(bx.StandardScaler(), bx.Blockwise(LogisticRegression()))
    theirs = make_pipeline(StandardScaler(), LogisticRegression())
    for run, how in ((cross_val_score, {}), (cross_val_predict, {"method": "predict_proba"})):
        found = run(ours, X, X["tissue"], cv=3, **how)
        assert_allclose(found, run(theirs, VALUES, LABELS, cv=3, **how))


@pytest.mark.parametrize("library", ["scikit-learn", "dask-ml"])
def test_grid_searches_equal_scikit_learn(library):
    from dask_ml import model_selection

    search, X = GridSearchCV, labelled(VALUES)
    if library == "dask-ml":
        search, X = model_selection.GridSearchCV, X.data
    grid = {"kneighborsclassifier__n_neighbors": [1, 9]}
    ours = search(make_pipeline(bx.StandardScaler(), bx.KNeighborsClassifier()), grid, cv=3)
    theirs = GridSearchCV(make_pipeline(StandardScaler(), KNeighborsClassifier()), grid, cv=3)
    ours.fit(X, LABELS), theirs.fit(VALUES, LABELS)
    assert_allclose(ours.cv_results_["mean_test_score"], theirs.cv_results_["mean_test_score"])
    assert_array_equal(ours.predict(X), theirs.predict(VALUES))


def test_set_output_keeps_a_pipeline_lazy():
    model = make_pipeline(bx.Blockwise(preprocessing.RobustScaler())).set_output(transform="pandas")
    assert model.fit_transform(labelled(np.arange(40.0).reshape(10, 4))).chunks


@pytest.mark.parametrize("incremental", [False, True])
def test_weights_are_matched_by_id(incremental):
    rng = np.random.default_rng(0)
    values, y, weights = rng.normal(size=(30, 4)), np.arange(30) % 2, rng.random(30)
    X, theirs = labelled(values), GaussianNB().fit(values, y, weights)
    given = pd.Series(weights, X.indexes["sample"])[::-1]
    ours = make_pipeline(bx.Blockwise(GaussianNB(), incremental=incremental))
    ours.fit(X, y, blockwise__sample_weight=given)
    assert_allclose(ours[0].estimator_.theta_, theirs.theta_)
    assert ours.score(X, y, given) == pytest.approx(theirs.score(values, y, weights))


def test_weights_that_the_estimator_cannot_take_are_refused():
    with pytest.raises(bx.BigexError, match="Normalizer takes no sample_weight"):
        bx.Blockwise(preprocessing.Normalizer()).fit(np.eye(3), sample_weight=np.ones(3))


def test_a_bare_function_is_applied_without_loading_the_matrix():
    source = Counted(np.arange(400.0).reshape(100, 4))
    roots = bx.Blockwise(FunctionTransformer(np.sqrt)).fit_transform(source.X)
    assert source.passes < 0.5
    assert roots.equals(np.sqrt(source.X))
    halves = bx.Blockwise(FunctionTransformer(lambda band: band[:, :2]))
    assert_allclose(halves.fit_transform(source.X), source.values[:, :2])


def test_a_function_of_the_whole_cohort_is_refused():
    centre = FunctionTransformer(lambda band: band - band.mean(0))
    with pytest.raises(bx.BigexError, match="cannot be applied a block at a time"):
        bx.Blockwise(centre).fit(np.arange(40.0).reshape(10, 4))


def test_an_estimator_that_works_in_place_leaves_the_input_alone():
    values = np.random.default_rng(0).poisson(1, (30, 8)).astype(float)
    X = da.from_array(values.copy()).persist()
    bx.Blockwise(FunctionTransformer(lambda x: np.log1p(x, out=x))).fit_transform(X).compute()
    assert_array_equal(X, values)


def test_a_function_of_the_least_value_is_refused_where_every_sample_has_it():
    values = np.random.default_rng(0).poisson(0.5, (30, 80)).astype(float)
    with pytest.raises(bx.BigexError, match="beside other samples"):
        bx.Blockwise(FunctionTransformer(lambda x: x - x.min())).fit(values)
