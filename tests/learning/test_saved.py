import json
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matrices import expression, labelled
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.decomposition import FactorAnalysis
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import bigex as bx
from bigex.engine import budget
from bigex.learning.saved import parts
from bigex.store.checksums import checksum

FROZEN = Path(__file__).parent / "frozen"
LABELS = np.resize(np.array(["liver", "=lung", "é"], dtype=object), 40)
X = labelled(expression(np.random.default_rng(0)) + 1, (25, -1)).assign_coords(
    sex=("sample", np.resize(["F", "M"], 40)), length=("gene", np.arange(100, 130))
)

TRANSFORMERS = [
    *(
        bx.Log2(),
        bx.Clip(max=np.inf),
        bx.MeanImputer(),
        bx.SumFilter(100),
        bx.VarianceFilter(top=9),
    ),
    *(bx.RangeFilter(max=99), bx.PrevalenceFilter(2, 0.5), bx.FoldChangeFilter(9)),
    *(bx.CorrelationFilter(0.3), bx.TopGenesByClass(2), bx.QuantileNormalizer(target=range(9))),
    *(bx.CPM(), bx.TPM(X["length"]), bx.TMM(), bx.MedianOfRatios(), bx.StandardScaler()),
    *(bx.ExpressionFilter("sex", min_count=1), bx.TMM(log=True)),
    *(bx.ComBat("sex", scale="log"), bx.RegressOut("sex", scale="log")),
    *(bx.SmoothQuantileNormalizer("sex"), bx.InverseNormal()),
    *(bx.MinMaxScaler((-1, 1)), bx.AddCovariates(["sex"]), bx.PCA(3)),
    *(bx.Blockwise(FactorAnalysis(2, tol=9)), bx.Blockwise(SelectKBest())),
]
CLASSIFIERS = [
    bx.LinearClassifier(),
    bx.KNeighborsClassifier(3, weights="distance", metric="cosine"),
    bx.Blockwise(SGDClassifier(), incremental=True),
    *map(bx.Blockwise, [SVC(), GaussianNB(), DecisionTreeClassifier(), RandomForestClassifier(2)]),
    bx.Blockwise(MLPClassifier(3, tol=9)),
    bx.Blockwise(HistGradientBoostingClassifier(max_iter=2, min_samples_leaf=2)),
    LogisticRegression(tol=9),
]


def name(step):
    return type(getattr(step, "estimator", step)).__name__


def reloaded(model, path):
    bx.save_model(model, path / "model")
    return bx.load_model(path / "model")


@pytest.fixture
def folder(tmp_path):
    model = make_pipeline(bx.VarianceFilter(top=9), bx.StandardScaler(), bx.KNeighborsClassifier(1))
    bx.save_model(model.fit(X, LABELS), tmp_path / "model")
    return tmp_path / "model"


def edit(folder, old, new):
    text = (folder / "model.json").read_text()
    assert old in text
    (folder / "model.json").write_text(text.replace(old, new, 1))


def forge(folder, old, new):
    """Edit the manifest, and give it the checksum that the manual specifies."""
    edit(folder, old, new)
    manifest = json.loads((folder / "model.json").read_text())
    del manifest["crc32c"]
    manifest["crc32c"] = checksum(json.dumps(manifest, separators=(",", ":")).encode())
    (folder / "model.json").write_text(json.dumps(manifest))


def test_every_step_is_tested():
    steps = {name for name in dir(bx) if name[0].isupper()} - {"BigexError", "NearestNeighbors"}
    steps -= {"Familiarity", "LinearRegressor"}  # saved in tests/steps/test_linear.py
    assert steps <= {type(step).__name__ for step in TRANSFORMERS + CLASSIFIERS}


@pytest.mark.parametrize("step", TRANSFORMERS, ids=name)
def test_a_transformer_comes_back_the_same(step, tmp_path):
    step = clone(step).fit(X, LABELS)
    before, after = step.transform(X), reloaded(step, tmp_path).transform(X[:, ::-1])
    assert before.identical(after)


@pytest.mark.parametrize("step", CLASSIFIERS, ids=name)
def test_a_classifier_comes_back_the_same(step, tmp_path):
    model = make_pipeline(bx.Log2(), "passthrough", clone(step)).fit(X[:30], LABELS[:30])
    loaded = reloaded(model, tmp_path)
    assert repr(loaded) == repr(model)
    assert_array_equal(loaded.predict(X), model.predict(X))


def test_a_search_is_saved_as_its_best_estimator(tmp_path):
    search = GridSearchCV(bx.KNeighborsClassifier(), {"n_neighbors": [1, 9]}, cv=2).fit(X, LABELS)
    assert_array_equal(reloaded(search, tmp_path).predict(X), search.predict(X))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_training_set_beyond_memory_outlives_its_folder(dtype, tmp_path, monkeypatch):
    monkeypatch.setattr(parts, "PART_BYTES", 1000)
    monkeypatch.setattr(budget, "can_hold", lambda size: False)
    values = (X / 3).astype(dtype)
    loaded = reloaded(bx.NearestNeighbors(1).fit(values), tmp_path)
    shutil.rmtree(tmp_path / "model")
    assert loaded.training_.dtype == dtype
    assert_array_equal(loaded.training_.matrix, values)
    assert_array_equal(loaded.kneighbors(values)[1][:, 0], np.arange(40))


