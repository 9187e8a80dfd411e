"""Print the tables of docs/models.md: the default model against two others, and its flags.

Each task is one labelled matrix of ../shared/data. All three models get the same five folds, and
the same features: those that `bigex classify` makes in each fold when it is given no recipe.
An argument is the seed of the folds.
"""

import logging
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline

import bigex as bx
from bigex.learning.defaults import default_recipe
from bigex.learning.splitter import Splitter
from bigex.stats.scale import find_scale

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
FOLDS = 5


@dataclass(frozen=True)
class Task:
    name: str
    matrix: str
    samples: str | None
    label: str
    only: tuple[str, ...] = ()
    reading: dict[str, Any] = field(default_factory=dict)

    def load(self) -> xr.DataArray:
        with tempfile.TemporaryDirectory() as folder:
            samples = DATA / self.samples if self.samples else None
            X = bx.convert(DATA / self.matrix, f"{folder}/x.zarr", samples=samples, **self.reading)
            X = X.load()
        return X[X[self.label].isin(self.only) if self.only else X[self.label].notnull()]


def cohort(name: str, stem: str, label: str) -> Task:
    return Task(name, f"cohorts/{stem}.tsv.gz", f"cohorts/{stem}.samples.tsv", label)


def receptor(name: str, label: str) -> Task:
    files = "tcga_brca_ncutyx_expr.tsv.gz", "brca_tcga_pub2015/data_clinical_sample.txt"
    matrix, samples = (f"studies/cbioportal/{file}" for file in files)
    return Task(f"TCGA breast, {name}", matrix, samples, label, ("Positive", "Negative"))


def leukaemia(name: str, matrix: str, classes: str) -> Task:
    return Task(
        f"Leukaemia, {name}", f"formats/gct12/{matrix}", f"formats/gct12/{classes}", "class"
    )


TASKS = [
    Task(
        "GTEx excerpt, tissue",
        "studies/gtex/GTEx_Analysis_2017-06-05_v8_RNASeQCv1.1.9_gene_reads.acmg_59.gct.gz",
        "studies/gtex/acmg59_labels_partial.tsv",
        "SMTS",
        reading={"ignore_declared_size": True},
    ),
    Task(
        "GTEx (SEPIRA), tissue",
        "studies/gtex/sepira_expr.tsv.gz",
        "studies/gtex/sepira_labels.tsv",
        "tissue",
    ),
    cohort("GTEx (YARN), tissue", "gtex_yarn", "SMTSD"),
    Task(
        "TCGA, cancer type",
        "studies/pancan/mpmp_tcga_expression_subsampled.tsv.gz",
        "studies/pancan/mpmp_tcga_sample_identifiers.tsv.gz",
        "cancer_type",
    ),
    receptor("oestrogen receptor", "ER_STATUS_BY_IHC"),
    receptor("progesterone receptor", "PR_STATUS_BY_IHC"),
    receptor("HER2", "IHC_HER2"),
    Task(
        "Colon microRNA, phenotype",
        "studies/cbioportal/coad_cptac_2019/data_expression_miRNA.txt",
        "studies/cbioportal/coad_cptac_2019/data_clinical_patient.txt",
        "INTEGRATED_PHENOTYPE",
    ),
    Task(
        "Brain tumours, type",
        "studies/pp5i/pp5i_train.gr.csv",
        "studies/pp5i/pp5i_train_class.txt",
        "Class",
    ),
    Task(
        "Prostate, status",
        "studies/prostate/prostate_cancer_dataset.csv",
        None,
        "status",
        reading={"annotation_columns": ("status", "age")},
    ),
    leukaemia("first cohort", "all_aml_train.gct", "all_aml_train.cls"),
    leukaemia("second cohort", "all_aml_test.gct", "all_aml_test.cls"),
    leukaemia("third cohort", "Leukemia_hgu95av2.gct.gz", "Leukemia.cls"),
    Task("Blood cells, type", "formats/h5ad/10x_pbmc68k_reduced.h5ad", None, "bulk_labels"),
    cohort("Ovarian GSE8842, histology", "ovarian_GSE8842", "histological_type"),
    cohort("Ovarian GSE6822, histology", "ovarian_GSE6822", "histological_type"),
    cohort("Montgomery, sex", "montgomery", "gender"),
    cohort("Pickrell, sex", "pickrell", "gender"),
    cohort("Pickrell (Ensembl), sex", "pickrell_ensembl", "gender"),
    cohort("Bottomly, strain", "bottomly", "strain"),
    cohort("Airway, treatment", "airway", "dex"),
    cohort("Mammary (GSE60450), stage", "gse60450", "developmental_stage"),
    cohort("Mammary (Law), cell type", "law2016", "group"),
]


