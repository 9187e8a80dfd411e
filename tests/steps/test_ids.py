"""Labels find their samples, and genes their genes, however the ids are held."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from click.testing import CliRunner
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB

import bigex as bx
from bigex.cli import main

N = 40
NUMBERS, LABELS = 100_001 + np.arange(N), np.arange(N) % 4
SHUFFLED = np.random.default_rng(0).permutation(N)


def cohort(ids=NUMBERS.astype(str)):  # noqa: B008
    values = np.random.default_rng(1).normal(size=(N, 5)) + 9 * LABELS[:, None]
    return xr.DataArray(values, {"sample": ids, "gene": list("abcde")}).chunk(sample=9)


INDEXES = {
    "integers": pd.Index(NUMBERS),
    "floats": pd.Index(NUMBERS.astype(float)),
    "nullable": pd.Index(NUMBERS, dtype="Int64"),
    "bytes": pd.Index(NUMBERS.astype(bytes)),
    "categories": pd.CategoricalIndex(NUMBERS.astype(str)),
    "first level": pd.MultiIndex.from_arrays([NUMBERS, LABELS]),
    "second level": pd.MultiIndex.from_arrays([np.arange(N), NUMBERS.astype(str)]),
    "as R spells them": pd.Index([f"X{number}" for number in NUMBERS]),
}


@pytest.mark.parametrize("kind", INDEXES)
def test_labels_in_another_order(kind):
    X, y = cohort(), pd.Series(LABELS, INDEXES[kind]).iloc[SHUFFLED]
    assert bx.KNeighborsClassifier(3).fit(X, y).score(X, LABELS) == 1
    assert bx.Blockwise(GaussianNB()).fit(X, LABELS).score(X, y) == 1
    for role in ("groups", "stratify"):
        ours, plain = (bx.train_test_split(X, random_state=0, **{role: v})[1] for v in (y, LABELS))
        assert ours.equals(plain)
    assert_allclose(
        *(bx.differential_expression(X, v, case=1, method="welch") for v in (y, LABELS))
    )


def test_ids_that_lost_their_zeros_and_a_longer_table():
    X, y = cohort([f"{n:03}" for n in range(1, N + 1)]), pd.Series(LABELS, range(1, N + 1))
    assert_array_equal(bx.KNeighborsClassifier(1).fit(X[5:], y[::-1]).predict(X), LABELS)


@pytest.mark.parametrize("index", [NUMBERS + 1, NUMBERS + 10**5, SHUFFLED, [NUMBERS[0]] * N])
def test_an_index_of_something_else_is_refused(index):
    with pytest.raises(bx.BigexError, match="for other samples"):
        bx.KNeighborsClassifier(3).fit(cohort(), pd.Series(LABELS, index))


def test_row_numbers_go_by_position_in_every_fold():
    assert cross_val_score(bx.KNeighborsClassifier(3), cohort(), pd.Series(LABELS)).min() == 1


def test_numbers_that_the_ids_end_in_are_no_row_numbers():
    y = pd.Series(LABELS, range(1, N + 1))
    X = cohort([f"S{n}" for n in y.index])
    assert bx.KNeighborsClassifier(1).fit(X, y).score(X, LABELS) == 1
    with pytest.raises(bx.BigexError, match="for other samples"):
        bx.KNeighborsClassifier(1).fit(X[SHUFFLED], y)


def test_numbers_that_may_be_ids_or_row_numbers_are_refused():
    with pytest.raises(bx.BigexError, match="may be ids or row numbers"):
        bx.KNeighborsClassifier(3).fit(cohort(SHUFFLED), pd.Series(LABELS))


@pytest.mark.parametrize(
    "unindex",
    [lambda X: X.drop_indexes("gene"), lambda X: X.drop_indexes("gene").rename(gene="id")],
)
def test_gene_ids_that_are_no_index(unindex):
    X = cohort()
    scaler = bx.StandardScaler().fit(unindex(X))
    assert_allclose(scaler.transform(unindex(X[:, ::-1])), scaler.transform(X))


def test_gene_ids_in_a_coordinate_of_another_name():
    X = cohort().assign_coords(gene_id=("gene", list("abcde"))).drop_vars("gene")
    scaler = bx.StandardScaler().fit(X)
    assert_allclose(scaler.transform(X[:, ::-1]), scaler.transform(X))


def without_ids(folder, n_genes):
    frame = pd.DataFrame(np.random.default_rng(n_genes).random((n_genes, 4)), columns=list("abcd"))
    frame.to_csv(folder / f"{n_genes}.csv", index=False)
    how = {"id_column": False, "samples_in": "columns", "overwrite": True}
    return bx.convert(folder / f"{n_genes}.csv", folder / f"{n_genes}.zarr", **how)


def test_genes_without_ids_match_only_by_position(tmp_path, caplog):
    X, longer = without_ids(tmp_path, 9), without_ids(tmp_path, 12)
    model = bx.StandardScaler().fit(X)
    with pytest.raises(bx.BigexError, match=r"no ids.*9 genes and the matrix has 12"):
        model.transform(longer)
    with pytest.raises(bx.BigexError, match="no ids"):
        bx.align(longer, model, fill=0, min_overlap=0.5)
    assert_array_equal(bx.align(X, model), X)
    assert "matched by position" in caplog.text
    assert "Found 9" not in caplog.text


def test_column_numbers_are_no_ids():
    with pytest.raises(bx.BigexError, match="no ids"):
        bx.StandardScaler().fit(pd.DataFrame(np.eye(3))).transform(pd.DataFrame(np.eye(4)))


def test_one_gene_without_an_id_is_not_found_in_another_file():
    model = bx.Log2().fit(pd.DataFrame([[1, 2]], columns=["TP53", "gene_2"]))
    other = pd.DataFrame([[1, 2, 3]], columns=["TP53", "gene_2", "MYC"])
    assert bx.align(other, model, fill=0, min_overlap=0.5).to_numpy().tolist() == [[1, 0]]


@pytest.mark.parametrize(
    "model", [bx.KNeighborsClassifier(3), bx.Blockwise(GaussianNB())], ids=repr
)
def test_scores_take_numbers_and_their_text_alike(model):
    X = cohort()
    assert model.fit(X, LABELS).score(X, LABELS.astype(str)) == 1
    assert model.fit(X, LABELS.astype(str)).score(X, LABELS.astype(float)) == 1
    assert model.fit(X, LABELS // 2).score(X, LABELS > 1) == 1
    assert model.fit(X, LABELS > 1).score(X, LABELS // 2) == 1
    with pytest.raises(bx.BigexError, match="not of the same kind"):
        model.fit(X, LABELS).score(X, np.array(list("abcd"))[LABELS])


def test_the_shell_is_not_told_to_type_python(tmp_path):
    donors = np.where(np.arange(N) == 3, np.nan, np.arange(N))
    bx.write(cohort().assign_coords(y=("sample", LABELS), donor=("sample", donors)), tmp_path / "x")
    words = f"classify {tmp_path}/x --label y --groups donor --recipe none --out {tmp_path}/out"
    output = CliRunner().invoke(main, words.split()).output
    assert "missing group (NaN): '100004'. Give each of them a group" in output
    assert "X[" not in output
