"""What a reader of a test's results must be told. Each is said, and kept for the report."""

from typing import Any

import numpy as np
import pandas as pd

from bigex.errors import name_some
from bigex.progress import say
from bigex.stats.groups import Cohort
from bigex.stats.questions import Question

#: Fewer genes than this are a panel, which is often chosen because its genes change.
PANEL = 500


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
        warnings.append(
            f"Some samples share their {subjects.name!r}, and {cohort.by.name!r} varies among "
            f"them. To pair them, pass --covariates {subjects.name} (covariates= in Python)."
        )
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


def _adjusts_for(cohort: Cohort, subjects: Any) -> bool:
    """Whether some covariate tells all the subjects apart."""
    return any(
        len(term.levels) and pd.Series(subjects).groupby(term.codes).nunique().max() == 1
        for term in cohort.covariates
    )


def said(warnings: list[str]) -> list[str]:
    for warning in warnings:
        say(warning)
    return warnings
