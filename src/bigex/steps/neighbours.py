"""Exact nearest neighbours, and classification by their vote."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn import get_config
from sklearn.utils.validation import check_is_fitted

from bigex.engine import budget
from bigex.engine.bands import collect, in_pieces, iter_bands
from bigex.engine.graphs import Matrix
from bigex.errors import BigexError, suggest
from bigex.progress import doing
from bigex.steps.base import Role, Step
from bigex.steps.labelled import Labelled
from bigex.steps.targets import LabelsByIdMixin, class_codes
from bigex.steps.training_set import TrainingSet

MODES = ("connectivity", "distance")


class _Neighbours(Step):
    _takes_missing = False
    n_neighbors: int
    metric: str

    def kneighbors(
        self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        """The distances to each sample's neighbours, and their positions in the training set.

        Both have the shape (samples, neighbours), nearest first, and are lazy if ``X`` is. Without
        ``X``, each training sample is matched with the others.
        """
        data, found = self._ask(X, n_neighbors, later=True)
        k = found.shape[1] // 2
        positions, distances = (
            data.wrap_features(part, "neighbor", np.arange(k))
            for part in (found[:, k:].astype(np.intp), found[:, :k])
        )
        return (distances, positions) if return_distance else positions

    def kneighbors_graph(
        self, X: Any = None, n_neighbors: int | None = None, mode: str = "connectivity"
    ) -> Any:
        """The same neighbours as a CSR matrix in memory, of shape (samples, training samples).

        A row has 1 for each neighbour, nearest first, or its distance if ``mode="distance"``. A
        distance of 0 is stored too.

        >>> NearestNeighbors(1).fit([[0], [10], [4]]).kneighbors_graph(mode="distance").toarray()
        array([[0., 0., 4.],
               [0., 0., 6.],
               [4., 0., 0.]])
        """
        if mode not in MODES:
            raise BigexError(f"kneighbors_graph has no mode={mode!r}. {suggest(mode, MODES)}")
        found = self._ask(X, n_neighbors)[1]
        n, k = len(found), found.shape[1] // 2
        if not isinstance(found, np.ndarray):
            budget.require(n, k + k // 2)
        index = np.int32 if max(n * k, self.n_samples_fit_) < 2**31 else np.int64
        weights, positions, done = np.ones((n, k)), np.empty((n, k), index), 0
        with doing("Finding neighbours"):
            for band in iter_bands(found):
                rows = slice(done, done := done + len(band))
                weights[rows], positions[rows] = 1 if mode == MODES[0] else band[:, :k], band[:, k:]
        as_array = get_config().get("sparse_interface") == "sparray"
        parts = weights.ravel(), positions.ravel(), np.arange(0, n * k + 1, k, dtype=index)
        return (sparse.csr_array if as_array else sparse.csr_matrix)(
            parts, (n, self.n_samples_fit_)
        )

    def get_state(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """Only the training set is kept. The bounds are made from it again, and so are trusted."""
        arguments, fitted = super().get_state()
        self.training_set_.check_unchanged()
        kept = fitted.keys() & {
            "training_",
            "feature_names_in_",
            "classes_",
            "codes_",
            "familiarity_",
        }
        return arguments | {"metric": self.effective_metric_}, {
            name: fitted[name] for name in sorted(kept)
        }

    def set_state(self, fitted: Mapping[str, Any]) -> Self:
        rest = dict(fitted)
        labels = rest.pop("classes_")[rest.pop("codes_")] if "codes_" in rest else None
        self.fit(rest.pop("training_"), labels)
        return super().set_state(rest)

    def check(self) -> None:
        self._need_number("n_neighbors", 1, whole=True)
        self._need_choice("metric", "euclidean", "cosine", "correlation")

    def _fit(self, data: Labelled, y: Any) -> None:
        self.n_samples_fit_, self.effective_metric_ = len(data.values), self.metric
        self.training_set_ = TrainingSet(data, self.metric)
        self.training_ = self.training_set_.staged

    def _ask(self, X: Any, n_neighbors: int | None, later: bool = False) -> tuple[Labelled, Matrix]:
        """The queries, which are the training samples if ``X`` is None, and their ``_search``."""
        check_is_fitted(self)
        data = Labelled(self.training_.matrix, None, None) if X is None else self._match(X)
        k = self.n_neighbors if n_neighbors is None else n_neighbors
        return data, self._search(data, k, X is None, later)

    def _search(self, data: Labelled, k: int, own: bool = False, later: bool = False) -> Matrix:
        """Each sample's k distances and then its k positions, which may be computed ``later``."""
        most, training = self.n_samples_fit_ - own, self.training_set_
        if not (isinstance(k, int | np.integer) and 1 <= k <= most):
            raise BigexError(
                f"Cannot find {k!r} neighbours among {most:,} sample(s). Ask for fewer."
            )
        with doing("Finding neighbours"):
            training.check_unchanged()
            if later and not isinstance(data.values, np.ndarray):
                training = training.detached()
            return training.nearest(data, int(k), own)


