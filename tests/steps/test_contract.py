"""What every step promises, whatever it computes."""

import pickle
import re

import dask
import dask.array as da
import numpy as np
import pandas as pd
import pytest
import sklearn
import xarray as xr
from hypothesis import given, settings
from matrices import KINDS, Counted, as_kind, chunked_at_random, expression, labelled, seeds
from numpy.testing import assert_allclose, assert_array_equal
from registered import annotated, every_step, names_annotations
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import bigex as bx
from bigex.steps.base import Role, roles_of

#: The steps that take any kind of matrix. Those that read annotations need a labelled one.
STEPS = [step for step in every_step() if not names_annotations(step)]
TRANSFORMERS = [step for step in STEPS if hasattr(step, "transform")]
TRANSFORMERS.append(bx.QuantileNormalizer(ties="mean"))

every_transformer = pytest.mark.parametrize("step", TRANSFORMERS, ids=repr)
LABELS = np.arange(40) % 3


def positive(seed=0, **options):
    return expression(np.random.default_rng(seed), **options) + 1


#: Refusals that are right, though the data of scikit-learn's checks gets them.
REFUSALS = "|".join(
    [
        "would keep no gene",
        "has no counts in any gene",
        "Every gene is zero in at least one sample",
        "has no count in any of the genes",
        "A fold change needs positive values",
    ]
)


@parametrize_with_checks(STEPS)
def test_scikit_learn_checks(estimator, check):
    if re.search("positive_only_tag|fit_non_negative", repr(check)) and reads_nothing(estimator):
        pytest.skip("fit reads nothing, so it is transform that refuses a negative value")
    if "subset_invariance" in repr(check) and Role.USES_THE_COHORT in roles_of(estimator):
        pytest.skip("the step declares that a sample's result depends on the others")
    try:
        check(estimator)
    except (bx.BigexError, AssertionError) as error:
        if not re.search(REFUSALS, str(error.__cause__ or error)):
            raise
        pytest.skip(f"its data is rightly refused: {error.__cause__ or error}")


def reads_nothing(step):
    source = Counted(positive())
    clone(step).fit(source.X, LABELS)
    return source.passes == 0


@pytest.mark.parametrize("step", every_step(), ids=repr)
def test_a_saved_step_is_the_same_step(step, tmp_path):
    X = annotated(labelled(positive()))
    bx.save_model(fitted := clone(step).fit(X, LABELS), tmp_path / "model")
    loaded = bx.load_model(tmp_path / "model")
    method = next(name for name in ("transform", "predict", "kneighbors") if hasattr(step, name))
    assert_array_equal(getattr(loaded, method)(X), getattr(fitted, method)(X))


@every_transformer
@pytest.mark.parametrize("kind", ["SciPy", "Dask", "Dask, undeclared"])
def test_sparse_input_gives_what_dense_does(step, kind):
    values = positive()
    values[::4, 1::2] = isinstance(step, bx.FoldChangeFilter)  # zeros, where they are allowed
    X = sparse.csc_array(values)
    if kind != "SciPy":
        meta = sparse.csr_matrix((0, 0)) if kind == "Dask" else np.empty((0, 0))
        X = da.from_array(values, (9, 11)).map_blocks(sparse.csr_matrix, meta=meta)
    result = clone(step).fit_transform(X, LABELS)
    assert isinstance(result, da.Array)
    assert_allclose(result, clone(step).fit_transform(values, LABELS), rtol=1e-9, atol=1e-9)


@every_transformer
@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_comes_back_as_that_kind_and_unchanged(step, kind):
    values = positive(dtype=np.float32)
    X = as_kind(values.copy(), kind)
    result = clone(step).fit_transform(X, LABELS)
    assert type(result) is type(X)
    assert dask.is_dask_collection(result) == dask.is_dask_collection(X)
    assert np.asarray(result).dtype == np.float32
    assert_allclose(result, clone(step).fit_transform(values, LABELS), rtol=1e-4, atol=1e-4)
    assert_array_equal(X, values)