@pytest.mark.parametrize("version", [1, 2])
def test_every_format_version_loads(version):
    """Fitted on the samples (0, 3, 0), (3, 0, 0) and (15, 15, 0) of the genes A, B and C."""
    model = bx.load_model(FROZEN / f"version-{version}")
    cohort = pd.DataFrame({"C": [9, 9, 9], "B": [15, 3, 0], "A": [7, 0, 1]})
    scaled = (np.log2(cohort[["A", "B"]] + 1) - 2) / np.sqrt(8 / 3)
    assert_allclose(model[:-1].transform(cohort), scaled)
    assert list(model.predict(cohort)) == ["é", "liver", "lung"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format_version": 2', '"format_version": 3', "format 3.*Upgrade"),
        ('"StandardScaler"', '"convert"', "not a step"),
        ('"type": "pipeline"', '"type": "pickle"', "unknown type 'pickle'"),
        ('"var_"', '"transform"', "cannot have the attribute 'transform'"),
        ('"n_features_in_": 30', '"n_features_in_": 3', "wrong shape"),
        ('"part": 0', '"part": "../../secret"', "damaged"),
        ('"<f8"', '"O"', "damaged"),
    ],
)
def test_a_forged_manifest_is_refused(folder, old, new, message):
    forge(folder, old, new)
    with pytest.raises(bx.BigexError, match=message):
        bx.load_model(folder)


def test_no_digit_of_a_manifest_can_change(tmp_path):
    bx.save_model(bx.StandardScaler().fit([[1], [3]]), tmp_path, about={"cutoff": 0.25})
    content = (tmp_path / "model.json").read_bytes()
    for digit in re.finditer(rb"\d", content):
        other = b"2" if digit[0] == b"1" else b"1"
        (tmp_path / "model.json").write_bytes(
            content[: digit.start()] + other + content[digit.end() :]
        )
        with pytest.raises(bx.BigexError, match=r"model\.json is not the file that was written"):
            bx.load_model(tmp_path)


@pytest.mark.parametrize(
    ("old", "new"), [('\n "crc32c"', '\n "note"'), ('"scale_"', '"other_"'), ('"steps"', "")]
)
def test_an_edited_model_is_refused_and_can_be_saved_again(folder, old, new):
    edit(folder, old, new)
    with pytest.raises(bx.BigexError, match=r"damaged: model\.json is not"):
        bx.load_model(folder)
    bx.save_model(bx.Log2(2), folder, overwrite=True)
    assert bx.load_model(folder).pseudocount == 2


def test_other_line_ends_are_no_damage(folder):
    manifest = folder / "model.json"
    manifest.write_bytes(manifest.read_bytes().replace(b"\n", b"\r\n"))
    assert_array_equal(bx.load_model(folder).predict(X), LABELS)


def test_any_damaged_or_missing_part_is_refused(folder):
    for part in list((folder / "parts").iterdir()):
        content = part.read_bytes()
        part.write_bytes(content[:-1] + bytes([content[-1] ^ 1]))
        with pytest.raises(bx.BigexError, match=f"parts/{part.name} is not the file"):
            bx.load_model(folder)
        part.unlink()
        with pytest.raises(bx.BigexError, match=f"parts/{part.name} is missing"):
            bx.load_model(folder)
        part.write_bytes(content)


def test_code_is_neither_saved_nor_loaded(tmp_path):
    from skops import io

    printing = FunctionTransformer(print)
    with pytest.raises(bx.BigexError, match=r"runs no code.*builtins.print"):
        bx.save_model(printing, tmp_path / "model")
    assert not list(tmp_path.iterdir())

    bx.save_model(FunctionTransformer(np.log1p), tmp_path / "model")
    (tmp_path / "model/parts/0").write_bytes(archive := io.dumps(printing))
    stated = json.loads((tmp_path / "model/model.json").read_text())["model"]["crc32c"]
    forge(tmp_path / "model", str(stated), str(checksum(archive)))
    with pytest.raises(bx.BigexError, match=r"holds 'builtins.print'"):
        bx.load_model(tmp_path / "model")


@pytest.mark.parametrize("index", ["children_left", "feature"])
def test_a_tree_that_points_outside_itself_is_refused(index, tmp_path):
    model = bx.Blockwise(RandomForestClassifier(2)).fit(X, LABELS)
    getattr(model.estimator_[1].tree_, index)[0] = 10**6
    with pytest.raises(bx.BigexError, match="points outside"):
        reloaded(model, tmp_path)


def test_only_a_model_is_replaced_and_only_by_a_whole_one(folder):
    before = (folder / "model.json").read_bytes()
    with pytest.raises(bx.BigexError, match="already exists"):
        bx.save_model(bx.Log2(), folder)
    with pytest.raises(bx.BigexError, match="PCA is not a fitted"):
        bx.save_model(make_pipeline(bx.Log2(), bx.PCA(2)), folder, overwrite=True)
    with pytest.raises(bx.BigexError, match="not a bigex model"):
        bx.save_model(bx.Log2(), folder.parent, overwrite=True)
    assert (folder / "model.json").read_bytes() == before
    bx.save_model(bx.Log2(2), folder, overwrite=True)
    assert bx.load_model(folder).pseudocount == 2


def test_no_model_there(tmp_path):
    (tmp_path / "model.pkl").write_bytes(b"\x80\x04")
    for path in (tmp_path, tmp_path / "model.pkl", tmp_path / "absent"):
        with pytest.raises(bx.BigexError, match="no saved model"):
            bx.load_model(path)
