"""Loom, ARCHS4, AnnData in Zarr and unknown HDF5, and what each reads of its file."""

import shutil
from collections import Counter
from unittest import mock

import fsspec
import numpy as np
import pandas as pd
import pytest
import zarr
from atlases import (
    LAYOUTS,
    annotated,
    archs4,
    assert_frame,
    counts,
    fixed,
    h5ad,
    h5py,
    in_zarr,
    loom,
    symbols,
    tenx_h5,
    tiny_pieces,
)
from converting import listed
from distributed import Client, get_task_stream
from scipy import sparse

import bigex as bx
from bigex.formats import limits
from bigex.formats.arrays.chunks import Chunked

FRAME = counts()


@pytest.fixture
def convert(tmp_path):
    return lambda source, **how: bx.convert(source, tmp_path / "x.zarr", overwrite=True, **how)


@pytest.fixture
def inflated():
    """How often each chunk of the values is inflated."""
    seen, inflate = Counter(), Chunked._inflated

    def counted(self, corner):
        if not self.node.name.endswith(("indptr", "indices")):
            seen[corner] += 1
        return inflate(self, corner)

    with mock.patch.object(Chunked, "_inflated", counted), tiny_pieces():
        yield seen


def test_loom_layers_and_attributes(tmp_path, convert, caplog):
    with h5py.File(path := loom(tmp_path / "x.loom", FRAME), "a") as file:
        file["layers/spliced"] = 2 * FRAME.to_numpy().T
        file["col_attrs/Class"] = fixed(["T&#948; &amp; R&D"] * len(FRAME))
        file["col_attrs/Age"] = np.arange(len(FRAME), dtype=">i2")
        file["col_attrs/tSNE"] = np.ones((len(FRAME), 2))
    assert_frame(X := convert(path), FRAME)
    assert listed(X["Gene"]) == symbols(FRAME)
    assert set(listed(X["Class"])) == {"Tδ & R&D"}
    assert listed(X["Age"]) == list(range(len(FRAME)))
    assert "Left out 'tSNE'" in caplog.text
    assert_frame(convert(path, layer="spliced"), 2 * FRAME)
    with pytest.raises(bx.BigexError, match="Did you mean 'spliced'"):
        convert(path, layer="splice")


def test_chunks_that_were_never_written_or_are_damaged(tmp_path, convert):
    with h5py.File(path := loom(tmp_path / "x.loom", FRAME), "a") as file:
        how = {"chunks": (4, 4), "compression": "gzip", "fillvalue": 3}
        file.create_dataset("layers/few", FRAME.T.shape, ">i4", **how)[5, 6] = 9
        file["matrix"].id.write_direct_chunk((8, 8), b"no deflate stream")
    expected = FRAME * 0 + 3
    expected.iloc[6, 5] = 9
    assert_frame(convert(path, layer="few"), expected)
    with pytest.raises(bx.BigexError, match=r"x\.loom.*damaged"):
        convert(path)


@pytest.mark.parametrize(
    ("version", "feature"),
    [
        *((version, "genes") for version in ("8", "9", "2.2", "2.5")),
        *((version, "transcripts") for version in ("8", "9", "11", "2.5")),
    ],
)
def test_each_version_of_archs4_lies_its_own_way_round(tmp_path, convert, version, feature):
    frame, titles = counts(4, 4, 1), [b"liver", b"caf\xc3\xa9", b"", b"bad \xff"]
    path = archs4(tmp_path / "x.h5", frame, version, feature=feature, title=np.array(titles))
    assert_frame(X := convert(path), frame)
    assert listed(X["title"]) == ["liver", "café", None, "bad \ufffd"]
    assert [listed(own) for own in X.coords.values()].count(symbols(frame)) == 1


