import numpy as np
import pandas as pd
import pytest
from matrices import Counted

import bigex as bx
from bigex.stats.selection import select


@pytest.fixture
def source():
    return Counted(np.ones((5, 3)))


@pytest.fixture
def X(source):
    samples = {
        "tissue": np.array(["Lung", "Liver", "Skin, exposed", np.nan, "Lung"], object),
        "RIN": np.float32([5.9, 6, 7.1, 9, np.nan]),
        "batch": [1, 2, 10, 1, 2],
        "age>50": [True, False, True, False, False],
        "day": pd.date_range("2020-01-01", periods=5),
        "region": np.array(["NA", "EU", np.nan, "EU", "EU"], object),
    }
    coords = {name: ("sample", values) for name, values in samples.items()}
    return source.X.assign_coords(coords | {"Chr": ("gene", np.array(["1", "Y", "X"], object))})


@pytest.mark.parametrize(
    ("where", "rows"),
    [
        (["tissue=Lung,Liver"], "014"),
        ([" tissue == Liver , Lung "], "014"),
        (["tissue!=Lung"], "123"),
        (["tissue=Skin, exposed"], "2"),
        (['tissue=Liver,"Skin, exposed"'], "12"),
        (["tissue!="], "0124"),
        (["tissue=NA,Liver"], "13"),
        (["region=NA"], "0"),
        (["RIN>=6"], "123"),
        (["RIN>6", "RIN<9"], "2"),
        (["RIN<=7.1"], "012"),
        (["RIN=7.1,6.0"], "12"),
        (["batch=1,10"], "023"),
        (["batch>1.5"], "124"),
        (["age>50=TRUE"], "02"),
        (["day>=2020-01-04"], "34"),
        (["day=2020-01-02"], "1"),
        (["sample!=s2,s0"], "134"),
    ],
)
def test_conditions(X, source, where, rows):
    assert "".join(name[1] for name in select(X, where)["sample"].values) == rows
    assert source.passes == 0


def test_a_condition_may_be_on_the_genes(X, caplog):
    assert select(X, ["Chr!=X,Y", "batch=2"]).shape == (2, 1)
    assert "Kept 2 of 5 samples" in caplog.text
    assert "Kept 1 of 3 genes" in caplog.text


@pytest.mark.parametrize(
    ("where", "message"),
    [
        (["tisue=Lung"], "column 'tisue'. Did you mean 'tissue'"),
        (["tissue=Liver,lung"], "'tissue' is 'lung'. Did you mean 'Lung'"),
        (["tissue!=Lugn"], "Did you mean 'Lung'"),
        (["batch!=3"], "No value of 'batch' is '3'. The choices are '1', '2', '10'"),
        (["RIN"], "no condition.*in quotes"),
        (["RIN>high"], "'RIN' holds numbers, and 'high' is not one"),
        (["RIN>"], "holds numbers"),
        (["RIN>10"], "No sample meets 'RIN>10'. 'RIN' runs from 5.9"),
        (["RIN>8", "tissue=Lung"], "together with what comes before it"),
        (["tissue>1"], "compares numbers, but 'tissue' has text"),
        (["day>1/2/2020"], "dates, as in 2024-01-31"),
    ],
)
def test_what_is_no_selection(X, where, message):
    with pytest.raises(bx.BigexError, match=message):
        select(X, where)


def test_dates_that_a_sample_table_gave_as_text(X):
    days = np.array(["2024-01-31", "2024-02-01", np.nan, "2023-12-01 10:30", "2024-11-01"], object)
    chosen = select(X.assign_coords(day=("sample", days)), ["day>2024-01-31"])
    assert list(chosen["sample"].values) == ["s1", "s4"]


def test_a_symbol_will_do_for_a_gene(X):
    X = X.assign_coords(symbol=("gene", ["TP53", "XIST", "MYC"]))
    assert list(select(X, ["gene=myc,g0"])["symbol"].values) == ["TP53", "MYC"]
    assert list(select(X, ["gene!=XIST"])["symbol"].values) == ["TP53", "MYC"]


@pytest.mark.parametrize(("where", "is_said"), [("sex=M", 1), ("sex!=M", 1), ("sex=M,m", 0)])
def test_a_value_in_another_letter_case_is_pointed_out(X, where, is_said, caplog):
    select(X.assign_coords(sex=("sample", np.array(list("MFmFM"), object))), [where])
    assert caplog.text.count("'sex' also has 'm'") == is_said
