"""Five published studies, on public files, against values from NumPy, SciPy, scikit-learn and R."""

import functools
import json
import tarfile

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

import bigex as bx
from bigex.cli import main

GTEX_V8 = "studies/gtex/GTEx_Analysis_2017-06-05_v8_RNASeQCv1.1.9_gene_reads.acmg_59.gct.gz"
GTEX_V8_LABELS = "studies/gtex/acmg59_labels_partial.tsv"


@pytest.fixture(scope="module")
def load(data, tmp_path_factory):
    @functools.cache
    def convert(source, samples=None, **options):
        store = tmp_path_factory.mktemp("study") / "x.zarr"
        return bx.convert(data / source, store, samples=samples and data / samples, **options)

    return convert


def kept(pipeline):
    return [step.support_.sum() for _, step in pipeline.steps if hasattr(step, "support_")]


class TestGtexTissues:
    @pytest.fixture
    def sepira(self, load):
        return load("studies/gtex/sepira_expr.tsv.gz", "studies/gtex/sepira_labels.tsv")

    @staticmethod
    def classify(X, label, *first):
        train, test = bx.train_test_split(X, test_size=0.3, stratify=label, random_state=0)
        model = make_pipeline(
            *first,
            bx.QuantileNormalizer(),
            bx.VarianceFilter(1),
            bx.StandardScaler(),
            bx.KNeighborsClassifier(3),
        ).fit(train, train[label])
        return kept(model), (model.predict(test) == test[label].values).sum(), len(test)

    def test_v8_counts(self, load):
        X = load(GTEX_V8, GTEX_V8_LABELS, ignore_declared_size=True)
        assert X.shape == (17_382, 59)
        assert X.values.sum(dtype=float) == 11_772_226_526
        X = X[X["SMTS"].notnull()]
        assert len(X) == 10_491
        assert self.classify(X, "SMTS", bx.Log2(), bx.SumFilter(500)) == ([59, 51], 3081, 3148)

    @pytest.mark.slow
    def test_v8_counts_from_the_shell(self, data, tmp_path):
        def bigex(*words):
            return CliRunner().invoke(main, list(map(str, words)))

        store, out = tmp_path / "x.zarr", tmp_path / "results"
        convert = "convert", data / GTEX_V8, store, "--samples", data / GTEX_V8_LABELS
        refusal = bigex(*convert).stderr
        assert "56,200" in refusal
        assert "59" in refusal.replace(GTEX_V8, "")
        bigex(*convert, "--ignore-declared-size")
        bigex("classify", store, "--label", "SMTS", "--recipe", "gtex", "--out", out)
        metrics = json.loads((out / "metrics.json").read_text())
        assert metrics["accuracy"] == pytest.approx(3081 / 3148)

    def test_logged_subset(self, sepira):
        assert self.classify(sepira, "tissue", bx.SumFilter(100)) == ([350, 134], 148, 156)

    def test_pca(self, sepira):
        pca = make_pipeline(bx.StandardScaler(), bx.PCA(3)).fit(sepira)[-1]
        assert_allclose(pca.explained_variance_ratio_, [0.1669056, 0.1378899, 0.0984730], 1e-5)


class TestBrainTumours:
    @pytest.fixture
    def X(self, load):
        return load("studies/pp5i/pp5i_train.gr.csv", "studies/pp5i/pp5i_train_class.txt")

    @staticmethod
    def filters():
        return bx.RangeFilter(20, 16_000), bx.FoldChangeFilter(2), bx.TopGenesByClass(8)

    def test_the_chosen_genes(self, X):
        filters = make_pipeline(*self.filters()).fit(X, X["Class"])
        assert kept(filters) == [2146, 2142, 40]
        top = filters[-1]
        assert list(top.classes_) == ["EPD", "JPA", "MED", "MGL", "RHB"]
        best = ["L39064_rna1_at", "U51336_at", "U16954_at", "M88108_at", "D42041_at"]
        assert list(top.feature_names_in_[top.scores_.argmax(axis=1)]) == best
        scores = [10.4643, 18.8280, 11.6722, 14.0625, 10.5328]
        assert_allclose(top.scores_.max(axis=1), scores, atol=5e-5)

    def test_choosing_genes_inside_each_fold_gives_the_honest_score(self, X):
        y, model = X["Class"].values, bx.Blockwise(GaussianNB())
        chosen_on_all = make_pipeline(*self.filters()).fit_transform(X, y)
        leaky = cross_val_score(model, chosen_on_all, y, cv=5).mean()
        honest = cross_val_score(make_pipeline(*self.filters(), model), X, y, cv=5).mean()
        assert_allclose([leaky, honest], [0.9429, 0.8418], atol=5e-5)

    def test_the_unlabelled_samples_are_predicted_and_exported(self, X, load, tmp_path):
        new = load("studies/pp5i/pp5i_test.gr.csv")
        model = make_pipeline(*self.filters(), bx.Blockwise(GaussianNB())).fit(X, X["Class"])
        genes = model[:-1].get_feature_names_out()
        plain = GaussianNB().fit(X.sel(gene=genes).values, X["Class"].values)
        assert len(new) == 23
        assert_array_equal(model.predict(new), plain.predict(new.sel(gene=genes).values))
        bx.write(model[:-1].transform(new), tmp_path / "top.csv", samples_in="rows")
        assert_array_equal(pd.read_csv(tmp_path / "top.csv")[genes], new.sel(gene=genes))


