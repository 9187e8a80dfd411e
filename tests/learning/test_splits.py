import numpy as np
import pytest
from hypothesis import given
from matrices import KINDS, Counted, as_kind, seeds
from numpy.testing import assert_array_equal
from sklearn import model_selection

import bigex as bx

ROWS = np.arange(200)
VALUES = np.column_stack([ROWS, -ROWS]).astype(float)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("stratify", [None, ROWS % 7])
def test_it_picks_what_scikit_learn_picks_in_store_order(kind, stratify):
    X, how = as_kind(VALUES, kind), {"test_size": 0.3, "stratify": stratify, "random_state": 4}
    expected = model_selection.train_test_split(ROWS, **how)
    for ours, rows in zip(bx.train_test_split(X, **how), expected, strict=True):
        assert type(ours) is type(X)
        assert_array_equal(ours, VALUES[np.sort(rows)])


def test_coordinates_are_named_and_follow_their_samples_and_nothing_is_read():
    source = Counted(VALUES)
    X = source.X.assign_coords(donor=("sample", ROWS // 9))
    _, test = bx.train_test_split(X, test_size=0.3, groups="donor", random_state=0)
    assert source.passes == 0
    splitter = model_selection.GroupShuffleSplit(1, test_size=0.3, random_state=0)
    assert test.equals(X[next(splitter.split(ROWS, groups=ROWS // 9))[1]])


@given(seeds)
def test_groups_stay_whole_while_classes_are_balanced(seed):
    groups = np.random.default_rng(seed).integers(100, size=200)
    labels = groups % 4
    train, test = (
        side[:, 0].astype(int)
        for side in bx.train_test_split(
            VALUES, test_size=0.3, stratify=labels, groups=groups, random_state=seed
        )
    )
    assert sorted([*train, *test]) == list(ROWS)
    assert not set(groups[train]) & set(groups[test])
    assert np.abs(np.bincount(labels[test]) - 0.3 * np.bincount(labels)).max() < 2


@pytest.mark.parametrize(
    ("how", "message"),
    [
        ({"stratify": "tisue"}, "no column 'tisue'. Did you mean 'tissue'"),
        ({"stratify": "tissue"}, "1 samples have a missing label.*'s0'"),
        ({"stratify": np.minimum(ROWS, 1)}, "one sample cannot be on both sides: '0'"),
        ({"stratify": [1, 2]}, "2 labels for 200 samples"),
        ({"stratify": ROWS % 2, "groups": ROWS * 0}, "all in one group"),
        ({"test_size": 1.5}, "Cannot split 200 samples"),
    ],
)
def test_bad_arguments_are_named(how, message):
    tissue = np.array([np.nan, *["liver"] * 199], dtype=object)
    X = as_kind(VALUES, "DataArray").assign_coords(tissue=("sample", tissue))
    with pytest.raises(bx.BigexError, match=message):
        bx.train_test_split(X, **how)
