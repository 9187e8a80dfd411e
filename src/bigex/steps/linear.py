"""Linear models that choose their own penalty, and know which samples are new to them."""

from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import RegressorMixin
from sklearn.utils.validation import check_is_fitted

from bigex.engine import budget
from bigex.engine.bands import collect, map_bands
from bigex.engine.graphs import Matrix
from bigex.engine.staging import stage
from bigex.errors import BigexError, name_some
from bigex.kernels import calibration
from bigex.kernels.reductions import Reduction
from bigex.kernels.ridge import linear_scores, squared_error
from bigex.kernels.values import refuse_missing
from bigex.progress import doing
from bigex.steps.base import Role, Step
from bigex.steps.familiarity import Familiarity
from bigex.steps.labelled import Labelled
from bigex.steps.ridge import Problem, Targets
from bigex.steps.targets import LabelsByIdMixin, class_codes, measurements, r_squared, subject_codes


class _Linear(Step):
    roles = (Role.LEARNS_FROM_LABEL,)
    _takes_missing = False
    coef_: NDArray[np.float64]
    intercept_: Any

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """Learn from ``X``, of shape (samples, genes), which is read once and staged.

        ``groups`` has each sample's subject, or names that coordinate. Give it where the samples of
        one subject share a label, or the tuning takes knowing a subject for knowing the label.
        """
        with self._fitting(X) as given:
            targets, subjects = self._targets(given, y), subject_codes(given, groups)
            if not isinstance(given.values, np.ndarray):
                budget.require(2, targets.width, self.n_features_in_)
            data = replace(given, values=stage(given.values).matrix)
            if data.moments.n.min() < len(data.values):
                complaint = Reduction(refuse_missing, _either, 0, whole_samples=True)
                data.reduce(complaint, method=type(self).__name__)
            if not 1e-12 < data.moments.variance().max() < 1e24:  # float32 cannot hold the squares
                data = replace(data, values=data.values.astype(np.float64))
            self._solve(Problem.of(data, data.moments.mean, targets, subjects))
            classes = None if targets.shares is None else targets.values
            self.familiarity_ = Familiarity().fit(data.values, classes, subjects)
        return self

    def unfamiliar(self, X: Any) -> NDArray[np.bool_]:
        """Whether each sample lies further from the training set than held-out ones did."""
        values = self._match(X).values
        return self.familiarity_.predict(values)

    def _targets(self, data: Labelled, y: Any) -> Targets:
        raise NotImplementedError

    def _solve(self, problem: Problem) -> None:
        raise NotImplementedError

    def _scores(self, X: Any) -> Matrix:
        data = self._match(X)
        weights, name = np.atleast_2d(self.coef_), type(self).__name__
        how = {"weights": weights, "offsets": self.intercept_, "method": name}
        return data.map(linear_scores, width=len(weights), dtype=float, **how)


