"""scikit-learn's estimators as skops archives, which name types from a list and hold no code."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from bigex.errors import BigexError, name_some

_TREE = "sklearn.tree._tree.Tree"
_BOOSTED_TREE = "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor"
#: What scikit-learn's estimators hold beyond the types that skops accepts by itself.
TRUSTED = [
    _TREE,
    _BOOSTED_TREE,
    "numpy.dtype",
    "numpy.mean",
    "sklearn.calibration._CalibratedClassifier",
    "sklearn.calibration._SigmoidCalibration",
    "sklearn.feature_selection._mutual_info.mutual_info_classif",
    "sklearn.feature_selection._univariate_selection.chi2",
    "sklearn.feature_selection._univariate_selection.f_classif",
    "sklearn.feature_selection._univariate_selection.f_regression",
    "sklearn.gaussian_process._gpc._BinaryGaussianProcessClassifierLaplace",
    "sklearn.gaussian_process.kernels.ConstantKernel",
    "sklearn.gaussian_process.kernels.Product",
    "sklearn.gaussian_process.kernels.RBF",
    "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
    "sklearn.neural_network._stochastic_optimizers.SGDOptimizer",
]


class Unsavable(BigexError):
    """A model that could not be loaded again without running code."""


def to_archive(estimator: Any) -> bytes:
    """Refuses what ``from_archive`` would, so that no model is saved that cannot be loaded."""
    from skops import io
    from skops.io.exceptions import UnsupportedTypeException

    name = type(estimator).__name__
    try:
        archive = bytes(io.dumps(estimator))
    except (UnsupportedTypeException, TypeError) as error:
        raise Unsavable(f"Cannot save {name} without pickle: {error}") from error
    if unknown := _unknown_types(archive):
        raise Unsavable(
            f"Cannot save {name}, because a saved model runs no code and cannot hold "
            f"{name_some(unknown)}. Use bigex's step of the same purpose, or another estimator."
        )
    return archive


def from_archive(archive: bytes) -> Any:
    """Raises ``ValueError`` for an archive that is not safe to use."""
    from skops import io

    if unknown := _unknown_types(archive):
        raise ValueError(f"it holds {name_some(unknown)}, which bigex never saves")
    estimator = io.loads(archive, trusted=TRUSTED)
    for nodes, width in _trees(estimator, np.inf):
        _check_tree(width, *nodes)
    return estimator


def _unknown_types(archive: bytes) -> list[str]:
    from skops import io

    return [name for name in io.get_untrusted_types(data=archive) if name not in TRUSTED]


def _trees(value: Any, width: float) -> Iterator[tuple[Any, float]]:
    """The nodes of each tree inside ``value``, and the number of columns that it is given."""
    kind = f"{type(value).__module__}.{type(value).__name__}"
    if kind == _TREE:
        if value.node_count != value.capacity:
            raise ValueError("a tree miscounts its nodes")
        left = value.children_left
        yield (left == -1, left, value.children_right, value.feature), width
    elif kind == _BOOSTED_TREE:
        yield tuple(value.nodes[key] for key in ("is_leaf", "left", "right", "feature_idx")), width
    elif isinstance(value, list | tuple) or getattr(value, "dtype", None) == np.dtype(object):
        for item in value.flat if isinstance(value, np.ndarray) else value:
            yield from _trees(item, width)
    elif isinstance(value, dict):
        yield from _trees(list(value.values()), width)
    elif kind.startswith("sklearn.") and hasattr(value, "__dict__"):
        yield from _trees(vars(value), vars(value).get("n_features_in_", width))


def _check_tree(width: float, is_leaf: Any, left: Any, right: Any, feature: Any) -> None:
    """scikit-learn follows these indices without checking them."""
    forks = np.flatnonzero(is_leaf == 0)
    children, columns = np.stack([left[forks], right[forks]]), feature[forks]
    sound = ((forks < children) & (children < len(left))).all()
    if not (len(left) and sound and ((columns >= 0) & (columns < width)).all()):
        raise ValueError("a tree points outside itself")
