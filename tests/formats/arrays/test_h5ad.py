from contextlib import nullcontext

import dask
import dask.array as da
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from converting import listed
from scipy import sparse
from stores import matrix, names_in, tiny_blocks

import bigex as bx

anndata = pytest.importorskip("anndata")
h5py = pytest.importorskip("h5py")


@pytest.fixture(autouse=True)
def _many_bands(request):
    with nullcontext() if "data" in request.fixturenames else tiny_blocks():
        yield


def as_anndata(X, layout=np.asarray):
    obs = pd.DataFrame({"tissue": X["tissue"].values}, X["sample"].values)
    var = pd.DataFrame({"length": X["length"].values}, X["gene"].values)
    return anndata.AnnData(layout(X.values), obs, var)


def counts():
    X = matrix(dtype="int64")
    X[-1, -1] = 16_777_217
    return X


@pytest.mark.crossed
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix, sparse.csc_array])
@pytest.mark.parametrize("X", [matrix(), counts()])
@pytest.mark.parametrize("given_as", ["file", "object", "backed"])
def test_dense_and_sparse_anndata_convert(tmp_path, layout, X, given_as):
    source = as_anndata(X, layout)
    if given_as != "object":
        source.write_h5ad(path := tmp_path / "x.h5ad", compression="gzip")
        source = path if given_as == "file" else anndata.read_h5ad(path, backed="r")
    xr.testing.assert_equal(bx.convert(source, tmp_path / "x.zarr"), X)


def test_a_file_that_the_user_has_open_converts(tmp_path):
    as_anndata(matrix()).write_h5ad(tmp_path / "x.h5ad")
    with h5py.File(tmp_path / "x.h5ad"):
        xr.testing.assert_equal(bx.convert(tmp_path / "x.h5ad", tmp_path / "x.zarr"), matrix())


def test_a_matrix_compressed_by_genes_converts(tmp_path):
    as_anndata(matrix()).write_h5ad(tmp_path / "x.h5ad")
    with h5py.File(tmp_path / "x.h5ad", "a") as file:
        del file["X"]
        file.create_dataset("X", data=matrix().values, chunks=(37, 1), compression="gzip")
    xr.testing.assert_equal(bx.convert(tmp_path / "x.h5ad", tmp_path / "x.zarr"), matrix())


@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::PendingDeprecationWarning")
@pytest.mark.parametrize("name", ["10x_pbmc68k_reduced", "anndata_v0.7.8"])
@pytest.mark.parametrize("layer", [None, "raw"])
def test_public_h5ad_files_equal_anndatas_reading(data, tmp_path, name, layer):
    path = data / "formats/h5ad" / f"{name}.h5ad"
    X, expected = bx.convert(path, tmp_path / "x.zarr", layer=layer), anndata.read_h5ad(path)
    expected = (expected.raw.to_adata() if layer else expected).to_df()
    np.testing.assert_array_equal(X, expected)
    assert list(X["sample"].values) == list(expected.index)
    assert list(X["gene"].values) == list(expected.columns)


@pytest.mark.parametrize("name", ["mini_gctoo_for_testing", "test_l1000_highprecision"])
def test_public_gctx_files_equal_h5pys_reading(data, tmp_path, name):
    path = data / "formats/gctx" / f"{name}.gctx"
    X = bx.convert(path, tmp_path / "x.zarr")
    with h5py.File(path) as file:
        np.testing.assert_array_equal(X, file["0/DATA/0/matrix"][:].astype("float32"))
        assert list(X["gene"].values) == list(file["0/META/ROW/id"].asstr()[:])
        assert list(X["zmad_ref"].values) == list(file["0/META/COL/zmad_ref"].asstr()[:])
    assert X["mfc_plate_id"].isnull().all()


def test_a_file_without_x_names_its_layers(tmp_path):
    source = as_anndata(matrix())
    source.write_h5ad(tmp_path / "x.h5ad")
    source.layers["counts"], source.X = source.X, None
    source.write_h5ad(tmp_path / "x.h5ad")
    with pytest.raises(bx.BigexError, match=r"no X\. Choose 'counts'"):
        bx.convert(tmp_path / "x.h5ad", tmp_path / "x.zarr")
    with pytest.raises(bx.BigexError, match="Did you mean 'counts'"):
        bx.convert(tmp_path / "x.h5ad", tmp_path / "x.zarr", layer="count")
    X = bx.convert(tmp_path / "x.h5ad", tmp_path / "x.zarr", layer="counts")
    xr.testing.assert_equal(X, matrix())


def test_a_file_with_no_matrix_says_so(data, tmp_path):
    with pytest.raises(bx.BigexError, match="holds no matrix"):
        bx.convert(data / "formats/h5ad/anndata_v0.11.4.h5ad", tmp_path / "x.zarr")


