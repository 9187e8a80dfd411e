"""Counts of cells × genes, written in each layout of an atlas by SciPy, h5py or anndata."""

import gzip
import io
import warnings
from contextlib import contextmanager
from functools import partial
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.io import mmwrite
from stores import tiny_blocks

from bigex.formats import sparse as entries
from bigex.formats.arrays import chunks, compressed, dense, vectors
from bigex.formats.market import entries as market

anndata = pytest.importorskip("anndata")
h5py = pytest.importorskip("h5py")


@contextmanager
def tiny_pieces(length=40):
    """Give a small matrix many pieces, blocks, runs, tiles and strips."""
    with (
        tiny_blocks(),
        mock.patch.multiple(entries, BLOCK_LENGTH=length, RUN_LENGTH=3 * length),
        mock.patch.multiple(dense, TILE_VALUES=length, MODEST_STRIP=8 * length),
        mock.patch.object(dense, "slab_rows", lambda row_bytes: 16 * length // row_bytes),
        mock.patch.object(chunks, "WORTH_A_CALL", length),
        mock.patch.object(compressed, "WORTH_A_CALL", length // 2),
        mock.patch.object(vectors, "_AT_ONCE", 5),
        mock.patch.object(market, "PIECE_BYTES", 4 * length),
    ):
        yield


def counts(n_samples=23, n_genes=17, density=0.3, seed=0):
    random = np.random.default_rng(seed)
    shape = n_samples, n_genes
    values = random.integers(1, 500, shape) * (random.random(shape) < density)
    samples, genes = [f"GSM{n}" for n in range(n_samples)], [f"ENSG{n:011}" for n in range(n_genes)]
    return pd.DataFrame(values, samples, genes)


def assert_frame(X, frame):
    assert list(X["sample"].values) == list(frame.index)
    assert list(X["gene"].values) == list(frame.columns)
    np.testing.assert_array_equal(X.values, frame.to_numpy())


def symbols(frame):
    return [f"S{gene[-4:]}" for gene in frame.columns]


def fixed(texts):
    return np.array([text.encode() for text in texts])


def market_text(matrix, **how):
    mmwrite(text := io.BytesIO(), matrix, **{"symmetry": "general"} | how)
    return text.getvalue()


def tenx_folder(folder, frame, *, version=3, prefix="", types=None, order="by cell"):
    """Cell Ranger 3 compresses its files, and gives each feature a type."""
    folder.mkdir(parents=True, exist_ok=True)
    matrix = sparse.csc_array(frame.to_numpy().T).tocoo()
    if order == "shuffled":
        at = np.random.default_rng(0).permutation(matrix.nnz)
        matrix = sparse.coo_array((matrix.data[at], (matrix.row[at], matrix.col[at])), matrix.shape)
    matrix = {"by gene": matrix.tocsr(), "array": matrix.toarray()}.get(order, matrix)
    features = [frame.columns, symbols(frame), types or ["Gene Expression"] * frame.shape[1]]
    lines = ("\t".join(cells) + "\n" for cells in zip(*features[:version], strict=True))
    files = {
        "matrix.mtx": market_text(matrix, comment="metadata_json: {}"),
        "barcodes.tsv": "".join(f"{barcode}\n" for barcode in frame.index).encode(),
        "features.tsv" if version == 3 else "genes.tsv": "".join(lines).encode(),
    }
    for name, content in files.items():
        path = folder / f"{prefix}{name}{'.gz' * (version == 3)}"
        path.write_bytes(gzip.compress(content) if version == 3 else content)
    return folder


def tenx_h5(path, frame, *, genome=None, types=None):
    """Cell Ranger lists the genes of a cell from last to first."""
    matrix = sparse.csr_array(frame.to_numpy()[:, ::-1])
    packed = {"compression": "gzip", "shuffle": True, "chunks": (16,), "maxshape": (None,)}
    with h5py.File(path, "a") as file:
        group = file.create_group(genome or "matrix")
        group.create_dataset("data", data=matrix.data, **packed)
        group.create_dataset(
            "indices", data=frame.shape[1] - 1 - matrix.indices.astype("i8"), **packed
        )
        group.create_dataset("indptr", data=matrix.indptr.astype("i8"), **packed)
        group["shape"], group["barcodes"] = frame.shape[::-1], fixed(frame.index)
        ids, names = ("genes", "gene_names") if genome else ("features/id", "features/name")
        group[ids], group[names] = fixed(frame.columns), fixed(symbols(frame))
        if not genome:
            group["features/feature_type"] = fixed(types or ["Gene Expression"] * frame.shape[1])
            group["features/_all_tag_keys"] = fixed(["genome"])
    return path


def _dense(file, name, values, chunks, **how):
    chunks = chunks and tuple(map(min, chunks, values.shape))
    file.create_dataset(
        name, data=values, chunks=chunks, **{"compression": chunks and "gzip"} | how
    )


def loom(path, frame, chunks=(8, 8), **how):
    with h5py.File(path, "w") as file:
        _dense(file, "matrix", frame.to_numpy().T.astype("f8"), chunks, **how)
        file["col_attrs/CellID"] = list(frame.index)
        file["row_attrs/Accession"], file["row_attrs/Gene"] = fixed(frame.columns), symbols(frame)
        file.create_group("layers")
    return path


def archs4(path, frame, version="2.5", chunks=(7, 1), feature="genes", **described):
    values = frame.to_numpy().astype("u4")
    ids = {
        ("8", "genes"): "genes",
        ("8", "transcripts"): "transcripts",
        ("9", "genes"): "genes/genes",
        ("9", "transcripts"): "transcripts/transcripts",
        ("11", "transcripts"): "transcripts/ensembl_transcript_id",
        ("2.2", "genes"): "genes/ensembl_gene_id",
        ("2.5", "genes"): "genes/ensembl_gene",
        ("2.5", "transcripts"): "transcripts/ensembl_id",
    }[version, feature]
    with h5py.File(path, "w") as file:
        _dense(file, "data/expression", values if version == "8" else values.T, chunks)
        file[f"meta/{ids}"] = list(frame.columns)
        beside = {
            "8": "gene_name",
            "9": f"{feature}/gene_symbol",
            "11": f"{feature}/ensembl_gene_id",
        }
        file[f"meta/{beside.get(version, f'{feature}/symbol')}"] = symbols(frame)
        for name, column in {"geo_accession": list(frame.index), **described}.items():
            file[f"meta/Sample_{name}" if version == "8" else f"meta/samples/{name}"] = column
    return path


def annotated(frame, layout):
    tables = (pd.DataFrame(index=ids) for ids in frame.axes)
    return anndata.AnnData(layout(frame.to_numpy()), *tables)


def h5ad(path, frame, layout=sparse.csr_matrix, **how):
    annotated(frame, layout).write_h5ad(path, **how)
    return path


def in_zarr(path, data, version=3):
    import zarr

    with warnings.catch_warnings(action="ignore"):  # of defaults that anndata is changing
        group = zarr.open_group(path, mode="w", zarr_format=version)
        anndata.io.write_elem(group, "/", data)
    return path


def zarr_of(path, frame, layout, version):
    return in_zarr(path, annotated(frame, layout), version)


LAYOUTS = {
    "10x folder v2": partial(tenx_folder, version=2),
    **{
        f"10x folder, {order}": partial(tenx_folder, order=order)
        for order in ("by cell", "by gene")
    },
    **{
        f"10x folder, {order}": partial(tenx_folder, order=order) for order in ("shuffled", "array")
    },
    "10x HDF5 v2": partial(tenx_h5, genome="hg19"),
    "10x HDF5 v3": tenx_h5,
    "loom": loom,
    "loom, plain": partial(loom, chunks=None),
    "loom, lzf": partial(loom, compression="lzf"),
    "loom, shuffled chunks of genes": partial(loom, chunks=(1, 500), shuffle=True),
    "ARCHS4 8": partial(archs4, version="8", chunks=(10, 10)),
    "ARCHS4 9": partial(archs4, version="9", chunks=(6, 20)),
    "ARCHS4 2.5": archs4,
    "h5ad, dense": partial(h5ad, layout=np.asarray),
    "h5ad, CSR": h5ad,
    "h5ad, CSR, gzip": partial(h5ad, compression="gzip"),
    "h5ad, CSC": partial(h5ad, layout=sparse.csc_matrix),
    **{
        f"Zarr {version}, {layout.__name__}": partial(zarr_of, layout=layout, version=version)
        for version in (2, 3)
        for layout in (np.asarray, sparse.csr_matrix, sparse.csc_matrix)
    },
}
