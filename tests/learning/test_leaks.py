"""Steps that read annotations must not carry the label to a tested sample."""

import numpy as np
import pytest
from matrices import labelled

import bigex as bx
from bigex.learning.classification import classify
from bigex.learning.recipes import Choice, Recipe

N = 80
STATUS = np.tile(["ill", "well"], N // 2)


def noise(**coords):
    X = labelled(np.random.default_rng(0).normal(8, 1, (N, 500)), -1).load()
    return X.assign_coords({k: ("sample", v) for k, v in ({"status": STATUS} | coords).items()})


def recipe(step):
    return Recipe("own", ((Choice(step),), (Choice(bx.StandardScaler()),)), ())


def folds_of(result, name):
    batches = result.X[name].to_series()[result.predictions.index]
    return result.predictions["fold"].groupby(batches).nunique()


@pytest.mark.parametrize("size", [2, 4])
@pytest.mark.parametrize("step", [bx.ComBat("run"), bx.RegressOut("run")], ids=repr)
def test_noise_in_balanced_batches_scores_at_chance(step, size):
    result = classify(noise(run=(np.arange(N) // size).astype(str)), "status", recipe(step))
    assert result.interval[0] < 0.5 < result.interval[1]
    assert len(result.predictions) == N
    assert (folds_of(result, "run") == 1).all()


@pytest.mark.parametrize(("size", "is_whole"), [(24, True), (25, False)])
def test_only_small_batches_stay_whole(size, is_whole):
    X = noise(run=np.where(np.arange(N) < size, "a", "b"))
    folds = folds_of(classify(X, "status", recipe(bx.ComBat("run")), cv=2), "run")
    assert folds.to_dict() == {"a": 1 if is_whole else 2, "b": 2}


@pytest.mark.parametrize("how", [{"cv": 2}, {"test_size": 0.5}])
def test_a_batch_of_one_is_not_tested(how):
    X = noise(run=np.arange(N).clip(max=6))
    result = classify(X, "status", recipe(bx.ComBat("run")), **how)
    assert not result.predictions.index.isin(X["sample"].values[:6]).any()
    assert len(result.predictions) > N / 3


def test_subjects_and_batches_stay_whole_together():
    place = np.arange(N)
    X = noise(run=place // 4, donor=place // 8 * 2 + place % 2)
    result = classify(X, "status", recipe(bx.ComBat("run")), cv=3)
    assert folds_of(result, "run").max() == folds_of(result, "donor").max() == 1
    chained = noise(run=place // 4, donor=(place + 2) // 4 * 2 + place % 2)
    with pytest.raises(bx.BigexError, match="ties 80 of 80 samples together"):
        classify(chained, "status", recipe(bx.ComBat("run")))


@pytest.mark.parametrize("step", [bx.ComBat("ward"), bx.RegressOut("ward")], ids=repr)
def test_a_recipe_may_not_correct_for_what_decides_the_label(step):
    with pytest.raises(bx.BigexError, match="'ward' is confounded with the label"):
        classify(noise(ward=np.arange(N) % 4), "status", recipe(step))


@pytest.mark.parametrize(
    "step",
    [
        bx.SmoothQuantileNormalizer("ward"),
        bx.ComBat("run", keep="ward"),
        bx.RegressOut("run", keep="ward"),
        bx.AddCovariates("ward"),
    ],
    ids=repr,
)
def test_no_step_reads_a_finer_division_of_the_label(step):
    X = noise(ward=np.arange(N) % 4, run=np.arange(N) // 40)
    with pytest.raises(bx.BigexError, match="reads 'ward', each value of which"):
        classify(X, "status", recipe(step))


def test_a_covariate_that_never_repeats_is_no_stand_in():
    result = classify(noise(age=np.arange(N)), "status", recipe(bx.AddCovariates("age")), cv=2)
    assert result.stages[-1].n_genes == 501
