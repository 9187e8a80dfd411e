"""One of every public step, made from the registry, so that no test can leave a step out."""

import inspect

import numpy as np
from sklearn.naive_bayes import GaussianNB
from sklearn.utils import get_tags

from bigex.steps.registry import public_steps

#: A value for each argument that has no default, or whose default would try too little.
ARGUMENTS = {
    "batch": "site",
    "by": "site",
    "columns": ["age", "sex"],
    "estimator": GaussianNB(),
    "lengths": "length",
    "max": 1e9,
    "min_count": 0.5,
    "min_fraction": 0.1,
    "min_value": 0,
    "n": 3,
    "n_components": 1,
    "n_neighbors": 3,
    "pseudocount": 1000,
    "scale": "log",
    "threshold": 0.5,
    "top": 20,
}


def every_step(**arguments):
    given = ARGUMENTS | arguments
    return [
        kind(**{name: given[name] for name in inspect.signature(kind).parameters if name in given})
        for kind in public_steps().values()
    ]


def annotated(X):
    """The matrix with every annotation that ``ARGUMENTS`` names."""
    samples, genes = (np.arange(length) for length in X.shape)
    return X.assign_coords(
        age=("sample", 20 + samples % 47 * 1.1),
        sex=("sample", np.array(["F", "M"], object)[samples // 2 % 2]),
        site=("sample", np.array(["north", "south", "west"], object)[samples // 5 % 3]),
        length=("gene", 1000 + genes),
    )


def names_annotations(step):
    """Whether the step needs the annotations of ``annotated``, of the samples or of the genes."""
    return bool(get_tags(step).annotations) or "length" in step.get_params().values()