@every_transformer
@settings(max_examples=6)
@given(seed=seeds)
def test_chunking_does_not_change_the_answer(step, seed):
    missing = 0.01 * step.__sklearn_tags__().input_tags.allow_nan
    values = positive(seed, missing=missing)
    lazy = chunked_at_random(values, np.random.default_rng(seed))
    expected = clone(step).fit(values, LABELS).transform(values)
    assert_allclose(clone(step).fit_transform(lazy, LABELS), expected, rtol=1e-9, atol=1e-9)


@every_transformer
def test_transform_reads_nothing(step):
    source = Counted(positive())
    result = clone(step).fit(positive(), LABELS).transform(source.X)
    assert source.passes == 0
    result.compute()
    assert source.passes == 1


@every_transformer
def test_genes_match_by_id(step):
    X = labelled(positive(d=35))
    fitted = clone(step).fit(X[:, :30], LABELS)
    shuffled = X[:, np.random.default_rng(0).permutation(35)]
    assert fitted.transform(shuffled).equals(fitted.transform(X[:, :30]))
    assert fitted.transform(shuffled.T).equals(fitted.transform(X[:, :30]))
    with pytest.raises(bx.BigexError, match=r"2 of the 30 genes .* 'g0', 'g1'.*align"):
        fitted.transform(X[:, 2:])


@every_transformer
def test_integers_are_not_truncated(step):
    counts = (4 * positive()).astype(np.int32)
    expected = clone(step).fit_transform(counts.astype(float), LABELS)
    assert_allclose(clone(step).fit_transform(labelled(counts), LABELS), expected, atol=1e-9)


@every_transformer
def test_pandas_output_does_not_load_a_lazy_matrix(step):
    with sklearn.config_context(transform_output="pandas"):
        pipeline = make_pipeline(clone(step)).set_output(transform="pandas")
        assert isinstance(pipeline.fit_transform(labelled(positive()), LABELS).data, da.Array)


def test_annotations_follow_their_samples_and_genes():
    X = labelled(positive()).assign_coords(
        {"cell type": ("sample", LABELS), "length": ("gene", np.arange(30) * 10)}
    )
    kept = bx.VarianceFilter(top=4).fit_transform(X)
    assert kept.equals(X.sel(gene=kept["gene"]))
    scores = bx.PCA(2).fit_transform(kept)
    assert scores.dims == ("sample", "component")
    assert set(scores.coords) == {"sample", "cell type", "component"}


@pytest.mark.parametrize("step", [bx.Log2(), bx.VarianceFilter(top=4), bx.PCA(2)], ids=repr)
def test_editing_the_annotations_of_a_result_leaves_those_of_the_input(step):
    X = annotated(labelled(positive()))
    result = step.fit_transform(X)
    result["sex"][0], result["age"][0] = "unknown", -1
    assert (result["sex"][0], result.name) == ("unknown", X.name)
    assert X.identical(annotated(labelled(positive())))


@pytest.mark.parametrize("dims", [("genes", "samples"), ("Gene_ID", "x"), ("x", "Sample")])
def test_dims_that_name_their_axes_may_be_either_way_round(dims):
    turned = xr.DataArray(positive().T, dims=dims)
    assert_allclose(bx.CPM().transform(turned), bx.CPM().transform(positive()))


def test_numbers_as_column_names_are_ids_too():
    frame = pd.DataFrame(positive(d=3), columns=[7157, 1956, 4609])
    scaler = bx.StandardScaler().fit(frame)
    assert scaler.transform(frame[[4609, 7157, 1956]]).equals(scaler.transform(frame))


def test_repeated_ids_cannot_be_reordered():
    frame = pd.DataFrame(positive(d=3), columns=["a", "b", "a"])
    scaler = bx.StandardScaler().fit(frame)
    assert scaler.transform(frame).shape == (40, 3)
    with pytest.raises(bx.BigexError, match="ids repeat: 'a'"):
        scaler.transform(frame.iloc[:, [1, 0, 2]])


def test_a_refit_forgets_the_old_ids():
    scaler = bx.StandardScaler().fit(labelled(positive())).fit(positive(d=3))
    assert not hasattr(scaler, "feature_names_in_")