class LinearClassifier(LabelsByIdMixin, _Linear):
    """A regularized linear classifier with calibrated probabilities, and nothing to choose.

    A ridge regression finds the directions that tell the classes apart, with the penalty that
    predicts left-out samples best. A logistic regression on those samples' scores then gives the
    probabilities. Standardize the genes first, as one penalty holds for all.

    Attributes
    ----------
    coef_, intercept_
        Of shapes (classes, genes) and (classes,): the probabilities are the softmax of
        ``X @ coef_.T + intercept_``. Two classes have one row, the log odds of the second.
    penalties_
        The ridge's penalty, for each block of genes.
    familiarity_
        The ``Familiarity`` behind ``unfamiliar``.

    Examples
    --------
    >>> model = LinearClassifier().fit([[0], [1], [2], [8], [9], [10]], list("aaabbb"))
    >>> model.predict([[3], [7]]), model.coef_.shape
    (array(['a', 'b'], dtype='<U1'), (1, 1))
    """

    fitted_dims = {"coef_": ("score", "gene"), "intercept_": ("score",), "classes_": ("class",)}

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """The logits, of shape (samples, classes), or (samples,) for two. In memory; one pass."""
        with doing("Predicting"):
            scores = collect(self._scores(X))
        return scores[:, 0] if len(self.classes_) == 2 else scores

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Each class's probability, of shape (samples, classes). In memory; one pass."""
        logits = self.decision_function(X)
        return calibration.probabilities(np.outer(logits, [0, 1]) if logits.ndim == 1 else logits)

    def predict(self, X: Any) -> NDArray[Any]:
        """The most probable class of each sample. One pass, which keeps no table of scores."""
        check_is_fitted(self)
        with doing("Predicting"):
            winners = collect(map_bands(_winners, self._scores(X), width=1, dtype=np.intp))
        return np.asarray(self.classes_[winners[:, 0]])

    def _targets(self, data: Labelled, y: Any) -> Targets:
        self.classes_, codes = class_codes(data.original, y)
        if len(self.classes_) < 2:
            raise BigexError(
                f"There is only one class, {name_some(self.classes_)}, and so nothing to tell "
                "apart. Train on samples of at least two."
            )
        return Targets(codes, np.bincount(codes) / len(codes))

    def _solve(self, problem: Problem) -> None:
        shares, targets = np.asarray(problem.targets.shares), problem.tuning.targets
        weights, logits, penalties = np.empty((len(shares), len(problem.mean))), 0.0 * targets, []
        for genes, ridge in problem.solve(partial(calibration.log_loss, shares=shares)):
            factors, _ = calibration.sharpen(ridge.scores, targets, shares)
            np.multiply(ridge.weights, factors[:, None], out=weights[:, genes])
            logits += ridge.scores * factors
            penalties.append(ridge.penalty)
        if len(penalties) > 1:  # each block has told much the same, and their sum is too sure
            spreads = np.sqrt(len(shares) * shares)
            factors, _ = calibration.sharpen(logits * spreads / len(penalties), targets, shares)
            factors *= spreads / len(penalties)
            weights *= factors[:, None]
            logits *= factors

        mixing, offsets = calibration.calibrate(logits, targets, shares)
        weights = weights if mixing is None else mixing.T @ weights
        if len(shares) == 2:
            weights, offsets = np.diff(weights, axis=0), np.diff(offsets)
        else:  # what all classes share changes no probability
            weights -= weights.mean(0)
        self.coef_, self.intercept_ = weights, offsets - weights @ problem.mean
        self.penalties_ = np.array(penalties)


class LinearRegressor(RegressorMixin, _Linear):  # type: ignore[misc]
    """A ridge regression with the penalty that predicts left-out samples best.

    Standardize the genes first, as one penalty holds for all. The prediction is
    ``X @ coef_ + intercept_``. ``penalties_`` and ``familiarity_`` are as in ``LinearClassifier``.

    >>> LinearRegressor().fit([[0], [1], [2], [3]], [1, 3, 5, 7]).predict([[10]]).round(2)
    array([21.])
    """

    fitted_dims = {"coef_": ("gene",), "intercept_": ()}

    def predict(self, X: Any) -> NDArray[np.float64]:
        """Each sample's value, in memory. One pass."""
        with doing("Predicting"):
            return collect(self._scores(X))[:, 0]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R²: the share of the labels' variance that the predictions explain."""
        return r_squared(self, X, y, sample_weight)

    def _targets(self, data: Labelled, y: Any) -> Targets:
        values = measurements(data.original, y)
        if len(values) < 2:
            raise BigexError("A regression cannot be tuned on 1 sample. Give it more.")
        return Targets(values)

    def _solve(self, problem: Problem) -> None:
        n = len(problem.data.values)
        ridges = [ridge for _, ridge in problem.solve(partial(squared_error, n=n))]
        self.coef_ = np.concatenate([ridge.weights[0] for ridge in ridges], dtype=float)
        if len(ridges) > 1:  # each block predicts the whole label, so their sum needs a slope
            scores = np.sum([ridge.scores for ridge in ridges], axis=0)
            self.coef_ *= max(np.linalg.lstsq(scores, problem.tuning.beyond_mean(n))[0].item(), 0)
        self.intercept_ = float(problem.targets.values.mean() - self.coef_ @ problem.mean)
        self.penalties_ = np.array([ridge.penalty for ridge in ridges])


def _winners(scores: NDArray[np.float64]) -> NDArray[np.intp]:
    return scores.argmax(1, keepdims=True) if scores.shape[1] > 1 else (scores > 0).astype(np.intp)


def _either(first: None, second: None) -> None:
    """A search for a complaint has nothing to add up."""
