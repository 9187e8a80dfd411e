"""What a classification or a regression found: its predictions, their scores, and their origin."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray
from sklearn.pipeline import Pipeline, make_pipeline

from bigex import __version__
from bigex.learning import scores
from bigex.learning.fitting import Cost, Stage
from bigex.learning.recipes import Recipe
from bigex.stats.scale import Scale
from bigex.steps.ids import Rows


@dataclass(frozen=True)
class Evaluation:
    """The result of ``classify``. Every score comes from samples that no fit or search had seen.

    Attributes
    ----------
    X
        The input, with its ``n_unlabelled`` samples that have no label.
    groups, subjects
        The annotation whose values stay on one side of every split, and the one that names the
        subjects, whether they do or not. ``tested_subjects`` has a code for each prediction.
    train, test
        The samples that the model was fitted and tested on. After cross-validation the model is
        fitted on all the labelled samples, and ``test`` is None.
    stages
        The model's steps, each with the training data as it leaves the step.
    testing
        What the predictions cost. For cross-validation, that includes the folds' fits.
    predictions
        For each tested sample its ``label``, what was ``predicted``, a class's ``probability`` and,
        if there are folds, its ``fold``.
    guesses
        What each would be without the genes: the most common training class, or the mean.
    genes
        The leading genes of each class, in the model that is kept.
    search, fold_searches
        A row for each candidate of the search that chose the model, and of each fold's own.
    stage_scores
        If asked for, the model's score on the input and then after each step before it. It is NaN
        where the model cannot take the data.
    """

    #: What the main score is called.
    measure: ClassVar[str]

    X: xr.DataArray
    label: str
    scale: Scale
    groups: str | None
    subjects: str | None
    tested_subjects: Rows | None
    seed: int
    recipe: Recipe
    n_unlabelled: int
    train: xr.DataArray
    test: xr.DataArray | None
    stages: list[Stage]
    testing: Cost
    predictions: pd.DataFrame
    guesses: NDArray[Any]
    genes: pd.DataFrame
    search: pd.DataFrame | None
    fold_searches: pd.DataFrame | None
    stage_scores: list[float] | None

    @property
    def model(self) -> Pipeline:
        model = make_pipeline(*(stage.step for stage in self.stages))
        refuses = self.recipe.refuse_logged
        model.about_ = {"label": self.label, "scale": self.scale, "refuse_logged": refuses}
        return model

    @property
    def n_folds(self) -> int | None:
        return int(self.predictions["fold"].max()) if "fold" in self.predictions else None

    @property
    def tested(self) -> str:
        """The tested samples, in words."""
        where = f"samples in {self.n_folds} folds" if self.n_folds else "held-out samples"
        return f"{len(self.predictions):,} {where}"

    def metrics(self) -> dict[str, Any]:
        """The scores and their origin, as plain JSON values."""
        found = self._scores() | {
            "n_test": len(self.predictions),
            "n_train": len(self.train),
            "n_unlabelled": self.n_unlabelled,
            "n_genes": self.X.shape[1],
            "n_candidates": self.recipe.n_candidates,
            "label": self.label,
            "scale": self.scale,
            "groups": self.groups,
            "subjects": self.subjects,
            "recipe": self.recipe.name,
            "seed": self.seed,
            "steps": [
                {"step": stage.description, "n_genes": stage.n_genes, **vars(stage.cost)}
                for stage in self.stages
            ],
            "testing": vars(self.testing),
            "bigex_version": __version__,
        }
        return {name: _without_nan(value) for name, value in found.items()}

    def _scores(self) -> dict[str, Any]:
        raise NotImplementedError

    def _after_stages(self) -> list[dict[str, Any]] | None:
        names = ["input", *(stage.name for stage in self.stages[:-1])]
        pairs = zip(names, self.stage_scores or [], strict=False)
        return [{"after": name, self.measure: _without_nan(score)} for name, score in pairs] or None


@dataclass(frozen=True)
class Classification(Evaluation):
    """``scores`` has a column for each class, and the label as its index: a row for each tested
    sample or, beyond two million scores, for a random part. ``of_label`` is the probability that
    each sample's own class was given. Either is None if the model gives none.
    """

    measure = "accuracy"

    scores: pd.DataFrame | None
    of_label: NDArray[np.float64] | None

    @property
    def right(self) -> pd.Series:
        """Whether each tested sample was predicted right."""
        return self.predictions["label"] == self.predictions["predicted"]

    @property
    def accuracy(self) -> float:
        return float(self.right.mean())

    @property
    def interval(self) -> list[float]:
        """The 95% interval of the accuracy, by subject where there are subjects."""
        inflation = scores.FOLDS_INFLATE if self.n_folds else 1
        return scores.share_interval(self.right, self.tested_subjects, inflation)

    @property
    def baseline(self) -> float:
        """The accuracy of always predicting the most common class of the training samples."""
        return float(np.mean(self.predictions["label"] == self.guesses))

    @property
    def balanced_accuracy(self) -> float:
        """The mean of the tested classes' accuracies."""
        return float(self.per_class["accuracy"].mean())

    @cached_property
    def curves(self) -> list[tuple[Any, Any, Any, float]]:
        return [] if self.scores is None else [*scores.roc_curves(self.scores.index, self.scores)]

    @property
    def auc(self) -> float | None:
        """The area under the ROC curve: the mean over classes, each against the rest."""
        return float(np.mean([area for *_, area in self.curves])) if self.curves else None

    @property
    def log_loss(self) -> float | None:
        """Over the samples whose class the model was trained on."""
        if self.of_label is None:
            return None
        return float(-np.log(pd.Series(self.of_label).clip(np.finfo(float).eps)).mean()) + 0.0

    @property
    def fold_accuracies(self) -> list[float] | None:
        folds = self.predictions.get("fold")
        return None if folds is None else list(self.right.groupby(folds.to_numpy()).mean())

    @property
    def per_class(self) -> pd.DataFrame:
        """For each tested class: ``n`` samples, of which ``n_correct``, and their ``accuracy``."""
        by_class = self.right.groupby(self.predictions["label"].to_numpy())
        return by_class.agg(n="size", n_correct="sum", accuracy="mean").rename_axis("label")

    @property
    def confusion(self) -> pd.DataFrame:
        """Counts of samples, with their labels in rows and the predictions in columns."""
        pairs = self.predictions[["label", "predicted"]].to_numpy()
        classes, codes = np.unique(pairs, return_inverse=True)
        counts = np.zeros((len(classes), len(classes)), np.int32)
        np.add.at(counts, tuple(codes.reshape(-1, 2).T), 1)
        axes = (pd.Index(classes, name=name) for name in ("label", "predicted"))
        return pd.DataFrame(counts, *axes, copy=False)

    def _scores(self) -> dict[str, Any]:
        return {
            "accuracy": self.accuracy,
            "accuracy_interval": self.interval,
            "balanced_accuracy": self.balanced_accuracy,
            "baseline_accuracy": self.baseline,
            "auc": self.auc,
            "log_loss": self.log_loss,
            "fold_accuracies": self.fold_accuracies,
            "stage_accuracies": self._after_stages(),
            "per_class": self.per_class.rename(index=str).to_dict("index"),
            "n_correct": int(self.right.sum()),
        }


