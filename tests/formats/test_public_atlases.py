"""Every public atlas file equals its reading by SciPy or h5py."""

import numpy as np
import pandas as pd
import pytest
from atlases import assert_frame, h5py
from converting import listed
from scipy import sparse
from scipy.io import mmread

import bigex as bx

FILES = {
    "10x/v2": ("matrix.mtx", "barcodes.tsv", "genes.tsv"),
    "10x/v3": ("matrix.mtx.gz", "barcodes.tsv.gz", "features.tsv.gz"),
    "10x": ("filtered_feature_bc_matrix.h5",),
    "archs4": ("human_matrix_v9_sample_100_100_1.h5",),
    "loom": ("expr_mat_small.loom",),
}


@pytest.fixture
def atlases(data):
    if not (data / "atlases").is_dir():
        pytest.skip("the public data has no atlases")
    return data / "atlases"


@pytest.fixture
def read(atlases, tmp_path):
    def both(folder):
        path = atlases / folder / FILES[folder][0]
        return bx.convert(path, tmp_path / "x.zarr"), h5py.File(path)

    return both


def texts(node):
    return list(node.asstr("utf-8", "replace")[:])


def test_no_file_is_left_out(atlases):
    listed = pd.read_csv(atlases / "MANIFEST.tsv", sep="\t")["path"]
    assert set(listed) == {f"{folder}/{name}" for folder in FILES for name in FILES[folder]}


@pytest.mark.parametrize("folder", ["10x/v2", "10x/v3"])
@pytest.mark.parametrize("by_its_matrix", [False, True])
def test_10x_folders(atlases, tmp_path, folder, by_its_matrix):
    matrix, *lists = (atlases / folder / name for name in FILES[folder])
    cells, genes = (pd.read_csv(path, sep="\t", header=None) for path in lists)
    X = bx.convert(matrix if by_its_matrix else matrix.parent, tmp_path / "x.zarr")
    assert_frame(X, pd.DataFrame(mmread(matrix).toarray().T, cells[0], genes[0]))
    assert listed(X["symbol"]) == list(genes[1])


def test_10x_hdf5(read):
    X, file = read("10x")
    group = file["matrix"]
    parts = tuple(group[name][:] for name in ("data", "indices", "indptr"))
    values = sparse.csc_array(parts, shape=group["shape"][:]).toarray().T
    assert_frame(X, pd.DataFrame(values, texts(group["barcodes"]), texts(group["features/id"])))
    assert listed(X["symbol"]) == texts(group["features/name"])
    assert listed(X["genome"]) == texts(group["features/genome"])


def test_loom(read):
    X, file = read("loom")
    ids = texts(file["col_attrs/CellID"]), texts(file["row_attrs/Gene"])
    assert_frame(X, pd.DataFrame(file["matrix"][:].T, *ids))


def test_archs4(read):
    X, file = read("archs4")
    samples = dict(file["meta/samples"])
    ids = texts(samples.pop("geo_accession")), texts(file["meta/genes/genes"])
    assert_frame(X, pd.DataFrame(file["data/expression"][:].T, *ids))
    for name, node in samples.items():
        if node.dtype.kind == "S":
            assert listed(X[name]) == [text.strip() or None for text in texts(node)]
        else:
            np.testing.assert_array_equal(X[name], node[:])
    assert listed(X["gene_symbol"]) == ids[1]
    # The matrix is square, so only the values can show that it lies the right way round.
    depths = X.sum("gene").compute(), X.sum("sample").compute()
    fits = [pd.Series(own).corr(pd.Series(X["readsaligned"]), "spearman") for own in depths]
    assert fits[0] > 0.6 > 0.3 > fits[1]