class NearestNeighbors(_Neighbours):
    """Find the neighbours that a float64 brute-force search would, ties going to the earlier one.

    ``metric`` is ``"euclidean"``, ``"cosine"`` or ``"correlation"``. Under the last two, a sample
    with no direction (all zero, or constant) is at the distance 1 from every other. ``fit`` makes
    one pass and stages the training set, so neither side has to fit in memory.

    >>> NearestNeighbors(2).fit([[0], [10], [4]]).kneighbors([[3]])
    (array([[1., 3.]]), array([[2, 0]]))
    """

    def __init__(self, n_neighbors: int = 5, *, metric: str = "euclidean") -> None:
        self.n_neighbors = n_neighbors
        self.metric = metric

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """The graph of distances within ``X``, which scanpy asks of a ``transformer``."""
        return self.fit(X).kneighbors_graph(mode="distance")


class KNeighborsClassifier(LabelsByIdMixin, _Neighbours):
    """Classify by the vote of the exact ``NearestNeighbors``, as scikit-learn counts it.

    ``weights`` is ``"uniform"`` or ``"distance"``. A tied vote goes to the first of ``classes_``.
    Predictions take one pass, and are returned in memory.

    >>> KNeighborsClassifier(1).fit([[0], [10]], ["liver", "lung"]).predict([[8]])
    array(['lung'], dtype='<U5')
    """

    roles = (Role.LEARNS_FROM_LABEL,)

    def __init__(
        self, n_neighbors: int = 5, *, weights: str = "uniform", metric: str = "euclidean"
    ) -> None:
        self.n_neighbors = n_neighbors
        self.weights = weights
        self.metric = metric

    def predict(self, X: Any) -> NDArray[Any]:
        """The class of each sample."""
        found = self._nearest(self._match(X))
        winners = in_pieces(lambda rows: self._votes(rows).argmax(1), len(self.classes_), found)
        return np.asarray(self.classes_[winners])

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Each class's share of the vote, of shape (samples, classes)."""
        data = self._match(X)
        if not isinstance(data.values, np.ndarray):
            budget.require(len(data.values), len(self.classes_))
        votes = self._votes(self._nearest(data))
        votes /= votes.sum(1, keepdims=True)
        return votes

    def check(self) -> None:
        super().check()
        self._need_choice("weights", "uniform", "distance")

    def _fit(self, data: Labelled, y: Any) -> None:
        self.classes_, self.codes_ = class_codes(data.original, y)
        super()._fit(data, y)

    def _nearest(self, data: Labelled) -> NDArray[np.float64]:
        with doing("Classifying"):
            return collect(self._search(data, self.n_neighbors))

    def _votes(self, found: NDArray[np.float64]) -> NDArray[np.float64]:
        distances, positions = np.hsplit(found, 2)
        weights = np.ones_like(distances)
        if self.weights == "distance":
            with np.errstate(divide="ignore"):
                weights = np.where(distances[:, :1] == 0, distances == 0, 1 / distances)
        votes = np.zeros((len(found), len(self.classes_)))
        voters = self.codes_[positions.astype(np.intp)]
        np.add.at(votes, (np.arange(len(found))[:, None], voters), weights)
        return votes