@dataclass(frozen=True)
class Regression(Evaluation):
    measure = "r2"

    @property
    def pairs(self) -> NDArray[np.float64]:
        """The labels, and the predictions."""
        return np.asarray(self.predictions[["label", "predicted"]].to_numpy(float).T)

    @property
    def r2(self) -> float:
        return scores.r_squared(*self.pairs)

    @cached_property
    def interval(self) -> list[float]:
        """The 95% interval of R², by subject where there are subjects."""
        return scores.r_squared_interval(self.pairs[0], self.pairs[1], self.tested_subjects)

    @property
    def mean_absolute_error(self) -> float:
        return float(np.abs(np.subtract(*self.pairs)).mean())

    @property
    def baseline(self) -> float:
        """The mean absolute error of always predicting the training samples' mean."""
        return float(np.abs(self.pairs[0] - self.guesses).mean())

    def _scores(self) -> dict[str, Any]:
        return {
            "r2": self.r2,
            "r2_interval": self.interval,
            "mean_absolute_error": self.mean_absolute_error,
            "baseline_mean_absolute_error": self.baseline,
            "stage_r2": self._after_stages(),
        }


def _without_nan(value: Any) -> Any:
    """JSON has no NaN."""
    if isinstance(value, list):
        return [_without_nan(item) for item in value]
    return None if isinstance(value, float) and np.isnan(value) else value