@pytest.mark.parametrize("harm", ["cut", "index", "ids"])
def test_a_damaged_file_is_an_error(tmp_path, harm):
    as_anndata(matrix(), sparse.csr_matrix).write_h5ad(path := tmp_path / "x.h5ad")
    if harm == "cut":
        path.write_bytes(path.read_bytes()[:9000])
    else:
        with h5py.File(path, "a") as file:
            if harm == "index":
                file["X/indices"][1000] = 10**9
            else:
                del file["obs/_index"]
    with pytest.raises(bx.BigexError, match=r"x\.h5ad.*damaged"):
        bx.convert(path, tmp_path / "x.zarr")
    assert names_in(tmp_path) == ["x.h5ad"]


def test_anndata_and_bigex_read_an_exported_file_back_equal(tmp_path):
    status = np.array(["+", np.nan] * 18 + ["-"], object)
    X = matrix().assign_coords({"ER/PR": ("sample", status)})
    bx.write(X.chunk(gene=7), tmp_path / "x.h5ad")
    read = anndata.read_h5ad(tmp_path / "x.h5ad")
    np.testing.assert_array_equal(read.X, X.values, strict=True)
    assert list(read.obs_names) == list(X["sample"].values)
    assert list(read.obs["tissue"]) == list(X["tissue"].values)
    xr.testing.assert_equal(bx.convert(tmp_path / "x.h5ad", tmp_path / "x.zarr"), X)


def test_names_that_hdf5_cannot_hold_lose_no_values(tmp_path):
    names = ["ER/PR", "ER", "_index", "/top", "."]
    X = matrix(1, 1).assign_coords({name: ("gene", [at]) for at, name in enumerate(names)})
    bx.write(X.drop_vars("length").assign_coords(note=("sample", [None])), tmp_path / "x.h5ad")
    read = anndata.read_h5ad(tmp_path / "x.h5ad")
    assert read.var.iloc[0].to_dict() == {"ER_PR": 0, "ER": 1, "_index_": 2, "_top": 3, "._": 4}
    assert read.obs["note"].isna().all()


def test_to_anndata_reads_nothing_and_can_be_saved(tmp_path):
    bx.write(matrix(), tmp_path / "x.zarr")
    with dask.config.set(scheduler=lambda *_, **__: pytest.fail("computed")):
        lazy = bx.to_anndata(bx.open(tmp_path / "x.zarr"))
    assert isinstance(lazy.X, da.Array)
    lazy.write_h5ad(tmp_path / "x.h5ad")
    xr.testing.assert_equal(bx.convert(tmp_path / "x.h5ad", tmp_path / "y.zarr"), matrix())


@pytest.mark.parametrize("layer", [None, "raw"])
def test_categories_of_anndata_0_6_are_text(tmp_path, layer):
    obs = [(b"a", 1, 0, 7), (b"b", 0, 0, 8), (b"c", -1, 0, 9)]
    with h5py.File(tmp_path / "x.h5ad", "w") as file:
        file["X"], file["raw.X"] = np.ones((3, 1)), np.ones((3, 2))
        file["obs"] = np.array(obs, [("index", "S1"), ("cell", "i1"), ("lab", "i1"), ("n", "i8")])
        file["var"] = np.array([(b"TP53", 1)], [("index", "S4"), ("kind", "i1")])
        file["raw.var"] = np.array([(b"MYC", 0), (b"TP53", 1)], file["var"].dtype)
        file["uns/cell_categories"] = np.array([b"B", "Tδ".encode()])
        file["uns/lab_categories"] = "Oslo"
        file["uns/kind_categories"] = np.array([b"onco", b"suppressor"])
    X = bx.convert(tmp_path / "x.h5ad", tmp_path / "x.zarr", layer=layer)
    assert [listed(X[name]) for name in ("sample", "cell", "lab", "n")] == [
        ["a", "b", "c"],
        ["Tδ", "B", None],
        ["Oslo"] * 3,
        [7, 8, 9],
    ]
    assert listed(X["kind"]) == (["onco", "suppressor"] if layer else ["suppressor"])


def test_missing_annotations_of_gctx(tmp_path):
    with h5py.File(tmp_path / "x.gctx", "w") as file:
        file["0/DATA/0/matrix"] = np.ones((3, 1))
        file["0/META/ROW/id"], file["0/META/COL/id"] = [b"g"], [b"a", b"b", b"c"]
        file["0/META/COL/drug"] = [b"na", b"-666", b"DMSO"]
    X = bx.convert(tmp_path / "x.gctx", tmp_path / "x.zarr")
    assert listed(X["drug"]) == [None, None, "DMSO"]
