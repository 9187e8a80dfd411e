"""Each statistic through each interface, beside its peer in RAM. Try it with ``--samples 12`` too.

A lazy result is written to a store. A command is timed whole, and the others after a first call
on a corner of the data.
"""

import os
import shlex
import shutil
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial as p
from typing import Any, NamedTuple

import numpy as np

from benchmarks import cohorts
from benchmarks.inputs import Inputs
from benchmarks.processes import Run, fresh, own_peak

ANNOTATIONS = ["status", "batch", "age"]
#: limma takes some 50 bytes a value, and so runs out of memory at the full size.
MOST_VALUES_IN_R = 250_000_000
_DESIGN = "design <- model.matrix(~ status + age, samples); "
_VOOM = (
    "y <- DGEList(values)[filterByExpr(values, group = samples$status), , keep.lib.sizes = FALSE];"
    "eBayes(lmFit(voom(calcNormFactors(y), design), design))$t"
)


class Feature(NamedTuple):
    """``call`` takes bigex, a matrix and its sample table, and ``reads`` names what it needs in the
    matrix itself, which an ndarray cannot give. ``peer`` is a function of a DataArray, or R code.
    """

    call: Callable[..., Any]
    command: str
    peer: Callable[[Any], Any] | str | None
    reads: tuple[str, ...] = ()
    store: str = "logs"


def _test(bx: Any, X: Any, table: Any) -> Any:
    labels, age = table["status"].to_numpy(), table["age"].to_numpy()
    return bx.differential_expression(X, labels, case="case", covariates=[age], groups="none")


def _step(name: str, *arguments: Any) -> Callable[..., Any]:
    return p(_fit_transform, name, arguments)


def _fit_transform(name: str, arguments: Any, bx: Any, X: Any, table: Any) -> Any:
    return getattr(bx, name)(*arguments).fit_transform(X)


def _medians(bx: Any, X: Any, table: Any) -> Any:
    return bx.aggregate(X, "batch", "median")


def _correlate(bx: Any, X: Any, table: Any) -> Any:
    genes = X.columns if hasattr(X, "columns") else X["gene"].to_numpy()
    return bx.correlate(X, genes[:10]).compute()


def _fit(bx: Any, X: Any, table: Any) -> Any:
    from sklearn.pipeline import make_pipeline

    steps = bx.VarianceFilter(top=2000), bx.StandardScaler(), bx.LinearClassifier()
    return make_pipeline(*steps).fit(X, table["batch"].to_numpy())


def _qc(bx: Any, X: Any, table: Any) -> Any:
    return bx.qc(X)


def _group_medians(X: Any) -> Any:
    return cohorts.group_by_group("bottleneck", "nanmedian", X.assign_coords(tissue=X["batch"]))


def _correlations(X: Any) -> Any:
    unit = X.values - X.values.mean(0)
    unit /= np.sqrt(np.einsum("ij,ij->j", unit, unit))
    return unit[:, :10].T @ unit


def _logistic(X: Any) -> Any:
    from sklearn.linear_model import LogisticRegression
    from sklearn.preprocessing import StandardScaler

    features = StandardScaler().fit_transform(X.values[:, np.argsort(-X.values.var(0))[:2000]])
    return LogisticRegression(max_iter=10_000).fit(features, X["batch"].values)


_COMPARE = "compare IN --by status --case case --covariates age --groups none --out OUT.tsv"
_TRANSFORM = "transform IN OUT.zarr --recipe "
FEATURES = {
    "voom": Feature(_test, _COMPARE, _DESIGN + _VOOM, store="counts"),
    "limma": Feature(_test, _COMPARE, _DESIGN + "eBayes(lmFit(values, design), trend = TRUE)$t"),
    "combat": Feature(
        _step("ComBat", "batch"),
        _TRANSFORM + "none --batch batch",
        p(cohorts.neurocombat, False),
        ("batch",),
    ),
    "regress-out": Feature(
        _step("RegressOut", ["batch", "age"]),
        _TRANSFORM + """'{name = "RegressOut", columns = ["batch", "age"]}'""",
        "removeBatchEffect(values, samples$batch, covariates = samples$age)",
        ("batch", "age"),
    ),
    "inverse-normal": Feature(
        _step("InverseNormal"),
        _TRANSFORM + """'{name = "InverseNormal"}'""",
        cohorts.bottleneck_and_scipy,
    ),
    "smooth-quantiles": Feature(
        _step("SmoothQuantileNormalizer", "batch"),
        _TRANSFORM + """'{name = "SmoothQuantileNormalizer", by = "batch"}'""",
        None,
        ("batch",),
    ),
    "medians": Feature(
        _medians, "aggregate IN OUT.zarr --by batch --how median", _group_medians, ("batch",)
    ),
    "correlate": Feature(_correlate, "", _correlations, ("gene",)),
    "classifier": Feature(
        _fit, "classify IN --label batch --groups none --no-report --out OUT", _logistic
    ),
    "qc": Feature(_qc, "qc IN --out OUT", None, store="counts"),
}


