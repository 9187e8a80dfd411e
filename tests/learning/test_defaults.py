"""What ``classify`` decides when it is told nothing, and the scores and genes that it reports."""

import numpy as np
import pytest
from matrices import labelled
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_predict

import bigex as bx
from bigex.learning import classification, labels, verdicts
from bigex.learning.classification import classify
from bigex.learning.recipes import load_recipe

RNG = np.random.default_rng(0)
TISSUES = np.array(["liver", "lung", "skin"], dtype=object)[np.arange(90) % 3]
MARKED = TISSUES[:, None] == np.array(["liver", "lung", "skin", *[""] * 57])
LOGS = RNG.normal(size=(90, 60)) + 4 * MARKED + RNG.uniform(4, 9, 60)
AGES = (50 + 8 * (LOGS[:, 9] - LOGS[:, 10]) + RNG.normal(0, 2, 90)).round()


def cohort(values=LOGS, **more):
    coords = {"tissue": TISSUES, "age": AGES, **more}
    X = labelled(values, -1).assign_coords({name: ("sample", own) for name, own in coords.items()})
    return X.assign_coords(symbol=("gene", [f"S{j}" for j in range(X.shape[1])])).load()


@pytest.fixture
def recipe(tmp_path):
    def recipe(steps):
        (tmp_path / "recipe.toml").write_text(f"steps = [{steps}]")
        return load_recipe(tmp_path / "recipe.toml")

    return recipe


@pytest.mark.crossed
@pytest.mark.parametrize("gaps", [0, 0.02])
@pytest.mark.parametrize(
    ("values", "scale", "first"),
    [
        (LOGS, "log", "QuantileNormalizer"),
        (np.exp2(LOGS).round(), "counts", "CPM"),
        (np.exp2(LOGS), "linear", "Clip"),
        (np.exp2(LOGS) + RNG.normal(0, 20, LOGS.shape), "linear", "Clip"),
        (40 * (LOGS - LOGS.mean(0)), "linear", "QuantileNormalizer"),
        (np.exp2(LOGS[:, :3]).round(), "counts", "Log2"),
    ],
    ids=["log", "counts", "TPM", "intensities", "centred", "panel"],
)
def test_every_scale_is_classified_with_no_option(values, scale, first, gaps):
    missing = np.random.default_rng(0).random(values.shape) < gaps
    result = classify(cohort(np.where(missing, np.nan, values)), "tissue")
    assert (result.scale, result.stages[0].name, result.n_folds) == (scale, first, 5)
    assert result.stages[-1].name == "LinearClassifier"
    assert result.accuracy > 0.8
    leading = result.genes.query("rank == 1")
    assert leading[["class", "gene", "symbol"]].to_numpy().tolist() == [
        *(["liver", "g0", "S0"], ["lung", "g1", "S1"], ["skin", "g2", "S2"])
    ]


@pytest.mark.parametrize(("least", "folds"), [(90, None), (91, 5)])
def test_only_a_small_cohort_is_cross_validated(least, folds, monkeypatch):
    monkeypatch.setattr(labels, "LEAST_HELD_OUT", least)
    monkeypatch.setattr(labels, "LEAST_SUBJECTS", 10)
    assert classify(cohort(), "tissue", load_recipe("none")).n_folds == folds


