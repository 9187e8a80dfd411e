"""Every matrix of the public data folder, against a reading by pandas or h5py."""

import csv
import re
import tarfile

import h5py
import numpy as np
import pandas as pd
import pytest
from converting import assert_matrix, listed
from scipy import sparse
from sweeping import some
from xopen import xopen

import bigex as bx

GCT = {"skiprows": 2, "drop": 1, "quoting": csv.QUOTE_NONE}
GEO = {"comment": "!"}
CSV = {"sep": ","}

#: How to read each table by hand. ``drop`` counts the columns between the ids and the values.
TABLES = {
    "fastqtl_phenotypes.bed.gz": {"ids": 3},
    "depmap_portal_expression.csv": CSV,
    "featureCounts.txt": {"skiprows": 1, "drop": 5},
    "Leukemia_hgu95av2.gct.gz": GCT,
    "all_aml_test.gct": GCT,
    "all_aml_train.gct": GCT,
    "older_version_v1_2.gct": GCT,
    "mini_gctoo_for_testing.gct": {"skiprows": [0, 1, *range(3, 8)], "drop": 5},
    "mini_gctoo_for_testing_nometa.gct": {"skiprows": 2},
    "test_p100.gct": {"skiprows": [0, 1, *range(3, 22)], "drop": 11},
    "test_parse_gct_int_ids.gct": {"skiprows": [0, 1, 3], "drop": 1},
    "GSE42872_series_matrix.txt.gz": GEO,
    "GSE51280_series_matrix.txt.gz": GEO,
    "salmon.merged.gene_counts.tsv.gz": {"drop": 1},
    "write_csv2_normalized_counts.csv": {"sep": ";"},
    "write_csv_tximport_kallisto.csv.gz": CSV,
    "pasilla_gene_counts.tsv": {},
    "entropy_counts.xlsx": {},
    "data_expression_miRNA.txt": {},
    "archived_data_expression_median_normals.txt.gz": {},
    "data_expression_median.txt": {"drop": 1},
    "tcga_brca_ncutyx_expr.tsv.gz": {},
    "GTEx_Analysis_2017-06-05_v8_RNASeQCv1.1.9_gene_reads.acmg_59.gct.gz": GCT,
    "sepira_expr.tsv.gz": {},
    "mpmp_tcga_expression_subsampled.tsv.gz": {},
    "pp5i_test.gr.csv": CSV,
    "pp5i_train.gr.csv": CSV,
}
SINGLES = {
    "counts.tsv.gz": ("count", {}),
    "counts1.tsv.gz": ("count", {}),
    "salmon_Sample_1.sf": ("NumReads", {}),
    "salmon_Sample_2.sf": ("NumReads", {}),
    "ERR458837_subsamp_1ReadsPerGene.out.tab.gz": (1, {"header": None}),
    "gdc_test_set_1.final.tsv.gz": ("unstranded", {"skiprows": 1}),
}
HDF5 = [
    "mini_gctoo_for_testing.gctx",
    "test_l1000_highprecision.gctx",
    "10x_pbmc68k_reduced.h5ad",
    "anndata_v0.7.8.h5ad",
]
REFUSED = {
    "GSE99709_series_matrix.txt.gz": "no expression values",
    "anndata_v0.11.4.h5ad": "no matrix",
    "GTEx_Analysis_2017-06-05_v8_RNASeQCv1.1.9_gene_reads.acmg_59.gct.gz": "56,200 genes but .* 59",
}


@pytest.fixture(scope="module")
def manifest(data):
    table = pd.read_csv(data / "MANIFEST.tsv", sep="\t")
    table["file"] = [data / path for path in table["path"]]
    return table.set_axis([file.name for file in table["file"]])


@pytest.fixture
def read(manifest, tmp_path):
    def read(name, samples=None, **options):
        table = samples and manifest["file"][samples]
        return bx.convert(manifest["file"][name], tmp_path / "x.zarr", samples=table, **options)

    return read


def by_hand(file, sep="\t", ids=0, drop=0, **options):
    if file.suffix == ".xlsx":
        cells = pd.read_excel(file, header=None, dtype=str).to_numpy()
    else:
        with xopen(file, threads=0) as text:
            frame = pd.read_csv(
                text, sep=sep, header=None, dtype=object, na_filter=False, **options
            )
        cells = frame.to_numpy()
    values = cells[1:, ids + 1 + drop :]
    values = np.where((values == "") | (values == "NA"), "nan", values).astype(float)
    return values, cells[1:, ids], cells[0, ids + 1 + drop :]


def test_no_matrix_is_left_out(manifest):
    matrices = manifest.index[~manifest["orientation"].isin(["labels", "annotation"])]
    assert set(matrices) == {*TABLES, *SINGLES, *HDF5, *REFUSED, "prostate_cancer_dataset.csv"}


