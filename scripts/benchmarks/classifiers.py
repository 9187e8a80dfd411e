"""The linear classifier, with its tuning, beside one fit of scikit-learn's logistic regression."""

from typing import Any

import numpy as np

from benchmarks.inputs import Inputs, split
from benchmarks.processes import Run


def in_memory(ours: bool, inputs: Inputs, run: Run) -> float:
    """The 2,000 most variable genes of the training samples, standardized. Gives the accuracy."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import log_loss
    from sklearn.pipeline import make_pipeline

    import bigex as bx

    train, test = split(bx.open(inputs.path("matrix.zarr")))
    steps = make_pipeline(bx.Log2(), bx.VarianceFilter(top=2000), bx.StandardScaler())
    with bx.set_options(progress=False):
        values, others = steps.fit_transform(train).to_numpy(), steps.transform(test).to_numpy()
        y, truth = train["tissue"].to_numpy(), test["tissue"].to_numpy()
        model = bx.LinearClassifier() if ours else LogisticRegression(max_iter=10_000)
        model.fit(values[:, :20], y)
        with run:
            model.fit(values, y)
    run.notes["log loss"] = log_loss(truth, model.predict_proba(others))
    run.notes["accuracy"] = model.score(others, truth)
    return float(run.notes["accuracy"])


def on_every_gene(inputs: Inputs, run: Run) -> None:
    import bigex as bx

    X = bx.Log2().transform(inputs.open())
    with run:
        bx.LinearClassifier().fit(X, "tissue")


def on_ten_times_the_samples(inputs: Inputs, run: Run) -> None:
    """After the filter: the same samples again and again, each time with other noise."""
    import dask.array as da
    from sklearn.pipeline import make_pipeline

    import bigex as bx

    X = inputs.open()
    steps = make_pipeline(bx.Log2(), bx.VarianceFilter(top=2000), bx.StandardScaler())
    bx.write(steps.fit_transform(X), path := inputs.output("filtered.zarr"))
    tall: Any = da.concatenate([bx.open(path).data] * 10)
    tall += da.random.default_rng(0).random(tall.shape, np.float32, chunks=tall.chunks)
    with run:
        bx.LinearClassifier().fit(tall, np.tile(X["tissue"].to_numpy(), 10))
