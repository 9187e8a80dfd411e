"""The simulated inputs. Each is made when first needed, in a process of its own."""

import functools
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.processes import fresh

VARIANTS = ["rpkm", "no-zeros", "negative", "missing", "counts", "float64", "sorted", "factors"]
#: The variant "factors" has this many, whose standard deviations fall as this power of their rank.
FACTORS, DECAY = 160, -0.55

#: Other spellings of the matrix: the arguments of ``bx.write``.
FILES = {
    "matrix.gct.gz": {"digits": 15},
    "rows.tsv.gz": {"digits": 15, "samples_in": "rows"},
    "exponents.gct.gz": {"digits": 4},
    "counts.gct.gz": {},
    "matrix.h5ad": {},
}


@dataclass(frozen=True)
class Inputs:
    folder: Path
    n_samples: int
    n_genes: int
    variant: str
    seed: int

    def path(self, name: str) -> Path:
        """The input called ``name``, read once so that it is in the page cache if it fits."""
        stem = f"{self.n_samples}x{self.n_genes}-{self.variant}-{self.seed}"
        path = self.folder / f"{stem}-{name}"
        if not path.exists():
            fresh(_make, self, name, path)
        _read_through(path)
        return path

    def output(self, name: str) -> Path:
        """A place for a result, with nothing in it."""
        shutil.rmtree(self.folder / "output", ignore_errors=True)
        (self.folder / "output").mkdir()
        return self.folder / "output" / name

    def array(self, name: str) -> np.ndarray:
        values = np.load(self.path(f"{name}.npy"))
        return values.astype(np.float64) if self.variant == "float64" else values

    def tissues(self) -> np.ndarray:
        return np.loadtxt(self.path("samples.tsv"), str, delimiter="\t", skiprows=1, usecols=1)

    def open(self, name: str = "matrix.zarr") -> Any:
        """A store, under the budget of 1 GiB."""
        import bigex as bx

        bx.set_options(memory="1GiB", progress=False)
        return bx.open(self.path(name))


def split(X: Any) -> tuple[Any, Any]:
    import bigex as bx

    return bx.train_test_split(X, test_size=0.3, stratify="tissue", random_state=0)


@functools.cache
def _read_through(path: Path) -> None:
    buffer = bytearray(2**20)
    for file in filter(Path.is_file, [path, *path.rglob("*")]):
        with file.open("rb", buffering=0) as stream:
            while stream.readinto(buffer):
                pass


def _make(inputs: Inputs, name: str, path: Path) -> None:
    import bigex as bx

    bx.set_options(progress=False)
    if name in ("matrix.zarr", "counts.zarr"):
        bx.write(_cohort(inputs, counts=name == "counts.zarr"), path)
        return
    X = bx.open(inputs.path("counts.zarr" if name.startswith("counts") else "matrix.zarr"))
    if name == "samples.tsv":
        X["tissue"].to_series().to_csv(path, sep="\t")
    elif name in FILES:
        scaled = X / 1e5 if name.startswith("exponents") else X
        bx.write(scaled.reset_coords(drop=True), path, **FILES[name])
    elif name == "quoted.csv.gz":
        _quote_every_cell(inputs.path("matrix.gct.gz"), path)
    elif name.endswith(".zarr"):
        bx.write(_stage_of(X, name.removesuffix(".zarr")), path)
    else:
        np.save(path, _stage_of(X, name.removesuffix(".npy")).values)


def _cohort(inputs: Inputs, counts: bool) -> Any:
    import dask.array as da

    import bigex as bx

    counts = counts or inputs.variant == "counts"
    X = bx.simulate(inputs.n_samples, inputs.n_genes, random_state=inputs.seed, counts=counts)
    chance = da.random.default_rng(inputs.seed).random(X.shape, np.float32, chunks=X.chunks)
    match inputs.variant:
        case "no-zeros":
            return X + (chance + 1) / 100
        case "negative":
            return X - chance * 0.9
        case "missing":
            return X.copy(data=da.where(chance < 0.05, np.nan, X.data))
        case "sorted":
            return X.compute().sortby("tissue")
        case "factors" if not counts:
            return X.copy(data=_slowly_decaying(X, inputs.seed))
    return X


def _slowly_decaying(X: Any, seed: int) -> Any:
    """RPKM values whose logs are factors plus noise. Tissues differ in the first 20 factors."""
    import dask.array as da

    rng, (n, d) = np.random.default_rng(seed), X.shape
    tissues = np.unique(X["tissue"], return_inverse=True)[1]
    factors = rng.standard_normal((n, FACTORS), np.float32)
    factors[:, :20] = 0.6 * factors[:, :20] + 0.8 * rng.normal(size=(n, 20))[tissues]
    factors *= 0.7 * np.arange(1, FACTORS + 1) ** DECAY
    levels = rng.normal(rng.choice([-11.6, 3.8], d), 1.8).astype(np.float32)
    loadings = rng.standard_normal((FACTORS, d), np.float32)
    noise = da.random.default_rng(seed).standard_normal(X.shape, X.chunks, dtype=np.float32)
    shared = da.from_array(factors, (X.chunks[0], -1))
    logs = shared.map_blocks(np.dot, loadings, chunks=X.chunks, meta=factors) + levels + noise / 2
    return da.where(logs > -7, da.exp2(logs), np.float32(0))


def _stage_of(X: Any, name: str) -> Any:
    """The matrix as it reaches one step of the gtex recipe."""
    import bigex as bx

    if name in ("matrix", "counts"):
        return X
    logged = bx.Log2().transform(X)
    if name == "logged":
        return logged
    if name == "variable":
        return bx.VarianceFilter(top=20_000).fit_transform(logged)
    train, test = split(logged)
    if name == "filtered":
        return bx.SumFilter(500 * len(X) / 8555).fit_transform(train)
    return {"train": train, "test": test}[name]


def _quote_every_cell(gct: Path, path: Path) -> None:
    from xopen import xopen

    with xopen(gct, "rb") as source, xopen(path, "wb") as quoted:
        next(source), next(source)
        quoted.writelines(b'"' + line[:-1].replace(b"\t", b'","') + b'"\n' for line in source)
