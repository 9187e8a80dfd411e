"""The small-data case, which both sides run through scikit-learn's own tools."""

import numpy as np

from benchmarks.inputs import Inputs
from benchmarks.processes import Run

SAMPLES, GENES = 69, 7070


def small_case(steps: list, search: bool, kind: str, inputs: Inputs, run: Run) -> float:
    """Time 20 fits and scores, or one grid search, after a first one that is not timed."""
    import pandas as pd
    from sklearn.model_selection import GridSearchCV
    from sklearn.pipeline import make_pipeline

    small = Inputs(inputs.folder, SAMPLES, GENES, inputs.variant, inputs.seed)
    X, y = small.open() if kind == "store" else small.array("matrix"), small.tissues()
    if kind == "DataFrame":
        X = pd.DataFrame(X, columns=np.arange(GENES).astype(str))
    model = make_pipeline(*steps)
    if search:
        model = GridSearchCV(model, {"kneighborsclassifier__n_neighbors": [1, 3, 5, 7]}, cv=5)
    model.fit(X, y).score(X, y)
    with run:
        return [model.fit(X, y).score(X, y) for _ in range(1 if search else 20)][-1]
