import numpy as np
import pandas as pd
import pytest
from matrices import Counted, expression, labelled
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

import bigex as bx

VALUES = expression(np.random.default_rng(0), n=6, d=3, dtype=np.float32)
TABLE = pd.DataFrame(
    {
        "age": [61, 48, 55, 70, 39, 52],
        "race": ["white", "asian", "black", "white", "asian", "white"],
        "smoker": [True, False, False, True, False, False],
    },
    index=[f"s{i}" for i in range(6)],
)
NAMES = list(TABLE)
EXPECTED = labelled(VALUES).to_pandas().join(pd.get_dummies(TABLE, drop_first=True))
EXPECTED = EXPECTED[["g0", "g1", "g2", "age", "race_black", "race_white", "smoker"]].astype("f4")


def annotated(X=None, **changes):
    X = labelled(VALUES) if X is None else X
    columns = dict(TABLE.items()) | changes
    return X.assign_coords({k: ("sample", pd.Series(v).to_numpy()) for k, v in columns.items()})


def test_coordinates_are_appended_as_pandas_encodes_them_and_nothing_is_read():
    source, step = Counted(VALUES, height=4), bx.AddCovariates(NAMES)
    result = step.fit_transform(annotated(source.X))
    assert source.passes == 0
    assert (result.dims, result.dtype) == (("sample", "gene"), np.float32)
    assert list(result["gene"]) == list(step.get_feature_names_out()) == list(EXPECTED)
    assert_array_equal(result["race"], TABLE["race"])
    assert_array_equal(result, EXPECTED)


def test_a_frame_gives_them_as_columns_or_index_levels():
    frame = labelled(VALUES).to_pandas().join(TABLE.astype({"race": "category"}))
    assert bx.AddCovariates(NAMES).fit_transform(frame).equals(EXPECTED)
    pipeline = make_pipeline(bx.Clip(min=0), bx.AddCovariates(NAMES))
    assert_array_equal(pipeline.fit_transform(frame.set_index(NAMES, append=True)), EXPECTED)


def test_one_sample_takes_the_training_levels_and_genes_match_by_id():
    step = clone(bx.AddCovariates(NAMES)).fit(annotated())
    assert_array_equal(step.transform(annotated()[[2], ::-1]), EXPECTED.iloc[[2]])


def test_new_levels_are_reported_and_gaps_stay_gaps(caplog):
    step = bx.AddCovariates(["race", "age"]).fit(annotated())
    new = annotated(race=["other", np.nan, *["black"] * 4], age=[1, 2, None, 4, 5, 6])
    expected = [[0, 0, 1], [np.nan, np.nan, 2], [1, 0, np.nan]]
    assert_array_equal(step.transform(new)[:3, 3:], expected)
    assert "1 samples have a level of 'race' that no training sample had: 'other'" in caplog.text


def test_levels_that_another_cohort_holds_as_numbers_still_match():
    step = bx.AddCovariates("stage").fit(annotated(stage=list("12X12X")))
    result = step.transform(annotated(stage=[2, 1, np.nan, 1, 1, 1]))
    assert_array_equal(result[:3, 3:], [[1, 0], [0, 0], [np.nan, np.nan]])


@pytest.mark.parametrize(
    ("columns", "X", "message"),
    [
        (["Race"], annotated(), "no column 'Race'. Did you mean 'race'"),
        (["sex"], TABLE[["age"]], "no column 'sex'"),
        (["age"], VALUES, "A plain array has no annotation 'age'"),
        ([], annotated(), "needs a list of column names"),
        (["age", "age"], annotated(), "Two features would be called 'age'"),
        (["g1"], annotated(g1=range(6)), "Two features would be called 'g1'"),
        (["age"], annotated(age=[np.nan] * 6), "No training sample has a value for 'age'"),
    ],
)
def test_bad_columns_are_named(columns, X, message):
    with pytest.raises(bx.BigexError, match=message):
        bx.AddCovariates(columns).fit(X)


def test_text_where_training_had_numbers_is_refused():
    with pytest.raises(bx.BigexError, match="'age' must be a finite number, but has '90\\+'"):
        bx.AddCovariates("age").fit(annotated()).transform(annotated(age=["90+", *"12345"]))
