"""Corrections, normalizers and summaries of a cohort, in RAM, beside their peers.

Each contender first does its work on a corner of the data, to import and load what it needs.
"""

import shutil
import subprocess
from collections.abc import Callable
from functools import partial as p
from typing import Any

import numpy as np

from benchmarks.inputs import Inputs
from benchmarks.processes import Run

SAMPLES, GENES, BATCHES = 2000, 20_000, 10
#: The part of each result that is compared.
CORNER = np.s_[::50, ::100]

IN_R = """
suppressPackageStartupMessages(library(edgeR))
folder <- commandArgs(TRUE)[1]
samples <- read.csv(file.path(folder, "samples.csv"))
values <- matrix(readBin(file.path(folder, "values"), "double", %d), ncol = nrow(samples))
took <- system.time(result <- {%s})
writeBin(as.vector(result), file.path(folder, "values"))
peak <- grep("VmHWM", readLines("/proc/self/status"), value = TRUE)
cat(took[["elapsed"]], gsub("[^0-9]", "", peak))
"""
REMOVE_BATCH_EFFECT = """with(samples, removeBatchEffect(
    values, factor(batch), covariates = age - mean(age), design = model.matrix(~status)))"""


def cohort(inputs: Inputs) -> Any:
    """Simulated log values in batches, with a little noise so that no gene is flat in any."""
    import xarray as xr

    small = Inputs(inputs.folder, SAMPLES, GENES, inputs.variant, inputs.seed)
    values, random = small.array("logged"), np.random.default_rng(inputs.seed)
    batch = random.integers(BATCHES, size=SAMPLES)
    for row, shift in zip(values, random.normal(0, 0.3, (BATCHES, GENES))[batch], strict=True):
        row += shift + random.normal(0, 0.05, GENES)
    samples = {
        "batch": batch,
        "tissue": small.tissues().astype(object),
        "status": random.choice(np.array(["case", "control"], object), SAMPLES),
        "age": random.uniform(20, 80, SAMPLES),
    }
    coords = {name: ("sample", column) for name, column in samples.items()}
    return xr.DataArray(values, coords, ("sample", "gene"))


def timed(work: Callable[[Any], Any], inputs: Inputs, run: Run) -> np.ndarray:
    X = cohort(inputs)
    for corner in (X[:400, :200].copy(), X[:, :3000].copy()):
        work(corner)
    with run:
        result = work(X)
    return np.asarray(result)[CORNER]


def unchecked(work: Callable[[Any], Any], inputs: Inputs, run: Run) -> None:
    timed(work, inputs, run)


def step(name: str, arguments: dict[str, Any], X: Any) -> Any:
    import bigex as bx

    return getattr(bx, name)(**arguments).fit_transform(X)


def aggregate(how: str, X: Any) -> Any:
    import bigex as bx

    return bx.aggregate(X, "tissue", how)


def neurocombat(keep: bool, X: Any) -> Any:
    from contextlib import redirect_stdout

    import pandas as pd
    from neuroCombat import neuroCombat

    samples = pd.DataFrame({name: X[name].values for name in ("batch", "status", "age")})
    kept = {"categorical_cols": ["status"], "continuous_cols": ["age"]} if keep else {}
    with redirect_stdout(None):
        return neuroCombat(X.values.T, samples, "batch", **kept)["data"].T


def in_r(code: str, X: Any, inputs: Inputs, run: Run) -> np.ndarray:
    """Run code on ``values`` and ``samples``. R times itself, so that reading does not count."""
    folder = inputs.output("limma").parent
    X.values.astype(float).tofile(folder / "values")
    X.coords.to_dataset().drop_dims("gene", errors="ignore").to_dataframe().to_csv(
        folder / "samples.csv"
    )
    (folder / "job.R").write_text(IN_R % (X.size, code))
    seconds, peak = subprocess.check_output(["Rscript", folder / "job.R", folder]).split()
    run.seconds, run.peak = float(seconds), int(peak) * 1024
    return np.fromfile(folder / "values")


def limma(inputs: Inputs, run: Run) -> np.ndarray:
    return in_r(REMOVE_BATCH_EFFECT, X := cohort(inputs), inputs, run).reshape(X.shape)[CORNER]


def bottleneck_and_scipy(X: Any) -> Any:
    import bottleneck
    from scipy.special import ndtri

    ranks = bottleneck.nanrankdata(X.values, axis=0)
    ranks /= np.count_nonzero(~np.isnan(X.values), axis=0) + 1
    return ndtri(ranks, out=ranks)


def group_by_group(library: str, function: str, X: Any) -> Any:
    summarize, tissues = getattr(__import__(library), function), X["tissue"].values
    names, codes = np.unique(tissues, return_inverse=True)
    return np.stack([summarize(X.values[codes == code], axis=0) for code in range(len(names))])


def with_flox(function: str, X: Any) -> Any:
    from flox import groupby_reduce

    codes = np.unique(X["tissue"].values, return_inverse=True)[1]
    return groupby_reduce(X.values.T, codes, func=function)[0].T


def _summary(how: str) -> dict[str, Any]:
    """NumPy gets the function that skips no NaN, which is its quicker one."""
    peers = {
        "NumPy": p(timed, p(group_by_group, "numpy", how)),
        "bottleneck": p(timed, p(group_by_group, "bottleneck", f"nan{how}")),
        "flox": p(timed, p(with_flox, how)),
    }
    return {"ours": {"bigex": p(timed, p(aggregate, how))}, "peers": peers}


def _combat(*keep: str) -> dict[str, Any]:
    return {
        "ours": {"bigex": p(timed, p(step, "ComBat", {"batch": "batch", "keep": keep}))},
        "peers": {"neuroCombat": p(timed, p(neurocombat, bool(keep)))},
        "tolerance": 1e-3,
    }


_REGRESSION = {"columns": ["batch", "age"], "keep": "status"}
#: The arguments of each ``Job``.
COHORT_JOBS = {
    "combat": _combat(),
    "combat-keep": _combat("status", "age"),
    "regress-out": {
        "ours": {"bigex": p(timed, p(step, "RegressOut", _REGRESSION))},
        "peers": {"limma": limma} if shutil.which("Rscript") else {},
    },
    "inverse-normal": {
        "ours": {"bigex": p(timed, p(step, "InverseNormal", {}))},
        "peers": {"bottleneck and SciPy": p(timed, bottleneck_and_scipy)},
    },
    "group-medians": _summary("median"),
    "group-means": _summary("mean"),
    "smooth-quantiles": {
        "ours": {"smooth": p(unchecked, p(step, "SmoothQuantileNormalizer", {"by": "tissue"}))},
        "peers": {"QuantileNormalizer": p(unchecked, p(step, "QuantileNormalizer", {}))},
    },
}