def test_labels_match_by_id():
    X = labelled(positive())
    y = pd.Series(LABELS, X.indexes["sample"])
    model = bx.KNeighborsClassifier(1).fit(X, y[::-1])
    assert_array_equal(model.predict(X), LABELS)
    assert model.score(X, y.sample(frac=1, random_state=0)) == 1
    with pytest.raises(bx.BigexError, match=r"for other samples.*'s0'"):
        model.fit(X, y.rename({"s0": "other"}))
    with pytest.raises(bx.BigexError, match=r"1 samples have a missing label.*'s3'"):
        model.fit(X, y.where(y.index != "s3"))


def test_a_fitted_pipeline_survives_pickling():
    X = labelled(positive())
    model = make_pipeline(bx.QuantileNormalizer(), bx.KNeighborsClassifier(1)).fit(X, LABELS)
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), LABELS)


def test_the_gtex_recipe_reads_each_sample_at_most_twice():
    train, test = Counted(positive(0) * 100), Counted(positive(1) * 100)
    model = make_pipeline(
        bx.Log2(),
        bx.SumFilter(300),
        bx.QuantileNormalizer(),
        bx.VarianceFilter(0.5),
        bx.StandardScaler(),
        bx.KNeighborsClassifier(3),
    )
    model.fit(train.X, LABELS).score(test.X, LABELS)
    assert (train.passes, test.passes) == (2, 1)


@pytest.mark.parametrize(
    ("step", "X", "message"),
    [
        (bx.SumFilter("500"), positive(), "needs a number as threshold, not '500'"),
        (bx.PrevalenceFilter(1, 10), positive(), "at least 0 and at most 1 as min_fraction"),
        (bx.PCA(2.5), positive(), "a whole number"),
        (bx.Clip(5, 1), positive(), "at least 5 as max"),
        (bx.QuantileNormalizer(ties="midrnk"), positive(), "Did you mean 'midrank'"),
        (bx.StandardScaler(), labelled(positive())[0], r"X.isel\(sample=\[0\]\)"),
        (bx.StandardScaler(), "gtex.zarr", "found a str. bigex.open"),
        (bx.Log2(), pd.DataFrame({"a": [1, 2]}, ["TP53", "ACTB"]), "must have samples in rows"),
        (bx.StandardScaler(), labelled(positive())[:0], "at least one sample"),
        (bx.StandardScaler(), pd.DataFrame({"a": [1], "tissue": ["x"]}), "not numbers.*'tissue'"),
        (bx.StandardScaler(), labelled(np.array([[1, np.inf]])), "'g1' is inf in sample 's0'"),
    ],
)
def test_bad_input_is_named(step, X, message):
    with pytest.raises(bx.BigexError, match=message):
        step.fit(X)


def test_a_step_that_learns_must_be_fitted():
    with pytest.raises(NotFittedError):
        bx.SumFilter(1).transform(positive())


def test_a_file_that_xarray_opened_without_dask_is_not_loaded(tmp_path):
    values = np.arange(12.0).reshape(4, 3)
    bx.write(labelled(values), tmp_path / "x.zarr")
    X = xr.open_zarr(tmp_path / "x.zarr", chunks=None)["expression"]
    for result in (bx.Clip(max=5).transform(X.T), *bx.train_test_split(X)):
        assert isinstance(result.data, da.Array)
    assert_array_equal(bx.Clip(max=5).transform(X.T), values.clip(max=5))


@pytest.mark.parametrize("method", ["fit", "fit_transform"])
@pytest.mark.parametrize(
    "step", [bx.SumFilter(1), bx.StandardScaler(), bx.QuantileNormalizer(), bx.TMM()], ids=repr
)
def test_a_fit_that_fails_leaves_nothing_of_the_one_before(step, method):
    """Or the earlier statistics would be applied to the later genes, and read past their end."""
    step, wider = clone(step).fit([[1, 2], [3, 5]]), np.ones((2, 50))
    with pytest.raises(bx.BigexError, match="inf"):
        getattr(step, method)(wider * np.inf)
    with pytest.raises(NotFittedError):
        step.transform(wider)