def test_archs4_keeps_the_text_that_fits_and_selects_by_any(tmp_path, convert, caplog, monkeypatch):
    monkeypatch.setattr(limits, "LABEL_BYTES", 6000)
    protocols = [f"{'Step. ' * 50} {'TRIzol' if n in (3, 20) else 'Column'}" for n in range(23)]
    series = [f"GSE{n},GSE{n + 100}" for n in range(23)]
    path = archs4(tmp_path / "x.h5", FRAME, data_processing=protocols, series_id=series)
    assert listed((X := convert(path))["series_id"]) == series
    assert "data_processing" not in X.coords
    assert "Left out 'data_processing'" in caplog.text
    assert_frame(X := convert(path, where="data_processing~trizol"), FRAME.iloc[[3, 20]])
    assert listed(X["data_processing"]) == [protocols[3]] * 2
    assert listed(X["series_id"]) == [series[3], series[20]]
    assert "data_processing" not in convert(path, where="data_processing~column").coords
    assert_frame(convert(path, where="series_id~GSE1,GSE102"), FRAME.iloc[[1, 2]])
    with pytest.raises(bx.BigexError, match="Did you mean 'series_id'"):
        convert(path, where="series=GSE1")


@pytest.mark.parametrize("layout", ["loom", "ARCHS4 8", "ARCHS4 9", "ARCHS4 2.5", "10x HDF5 v3"])
def test_each_chunk_is_inflated_once_and_only_if_needed(tmp_path, convert, inflated, layout):
    frame = counts(90, 30)
    path = LAYOUTS[layout](tmp_path / "x.h5", frame)
    assert_frame(convert(path), frame)
    assert set(inflated.values()) == {1}
    n_chunks = len(inflated)
    inflated.clear()
    assert_frame(convert(path, where="sample=GSM2,GSM3,GSM88"), frame.iloc[[2, 3, 88]])
    assert set(inflated.values()) == {1}
    assert len(inflated) <= 0.4 * n_chunks


@pytest.mark.parametrize("version", [2, 3])
def test_anndata_in_zarr_has_layers_raw_and_categories(tmp_path, convert, version):
    data = annotated(FRAME, sparse.csr_matrix)
    data.obs["tissue"] = pd.Categorical(["lung", None, "skin"] * 7 + ["lung"] * 2)
    data.raw = data
    data = data[:, :5].copy()
    data.layers["twice"] = 2 * data.X.toarray()
    path = in_zarr(tmp_path / "data.zarr", data, version)
    assert_frame(X := convert(path), FRAME.iloc[:, :5])
    assert listed(X["tissue"])[:3] == ["lung", None, "skin"]
    assert_frame(convert(path, layer="raw", where="tissue=skin"), FRAME[2:21:3])
    fsspec.filesystem("memory").put(str(path), f"/atlas{version}", recursive=True)
    assert_frame(convert(f"memory://atlas{version}", layer="twice"), 2 * FRAME.iloc[:, :5])


def test_zarr_that_is_packed_damaged_or_no_anndata(tmp_path, convert):
    path = in_zarr(tmp_path / "data.zarr", annotated(FRAME, sparse.csr_matrix))
    with pytest.raises(bx.BigexError, match=r"holds a Zarr folder. Unpack it"):
        convert(shutil.make_archive(tmp_path / "data", "zip", path))
    with pytest.raises(bx.BigexError, match="neither a store nor an AnnData"):
        convert(path / "obs")


@pytest.mark.parametrize("layout", [sparse.csr_matrix, sparse.csc_matrix])
@pytest.mark.parametrize("vector", ["data", "indices"])
def test_a_lost_chunk_of_sparse_zarr_is_not_read_as_zeros(tmp_path, convert, layout, vector):
    path = in_zarr(tmp_path / "data.zarr", annotated(FRAME, layout))
    group = zarr.open_group(path / "X")
    group.create_array(vector, data=group[vector][:], chunks=(20,), overwrite=True)
    assert_frame(convert(path), FRAME)
    (path / f"X/{vector}/c/2").unlink()
    with pytest.raises(bx.BigexError, match="a chunk of /X is lost"):
        convert(path)


def test_zarr_leaves_out_a_chunk_of_indices_that_are_all_zero(tmp_path, convert):
    frame = FRAME.iloc[:, :1] + 1
    path = in_zarr(tmp_path / "data.zarr", annotated(frame, sparse.csr_matrix))
    assert not (path / "X/indices/c/0").exists()
    assert_frame(convert(path), frame)


