"""Linear models beside limma, which takes part if ``Rscript`` is on the path and can load it."""

import functools
import shutil
import subprocess
from pathlib import Path

import numpy as np

from benchmarks.inputs import Inputs
from benchmarks.processes import Run

#: Two classes, and measurements, which are the dearest kind of column for bigex.
SAMPLES, GENES, COLUMNS = 2000, 20_000, 18


@functools.cache
def has_limma() -> bool:
    command = ["Rscript", "-e", "library(edgeR)"]
    return (
        bool(shutil.which("Rscript"))
        and not subprocess.run(command, capture_output=True).returncode
    )


def case(inputs: Inputs, counts: bool) -> tuple[np.ndarray, np.ndarray]:
    """The best expressed genes of the first samples, and a design that starts with the classes."""
    values = np.load(inputs.path("counts.npy"), mmap_mode="r")[:SAMPLES]
    values = values.take(np.sort(np.argsort(-values[:200].sum(axis=0))[:GENES]), axis=1)
    is_case = inputs.tissues()[: len(values)] < "C"
    measurements = np.random.default_rng(inputs.seed).normal(size=(len(values), COLUMNS - 2))
    design = np.column_stack([np.ones(len(values)), is_case, measurements])
    return np.array(values if counts else np.log2(values + 1.0), np.float64), design


def ours(counts: bool, inputs: Inputs, run: Run) -> np.ndarray:
    import bigex as bx

    def test(values: np.ndarray, design: np.ndarray) -> np.ndarray:
        how = {"case": 1, "covariates": list(design.T[2:]), "min_count": 0}
        how["scale"] = None if counts else "log"  # or logged counts would be tested as counts
        return bx.differential_expression(values, design[:, 1], **how)["statistic"].to_numpy()

    values, design = case(inputs, counts)
    test(values[:100, :500].copy(), design[:100])
    with run:
        return test(values, design)


def limma(counts: bool, inputs: Inputs, run: Run) -> np.ndarray:
    values, design = case(inputs, counts)
    folder = inputs.output("limma").parent
    values.tofile(folder / "values")
    design.tofile(folder / "design")
    script, kind = Path(__file__).with_suffix(".R"), "voom" if counts else "trend"
    subprocess.run(["Rscript", script, folder, str(len(values)), kind], check=True)
    run.seconds, peak, *t = np.fromfile(folder / "result")
    run.peak = int(peak)
    return np.array(t)


def at_full_size(each: bool, inputs: Inputs, run: Run) -> None:
    """Every tissue against the rest, adjusted for donor, or the two largest with covariates."""
    import bigex as bx

    X, rng = inputs.open("counts.zarr"), np.random.default_rng(inputs.seed)
    how = {"covariates": "donor"}
    if not each:
        first, second = X["tissue"].to_series().value_counts().index[:2]
        covariates = {"age": rng.uniform(20, 70, len(X)), "batch": rng.integers(20, size=len(X))}
        how = {"case": first, "control": second, "covariates": covariates}
    with run:
        bx.differential_expression(X, "tissue", **how)