class TestProgesteroneReceptor:
    STATUS = "PR_STATUS_BY_IHC"

    @pytest.fixture
    def X(self, load):
        X = load(
            "studies/cbioportal/tcga_brca_ncutyx_expr.tsv.gz",
            "studies/cbioportal/brca_tcga_pub2015/data_clinical_sample.txt",
        )
        return X[X[self.STATUS].isin(["Positive", "Negative"])]

    def test_the_genes_that_differ(self, X):
        how = {"case": "Positive", "control": "Negative", "method": "welch"}
        table = bx.differential_expression(X, self.STATUS, **how)
        assert (table.attrs["n_case"], table.attrs["n_control"]) == (411, 218)
        assert table["p_value"].idxmin() == "COX7C"
        assert table.loc["COX7C", "statistic"] == pytest.approx(11.09835, abs=5e-6)
        assert_allclose(table.loc["COX7C", "p_value"], 3.1845e-25, rtol=2e-5)
        assert (table["p_adjusted"] < 0.05).sum() == 176

    def test_an_svm_fits_the_least_significant_genes_and_fails_on_new_samples(self, X):
        train, test = bx.train_test_split(
            X, test_size=len(X) - 100, stratify=self.STATUS, random_state=0
        )
        table = bx.differential_expression(train, self.STATUS, case="Positive")
        genes = table["p_value"].nlargest(120).index
        model = make_pipeline(bx.StandardScaler(), bx.Blockwise(SVC(kernel="linear", C=1e4)))
        model.fit(train.sel(gene=genes), train[self.STATUS])
        assert model.score(train, train[self.STATUS]) == 1
        assert model.score(test, test[self.STATUS]) < 411 / 629

    def test_a_study_is_read_out_of_its_archive(self, data, load, tmp_path):
        folder = data / "studies/cbioportal/study_es_0"
        with tarfile.open(tmp_path / "study.tar.gz", "w:gz") as archive:
            archive.add(folder, "study")
        X = load(tmp_path / "study.tar.gz")
        table = pd.read_csv(folder / "data_expression_median.txt", sep="\t", index_col=[0, 1])
        assert_array_equal(X, table.T.astype(np.float32))
        assert X["PATIENT_ID"].notnull().any()


def test_tumour_types_by_pca(load):
    X = load(
        "studies/pancan/mpmp_tcga_expression_subsampled.tsv.gz",
        "studies/pancan/mpmp_tcga_sample_identifiers.tsv.gz",
    )
    assert X.shape == (1106, 100)
    assert X["cancer_type"].notnull().all()
    pca = make_pipeline(bx.Log2(), bx.StandardScaler(), bx.PCA(4)).fit(X)[-1]
    expected = [0.1176698, 0.0785635, 0.0675859, 0.0603034]
    assert_allclose(pca.explained_variance_ratio_, expected, rtol=1e-5)


def test_prostate_features(load, tmp_path):
    X = load("studies/prostate/prostate_cancer_dataset.csv", annotation_columns=("status", "age"))
    assert X.shape == (236, 675)
    train, test = bx.train_test_split(X, test_size=0.3, stratify="status", random_state=42)
    assert [np.bincount(part["status"]).tolist() for part in (train, test)] == [[127, 38], [55, 16]]
    assert (~bx.CorrelationFilter(0.8).fit(train).support_).sum() == 308

    features = make_pipeline(
        bx.AddCovariates(["race", "age", "tumor_diag"]),
        bx.StandardScaler(),
        bx.CorrelationFilter(0.8),
    ).fit(train)
    assert (~features[-1].support_[:675]).sum() == 308
    bx.write(features.transform(test), tmp_path / "test.zarr")
    saved = bx.open(tmp_path / "test.zarr")
    assert_array_equal(saved["status"], test["status"])
    age = (test["age"] - train["age"].mean()) / train["age"].std()
    assert_allclose(saved.sel(gene="age"), age, atol=1e-6)


def test_count_normalization(load):
    X = load("formats/tsv/pasilla_gene_counts.tsv")
    tmm = [0.999573124, 1.008151930, 0.984397450, 0.952507664, 1.065181731, 0.995701194]
    assert_allclose(bx.TMM().fit(X).norm_factors_, [*tmm, 0.997855711], rtol=1e-8)
    ratios = [1.138262977, 1.793000355, 0.649547031, 0.751689223, 1.635575097, 0.761269768]
    assert_allclose(bx.MedianOfRatios().fit(X).size_factors_, [*ratios, 0.832652635], rtol=1e-8)
