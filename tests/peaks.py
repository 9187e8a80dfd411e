"""Work on a simulated store that is larger than the budget, and the peak memory that it takes.

``measure`` runs in a process of its own. It reads ``VmHWM``, which it resets before each case.
"""

import gc
import os
import re
import shutil
import time
from contextlib import chdir, redirect_stdout
from io import StringIO
from pathlib import Path

import dask
import numpy as np
import pandas as pd
import xarray as xr
from registered import annotated, every_step
from sklearn.base import is_regressor
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

import bigex as bx
from bigex.cli import main
from bigex.engine.bands import collect, map_bands
from bigex.engine.budget import MiB
from bigex.engine.graphs import from_bands

#: The full size is GTEx's, and is a benchmark.
IS_FULL = os.environ.get("BIGEX_PEAKS") == "full"
BUDGET, SHAPE = (1024 * MiB, (8555, 56_238)) if IS_FULL else (720 * MiB, (9600, 20_000))
STORE = "../cohort.zarr"
#: A linear model takes the square of the shorter side, so it gets as many values in a longer shape.
LONG_SHAPE = SHAPE if IS_FULL else (SHAPE[0] * 10, SHAPE[1] // 10)


def write_cohort(path, shape):
    """Counts of a few simulated samples, repeated at other depths, which is quicker to make."""
    few = bx.simulate(480, shape[1], random_state=0, counts=True).compute()
    rows, height = np.arange(shape[0]) % len(few), 120 * SHAPE[1] // shape[1]
    depths = 1 + np.arange(shape[0], dtype="f4")[:, None] // len(few)
    bands = [slice(at, at + height) for at in range(0, shape[0], height)]
    loaders = [lambda own=own: few.values[rows[own]] * depths[own] + 1 for own in bands]
    values = from_bands(loaders, [len(rows[own]) for own in bands], shape[1], "f4")
    X = few.chunk().isel(sample=rows).copy(data=values)
    bx.write(annotated(X.assign_coords(sample=[f"s{row}" for row in range(len(X))])), path)


def write_stores(folder):
    write_cohort(Path(folder, "cohort.zarr"), SHAPE)
    write_cohort(Path(folder, "long.zarr"), LONG_SHAPE)
    write_annotated(folder)


def measure(kind, name, folder):
    """The peak in bytes, and the seconds."""
    (work := Path(folder, "work")).mkdir()
    try:
        with chdir(work), bx.set_options(memory=BUDGET, progress=False):
            gc.collect()
            Path("/proc/self/clear_refs").write_text("5")
            started = time.perf_counter()
            KINDS[kind](name)
            peak = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
            return int(peak[1]) * 1024, time.perf_counter() - started
    finally:
        shutil.rmtree(work)


def drain(X):
    """Compute every band, and keep a column of it."""
    assert len(collect(map_bands(lambda band: band[:, :1].copy(), X.data, width=1))) == len(X)


def logged():
    return bx.Log2().transform(bx.open(STORE))


def neighbours():
    return bx.KNeighborsClassifier(3).fit(bx.open(STORE), "tissue")


def scores():
    return bx.PCA(2).fit(logged()[::20])


def shell(words):
    with redirect_stdout(StringIO()):
        main([*words.split()], standalone_mode=False)


def run_step(name):
    [step] = [s for s in every_step(threshold=0) if type(s).__name__ == name]
    X = bx.open("../long.zarr" if name.startswith("Linear") else STORE)
    if "incremental" in step.get_params():
        step.set_params(incremental=True)
    if hasattr(step, "transform"):
        drain(step.fit_transform(X, X["family"]))
    elif hasattr(step, "predict"):
        step.fit(X, X["age" if is_regressor(step) else "family"]).predict(X[::40])
    else:
        drain(step.fit(X).kneighbors(X[::40])[0])


def save_and_load(model):
    bx.save_model(model, "model")
    del model
    return bx.load_model("model")


def predict_from_the_shell():
    steps = make_pipeline(bx.Log2(), bx.VarianceFilter(top=200), bx.KNeighborsClassifier(3))
    bx.save_model(steps.fit(bx.open(STORE)[:500], "tissue"), "model")
    shell(f"predict model {STORE} --out out.tsv --memory {BUDGET}")


def searched():
    from sklearn.model_selection import GridSearchCV

    model = make_pipeline(bx.VarianceFilter(top=50), bx.KNeighborsClassifier(1))
    search = GridSearchCV(model, {"variancefilter__top": [20, 50]}, cv=2, refit=False)
    return search.fit(X := bx.open(STORE), X["family"])


def batches(n):
    return logged().assign_coords(batch=("sample", np.arange(SHAPE[0]) % n))


def annotate_from_the_shell():
    """A copy is annotated, since the other cases share the store. Its chunks are links."""
    shutil.copytree(STORE, "x.zarr", copy_function=os.link)
    bx.open(STORE)["age"].to_series().rename("years").to_csv("ages.csv")
    shell("annotate x.zarr --samples ages.csv")


def halves():
    X = bx.open(STORE)
    return [X[: len(X) // 2, 100:], X[len(X) // 2 :, :100:-1]]


def linear():
    steps = bx.Log2(), bx.VarianceFilter(top=200), bx.StandardScaler(), bx.LinearClassifier()
    return make_pipeline(*steps).fit(bx.open(STORE)[:500], "family")


def probabilities():
    return (X := bx.open(STORE)[:500])["family"], linear().predict_proba(X)


FUNCTIONS = {
    "aggregate": lambda: drain(bx.aggregate(batches(500), "batch", "median")),
    "align": lambda: drain(bx.align(bx.open(STORE), bx.Log2().fit(bx.open(STORE)[:, ::-1]))),
    "annotate": annotate_from_the_shell,
    "concat": lambda: bx.write(bx.concat(halves(), join="outer"), "x.zarr"),
    "correlate": lambda: drain(bx.correlate(X := logged(), X["gene"][:5])),
    "convert": lambda: (bx.convert(STORE, "x.h5ad"), bx.convert("x.h5ad", "x.zarr")),
    "differential_expression": lambda: bx.differential_expression(logged(), "family", scale="log"),
    "load_model": lambda: save_and_load(neighbours()).predict(bx.open(STORE)[:9]),
    "open": lambda: drain(bx.open(STORE)[::-1]),
    "predict": lambda: bx.predict(linear(), bx.open(STORE), recenter=True),
    "qc": lambda: bx.qc(batches(3000), "batch"),
    "save_model": lambda: bx.save_model(neighbours(), "model"),
    "set_options": lambda: drain(logged()),
    "simulate": lambda: bx.SumFilter(0).fit(bx.simulate(*SHAPE)[:: 1 if IS_FULL else 4000]),
    "to_anndata": lambda: bx.to_anndata(bx.open(STORE)),
    "train_test_split": lambda: [*map(drain, bx.train_test_split(logged(), stratify="tissue"))],
    "write": lambda: bx.write(bx.open(STORE), "x.gct"),
    "plot.calibration": lambda: bx.plot.calibration(*probabilities()),
    "plot.class_accuracy": lambda: bx.plot.class_accuracy(*[bx.open(STORE)["family"]] * 2),
    "plot.confusion": lambda: bx.plot.confusion(*[bx.open(STORE)["family"]] * 2),
    "plot.density": lambda: bx.plot.density(bx.open(STORE), logged()),
    "plot.gene": lambda: bx.plot.gene(X := bx.open(STORE), X["gene"].values[0], "family"),
    "plot.heatmap": lambda: bx.plot.heatmap(bx.open(STORE), by="family"),
    "plot.pca": lambda: bx.plot.pca(logged(), scores(), color="family"),
    "plot.qc": lambda: bx.plot.qc(bx.open(STORE)[:: 1 if IS_FULL else 8], "family"),
    "plot.regression": lambda: bx.plot.regression(*[bx.open(STORE)["age"]] * 2),
    "plot.roc": lambda: bx.plot.roc(*probabilities()),
    "plot.scree": lambda: bx.plot.scree(scores()),
    "plot.search": lambda: bx.plot.search(searched()),
    "plot.volcano": lambda: bx.plot.volcano(
        bx.differential_expression(logged()[::11], "sex", case="F", control="M", scale="log")
    ),
}
COMMANDS = {
    "aggregate": f"aggregate {STORE} out.tsv --by tissue --how sum --where sex=F --memory {BUDGET}",
    "annotate": annotate_from_the_shell,
    "classify": f"classify {STORE} --label tissue --out out --memory {BUDGET}",
    "compare": f"compare {STORE} --by sex --out out.tsv --memory {BUDGET}",
    "convert": f"convert {STORE} out.zarr --memory {BUDGET}",
    "demo": f"demo --memory {BUDGET}",
    "info": f"info {STORE}",
    "predict": predict_from_the_shell,
    "qc": f"qc {STORE} --by tissue --out out --memory {BUDGET}",
    "transform": f"transform {STORE} out.zarr --recipe rnaseq --memory {BUDGET}",
    "verify": f"verify {STORE}",
}


def tall(n_samples, n_classes, n_genes=20):
    """A store of noise with many samples, in many classes."""
    values = dask.array.random.default_rng(0).random((n_samples, n_genes), "float32")
    labels = np.array([f"class {code}" for code in range(n_classes)], object)
    coords = {"label": ("sample", labels[np.arange(n_samples) % n_classes])}
    bx.write(xr.DataArray(values, coords, ("sample", "gene")), "tall.zarr")
    return bx.open("tall.zarr")


def refused_probabilities():
    X = tall(240_000, 1200)
    model = bx.KNeighborsClassifier(3).fit(X[:6000], "label")
    try:
        model.predict_proba(X)
    except bx.BigexError as error:
        assert "too small" in str(error)  # noqa: PT017
    else:
        raise AssertionError("2.3 GB of probabilities were not refused")


def many_classes_in_blocks():
    X = tall(150_000, 1200, 20 if IS_FULL else 2)
    bx.Blockwise(GaussianNB()).fit(X[:6000], "label").predict(X if IS_FULL else X[:50_000])


def many_groups():
    X = tall(240_000, 1200, 2)
    bx.train_test_split(X, stratify="label", groups=np.arange(len(X)) // 3, random_state=0)


def shuffled(scheduler="threads"):
    with dask.config.set(scheduler=scheduler):
        bx.StandardScaler().fit(logged()[np.random.default_rng(0).permutation(SHAPE[0])])


def many_classes_from_the_shell():
    tall(30_000, 3000)
    shell(f"classify tall.zarr --label label --recipe none --out out --memory {BUDGET}")


def joined_stores():
    X = bx.open(STORE)
    scaled = bx.StandardScaler().fit_transform(X)
    parts = [
        scaled.assign_coords(sample=X["sample"] + f"-{n}") for n in range(10 if IS_FULL else 2)
    ]
    bx.write(xr.concat(parts, "sample"), "joined.zarr")


def many_annotations():
    """Another process writes the store, since that starts from a table in memory."""
    X = bx.open("../annotated.zarr")
    for name in ("x.tsv", "x.gct", "x.h5ad", "x.zarr"):
        bx.write(X, name)


def write_annotated(folder):
    rows = np.arange(1_500_000 if IS_FULL else 100_000)
    texts = {f"column {n}": [f"value {row % 10**n}" for row in rows.tolist()] for n in range(1, 7)}
    table = pd.DataFrame(texts | {"barcode": [f"AAACCTGAGA-{row}" for row in rows.tolist()]})
    coords = {name: ("sample", column.to_numpy()) for name, column in table.items()}
    coords["sample"] = np.array([f"cell-{row:09}" for row in rows.tolist()], object)
    X = xr.DataArray(np.ones((len(rows), 10), "f4"), coords, ("sample", "gene"))
    bx.write(X, Path(folder, "annotated.zarr"))


def the_manual_s_step():
    """The grouped step of docs/architecture.md, with 500 groups."""
    page = (Path(__file__).parents[1] / "docs" / "architecture.md").read_text()
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names := {"__name__": "manual"})
    X = bx.open(STORE).assign_coords(batch=("sample", np.arange(SHAPE[0]) % 500))
    drain(save_and_load(names["CentreBatches"]("batch").fit(X)).transform(X))


HARD = {
    "probabilities of 1,200 classes": refused_probabilities,
    "Blockwise with 1,200 classes": many_classes_in_blocks,
    "a split of 80,000 groups": many_groups,
    "a shuffled matrix": shuffled,
    "a shuffled matrix, synchronously": lambda: shuffled("synchronous"),
    "classify with 3,000 classes": many_classes_from_the_shell,
    "writing joined stores": joined_stores,
    "many annotated samples": many_annotations,
    "a step with 500 groups": the_manual_s_step,
    "ComBat with 500 batches": lambda: drain(bx.ComBat("batch").fit_transform(batches(500))),
}
KINDS = {
    "step": run_step,
    "function": lambda name: FUNCTIONS[name](),
    "command": lambda name: shell(case) if isinstance(case := COMMANDS[name], str) else case(),
    "hard": lambda name: HARD[name](),
}

gc.freeze()  # or collecting before each case would go through all that has been imported
if not IS_FULL:
    os.fsync = lambda descriptor: None  # as in conftest.py
