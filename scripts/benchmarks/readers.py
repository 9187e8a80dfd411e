"""Atlases and folders of samples to a store, beside the libraries that load them into memory.

Each contender first reads a small file of the same kind, to import and load what it needs.
"""

import gzip
import shutil
from collections.abc import Callable
from functools import partial as p
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.inputs import Inputs
from benchmarks.processes import Run, fresh

#: Samples and genes. Cells have 90% zeros, and bulk samples about half.
CELLS, BULK, FILES, SMALL = (20_000, 20_000), (3000, 36_000), (400, 60_660), (8, 300)
#: The samples that are compared.
SOME = np.s_[::100]
GDC = (
    "# gene-model: GENCODE v36\ngene_id\tgene_name\tgene_type\tunstranded\tstranded_first\t"
    "stranded_second\ttpm_unstranded\tfpkm_unstranded\tfpkm_uq_unstranded\n"
    "N_unmapped\t\t\t9\t9\t9\t\t\t\n"
)

Shape = tuple[int, int]


def counts(shape: Shape, level: float, spread: float) -> np.ndarray:
    random = np.random.default_rng(0)
    means = random.lognormal(level, spread, shape[1]).clip(max=1e6)
    values = np.empty(shape, np.int32)
    for row in values:
        row[:] = random.poisson(means * random.lognormal(0, 0.3))
    return values


def cells(shape: Shape) -> Any:
    from scipy import sparse

    return sparse.csr_matrix(counts(shape, -3.2, 1.6))


def ids(shape: Shape) -> tuple[list[str], list[str]]:
    return [f"GSM{n}" for n in range(shape[0])], [f"ENSG{n:011}.1" for n in range(shape[1])]


def write_folder(shuffled: bool, path: Path, shape: Shape) -> None:
    from scipy import io, sparse

    matrix, (samples, genes) = cells(shape).T.tocoo(), ids(shape)
    if shuffled:
        at = np.random.default_rng(0).permutation(matrix.nnz)
        matrix = sparse.coo_matrix((matrix.data[at], (matrix.row[at], matrix.col[at])), shape[::-1])
    path.mkdir()
    with gzip.open(path / "matrix.mtx.gz", "wb", 1) as file:
        io.mmwrite(file, matrix, symmetry="general")
    features = [f"{gene}\tS{gene}\tGene Expression" for gene in genes]
    for name, lines in (("barcodes", samples), ("features", features)):
        (path / f"{name}.tsv.gz").write_bytes(gzip.compress("\n".join(lines).encode()))


def write_tenx(path: Path, shape: Shape) -> None:
    import h5py

    matrix, (samples, genes) = cells(shape), (np.array(own, "S") for own in ids(shape))
    how = {"compression": "gzip", "shuffle": True, "chunks": (80_000,), "maxshape": (None,)}
    with h5py.File(path, "w") as file:
        for name, dtype in (("data", "i4"), ("indices", "i8"), ("indptr", "i8")):
            file.create_dataset(f"matrix/{name}", data=getattr(matrix, name), dtype=dtype, **how)
        file["matrix/shape"], file["matrix/barcodes"] = shape[::-1], samples
        file["matrix/features/id"] = file["matrix/features/name"] = genes
        file["matrix/features/feature_type"] = np.full(shape[1], b"Gene Expression")


def write_dense(is_loom: bool, path: Path, shape: Shape) -> None:
    import h5py

    values = (
        counts(shape, -3.2, 1.6).astype("f4") if is_loom else counts(shape, 0.5, 4).astype("u4")
    )
    names = ("matrix", "col_attrs/CellID", "row_attrs/Gene")
    if not is_loom:
        names = ("data/expression", "meta/samples/geo_accession", "meta/genes/ensembl_gene")
    chunks = tuple(map(min, (64, 64) if is_loom else (2000, 1), shape[::-1]))
    with h5py.File(path, "w") as file:
        file.create_dataset(names[0], data=values.T, chunks=chunks, compression=2)
        file[names[1]], file[names[2]] = (np.array(own, "S") for own in ids(shape))


def write_annotated(layout: str, path: Path, shape: Shape) -> None:
    import anndata
    import pandas as pd

    tables = (pd.DataFrame(index=pd.Index(own, dtype=object)) for own in ids(shape))
    data = anndata.AnnData(cells(shape).astype("f4").asformat(layout), *tables)
    (data.write_zarr if path.name.endswith(".zarr") else data.write_h5ad)(path)


