"""Simulated cohorts of counts with sex genes, and the faults that can be planted in any counts."""

import numpy as np
import xarray as xr

#: The usual counts per million in a woman and in a man.
MARKERS = {
    "XIST": (250, 0.3),
    "RPS4Y1": (0.2, 200),
    "DDX3Y": (0.1, 70),
    "KDM5D": (0.1, 50),
    "EIF1AY": (0.02, 12),
    "MT-CO1": (9000, 9000),
}
FAULTS = ["degraded", "shallow", "copied", "rescaled", "resequenced", "swapped", "wrong sex"]


def cohort(n, seed=0, *, n_genes=1500, n_classes=2, variation=0.3, males=0.5, batch=0.0):
    """Negative binomial counts with shared factors, in samples whose own noise differs by a fifth.

    ``batch`` is the standard deviation in log2 of what the annotation ``batch`` does to each gene.
    """
    rng = np.random.default_rng(seed)
    classes, batches = rng.permutation(n) % n_classes, rng.permutation(n) % 2
    is_male = rng.permutation(n) < males * n
    shifts = rng.normal(0, 1.5, (n_classes, n_genes)) * (rng.random((n_classes, n_genes)) < 0.2)
    noise = rng.standard_normal((n, n_genes), np.float32) * rng.lognormal(0, 0.1, (n, 1))
    noise += rng.normal(size=(n, 8)) @ rng.normal(0, 0.2, (8, n_genes))
    logs = rng.normal(0, 2.2, n_genes) + shifts[classes] + noise * variation / np.log(2)
    logs += batches[:, None] * rng.normal(0, batch, n_genes)
    shares = 2**logs / (2**logs).sum(1, keepdims=True) * n_genes / 15_000
    markers = np.array(list(MARKERS.values())).T[is_male.astype(int)] / 1e6
    shares[:, : len(MARKERS)] = markers * rng.lognormal(0, variation, markers.shape)
    counts = rng.poisson(shares * rng.lognormal(np.log(25e6), 0.25, (n, 1)))
    coords = {
        "sample": [f"s{row}" for row in range(n)],
        "gene": [*MARKERS, *(f"G{gene}" for gene in range(len(MARKERS), n_genes))],
        "group": ("sample", np.array([f"class {code}" for code in classes], object)),
        "batch": ("sample", np.array(["first", "second"], object)[batches]),
        "gender": ("sample", np.where(is_male, "M", "F").astype(object)),
    }
    return xr.DataArray(counts.astype(np.float32), coords, ("sample", "gene"))


def plant(X, fault, row, rng, by="group", sex="gender"):
    """Spoil a sample in place. A repeat is of the sample before it, whose labels it takes."""
    values = X.values
    if fault == "degraded":  # each gene decays at a rate of its own
        kept = np.minimum(2 ** rng.normal(-1.2, 1.2, X.shape[1]), 1)
        values[row] = rng.binomial(values[row].astype(int), kept)
    elif fault == "shallow":
        values[row] = rng.binomial(values[row].astype(int), 1 / 20)
    elif fault in ("swapped", "wrong sex"):
        labels = X[by if fault == "swapped" else sex].values
        labels[row] = rng.choice(labels[labels != labels[row]])
    else:
        for name in filter(X.coords.__contains__, (by, sex)):
            X[name].values[row] = X[name].values[row - 1]
        values[row] = np.round(values[row - 1] * (1.37 if fault == "rescaled" else 1))
        if fault == "resequenced":  # reads dealt at random to two runs
            values[row] = rng.binomial(values[row].astype(int), 0.45)
            values[row - 1] -= values[row]


def is_found(table, fault, row):
    found = table.iloc[row]
    if fault == "swapped":
        return isinstance(found["looks_like"], str)
    if fault == "wrong sex":
        return bool(table["sex_mismatch"].fillna(False).iloc[row])
    if fault in ("degraded", "shallow"):
        return bool(found["outlier"])
    return found["duplicate_of"] == table.index[row - 1]
