"""bigex, through each interface. Work from a store has a budget of 1 GiB.

A contender takes the inputs and a ``Run``, and returns a small answer to compare. Where its peer
is timed warm, it first does the same work on a corner of the data, to import and load kernels.
"""

import json
import operator
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

import bigex as bx
from benchmarks import peers
from benchmarks.inputs import Inputs, split
from benchmarks.processes import Run, own_peak
from benchmarks.small import small_case


def converting(name: str, inputs: Inputs, run: Run) -> np.ndarray:
    source, store = inputs.path(name), inputs.output("matrix.zarr")
    way = ["--samples-in", "rows"] if name.startswith("rows") else []
    run.command("bigex", "convert", source, store, *way, "--memory", "512MiB", "--quiet")
    return bx.open(store)[::500].values


def exporting(inputs: Inputs, run: Run) -> None:
    store, file = inputs.path("matrix.zarr"), inputs.output("matrix.tsv")
    run.command("bigex", "convert", store, file, "--memory", "1GiB", "--quiet")


def file_to_accuracy(inputs: Inputs, run: Run) -> float:
    source, samples = inputs.path("matrix.gct.gz"), str(inputs.path("samples.tsv"))
    return _classify(source, inputs.output("results"), run, "--samples", samples, "--no-report")


def first_command(command: str, cold: bool, inputs: Inputs, run: Run) -> None:
    """On a small file of counts. ``cold`` starts with no compiled kernel, as after installing."""
    small, out = replace(inputs, n_samples=24, n_genes=20_000), inputs.output("out")
    words = {
        "convert": [out],
        "classify": ["--label", "tissue", "--groups", "none", "--out", out],
        "compare": ["--by", "tissue", "--groups", "none", "--out", out.with_suffix(".tsv")],
        "qc": ["--out", out],
    }[command]
    words = [small.path("counts.gct.gz"), *words, "--samples", small.path("samples.tsv")]
    for clock in [run] if cold else [Run(), run]:
        cache = {"NUMBA_CACHE_DIR": str(out.with_name("kernels"))}
        clock.command("bigex", command, *words, "--overwrite", "--quiet", **cache)


def classifying(options: list[str], inputs: Inputs, run: Run) -> float:
    return _classify(inputs.path("matrix.zarr"), inputs.output("results"), run, *options)


def checking(inputs: Inputs, run: Run) -> None:
    words = "--by", "tissue", "--out", inputs.output("qc"), "--memory", "1GiB", "--quiet"
    run.command("bigex", "qc", inputs.path("matrix.zarr"), *words)


def classifying_uncached(inputs: Inputs, run: Run) -> float:
    store = inputs.path("matrix.zarr")
    os.sync()
    for path in filter(Path.is_file, store.rglob("*")):
        with path.open() as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    return classifying(["--no-report"], inputs, run)


def _classify(store: Any, out: Any, run: Run, *options: str) -> float:
    words = "--label", "tissue", "--recipe", "gtex", "--memory", "1GiB", "--quiet", *options
    run.command("bigex", "classify", store, "--out", out, *words)
    return json.loads((out / "metrics.json").read_text())["accuracy"]


def gtex(least_sum: float = 500, pca: bool = False) -> Any:
    from sklearn.pipeline import make_pipeline

    steps = [bx.Log2(), bx.SumFilter(least_sum), bx.QuantileNormalizer(), bx.VarianceFilter(1)]
    return make_pipeline(
        *steps, bx.StandardScaler(), *[bx.PCA(50)] * pca, bx.KNeighborsClassifier(3)
    )


def _warm_up(X: Any, pca: bool) -> None:
    corner = X[:1200, :2500]
    gtex(10, pca).fit(corner, corner["tissue"]).predict(corner)


def store_to_accuracy(pca: bool, inputs: Inputs, run: Run) -> float:
    _warm_up(inputs.open(), pca)
    with run:
        train, test = split(inputs.open())
        return gtex(pca=pca).fit(train, train["tissue"]).score(test, test["tissue"])


def on_cluster(workers: int, inputs: Inputs, run: Run) -> float:
    from bigex.engine.clients import start_local

    inputs.open()
    with bx.set_options(threads=1), start_local(workers) as client, bx.set_options(threads=None):
        before = client.run(os.getpid)
        accuracy = store_to_accuracy(True, inputs, run)
        run.notes["worker peak MiB"] = max(client.run(own_peak).values()) / 2**20
        run.notes["restarts"] = len(set(before.values()) - set(client.run(os.getpid).values()))
    return accuracy


