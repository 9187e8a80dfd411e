import functools

import numpy as np
import pytest
from planting import is_found, plant
from sweeping import some

import bigex as bx
from bigex.stats.quality.checks import check
from bigex.stats.quality.columns import flagged

CLASSES = {
    "airway": "dex",
    "bottomly": "strain",
    "gse60450": "group",
    "gtex_yarn": "SMTSD",
    "law2016": "group",
    "montgomery": "gender",
    "ovarian_GSE6822": "histological_type",
    "ovarian_GSE8842": "histological_type",
    "pickrell": "gender",
    "pickrell_ensembl": "gender",
}


@pytest.fixture(scope="module")
def load(data, tmp_path_factory):
    @functools.cache
    def convert(name):
        store, folder = tmp_path_factory.mktemp("qc") / "x.zarr", data / "cohorts"
        X = bx.convert(folder / f"{name}.tsv.gz", store, samples=folder / f"{name}.samples.tsv")
        return X.load()

    return convert


@pytest.mark.parametrize("name", some(CLASSES, 2))
def test_few_are_flagged_and_none_is_a_repeat(load, name):
    for by in None, CLASSES[name]:
        table = bx.qc(load(name), by)
        assert flagged(table).mean() <= 0.02
        assert table["duplicate_of"].isna().all()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "column", "wrong"),
    [
        ("montgomery", "gender", ["NA12892"]),
        ("pickrell_ensembl", "gender", []),
        ("gtex_yarn", "GENDER", []),
    ],
)
def test_sex_in_the_cohort_and_in_each_sex_alone(load, name, column, wrong):
    X = load(name)
    table = bx.qc(X)
    assert table["sex_mismatch"].notna().all()
    assert table.index[table["sex_mismatch"]].tolist() == wrong
    for _, part in X.groupby(column):
        found = bx.qc(part)["sex_mismatch"].fillna(False)
        assert found.index[found].tolist() == [own for own in wrong if own in found.index]


@pytest.mark.slow
def test_gtex_has_a_confounded_batch_and_shows_planted_faults(load):
    X, rng = load("gtex_yarn").copy(deep=True), np.random.default_rng(0)
    assert set(check(X, "SMTSD").confounded) == {"SMGEBTCH", "SMRIN"}
    X["SMTSD"].values[25] = X["SMTSD"].values[0]
    plant(X, "resequenced", 3, rng, "SMTSD", "GENDER")
    table = bx.qc(X, "SMTSD")
    assert table["looks_like"].dropna().to_dict() == {table.index[25]: "Bladder"}
    assert is_found(table, "resequenced", 3)