@pytest.mark.parametrize("model", ["LinearClassifier", "KNeighborsClassifier", "GaussianNB"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_auc_and_log_loss_equal_scikit_learn(recipe, model, n_classes):
    X = cohort(LOGS - 3 * MARKED)[np.arange(90) % 3 < n_classes]
    result = classify(X, "tissue", recipe(f'{{name="{model}"}}'), test_size=0.5)
    truth, chances = result.test["tissue"].values, result.model.predict_proba(result.test)
    ranked = chances[:, 1] if n_classes == 2 else chances
    assert result.auc == pytest.approx(metrics.roc_auc_score(truth, ranked, multi_class="ovr"))
    assert result.log_loss == pytest.approx(metrics.log_loss(truth, chances))
    assert_allclose(result.predictions["probability"], chances.max(1))


def test_a_model_with_no_probabilities_still_has_an_auc(recipe):
    result = classify(
        cohort(LOGS - 3 * MARKED)[TISSUES != "skin"],
        "tissue",
        recipe('{name="SVC"}'),
        test_size=0.5,
    )
    ranked = result.model.decision_function(result.test)
    assert result.auc == pytest.approx(metrics.roc_auc_score(result.test["tissue"].values, ranked))
    assert result.log_loss is None
    assert result.predictions["probability"].isna().all()


def test_scores_are_held_for_a_few_samples_at_a_time(monkeypatch):
    whole = classify(cohort(), "tissue")
    for module in (verdicts, classification):
        monkeypatch.setattr(module, "MOST_SCORES", 30)
    parts = classify(cohort(), "tissue")
    assert_allclose(parts.predictions["probability"], whole.predictions["probability"])
    assert parts.log_loss == pytest.approx(whole.log_loss)
    assert len(parts.scores) == 10
    assert parts.auc > 0.95


def test_a_measurement_is_a_regression(recipe):
    result = classify(cohort(), "age", load_recipe("none"))
    assert result.r2 == pytest.approx(metrics.r2_score(AGES, result.predictions["predicted"]))
    assert 0.7 < result.interval[0] < result.r2 < result.interval[1]
    assert set(result.genes["gene"][:2]) == {"g9", "g10"}

    named = classify(cohort(), "age", recipe('{name="Ridge"}'))
    folds = [np.flatnonzero(named.predictions["fold"] == fold) for fold in range(1, 6)]
    folds = [(np.setdiff1d(range(90), test), test) for test in folds]
    expected = cross_val_predict(Ridge(), LOGS, AGES, cv=folds)
    assert named.mean_absolute_error == pytest.approx(metrics.mean_absolute_error(AGES, expected))

    searched = classify(cohort(), "age", recipe('{name="Ridge", alpha=[1e6, 1]}'), test_size=0.2)
    assert searched.search["chosen"].tolist() == [False, True]


def test_a_model_of_the_wrong_kind_is_refused_and_the_kind_can_be_given(recipe):
    X = cohort(code=np.arange(90) % 15, grade=np.arange(90) % 3)
    nearest = recipe('{name="KNeighborsClassifier"}')
    with pytest.raises(bx.BigexError, match=r"'code' is a measurement.*--kind classes"):
        classify(X, "code", nearest)
    assert len(classify(X, "code", nearest, kind="classes").per_class) == 15
    assert classify(X, "grade", recipe('{name="Ridge"}')).measure == "r2"
    with pytest.raises(bx.BigexError, match="one number for each sample"):
        classify(X, "tissue", recipe('{name="Ridge"}'))


def test_genes_are_found_behind_a_pca_and_without_weights(recipe):
    scaled = '{name="StandardScaler"}'
    result = classify(cohort(), "tissue", recipe('{name="PCA", n_components=5}'))
    pca, model = (stage.step for stage in result.stages)
    weights = model.coef_ @ pca.components_ * LOGS.std(0)
    assert_allclose(result.genes.query("rank == 1")["weight"], weights.max(1))

    genes = classify(cohort(), "tissue", recipe(scaled + ', {name="SVC", kernel="linear"}')).genes
    liver = LOGS[TISSUES == "liver", 0].mean() - LOGS[TISSUES != "liver", 0].mean()
    assert genes.loc[0, ["gene", "basis"]].tolist() == ["g0", "difference"]
    assert genes.loc[0, "weight"] == pytest.approx(liver / LOGS[:, 0].std())

    genes = classify(cohort(), "age", recipe('{name="SVR"}')).genes.set_index("gene")
    assert genes.loc["g10", "weight"] == pytest.approx(np.corrcoef(AGES, LOGS[:, 10])[0, 1])


def test_genes_are_found_behind_standardized_components(recipe):
    steps = recipe('{name="PCA", n_components=5}, {name="StandardScaler"}')
    result = classify(cohort(), "tissue", steps, cv=2)
    first = result.genes.iloc[0]
    gene = int(first["gene"][1:])
    moved = cohort(LOGS + LOGS.std(0) * (np.arange(60) == gene))
    change = result.model.decision_function(moved) - result.model.decision_function(cohort())
    assert gene == 0
    assert_allclose(change[:, 0], first["weight"])


def test_differences_in_a_large_matrix_come_from_a_part_of_each_class(recipe, monkeypatch):
    X, nearest = cohort()[np.arange(90) % 6 > 0], recipe('{name="KNeighborsClassifier"}')
    whole = classify(X, "tissue", nearest).genes.query("rank == 1")
    monkeypatch.setattr("bigex.learning.genes.MOST_VALUES", 1)
    part = classify(X, "tissue", nearest).genes.query("rank == 1")
    assert list(part["gene"]) == ["g0", "g1", "g2"]
    assert 0 < np.abs(part["weight"].to_numpy() - whole["weight"]).max() < 0.2


def test_dates_are_classes():
    days = np.array(["2020-01-01", "2020-02-01", "2020-03-01"] * 30, "M8[ns]")
    assert list(classify(cohort(day=days), "day").confusion) == [f"2020-0{n}-01" for n in "123"]


def test_a_step_may_not_read_the_label(recipe):
    with pytest.raises(bx.BigexError, match=r"AddCovariates.* reads 'tissue', which is the label"):
        classify(
            cohort(), "tissue", recipe('{name="AddCovariates", columns=[["age"], ["tissue"]]}')
        )
    allowed = classify(cohort(), "tissue", recipe('{name="AddCovariates", columns=["age"]}'))
    assert allowed.stages[-1].n_genes == 61


def test_subjects_stay_together_only_where_they_share_the_label():
    patients = np.arange(90) // 3
    X = cohort(
        LOGS[::3][patients] + LOGS / 100, patient=patients, ill=RNG.permutation(30)[patients] % 2
    )
    together, apart = (classify(X, "ill", groups=groups) for groups in ("auto", "none"))
    assert together.predictions.groupby(patients)["fold"].nunique().max() == 1
    assert together.interval[0] < 0.5 < 0.9 < apart.accuracy
    by_tissue = classify(X, "tissue")
    assert (by_tissue.groups, by_tissue.subjects) == (None, "patient")
    assert_array_equal(by_tissue.tested_subjects, patients)
    with pytest.raises(bx.BigexError, match="--groups none"):
        classify(cohort(donor=TISSUES), "tissue")


@pytest.mark.slow
@pytest.mark.parametrize("size", [1, 3])
def test_random_labels_score_at_chance_and_the_interval_says_so(size):
    rng, patients, found = np.random.default_rng(0), np.arange(60) // size, []
    for _ in range(25):
        values = rng.normal(size=(60, 20))[patients] + rng.normal(0, 0.1, (60, 20))
        coords = {"y": rng.integers(2, size=60)[patients], "patient": patients}
        X = labelled(values, -1).assign_coords({k: ("sample", v) for k, v in coords.items()})
        result = classify(X.load(), "y", load_recipe("none"))
        found.append([result.accuracy, result.interval[0] <= 0.5 <= result.interval[1]])
    accuracy, covered = np.mean(found, axis=0)
    assert accuracy == pytest.approx(0.5, abs=0.07)
    assert covered >= 0.88


def test_ages_that_are_text_are_not_taken_for_classes():
    X = cohort(age=np.array([">89", *map("{:.0f}".format, AGES[1:])], object))
    with pytest.raises(bx.BigexError, match="correct '>89' or leave those samples out"):
        classify(X, "age")
    with pytest.raises(bx.BigexError, match="measurement, pass --kind measurement"):
        classify(X[1:], "age")
    assert classify(X[1:], "age", kind="measurement", cv=2).r2 > 0.3


def test_numbered_clusters_that_are_text_are_classes():
    X = cohort(cluster=(np.arange(90) % 15).astype(str))
    assert len(classify(X, "cluster", cv=2).per_class) == 15
