import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from matrices import Counted, expression, labelled, seeds
from numpy.testing import assert_array_equal
from sklearn.pipeline import make_pipeline

import bigex as bx


def frame(*genes):
    return pd.DataFrame([np.arange(1.0, len(genes) + 1)], columns=genes)


def model_of(*genes):
    return make_pipeline(bx.Log2(), bx.StandardScaler()).fit(frame(*genes))


@settings(max_examples=8)
@given(seed=seeds)
def test_any_order_with_extra_and_missing_genes(seed):
    rng = np.random.default_rng(seed)
    source, wanted = Counted(expression(rng)), [f"g{j}" for j in rng.permutation(34)[:20]]
    X = source.X.assign_coords(length=("gene", np.arange(30)), age=("sample", np.arange(40)))
    aligned = bx.align(X, model_of(*wanted), fill=-1, min_overlap=0.5)
    assert source.passes == 0
    expected = X.compute().reindex(gene=wanted, fill_value={X.name: -1})
    assert_array_equal(aligned, X.to_pandas().reindex(columns=wanted, fill_value=-1))
    assert_array_equal(aligned["length"], expected["length"])
    assert_array_equal(aligned["age"], X["age"])
    assert list(aligned["gene"].values) == wanted


def test_ensembl_versions(caplog):
    model = model_of("ENSG01.4", "ENSG01.4_PAR_Y", "ENSMUSG02", "ENSG03.1", "ENSG04.2")
    cohort = frame("ENSG01.9_PAR_Y", "ENSG03.2", "ENSG03.1", "ENSG01.9_2", "ENSMUSG02.7", "ENSG04")
    aligned = bx.align(cohort, model)
    assert_array_equal(aligned, [[4, 1, 5, 3, 6]])
    overlap = {"model_genes": 5, "found": 5, "other_version": 4, "missing": 0, "extra": 1}
    assert aligned.attrs["overlap"] == overlap
    assert "5 of the model's 5 genes, 4 of them under another Ensembl version" in caplog.text


@pytest.mark.parametrize(
    ("ours", "theirs", "message"),
    [
        (["A", "ENSG01.1"], ["A", "ENSG01.1_PAR_Y"], "1 are missing: 'ENSG01.1'.*--fill"),
        (["A", "AL627309.1"], ["A", "AL627309.2"], "1 are missing"),
        (["ENSG01.1"], ["ENSG01.2", "ENSG01.3"], "matrix has the same gene more than once"),
        (["ENSG01.1", "ENSG01.2"], ["ENSG01.3"], "model has the same gene more than once"),
        (["A"], ["A", "A"], "more than once"),
        (["ENSG01.1"], ["TP53"], "No gene id is shared.*'ENSG01.1'.*'TP53'"),
    ],
)
def test_what_does_not_match(ours, theirs, message):
    with pytest.raises(bx.BigexError, match=message):
        bx.align(frame(*theirs), model_of(*ours))


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ({"fill": 0}, "give both"),
        ({"min_overlap": 0.5}, "give both"),
        ({"fill": 0, "min_overlap": 0.6}, "below the least overlap"),
        ({"fill": 0, "min_overlap": 50}, "share from 0 to 1"),
        ({"fill": "mean", "min_overlap": 0.5}, "finite number or NaN"),
    ],
)
def test_filling_takes_a_value_and_a_least_overlap(choice, message):
    with pytest.raises(bx.BigexError, match=message):
        bx.align(frame("A"), model_of("A", "B"), **choice)


def test_a_fill_of_nan_becomes_the_training_mean_and_leaves_the_input_alone():
    values = expression(np.random.default_rng(0))
    X, imputer = labelled(values.copy()).compute(), bx.MeanImputer().fit(labelled(values))
    filled = imputer.transform(bx.align(X[:, 1:], imputer, fill=np.nan, min_overlap=0.9))
    np.testing.assert_allclose(filled[:, 0], values[:, 0].mean())
    assert_array_equal(X, values)


def test_both_sides_need_ids():
    with pytest.raises(bx.BigexError, match="X has no gene ids"):
        bx.align(np.ones((1, 1)), model_of("A"))
    with pytest.raises(bx.BigexError, match="model knows no gene ids"):
        bx.align(frame("A"), bx.StandardScaler().fit([[1]]))


def test_a_cohort_the_wrong_way_round_is_named_as_such():
    with pytest.raises(bx.BigexError, match=r"wrong way round.*--samples-in"):
        bx.align(frame("a", "b").T, model_of("a", "b"))
