"""Any scikit-learn estimator as a step that keeps to the memory budget."""

import operator
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from bigex.engine.bands import collect, collect_for, in_pieces, map_bands, take_rows
from bigex.engine.graphs import Band, Matrix, even_heights, spans
from bigex.engine.reductions import reduce
from bigex.engine.staging import stage
from bigex.errors import BigexError
from bigex.kernels.reductions import Reduction
from bigex.progress import doing, track
from bigex.steps.annotations import per_sample
from bigex.steps.base import Role, Step
from bigex.steps.ids import Ids
from bigex.steps.labelled import Labelled
from bigex.steps.targets import accuracy, class_codes, r_squared, weights_of

#: Many estimators copy their input to float64, and then keep or centre a second such copy.
WORKING_COPIES = 2
#: The values in one incremental batch. Fixed, so that the budget does not change the model.
BATCH = 2**23
#: A transformer is tried on this many samples when it is fitted.
TRIED_ROWS = 8


def _inner_has(method: str) -> Callable[["Blockwise"], bool]:
    return lambda self: hasattr(getattr(self, "estimator_", self.estimator), method)


class Blockwise(Step):
    """Fit a scikit-learn estimator on lazy input, and apply it a block at a time.

    Genes are matched by id, as in every other step. The fitted estimator is ``estimator_``.

    Parameters
    ----------
    estimator
        Its training input is computed once, and refused if the budget has no room for it.
    incremental
        Train through ``partial_fit`` on batches of samples instead, so that the input need not
        fit in memory. Each batch is drawn from all the samples, whatever their order.
    epochs
        How many times incremental training sees each sample.

    Examples
    --------
    >>> from sklearn.svm import SVC
    >>> Blockwise(SVC()).fit([[0], [10]], ["liver", "lung"]).predict([[8]])
    array(['lung'], dtype='<U5')
    """

    def __init__(self, estimator: Any, *, incremental: bool = False, epochs: int = 1) -> None:
        self.estimator = estimator
        self.incremental = incremental
        self.epochs = epochs

    @property
    def classes_(self) -> NDArray[Any]:
        return np.asarray(self.estimator_.classes_)

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn from ``X``, of shape (samples, genes). Weights are matched as labels are."""
        with self._fitting(X) as data, _complaints(self.estimator):
            per_row, known = self._per_sample(data.original, y, sample_weight)
            if self.incremental:
                self.estimator_ = self._fit_batches(data.values, per_row, known)
            elif get_tags(self.estimator).requires_fit:
                y = per_row.pop("y", None)
                self.estimator_ = clone(self.estimator).fit(self._load(data.values), y, **per_row)
            else:
                self.estimator_ = clone(self.estimator).fit(_head(data.values))
            if hasattr(self.estimator_, "transform"):
                self._try_transform(data.values)
        return self

    @available_if(_inner_has("predict"))  # type: ignore[untyped-decorator]
    def predict(self, X: Any) -> NDArray[Any]:
        """The estimator's prediction for each sample, in memory. One pass."""
        values = self._match(X).values
        by_row = partial(_by_first_row, self._in_pieces(self.estimator_.predict))
        gathered = Reduction(by_row, operator.or_, 0, whole_samples=True)
        with doing("Predicting"), _complaints(self.estimator):
            parts = reduce(gathered, values, range(len(values)))
        return np.concatenate([parts[first] for first in sorted(parts)])

    @available_if(_inner_has("predict_proba"))  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> NDArray[Any]:
        """Each class's probability, of shape (samples, classes), in memory. One pass."""
        return self._scores("predict_proba", X)

    @available_if(_inner_has("decision_function"))  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> NDArray[Any]:
        """The estimator's confidence scores, in memory. One pass."""
        return self._scores("decision_function", X)

    @available_if(lambda self: is_classifier(self) or is_regressor(self))  # type: ignore[untyped-decorator]
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy of a classifier, or the R² of a regressor."""
        if is_regressor(self):
            return r_squared(self, X, y, sample_weight)
        truth, predicted = per_sample(X, y), self.predict(X)
        return accuracy(truth, predicted, self.classes_, weights_of(X, sample_weight))

    @available_if(_inner_has("transform"))  # type: ignore[untyped-decorator]
    def transform(self, X: Any) -> Any:
        """Apply the estimator. Lazy input gives a lazy result, and is not read."""
        data, names = self._match(X), self.get_feature_names_out()
        values = self._map("transform", data.values, len(names), data.values.dtype)
        if hasattr(self.estimator_, "get_support"):
            return replace(data, columns=self._selected(data)).wrap(values)
        if np.array_equal(names, self._names_in()):
            return data.wrap(values)
        return data.wrap_features(values, "component", names)

    @available_if(_inner_has("transform"))  # type: ignore[untyped-decorator]
    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        """Fit, and then transform."""
        return self.fit(X, y, sample_weight).transform(X)

    def set_output(self, *, transform: str | None = None) -> Self:
        """Change nothing: a DataFrame already comes back as a DataFrame."""
        return self

    @available_if(_inner_has("transform"))  # type: ignore[untyped-decorator]
    def get_feature_names_out(self, input_features: Any = None) -> Ids:
        """The ids of the columns that ``transform`` gives."""
        check_is_fitted(self)
        names = self._names_in() if input_features is None else input_features
        if (width := getattr(self, "n_unnamed_", None)) is not None:
            numbered = [f"{type(self.estimator_).__name__.lower()}{i}" for i in range(width)]
            return np.asarray(names if width == len(names) else numbered, dtype=object)
        return np.asarray(self.estimator_.get_feature_names_out(names), dtype=object)

    def check(self) -> None:
        self._need_number("epochs", 1, whole=True)
        self._need_flag("incremental")
        if isinstance(self.estimator, type) or not hasattr(self.estimator, "fit"):
            raise BigexError(f"Blockwise needs an estimator such as SVC(), not {self.estimator!r}.")
        if self.incremental and not hasattr(self.estimator, "partial_fit"):
            raise BigexError(
                f"{self.estimator!r} cannot learn incrementally, as it has no partial_fit. "
                "SGDClassifier, MLPClassifier and GaussianNB can."
            )
        if self.epochs > 1 and not self.incremental:
            raise BigexError("Blockwise counts epochs only with incremental=True.")

    def _per_sample(self, X: Any, y: Any, weights: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        """The estimator's arguments with a value for each sample, and what a batch cannot tell."""
        per_row: dict[str, Any] = {}
        known = {}
        if is_classifier(self):
            classes, codes = class_codes(X, y)
            per_row["y"], known["classes"] = classes[codes], classes
        elif y is not None:
            per_row["y"] = per_sample(X, y)
        if weights is not None:
            if not has_fit_parameter(self.estimator, "sample_weight"):
                raise BigexError(f"{type(self.estimator).__name__} takes no sample_weight.")
            per_row["sample_weight"] = weights_of(X, weights)
        return per_row, known

    def _try_transform(self, x: Matrix) -> None:
        """Count the columns of a transformer that does not name them, such as a bare function."""
        try:
            self.estimator_.get_feature_names_out(self._names_in())
        except AttributeError:
            self.n_unnamed_ = _call(_head(x), self.estimator_, "transform", float).shape[1]
        if not get_tags(self.estimator_).requires_fit:
            head = _head(x)
            # Real samples may all have the same least value, so the one that is tried is milder.
            tried = np.vstack([(head[:1] + np.nan_to_num(head).mean()) / 2, head])
            alone, together = (
                _call(rows.copy(), self.estimator_, "transform", float)[:1]
                for rows in (tried[:1], tried)
            )
            if alone.shape != together.shape or not np.allclose(alone, together, 1e-4, 1e-6, True):
                raise BigexError(
                    f"{self.estimator!r} gives a sample other values beside other samples, so it "
                    "cannot be applied a block at a time. Use a step that learns, such as a scaler."
                )

    def _load(self, x: Matrix) -> Band:
        advice = (
            "Put a filter such as VarianceFilter(top=2000) or PCA before it, use incremental=True "
            "with an estimator that has partial_fit, or raise the memory budget."
        )
        return collect_for(type(self.estimator).__name__, x, WORKING_COPIES, advice)

    def _fit_batches(self, x: Matrix, per_row: dict[str, Any], known: dict[str, Any]) -> Any:
        """Cohorts are often sorted by class, and a learner shown one class at a time forgets."""
        from dask_ml.wrappers import Incremental

        # Unless a score is named, Incremental refuses estimators that have none.
        learner, staged = Incremental(self.estimator, scoring="accuracy"), stage(x).matrix
        rng, cuts = np.random.default_rng(0), spans(even_heights(len(x), BATCH // x.shape[1]))
        with track() as report:
            for epoch in range(self.epochs):
                order = rng.permutation(len(x))
                for cut in cuts:
                    rows = np.sort(order[cut])
                    batch = collect(take_rows(staged, rows))
                    own = {name: values[rows] for name, values in per_row.items()}
                    learner.partial_fit(batch, **own, **known)
                    report((epoch + cut.stop / len(x)) / self.epochs)
        return learner.estimator_

    def _scores(self, method: str, X: Any) -> NDArray[Any]:
        values = self._match(X).values
        with doing("Predicting"), _complaints(self.estimator):
            trial = np.asarray(getattr(self.estimator_, method)(_head(values)))
            scores = self._map(method, values, trial[0].size, trial.dtype)
            return collect(scores).reshape(-1, *trial.shape[1:])

    def _map(self, method: str, x: Matrix, width: int, dtype: Any) -> Matrix:
        call = partial(_call, estimator=self.estimator_, method=method, like=dtype)
        return map_bands(self._in_pieces(call), x, width=width, dtype=dtype)

    def _in_pieces(self, function: Callable[[Band], Band]) -> Callable[[Band], Band]:
        """A classifier works out a score for every class, whatever it then gives."""
        return partial(in_pieces, function, len(getattr(self.estimator_, "classes_", [None])))

    def _selected(self, data: Labelled) -> NDArray[np.intp]:
        kept = np.flatnonzero(self.estimator_.get_support())
        return kept if data.columns is None else data.columns[kept]

    def __sklearn_tags__(self) -> Tags:
        inner = get_tags(self.estimator)
        roles: list[Role] = [Role.LEARNS_FROM_LABEL] if inner.target_tags.required else []
        if type(self.estimator).__name__.endswith("Scaler"):  # scikit-learn has no tag for it
            roles.append(Role.RESCALES_GENES)
        return self._declared(replace(inner, requires_fit=True, array_api_support=False), roles)


def _by_first_row(predict: Callable[[Band], Band], band: Band, rows: range) -> dict[int, Band]:
    return {rows.start: predict(band)}


def _head(x: Matrix) -> Band:
    return collect(take_rows(x, np.arange(min(len(x), TRIED_ROWS))))


def _call(band: Band, estimator: Any, method: str, like: Any) -> Band:
    with _complaints(estimator):
        result = getattr(estimator, method)(band)
    dense = result.toarray() if hasattr(result, "toarray") else result
    return np.ascontiguousarray(dense, like).reshape(len(band), -1)


@contextmanager
def _complaints(estimator: Any) -> Iterator[None]:
    """scikit-learn refuses data and arguments with a ValueError, which is bad input here."""
    try:
        yield
    except BigexError:
        raise
    except ValueError as error:
        reason = str(error).partition("\n")[0]
        advice = " Put MeanImputer() before it." if "contains NaN" in reason else ""
        raise BigexError(f"{type(estimator).__name__}: {reason}{advice}") from error