@pytest.mark.parametrize("name", some(TABLES, 12))
def test_tables(manifest, read, name):
    values, rows, columns = by_hand(manifest["file"][name], **TABLES[name])
    X = read(name, ignore_declared_size="acmg" in name)
    assert f"{X.sizes['gene']} x {X.sizes['sample']}" == manifest["shape_genes_x_samples"][name]
    X = X.assign_coords(gene=X.coords.get("original_gene", X["gene"]).values)
    if manifest["orientation"][name] == "samples in rows":
        assert_matrix(X, values, rows, columns)
    else:
        assert_matrix(X, values.T, columns, rows)


@pytest.mark.parametrize("name", SINGLES)
def test_files_of_one_sample(manifest, read, name):
    column, options = SINGLES[name]
    counts = pd.read_csv(manifest["file"][name], sep="\t", index_col=0, **options)[column]
    is_summary = counts.index.str.match("N_|__")
    X = read(name)
    assert_matrix(X, [counts[~is_summary]], X["sample"].values, counts.index[~is_summary])
    assert {row: X[row].item() for row in counts.index[is_summary]} == dict(counts[is_summary])


@pytest.mark.parametrize("name", HDF5)
def test_hdf5(manifest, read, name):
    with h5py.File(manifest["file"][name]) as file:
        node = file["X" if "X" in file else "0/DATA/0/matrix"]
        if isinstance(node, h5py.Group):
            parts = tuple(node[part][:] for part in ("data", "indices", "indptr"))
            node = sparse.csr_array(parts, node.attrs["shape"]).toarray()
        expected = np.float32(node[:])
    np.testing.assert_array_equal(read(name).values, expected)


@pytest.mark.parametrize("name", REFUSED)
def test_refusals(read, name):
    with pytest.raises(bx.BigexError, match=f"{re.escape(name)}.*{REFUSED[name]}"):
        read(name)


def test_clinical_columns_before_the_genes(manifest, read):
    table = pd.read_csv(manifest["file"]["prostate_cancer_dataset.csv"])
    X = read("prostate_cancer_dataset.csv", annotation_columns=["status", "age"])
    assert_matrix(X, table.iloc[:, 4:], [f"sample_{n}" for n in range(1, 237)], table.columns[4:])
    assert all(listed(X[name]) == list(table[name]) for name in table.columns[:4])


@pytest.mark.parametrize(
    ("matrix", "table", "column", "counts"),
    [
        ("Leukemia_hgu95av2.gct.gz", "Leukemia.cls", "class", {"ALL": 24, "AML": 24}),
        ("all_aml_train.gct", "all_aml_train.cls", "class", {"ALL": 27, "AML": 11}),
        ("pp5i_train.gr.csv", "pp5i_train_class.txt", "Class", {"MED": 39, "JPA": 6}),
        ("sepira_expr.tsv.gz", "sepira_labels.tsv", "tissue", {"Adipose Tissue": 20}),
        ("GSE51280_series_matrix.txt.gz", None, "age", {58: 2}),
    ],
)
def test_labels(read, matrix, table, column, counts):
    labels = listed(read(matrix, table)[column])
    assert {label: labels.count(label) for label in counts} == counts


@pytest.mark.parametrize(
    ("matrix", "table", "key", "column", "n_matched"),
    [
        ("data_expression_miRNA.txt", "coad_cptac_2019/data_clinical_patient.txt", 0, "AGE", 105),
        (
            "tcga_brca_ncutyx_expr.tsv.gz",
            "brca_tcga_pub2015/data_clinical_sample.txt",
            1,
            "PR_STATUS_BY_IHC",
            673,
        ),
    ],
)
def test_clinical_tables(data, manifest, tmp_path, caplog, matrix, table, key, column, n_matched):
    table = data / "studies/cbioportal" / table
    X = bx.convert(manifest["file"][matrix], tmp_path / "x.zarr", samples=table)
    expected = pd.read_csv(table, sep="\t", skiprows=4, index_col=key, na_values="[Not Available]")
    ids = [name.replace(".", "-") for name in X["sample"].values]
    assert listed(X[column]) == listed(expected[column].reindex(ids))
    assert expected.index.isin(ids).sum() == n_matched
    assert set(expected.columns) <= set(X.coords)
    assert f"{n_matched} of {len(ids)} samples matched" in caplog.text


def test_a_table_of_other_ids_is_refused(read):
    with pytest.raises(bx.BigexError, match=r"no sample id in common.*'untreated1'.*'treated1fb'"):
        read("pasilla_gene_counts.tsv", "pasilla_sample_annotation.csv")


def test_a_study_straight_from_its_archive(data, tmp_path):
    study = data / "studies/cbioportal/study_es_0"
    with tarfile.open(tmp_path / "study.tar.gz", "w:gz") as archive:
        archive.add(study, "study")
        archive.add(study / "data_clinical_samples.txt", "study/data_mrna_seq_v2_rsem_zscores.txt")
    X = bx.convert(tmp_path / "study.tar.gz", tmp_path / "x.zarr")
    values, genes, samples = by_hand(study / "data_expression_median.txt", drop=1)
    assert_matrix(X, values.T, samples, genes)
    clinical = pd.read_csv(study / "data_clinical_samples.txt", sep="\t", skiprows=4, index_col=1)
    assert listed(X["SUBTYPE"]) == listed(clinical["SUBTYPE"].reindex(samples))
