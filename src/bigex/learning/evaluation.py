"""What a classification found: its predictions, the scores that follow, and how it was made."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from sklearn.pipeline import Pipeline, make_pipeline

from bigex import __version__
from bigex.learning.fitting import Cost, Stage
from bigex.learning.recipes import Recipe


@dataclass(frozen=True)
class Evaluation:
    """The result of ``classify``. Every score comes from samples that no fit or search had seen.

    Attributes
    ----------
    X
        The input, with its ``n_unlabelled`` samples that have no label.
    train, test
        The samples that the model was fitted and tested on. After cross-validation the model is
        fitted on all the labelled samples, and ``test`` is None.
    stages
        The model's steps, each with the training data as it leaves the step.
    testing
        What the predictions cost. For cross-validation, that includes the folds' fits.
    predictions
        For each tested sample its ``label``, the ``predicted`` class and, if there are folds, its
        ``fold``.
    baseline
        The accuracy of always predicting the most common class of the training samples.
    search
        A row for each candidate of the search that chose the model, if there was one.
    fold_searches
        The same for each fold's own search, with the column ``fold``.
    stage_accuracies
        If asked for, the accuracy of the classifier on the input and then after each step before
        it. It is NaN where the classifier cannot take the data.
    """

    X: xr.DataArray
    label: str
    groups: str | None
    seed: int
    recipe: Recipe
    n_unlabelled: int
    train: xr.DataArray
    test: xr.DataArray | None
    stages: list[Stage]
    testing: Cost
    predictions: pd.DataFrame
    baseline: float
    search: pd.DataFrame | None
    fold_searches: pd.DataFrame | None
    stage_accuracies: list[float] | None

    @property
    def model(self) -> Pipeline:
        return make_pipeline(*(stage.step for stage in self.stages))

    @property
    def right(self) -> pd.Series:
        """Whether each tested sample was predicted right."""
        return self.predictions["label"] == self.predictions["predicted"]

    @property
    def accuracy(self) -> float:
        return float(self.right.mean())

    @property
    def balanced_accuracy(self) -> float:
        """The mean of the tested classes' accuracies."""
        return float(self.per_class["accuracy"].mean())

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

    def metrics(self) -> dict[str, Any]:
        """The scores and their origin, as plain JSON values."""
        names = ["input", *(stage.name for stage in self.stages[:-1])]
        after_stages = [
            {"after": name, "accuracy": None if pd.isna(accuracy) else accuracy}
            for name, accuracy in zip(names, self.stage_accuracies or [], strict=False)
        ]
        return {
            "accuracy": self.accuracy,
            "balanced_accuracy": self.balanced_accuracy,
            "baseline_accuracy": self.baseline,
            "fold_accuracies": self.fold_accuracies,
            "stage_accuracies": after_stages or None,
            "n_correct": int(self.right.sum()),
            "n_test": len(self.predictions),
            "n_train": len(self.train),
            "n_unlabelled": self.n_unlabelled,
            "n_genes": self.X.shape[1],
            "n_candidates": self.recipe.n_candidates,
            "label": self.label,
            "groups": self.groups,
            "recipe": self.recipe.name,
            "seed": self.seed,
            "steps": [
                {"step": stage.description, "n_genes": stage.n_genes, **vars(stage.cost)}
                for stage in self.stages
            ],
            "testing": vars(self.testing),
            "per_class": self.per_class.rename(index=str).to_dict("index"),
            "bigex_version": __version__,
        }
