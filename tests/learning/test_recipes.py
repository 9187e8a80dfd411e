import numpy as np
import pytest
from matrices import Counted, expression, labelled
from numpy.testing import assert_allclose

import bigex as bx
from bigex.cli import main
from bigex.learning.recipes import BUILT_IN, describe, load_recipe

LINEAR, THREE_NN = "LinearClassifier()", "KNeighborsClassifier(n_neighbors=3)"


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8", **how):
        (tmp_path / "recipe.toml").write_bytes(text.encode(encoding))
        return load_recipe(tmp_path / "recipe.toml", **how)

    return load


def described(recipe):
    return [[describe(choice.step) for choice in level] for level in recipe.levels]


@pytest.mark.parametrize(
    ("name", "steps"),
    {
        "gtex": [
            *(bx.Log2(), bx.SumFilter(500), bx.QuantileNormalizer()),
            *(bx.VarianceFilter(1), bx.StandardScaler()),
        ],
        "rnaseq": [
            *(bx.CPM(), bx.PrevalenceFilter(1, 0.01), bx.Log2(), bx.QuantileNormalizer()),
            *(bx.VarianceFilter(top=2000), bx.StandardScaler()),
        ],
        "logged": [
            *(bx.QuantileNormalizer(), bx.MeanImputer()),
            *(bx.VarianceFilter(top=2000), bx.StandardScaler()),
        ],
        "tmm": [bx.PrevalenceFilter(10, 0.01), bx.TMM(log=True)],
        "log2": [bx.Log2()],
        "none": [],
    }.items(),
)
def test_built_in(name, steps):
    model = THREE_NN if name == "gtex" else LINEAR
    assert described(load_recipe(name)) == [*([repr(step)] for step in steps), [model]]


def test_the_help_names_every_built_in_recipe():
    [option] = [p for p in main.commands["classify"].params if p.name == "recipe"]
    assert set(BUILT_IN) < set(option.help.replace(",", "").split())


def test_lists_are_values_to_try_and_classifiers_are_alternatives(load):
    recipe = load(
        """
        [[steps]]
        name = "MinMaxScaler"
        feature_range = [-1, 1]
        [[steps]]
        name = "VarianceFilter"
        top = [5, 10]
        [[steps]]
        name = "MLPClassifier"
        hidden_layer_sizes = [[4], [8, 4]]
        [[steps]]
        name = "sklearn.naive_bayes.GaussianNB"
        incremental = true
        """,
        seed=7,
    )
    assert recipe.n_candidates == 6
    assert described(recipe) == [
        ["MinMaxScaler(feature_range=(-1, 1))"],
        ["VarianceFilter(top=5)", "VarianceFilter(top=10)"],
        [
            "MLPClassifier(hidden_layer_sizes=(4,), random_state=7)",
            "MLPClassifier(hidden_layer_sizes=(8, 4), random_state=7)",
            "Blockwise(estimator=GaussianNB(), incremental=True)",
        ],
    ]


def test_a_file_from_windows(load):
    recipe = load('[[steps]]\r\nname = "Log2"\r\n', "utf-8-sig")
    assert described(recipe) == [["Log2()"], [LINEAR]]


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ('{name="Log2"}, {name="QuantileNormaliser"}', "step 2: .*mean 'QuantileNormalizer'"),
        ('{name="RandomForrestClassifier"}', "Did you mean 'RandomForestClassifier'"),
        ('{name="SumFilter", treshold=5}', "no argument 'treshold'. Did you mean 'threshold'"),
        ('{name="SumFilter"}', "needs the argument 'threshold'"),
        ('{name="SumFilter", threshold="500"}', "needs a number as threshold"),
        ('{name="PCA", n_components=[]}', "n_components is empty"),
        ('{name="os.system"}', "neither a step of bigex"),
        ('{name="convert"}', "neither a step of bigex"),
        ('{name="FeatureAgglomeration", memory="cache"}', "no argument 'memory'"),
        ('{name="NearestNeighbors"}', "neither transform"),
        ('{name="SVC"}, {name="Log2"}', "Put the classifiers last"),
        ('{name="SVC"}, {name="SVR"}', "classifiers or regressors"),
        ('{name="SVC", incremental=true}', "no partial_fit"),
        ('"Log2"', "a table with a name"),
        (f'{{name="SVC", C={[*range(1, 201)]}, tol={[*range(1, 201)]}}}', "40,000 combinations"),
        ("{name=Log2}", "not TOML.*line 1"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_step_is_explained(load, steps, message):
    with pytest.raises(bx.BigexError, match=message):
        load(f"steps = [{steps}]")


def test_mistyped_names(load):
    with pytest.raises(bx.BigexError, match="Did you mean 'rnaseq'"):
        load_recipe("RNA-seq")
    with pytest.raises(bx.BigexError, match="Did you mean 'steps'"):
        load('[[step]]\nname = "Log2"')


def test_transform_leaves_the_classifier_out_and_cannot_search(load):
    values = expression(np.random.default_rng(0))
    recipe = load('steps = [{name="Log2", pseudocount=2}, {name="SVC", C=[1, 2]}]')
    assert_allclose(recipe.transform(labelled(values)), np.log2(values + 2))
    with pytest.raises(bx.BigexError, match=r"several values for Log2.pseudocount"):
        load('steps = [{name="Log2", pseudocount=[1, 2]}]').transform(values)


@pytest.mark.parametrize("row", [0, 35])
def test_rnaseq_refuses_logged_input(row):
    counts = expression(np.random.default_rng(0)) * 100
    with pytest.raises(bx.BigexError, match=r"none is above 50.*recipe 'logged'"):
        load_recipe("rnaseq").transform(labelled(np.log2(counts + 1)))
    counts[row, 3] = -1
    with pytest.raises(bx.BigexError, match="'logged'"):
        load_recipe("rnaseq").transform(labelled(counts))


def test_the_check_for_logged_input_reads_one_band_of_counts():
    counts = expression(np.random.default_rng(0)) * 100
    load_recipe("rnaseq").check((source := Counted(counts, height=1)).X)
    assert source.rows_read <= 2  # once for the recipe, and once for its Log2
    counts[0] = 1  # a failed library does not make the cohort look logged
    load_recipe("rnaseq").check(labelled(counts))


@pytest.mark.parametrize(
    ("step", "scale"),
    [('name = "ComBat", batch = "site"', "log"), ('name = "ExpressionFilter"', "counts")],
)
def test_a_step_refuses_a_scale_that_it_is_not_for(step, scale, tmp_path):
    (tmp_path / "r.toml").write_text(f"steps = [{{ {step} }}]")
    recipe = load_recipe(tmp_path / "r.toml")
    tpm = labelled(np.random.default_rng(0).uniform(20, 900, (8, 6)))
    tpm = tpm.assign_coords(site=("sample", list("aaaabbbb")))
    with pytest.raises(bx.BigexError, match=f"is for {scale}.* holds linear values"):
        recipe.transform(tpm)
    assert recipe.transform(tpm, scale=scale).shape == (8, 6)