def by_stage(inputs: Inputs, run: Run) -> None:
    """The gtex recipe with PCA, with the seconds of each stage. It keeps the same share of genes
    whatever the number of samples.
    """
    from bigex.engine.staging import stage

    X = inputs.open()
    _warm_up(X, True)
    train, test = split(X)
    *steps, classifier = gtex(500 * len(X) / 8555, pca=True)
    data = train
    for step in steps:
        before = run.seconds
        with run:
            data = step.fit_transform(data)
        run.notes[type(step).__name__] = run.seconds - before
    before = run.seconds
    with run:
        for step in steps:
            test = step.transform(test)
        data, test = (side.copy(data=stage(side.data).matrix) for side in (data, test))
    run.notes["scores"], before = run.seconds - before, run.seconds
    with run:
        run.notes["accuracy"] = classifier.fit(data, "tissue").score(test, "tissue")
    run.notes["kNN"] = run.seconds - before


def quantiles(frame: bool, inputs: Inputs, run: Run) -> np.ndarray:
    import pandas as pd

    values = inputs.array("filtered")
    X = pd.DataFrame(values) if frame else values
    expected = bx.QuantileNormalizer(ties="mean").fit_transform(values)[:3].copy()
    with run:
        bx.QuantileNormalizer().fit_transform(X)
    return expected  # qnorm has only this rule for ties


def pca(from_store: bool, inputs: Inputs, run: Run) -> None:
    X = inputs.open("filtered.zarr") if from_store else inputs.array("filtered")
    bx.PCA(50).fit(X[:400, :500])
    with run:
        model = bx.PCA(50).fit(X)
    run.notes["error"] = peers.pca_error(inputs, model.explained_variance_)
    if run.notes["error"] > 1e-5:
        raise RuntimeError(f"PCA is off by {run.notes['error']}")


def neighbours(source: str, inputs: Inputs, run: Run) -> np.ndarray:
    if source == "store":
        train, test = split(bx.Log2().transform(inputs.open()))
    else:
        train, test = peers.neighbour_case(inputs, source == "noise")
    np.asarray(bx.NearestNeighbors(3).fit(train[:900, :2000]).kneighbors(test[:99, :2000])[0])
    with run:
        return np.asarray(bx.NearestNeighbors(3).fit(train).kneighbors(test)[0])


def welch(inputs: Inputs, run: Run) -> np.ndarray:
    values, case = inputs.array("logged"), inputs.tissues() < "C"
    how = {"case": True, "control": False, "method": "welch", "scale": "log"}
    bx.differential_expression(values[::40, :50], case[::40], **how)
    with run:
        table = bx.differential_expression(values, case, **how)
    return table["statistic"].sort_index().to_numpy()[np.nanmean(values, 0) > 1]


def each_tissue(method: str, inputs: Inputs, run: Run) -> None:
    X = bx.Log2().transform(inputs.open())
    with run:
        bx.differential_expression(X, "tissue", method=method, scale="log")


def correlation(inputs: Inputs, run: Run) -> int:
    X = inputs.open("variable.zarr")
    bx.CorrelationFilter(0.8).fit(X[:99, :99])
    with run:
        return bx.CorrelationFilter(0.8).fit(X).get_support().sum()


def tmm(inputs: Inputs, run: Run) -> np.ndarray:
    counts = inputs.array("counts")[: peers.TMM_SAMPLES]
    bx.TMM().fit_transform(counts[:9])
    with run:
        return bx.TMM().fit_transform(counts)[:3]


def one_step(name: str, arguments: tuple, store: str, inputs: Inputs, run: Run) -> None:
    """Fit a step on a whole store, and compute all of its output."""
    from bigex.engine.reductions import reduce
    from bigex.kernels.reductions import Reduction

    X, step = inputs.open(store), getattr(bx, name)(*arguments)
    X = X + 1 if name == "FoldChangeFilter" else X
    with run:
        reduce(Reduction(len, operator.add, 0), step.fit_transform(X, X["tissue"]).data)


def incremental(inputs: Inputs, run: Run) -> None:
    from sklearn.linear_model import SGDClassifier

    train, test = split(bx.Log2().transform(inputs.open()))
    model = bx.Blockwise(SGDClassifier(random_state=0), incremental=True)
    with run:
        run.notes["accuracy"] = model.fit(train, train["family"]).score(test, test["family"])


def small(search: bool, kind: str, inputs: Inputs, run: Run) -> float:
    steps = [bx.Log2(), bx.VarianceFilter(0.5), bx.StandardScaler(), bx.KNeighborsClassifier(3)]
    return small_case(steps, search, kind, inputs, run)


def asking(command: str, inputs: Inputs, run: Run) -> None:
    run.command("bigex", command, *[inputs.path("matrix.zarr")] * (command == "info"))
