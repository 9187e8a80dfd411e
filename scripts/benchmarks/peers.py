"""The in-memory tools, each with the quickest settings found for it.

A contender takes the inputs and a ``Run``, and returns a small answer to compare.
"""

import os
from pathlib import Path

import numpy as np

from benchmarks.inputs import Inputs
from benchmarks.processes import Run
from benchmarks.small import small_case

#: TMM's peer holds several float64 copies, so both sides get only this many samples.
TMM_SAMPLES = 4000


def read_with_pyarrow(path: Path) -> np.ndarray:
    import pyarrow as pa
    from pyarrow import csv
    from xopen import xopen

    with xopen(path, "rb", threads=1) as file:
        names = [file.readline() for _ in range(3)][2].decode().rstrip().split("\t")
        table = csv.read_csv(
            file,
            csv.ReadOptions(column_names=names, block_size=2**27),
            csv.ParseOptions(delimiter="\t", quote_char=False),
            csv.ConvertOptions(
                column_types=dict.fromkeys(names[2:], pa.float32()), include_columns=names[2:]
            ),
        )
    values = np.empty(table.shape[::-1], np.float32)
    for row, column in zip(values, table.columns, strict=True):
        row[:] = column.to_numpy()
    return values


def read_with_loadtxt(path: Path) -> np.ndarray:
    from xopen import xopen

    with xopen(path, threads=1) as file:
        width = [file.readline() for _ in range(3)][2].count("\t") + 1
        return np.loadtxt(file, np.float32, None, "\t", usecols=range(2, width)).T


def read_with_polars(path: Path) -> np.ndarray:
    import polars as pl
    from xopen import xopen

    with xopen(path, "rb", threads=1) as file:
        names = [file.readline() for _ in range(3)][2].decode().rstrip().split("\t")
        schema = dict.fromkeys(names[:2], pl.String) | dict.fromkeys(names[2:], pl.Float32)
        frame = pl.read_csv(
            file.read(), has_header=False, separator="\t", schema=schema, quote_char=None
        )
    return frame.drop(names[:2]).to_numpy().T


def reading(reader, inputs: Inputs, run: Run) -> np.ndarray:
    path = inputs.path("matrix.gct.gz")
    with run:
        values = reader(path)
    return values[::500]


def inflating(inputs: Inputs, run: Run) -> None:
    from isal import igzip

    path = inputs.path("matrix.gct.gz")
    with run, igzip.open(path) as file:
        while file.read(2**20):
            pass


def file_to_accuracy(reader, inputs: Inputs, run: Run) -> float:
    path, tissues = inputs.path("matrix.gct.gz"), inputs.tissues()
    with run:
        return _chain(reader(path), tissues)


def matrix_to_accuracy(inputs: Inputs, run: Run) -> float:
    values, tissues = inputs.array("matrix"), inputs.tissues()
    _chain(values[:2000, :1500].copy(), tissues[:2000] < "C")  # imports and compiles
    with run:
        return _chain(values, tissues)


def _chain(values: np.ndarray, tissues: np.ndarray) -> float:
    """The gtex recipe, in place where it can be. Its kNN is one float32 product, which is several
    times quicker than scikit-learn's and not exact.
    """
    import qnorm
    from scipy.stats import mode
    from sklearn.model_selection import train_test_split

    values += 1
    np.log(values, out=values)  # NumPy's log has vector code for more processors than its log2
    values *= 1 / np.log(2).item()
    rows, codes = np.arange(len(values)), np.unique(tissues, return_inverse=True)[1]
    train, test = train_test_split(rows, test_size=0.3, stratify=tissues, random_state=0)
    in_train = np.isin(rows, train).astype(values.dtype)
    values = values.compress(in_train @ values > 500, axis=1)
    a, b = values[train], values[test]
    target = np.sort(a).mean(0)
    a, b = (
        qnorm.quantile_normalize(x, axis=0, target=target, ncpus=os.cpu_count()) for x in (a, b)
    )
    mean, variance = a.mean(0), a.var(0)
    a, b = (x.compress(variance > 1, axis=1) for x in (a, b))
    for x in (a, b):
        x -= mean[variance > 1]
        x /= np.sqrt(variance[variance > 1])
    nearest = (np.einsum("ij,ij->i", a, a) - 2 * (b @ a.T)).argpartition(3)[:, :3]
    return float(np.mean(mode(codes[train][nearest], axis=1).mode == codes[test]))


