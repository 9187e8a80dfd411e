"""The estimators that a file may name: bigex's steps and scikit-learn's, and nothing else.

Names are looked up in a list and never imported, so a recipe or a model cannot run other code.
"""

import functools
from typing import Any

from sklearn.utils import all_estimators

from bigex.errors import BigexError, suggest
from bigex.steps.registry import find_step, public_steps


def find_estimator(name: str) -> Any:
    """The class called ``name``. Ours comes first, unless the name starts with ``sklearn.``.

    >>> find_estimator("PCA").__module__, find_estimator("sklearn.decomposition.PCA").__module__
    ('bigex.steps.pca', 'sklearn.decomposition._pca')
    """
    package, bare = name.partition(".")[0] if "." in name else None, name.rpartition(".")[2]
    if package in (None, "bigex", "bx") and (found := find_step(bare)):
        return found
    if package in (None, "sklearn") and (found := _sklearn_estimators().get(bare)):
        return found
    hint = suggest(bare, [*_sklearn_estimators(), *public_steps()])
    raise BigexError(
        f"{name!r} is neither a step of bigex nor a model or transformer of scikit-learn. "
        + (hint if hint.endswith("?") else suggest(bare, public_steps()))
    )


@functools.cache
def _sklearn_estimators() -> dict[str, Any]:
    return dict(all_estimators(["classifier", "regressor", "transformer"]))
