"""PCA at the shapes that take other routes than ``PCA(50)`` of the filtered training set.

Each run notes the largest relative error of a variance, against the float64 Gram matrix's.
"""

from functools import partial as p
from typing import Any

import numpy as np

from benchmarks.inputs import Inputs
from benchmarks.processes import Run, fresh

MANY = 200


def matrix(name: str, inputs: Inputs) -> Any:
    """Half of the samples on the filtered genes, in RAM, or all logged genes, from the store."""
    import bigex as bx

    if name == "half":
        return np.array(np.load(inputs.path("filtered.npy"), "r")[: inputs.n_samples // 2 + 1])
    return bx.Log2().transform(inputs.open())


def timed(ours: bool, k: int, name: str, inputs: Inputs, run: Run) -> None:
    from sklearn.decomposition import PCA

    import bigex as bx

    bx.set_options(progress=False)
    model = bx.PCA(k) if ours else PCA(k, svd_solver="randomized", copy=False, random_state=0)
    X = matrix(name, inputs)
    model.fit(X[:400, :500].copy())
    with run:
        model.fit(X)
    exact = inputs.path("matrix.zarr").with_suffix(f".{name}-variances.npy")
    if not exact.exists():
        np.save(exact, fresh(exact_variances, name, inputs))
    run.notes["error"] = float(np.abs(model.explained_variance_ / np.load(exact)[:k] - 1).max())
    if ours and run.notes["error"] > 1e-5:
        raise RuntimeError(f"PCA is off by {run.notes['error']}")


def exact_variances(name: str, inputs: Inputs) -> np.ndarray:
    values = np.asarray(matrix(name, inputs), np.float64)
    values -= values.mean(0)
    gram = values @ values.T if len(values) < values.shape[1] else values.T @ values
    return np.linalg.eigvalsh(gram)[::-1] / (len(values) - 1)


#: The arguments of each ``Job``.
PCA_JOBS = {
    "pca-200": {
        "ours": {"bigex, ndarray": p(timed, True, MANY, "half")},
        "peers": {"scikit-learn, randomized": p(timed, False, MANY, "half")},
    },
    "pca-200-store": {
        "ours": {"PCA(200), all logged genes": p(timed, True, MANY, "all")},
        "peers": {"PCA(50), all logged genes": p(timed, True, 50, "all")},
    },
}