def quantiles(cores: int, inputs: Inputs, run: Run) -> np.ndarray | None:
    import qnorm

    values = inputs.array("filtered")
    qnorm.quantile_normalize(values[:9], axis=0)
    with run:
        result = qnorm.quantile_normalize(values, axis=0, ncpus=cores or os.cpu_count())
    return None if inputs.variant == "missing" else result[:3]  # it takes NaN for a large value


def pca(solver: str, inputs: Inputs, run: Run) -> None:
    from sklearn.decomposition import PCA

    values = inputs.array("filtered")
    with run:
        model = PCA(50, svd_solver=solver, copy=False, random_state=0).fit(values)
    run.notes["error"] = pca_error(inputs, model.explained_variance_)


def pca_error(inputs: Inputs, variances: np.ndarray) -> float:
    """The largest relative error, against the eigenvalues of the float64 Gram matrix."""
    exact = inputs.path("filtered.npy").with_suffix(".variances.npy")
    if not exact.exists():
        from scipy.linalg import eigvalsh

        values = np.load(inputs.path("filtered.npy")).astype(np.float64)
        values -= values.mean(0)
        gram = values @ values.T if len(values) < values.shape[1] else values.T @ values
        top = eigvalsh(gram, subset_by_index=[len(gram) - 50, len(gram) - 1])
        np.save(exact, top[::-1] / (len(values) - 1))
    return float(np.abs(variances / np.load(exact) - 1).max())


def neighbour_case(inputs: Inputs, noise: bool) -> list[np.ndarray]:
    sides = [inputs.array("train"), inputs.array("test")]
    for seed, side in enumerate(sides if noise else []):
        np.random.default_rng(seed).standard_normal(dtype=side.dtype, out=side)
    return sides


def faiss_neighbours(noise: bool, inputs: Inputs, run: Run) -> np.ndarray:
    import faiss

    train, test = neighbour_case(inputs, noise)
    with run:
        return np.sqrt(faiss.knn(test, train, 3)[0])


def scikit_learn_neighbours(inputs: Inputs, run: Run) -> np.ndarray:
    from sklearn.neighbors import NearestNeighbors

    train, test = neighbour_case(inputs, False)
    with run:
        return NearestNeighbors(n_neighbors=3, algorithm="brute").fit(train).kneighbors(test)[0]


def welch(inputs: Inputs, run: Run) -> np.ndarray:
    from scipy.stats import ttest_ind

    values, case = inputs.array("logged"), inputs.tissues() < "C"
    gaps = "omit" if inputs.variant == "missing" else "propagate"
    a, b = values[case], values[~case]
    with run:
        statistic = ttest_ind(a, b, equal_var=False, nan_policy=gaps).statistic
    return statistic[np.nanmean(values, 0) > 1]


def correlation(inputs: Inputs, run: Run) -> np.ndarray | None:
    values = inputs.array("variable")
    with run:
        r = np.corrcoef(values, rowvar=False, dtype=np.float32)
    if inputs.variant == "missing":  # every r is NaN
        return None
    return np.sum([not (np.abs(r[gene, :gene]) > 0.8).any() for gene in range(len(r))])


def tmm(inputs: Inputs, run: Run) -> np.ndarray:
    from rnanorm import TMM

    counts = inputs.array("counts")[:TMM_SAMPLES]
    with run:
        return TMM().fit_transform(counts)[:3]


def small(search: bool, kind: str, inputs: Inputs, run: Run) -> float:
    from sklearn import feature_selection, neighbors, preprocessing

    steps = [
        preprocessing.FunctionTransformer(lambda x: np.log2(x + 1)),
        feature_selection.VarianceThreshold(0.5),
        preprocessing.StandardScaler(),
        neighbors.KNeighborsClassifier(3),
    ]
    return small_case(steps, search, kind, inputs, run)


def importing(module: str, inputs: Inputs, run: Run) -> None:
    run.command("python", "-c", f"import {module}")