def test_antibodies_in_an_anndata_are_pointed_out(tmp_path, convert, caplog):
    data = annotated(FRAME, np.asarray)
    data.var["feature_types"] = ["Antibody Capture"] + ["Gene Expression"] * 16
    data.write_h5ad(path := tmp_path / "x.h5ad")
    assert_frame(convert(path), FRAME)
    assert "--where 'feature_types=Gene Expression'" in caplog.text
    assert_frame(convert(path, where="feature_types=Gene Expression"), FRAME.iloc[:, 1:])


@pytest.mark.parametrize("layout", [sparse.csr_matrix, sparse.csc_matrix])
def test_repeated_entries_of_a_sparse_file_are_summed(tmp_path, convert, layout):
    with h5py.File(path := h5ad(tmp_path / "x.h5ad", counts(2, 2, 1), layout), "a") as file:
        file["X/indices"][:], file["X/data"][:] = [1, 1, 1, 0], [1, 2, 4, 3]
    assert convert(path).values.tolist() == [[0, 3], [3, 4]]


@pytest.mark.parametrize(
    ("name", "at", "value"), [("indices", 5, -1), ("indptr", 3, 10**6), ("indptr", -1, 9)]
)
def test_damaged_indices_are_refused(tmp_path, convert, name, at, value):
    with h5py.File(path := tenx_h5(tmp_path / "x.h5", FRAME), "a") as file:
        file[f"matrix/{name}"][at] = value
    with pytest.raises(bx.BigexError, match=r"x\.h5.*damaged"):
        convert(path)


def test_an_unknown_file_lists_its_matrices_and_any_can_be_chosen(tmp_path, convert):
    by_column = sparse.csc_array(2 * FRAME.to_numpy().T)
    with h5py.File(path := tmp_path / "x.h5", "w") as file:
        file["rna/dense"], file["pca"] = FRAME.to_numpy(), np.ones((23, 2))
        for name in ("data", "indices", "indptr"):
            file[f"rna/sparse/{name}"] = getattr(by_column, name)
        file["rna/sparse"].attrs["dims"] = by_column.shape
        file["rna/features"], file["cell.names"] = list(FRAME.columns), list(FRAME.index)
        file["a_class"] = ["T"] * 23
    with pytest.raises(bx.BigexError) as refusal:
        convert(path)
    assert "'rna/dense' (23 × 17), 'rna/sparse' (17 × 23), 'pca' (23 × 2)" in str(refusal.value)
    assert "--layer rna/dense" in str(refusal.value)
    assert_frame(convert(path, layer="rna/dense"), FRAME)
    assert_frame(convert(path, layer="/rna/sparse"), 2 * FRAME)
    assert convert(path, layer="pca", samples_in="columns").shape == (2, 23)
    with pytest.raises(bx.BigexError, match="Did you mean 'rna/dense'"):
        convert(path, layer="rna/dens")


def test_an_anndata_inside_another_file_keeps_its_tables(tmp_path, convert):
    path = tmp_path / "x.h5mu"
    with h5py.File(h5ad(tmp_path / "x.h5ad", FRAME)) as inner, h5py.File(path, "w") as file:
        file["obs"] = file["var"] = 0
        file.copy(inner, "mod/rna")
    assert_frame(convert(path, layer="mod/rna/X"), FRAME)


def test_a_file_without_a_matrix_says_so(tmp_path, convert):
    with h5py.File(path := tmp_path / "x.h5", "w") as file:
        file["umi"] = [1, 2]
    with pytest.raises(bx.BigexError, match="holds no matrix"):
        convert(path)


def test_workers_read_a_part_of_each_layout(tmp_path, convert):
    options = {"processes": False, "threads_per_worker": 1, "dashboard_address": "127.0.0.1:0"}
    with Client(n_workers=2, **options) as client:
        for layout in ("10x HDF5 v3", "ARCHS4 2.5", "Zarr 3, csr_matrix", "10x folder, shuffled"):
            source = LAYOUTS[layout](tmp_path / layout, FRAME)
            with get_task_stream(client) as tasks:
                X = convert(source, where="sample!=GSM4")
            assert tasks.data or "folder" in layout
            assert_frame(X, FRAME.drop("GSM4"))