def write_samples(tool: str, suffix: str, path: Path, shape: Shape) -> None:
    """Each gene's lines are drawn from a few that are formatted. GCT has the same values."""
    from zlib_ng import gzip_ng

    few, (samples, genes) = counts((40, shape[1]), 0.5, 4), ids(shape)
    drawn = np.random.default_rng(1).integers(len(few), size=shape), np.arange(shape[1])
    shares = few * 1.0371 if tool == "salmon" else few

    def written(text: str) -> bytes:
        return gzip_ng.compress(text.encode(), 6) if suffix == ".gz" else text.encode()

    def line(gene: str, n: float) -> str:
        if tool == "salmon":
            return f"{gene}\t2187\t{2011 + n % 7:.3f}\t{n / 31:.6f}\t{n:.3f}\n"
        rest = f"\t{n // 2}\t{n - n // 2}\t{n / 31:.4f}\t{n / 97:.4f}\t{n / 89:.4f}"
        symbol = f"S{gene[9:15]}\tprotein_coding"
        return f"{gene}\t{n}\n" if tool == "HTSeq" else f"{gene}\t{symbol}\t{n}{rest}\n"

    if path.name.endswith("gct" + suffix):
        head = f"#1.2\n{shape[1]}\t{shape[0]}\nName\tDescription\t" + "\t".join(samples) + "\n"
        spell = "{:.3f}".format if tool == "salmon" else str
        texts = np.array([list(map(spell, own)) for own in shares.tolist()], object)
        rows = map("\t".join, texts[drawn].T.tolist())
        path.write_bytes(written(head + "".join(map("{}\tna\t{}\n".format, genes, rows))))
        return
    head = {"GDC": GDC, "salmon": "Name\tLength\tEffectiveLength\tTPM\tNumReads\n"}.get(tool, "")
    texts = np.array([list(map(line, genes, own)) for own in shares.tolist()], object)
    path.mkdir()
    for at, lines in enumerate(texts[drawn]):
        (path / f"s{at:05}.tsv{suffix}").write_bytes(written(head + "".join(lines.tolist())))


def made(write: Callable[[Path, Shape], None], name: str, shape: Shape, inputs: Inputs) -> Path:
    path = inputs.folder / f"{shape[0]}x{shape[1]}-{name}"
    if not path.exists():
        (unfinished := inputs.folder / "unfinished").mkdir(exist_ok=True)
        shutil.rmtree(unfinished / path.name, ignore_errors=True)
        fresh(write, unfinished / path.name, shape)
        (unfinished / path.name).rename(path)
    return path


def ours(source: Callable[..., Path], shape: Shape, inputs: Inputs, run: Run) -> np.ndarray:
    import bigex as bx

    small, path = source(SMALL, inputs), source(shape, inputs)
    bx.set_options(memory="512MiB", progress=False)
    bx.convert(small, inputs.output("small.zarr"))
    store = inputs.output("matrix.zarr")
    with run:
        X = bx.convert(path, store)
    bx.set_options(memory=None)
    return X[SOME].values


def theirs(
    read: Callable[[Path], Any], source: Callable[..., Path], shape: Shape, inputs: Inputs, run: Run
) -> np.ndarray:
    small, path = source(SMALL, inputs), source(shape, inputs)
    read(small)
    with run:
        values = read(path)
    some = values.tocsr()[SOME].toarray() if hasattr(values, "tocsr") else values[SOME]
    return np.asarray(some, np.float32)


def with_scanpy(function: str, path: Path) -> Any:
    import scanpy

    return getattr(scanpy, function)(path).X


def with_anndata(path: Path) -> Any:
    import anndata

    return (anndata.read_zarr if path.suffix == ".zarr" else anndata.read_h5ad)(path).X


def with_scipy(path: Path) -> Any:
    from scipy.io import mmread

    return mmread(path / "matrix.mtx.gz").T.tocsr()


def with_h5py(name: str, path: Path) -> Any:
    import h5py

    with h5py.File(path) as file:
        return file[name][:].T


def _scanpy(function: str) -> dict[str, Any]:
    is_there = find_spec("scanpy") and (function != "read_loom" or find_spec("loompy"))
    return {f"scanpy.{function}": p(with_scanpy, function)} if is_there else {}


def _atlas(write: Any, name: str, shape: Shape, readers: dict[str, Any]) -> dict[str, Any]:
    source = p(made, write, name)
    peers = {peer: p(theirs, read, source, shape) for peer, read in readers.items()}
    return {"ours": {"bigex, to a store": p(ours, source, shape)}, "peers": peers}


def _samples(tool: str, suffix: str) -> dict[str, Any]:
    write = p(write_samples, tool, suffix)
    table = f"{'fractions' if tool == 'salmon' else 'counts'}.gct{suffix}"
    return {
        "ours": {f"{tool} files": p(ours, p(made, write, f"{tool}{suffix}.files"), FILES)},
        "peers": {f"GCT{suffix}": p(ours, p(made, write, table), FILES)},
    }


_MARKET = {"scipy.io.mmread": with_scipy} | _scanpy("read_10x_mtx")
_ANNDATA = {"anndata": with_anndata}
_LOOM = {"h5py": p(with_h5py, "matrix")} | _scanpy("read_loom")
#: The arguments of each ``Job``.
READER_JOBS = {
    "10x-folder": _atlas(p(write_folder, False), "10x", CELLS, _MARKET),
    "10x-shuffled": _atlas(p(write_folder, True), "shuffled", CELLS, _MARKET),
    "10x-hdf5": _atlas(write_tenx, "10x.h5", CELLS, _scanpy("read_10x_h5")),
    "loom": _atlas(p(write_dense, True), "cells.loom", (5000, 20_000), _LOOM),
    "archs4": _atlas(
        p(write_dense, False), "archs4.h5", BULK, {"h5py": p(with_h5py, "data/expression")}
    ),
    "anndata-csr": _atlas(p(write_annotated, "csr"), "csr.h5ad", CELLS, _ANNDATA),
    "anndata-csc": _atlas(p(write_annotated, "csc"), "csc.h5ad", CELLS, _ANNDATA),
    "anndata-zarr": _atlas(p(write_annotated, "csr"), "csr.zarr", CELLS, _ANNDATA),
    **{
        f"files-{tool.lower()}{suffix}": _samples(tool, suffix)
        for tool in ("GDC", "HTSeq", "salmon")
        for suffix in ("", ".gz")
    },
}