def store(name: str, inputs: Inputs) -> Any:
    """Counts, or logs with a little noise, of the cohort's genes in three batches."""
    path = inputs.path("counts.zarr").with_suffix(f".annotated-{name}.zarr")
    if not path.exists():
        fresh(_write, name, inputs, path)
    return path


def _write(name: str, inputs: Inputs, path: Any) -> None:
    import dask.array as da

    import bigex as bx

    X, n = inputs.open("counts.zarr").reset_coords(drop=True), np.arange(inputs.n_samples)
    if name == "logs":
        noise = da.random.default_rng(0).random(X.shape, np.float32, chunks=X.chunks)
        X = bx.Log2().transform(bx.CPM().transform(X)) + noise / 10
    columns = np.where(n % 2, "case", "control"), np.array([*"abc"])[n % 3], 20.5 + n * 7 % 50
    coords = {name: ("sample", own) for name, own in zip(ANNOTATIONS, columns, strict=True)}
    bx.write(X.assign_coords(coords), path)


def through(interface: str, feature: Feature, inputs: Inputs, run: Run) -> None:
    import bigex as bx
    from bigex.engine.clients import start_local

    path = store(feature.store, inputs)
    with ExitStack() as stack:
        bx.set_options(progress=False, memory="1GiB" if interface in ("store", "cluster") else None)
        if interface == "cluster":
            client = stack.enter_context(start_local(2))
            stack.callback(_note_workers, client, client.run(os.getpid), run)
        X = bx.open(path)
        for part, clock in (X[:60, :700], Run()), (X, run):
            table = part.coords.to_dataset()[ANNOTATIONS].to_dataframe()
            if interface == "ndarray":
                part = part.to_numpy()
            elif interface == "DataFrame":
                part = part.to_pandas().join(table[table.columns.intersection(feature.reads)])
            out = inputs.output("result.zarr")
            with clock:
                if getattr(result := feature.call(bx, part, table), "chunks", None):
                    bx.write(result, out)


def _note_workers(client: Any, before: dict[str, int], run: Run) -> None:
    run.notes["worker peak MiB"] = max(client.run(own_peak).values()) / 2**20
    if client.run(os.getpid) != before:
        raise RuntimeError("A worker was restarted")


def from_the_shell(feature: Feature, inputs: Inputs, run: Run) -> None:
    out, words = inputs.output("result"), shlex.split(feature.command)
    if words[-1].startswith("{"):
        out.with_suffix(".toml").write_text(f"steps = [{words[-1]}]")
        words[-1] = "OUT.toml"
    places = {"IN": str(store(feature.store, inputs))}
    words = [places.get(word, word.replace("OUT", str(out))) for word in words]
    run.command("bigex", *words, "--memory", "1GiB", "--quiet")


def peer(feature: Feature, inputs: Inputs, run: Run) -> None:
    import bigex as bx

    if isinstance(feature.peer, str) and inputs.n_samples * inputs.n_genes > MOST_VALUES_IN_R:
        run.notes["not run, since its values are more than"] = MOST_VALUES_IN_R
        return
    X = bx.open(store(feature.store, inputs)).compute()
    if isinstance(feature.peer, str):
        cohorts.in_r(feature.peer, X, inputs, run)
        return
    feature.peer(X[:60, :700].copy())
    with run:
        feature.peer(X)


def _job(feature: Feature) -> dict[str, Any]:
    ways = ["ndarray"] * (not feature.reads) + ["DataFrame", "store", "cluster"]
    ours = {way: p(through, way, feature) for way in ways}
    ours |= {"shell": p(from_the_shell, feature)} if feature.command else {}
    can_run = shutil.which("Rscript") if isinstance(feature.peer, str) else feature.peer
    return {"ours": ours, "peers": {"peer, in RAM": p(peer, feature)} if can_run else {}}


#: The arguments of each ``Job``.
INTERFACE_JOBS = {f"interfaces-{name}": _job(feature) for name, feature in FEATURES.items()}
