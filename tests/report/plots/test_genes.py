import numpy as np
import pandas as pd
import pytest
from figures import AWKWARD, assert_legible, shown_text
from matrices import labelled
from numpy.testing import assert_allclose
from scipy import stats

import bigex as bx


def test_genes_are_where_scipy_puts_them_and_the_top_are_legible(logged):
    X = bx.VarianceFilter(1).fit_transform(logged)
    table = bx.differential_expression(X, "family", case="Gut", method="welch")
    ax = bx.plot.volcano(table, alpha=0.01)
    case, control = (X.values[(X["family"] == "Gut") == side].astype(float) for side in (1, 0))
    p, change = stats.ttest_ind(case, control, equal_var=False)[1], case.mean(0) - control.mean(0)
    found, points = stats.false_discovery_control(p) < 0.01, np.c_[change, -np.log10(p)]
    kinds = found & (change < 0), ~found, found & (change > 0)
    for drawn, genes in zip(ax.collections, kinds, strict=True):
        assert_allclose(drawn.get_offsets(), points[genes], atol=1e-4)
    assert {text.get_text() for text in ax.texts} == set(X["gene"].values[p.argsort()[:10]])
    assert_legible(ax.figure, [*ax.texts, *ax.get_legend().get_texts()])


def test_a_p_of_zero_is_drawn_on_top_and_names_stay_text():
    p = [0, 0, 1e-300, 1e-3, 1e-3, np.nan]
    table = pd.DataFrame({"log2_fold_change": 1, "p_value": p, "p_adjusted": p}, [*AWKWARD, "flat"])
    ax = bx.plot.volcano(table)
    heights = ax.collections[2].get_offsets()[:, 1]
    assert len(heights) == 5
    assert ax.get_ylim()[1] > heights[0] > heights[2] == 300
    assert {*AWKWARD, "p = 0"} <= shown_text(ax.figure)


def test_classes_and_symbols_are_named_and_the_axis_fits():
    values, labels = np.random.default_rng(0).normal(8, 0.3, (12, 40)), np.repeat(list("abc"), 4)
    values[:4, :3] += [9, 6, 3]
    X = labelled(values).assign_coords(Symbol=("gene", np.array(["TP53", np.nan] * 20, object)))
    ax = bx.plot.volcano(bx.differential_expression(X, labels, case="a", control="c"), top=2)
    assert {"TP53", "g1", "log2 fold change, a against c"} <= shown_text(ax.figure)
    assert ax.get_legend().get_texts()[2].get_text().startswith("higher in a: ")
    assert -1 < ax.get_xlim()[0] < 0 < 9 < ax.get_xlim()[1] < 12
    each = bx.differential_expression(X, labels)
    ax = bx.plot.volcano(each, case="a", names="gene", top=1)
    assert {"g0", "log2 fold change, a against the rest"} <= shown_text(ax.figure)
    slope = bx.differential_expression(X, pd.Series(np.arange(12.0), X["sample"], name="age"))
    assert bx.plot.volcano(slope).get_xlabel() == "log2 fold change for each unit of age"
    with pytest.raises(bx.BigexError, match="F test"):
        bx.plot.volcano(bx.differential_expression(X, labels, contrast=["a - b", "b - c"]))


def test_mistakes(logged):
    table = bx.differential_expression(logged, "family")
    for several in table, table.reset_index("class"):
        with pytest.raises(bx.BigexError, match="14 classes"):
            bx.plot.volcano(several)
    with pytest.raises(bx.BigexError, match="no 'p_value'"):
        bx.plot.volcano(table.drop(columns="p_value"))
    with pytest.raises(bx.BigexError, match="No gene has a p-value"):
        bx.plot.volcano(table.loc["Gut"] * np.nan)