def default_steps(X: xr.DataArray) -> Any:
    return make_pipeline(*(choice.step for [choice] in default_recipe(X, find_scale(X)).steps))


def score(task: Task, X: xr.DataArray, seed: int) -> dict[str, Any]:
    """The accuracy and log loss of each model, over the samples of all the folds."""
    y, steps = X[task.label].to_numpy().astype(str), default_steps(X)
    splitter, classes = Splitter(y, None, seed), np.unique(y)
    models = {
        "default": bx.LinearClassifier(),
        "logistic": LogisticRegression(max_iter=10_000),
        "3-NN": bx.KNeighborsClassifier(3),
    }
    chances = {name: np.zeros((len(y), len(classes))) for name in models}
    for train, test in splitter.folds(min(FOLDS, splitter.most_folds)):
        fitted, tested = steps.fit_transform(X.values[train]), steps.transform(X.values[test])
        for name, model in models.items():
            known = np.searchsorted(classes, model.fit(fitted, y[train]).classes_)
            chances[name][np.ix_(test, known)] = model.predict_proba(tested)
    row = {"Task": task.name, "Samples × genes": "{:,} × {:,}".format(*X.shape)}
    row |= {"Classes": str(len(classes))}
    accuracies = {
        f"Accuracy, {name}": np.mean(classes[p.argmax(1)] == y) for name, p in chances.items()
    }
    losses = {f"Log loss, {name}": log_loss(y, _exact(p)) for name, p in chances.items()}
    return row | accuracies | losses


def _exact(chances: Any) -> Any:
    """Probabilities that were worked out in float32 sum to 1 only roughly."""
    return chances / chances.sum(1, keepdims=True)


def flag(task: Task, X: xr.DataArray, seed: int) -> dict[str, Any]:
    """The shares of three kinds of sample that are unfamiliar."""
    y, steps, values = X[task.label].to_numpy().astype(str), default_steps(X), X.values

    def flagged(train: Any, *others: Any) -> list[float]:
        model = bx.Familiarity().fit(steps.fit_transform(values[train]), y[train])
        return [model.predict(steps.transform(other)).mean() for other in others]

    shuffled = np.random.default_rng(seed).permuted(values, axis=1)
    folds = Splitter(y, None, seed).folds(FOLDS)
    held_out, mixed = np.mean([flagged(a, values[b], shuffled[b]) for a, b in folds], axis=0)
    left_out = np.mean([flagged(y != name, values[y == name]) for name in np.unique(y)])
    shares = {"Held out": held_out, "Genes shuffled": mixed, "Class left out": left_out}
    return {"Task": task.name} | {name: f"{share:.1%}" for name, share in shares.items()}


def show(table: pd.DataFrame) -> None:
    cells = table.map(lambda value: value if isinstance(value, str) else f"{value:.3f}")
    for row in [table.columns, ["---"] * table.shape[1], *cells.replace("nan", "").to_numpy()]:
        print("|", " | ".join(row), "|")
    print(flush=True)


def main() -> None:
    if not DATA.is_dir():
        sys.exit(f"The public data is not at {DATA}.")
    logging.getLogger("bigex").setLevel(logging.ERROR)
    bx.set_options(progress=False)
    seed, loaded = int(sys.argv[1]) if sys.argv[1:] else 0, [(task, task.load()) for task in TASKS]
    table = pd.DataFrame([score(task, X, seed) for task, X in loaded])
    table.loc[len(table)] = {"Task": "**Mean**", **table.mean(numeric_only=True)}
    show(table)
    varied = [(task, X) for task, X in loaded if len(set(X[task.label].to_numpy())) > 3]
    show(pd.DataFrame([flag(task, X, seed) for task, X in varied]))


if __name__ == "__main__":
    main()
