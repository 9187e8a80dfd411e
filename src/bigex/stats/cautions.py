"""What a reader of a test's results must be told. Each is said, and kept for the report."""

import numpy as np
import pandas as pd

from bigex.errors import name_some
from bigex.progress import say
from bigex.stats.groups import Cohort
from bigex.stats.questions import Question
from bigex.stats.tables import Columns
from bigex.steps.design import Design, Term
from bigex.steps.ids import Rows

#: Fewer genes than this are a panel, which is often chosen because its genes change.
PANEL = 500
#: Samples look unnormalized if this share of the genes has p below 0.01, nearly all in one way.
MANY, NEARLY_ALL = 0.1, 0.95


def remark_on_samples(cohort: Cohort, question: Question, is_linear: bool) -> list[str]:
    """Say what was made of the subjects, and give what a reader of the results must be told."""
    warnings, subjects = [], cohort.subjects
    if subjects and cohort.units is not None:
        say(
            f"Pooled the samples of each {subjects.name!r} within a class, as they are not "
            f"independent: {len(cohort.rows):,} samples count as {len(question.codes):,}. "
            "--groups none (groups='none' in Python) would keep them apart."
        )
    elif subjects and not _adjusts_for(cohort, subjects.codes[cohort.rows]):
        warnings += _unpaired(subjects.name, subjects.codes[cohort.rows], question)
    is_lone = (question.sizes == 1) & (np.abs(question.weights) >= 0.5).any(axis=0)
    if is_linear and is_lone.any():
        warnings.append(
            f"{name_some(question.by.levels[is_lone])}: a class of one sample is too small to "
            "stand for others. Its results describe that sample alone."
        )
    return said(warnings)


def remark_on_panel(n_genes: int) -> list[str]:
    """For a matrix whose library sizes are about to be found."""
    warning = (
        f"Library sizes come from only {n_genes:,} genes, which is right only if most of them are "
        "unchanged. If they are part of a larger matrix, test that, and choose them with "
        "--keep-genes (genes= in Python)."
    )
    return said([warning] * (n_genes < PANEL))


def remark_on_shift(columns: Columns, question: Question) -> list[str]:
    """For log values, which are tested as they are, though they may be logs of raw counts."""
    if question.kind == "joint" or columns["p_value"].shape[1] < PANEL:
        return []
    found, is_up = columns["p_value"] < 0.01, columns["log2_fold_change"] > 0
    one_way = np.maximum((found & is_up).mean(axis=1), (found & ~is_up).mean(axis=1))
    shifted = np.flatnonzero(one_way > np.maximum(MANY, NEARLY_ALL * found.mean(axis=1)))
    warning = (
        f"For {name_some([question.titles[at] for at in shifted])}, many genes change and nearly "
        "all in one direction, as when samples are not normalized. If these are logarithms of "
        "raw counts or intensities, test those instead, or pass --recipe logged."
    )
    return said([warning] * bool(len(shifted)))


def _unpaired(name: str, subjects: Rows, question: Question) -> list[str]:
    by, is_compared = question.by, question.weights[:, question.codes].any(axis=0)
    if not pd.Index(subjects[is_compared]).has_duplicates:
        return []
    if Design([by, Term.of(name, subjects, as_classes=True)]).estimates(by, question.weights):
        return [
            f"Some samples share their {name!r}, and {by.name!r} varies among them. To pair them, "
            f"pass --covariates {name} (covariates= in Python)."
        ]
    return [
        f"This compares one {name!r} with another, yet counts the several samples of each as "
        "independent, so the p-values can be far too small. Test a label that is the same within "
        f"each {name!r}, or two classes at a time."
    ]


def _adjusts_for(cohort: Cohort, subjects: Rows) -> bool:
    """Whether some covariate tells all the subjects apart."""
    return any(
        len(term.levels) and pd.Series(subjects).groupby(term.codes).nunique().max() == 1
        for term in cohort.covariates
    )


def said(warnings: list[str]) -> list[str]:
    for warning in warnings:
        say(warning)
    return warnings
