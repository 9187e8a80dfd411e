"""What a reader of a test's results must be told. Each is said, and kept for the report."""

import numpy as np
import pandas as pd
import xarray as xr

from bigex.engine.bands import collect
from bigex.errors import BigexError, name_some
from bigex.kernels.logarithms import Logarithm, log_totals
from bigex.progress import say
from bigex.stats.cohorts import COHORT
from bigex.stats.groups import Cohort
from bigex.stats.questions import Question
from bigex.stats.tables import Columns
from bigex.steps.design import Design, Term
from bigex.steps.ids import Rows
from bigex.steps.labelled import unwrap
from bigex.steps.tables import annotations_of
from bigex.vocabulary import names_batch

#: Fewer genes than this are a panel, which is often chosen because its genes change.
PANEL = 500
#: Samples look unnormalized if this share of the genes has p below 0.01, nearly all in one way.
MANY, NEARLY_ALL = 0.1, 0.95
#: Depth moves every gene, so more than this share of them go its way.
MOST = 0.8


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


def remark_on_batches(X: xr.DataArray, cohort: Cohort, question: Question) -> list[str]:
    """For merged cohorts, and columns named as batches, that the design leaves out."""
    by, warnings = question.by, []
    rows = slice(None) if cohort.units is None else np.unique(cohort.units, return_index=True)[1]
    for name, values in annotations_of(unwrap(X), "sample").items():
        if name == by.name or not (name == COHORT or names_batch(str(name))):
            continue
        codes = pd.factorize(values[rows], use_na_sentinel=False)[0]
        if not 0 < codes.max() <= len(codes) // 2 or _adjusts_for(cohort, codes):
            continue
        design = Design([by, Term.of(name, codes, as_classes=True)])
        warnings.append(
            f"The samples differ in {name!r}. To adjust for that, pass --covariates {name} "
            "(covariates= in Python)."
            if design.estimates(by, question.weights)
            else f"{by.name!r} goes with {name!r}, so no test can tell their effects apart."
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


def remark_on_logs(logarithm: Logarithm) -> list[str]:
    warning = (
        f"These are {logarithm} of {'raw' if logarithm.is_whole else 'estimated'} counts, with "
        "sequencing depth left in, so the counts were recovered, to be normalized and tested. "
        "--scale log (scale= in Python) would test the logarithms as they are."
    )
    return said([warning])


def check_shift(
    X: xr.DataArray, columns: Columns, question: Question, *, may_refuse: bool
) -> list[str]:
    """For log values, which are tested as they are, though they may not be normalized.

    One tissue may truly have less of most genes than another, and much more of a few. Where the
    samples' totals move with the genes, it is their depth or their brightness that differs.
    """
    if question.kind == "joint" or columns["p_value"].shape[1] < PANEL:
        return []
    found, changes = columns["p_value"] < 0.01, columns["log2_fold_change"]
    ups, downs = ((found & side).mean(axis=1) for side in (changes > 0, changes < 0))
    one_way, titles = np.maximum(ups, downs), np.array(question.titles, object)
    advice = "test the counts or intensities that were logged, or pass --recipe logged"
    shifts = np.array(
        [_shift(columns, question, at) if n > MANY else 0 for at, n in enumerate(one_way)]
    )
    if may_refuse and shifts.any():
        totals = collect(unwrap(X).map(log_totals, width=1, dtype=float))[:, 0]
        if len(shifted := titles[2 * question.effects(totals) * shifts > shifts**2]):
            raise BigexError(
                f"For {name_some(shifted)}, most genes change in one direction, and the samples' "
                "totals with them. These logarithms are not normalized, and a test would find "
                f"sequencing depth or brightness. Instead {advice}. Name any batch or cohort in "
                "--covariates. If the shift is real, pass --scale log (scale= in Python)."
            )
    lopsided = titles[one_way > np.maximum(MANY, NEARLY_ALL * (ups + downs))]
    warning = (
        f"For {name_some(lopsided)}, many genes change and nearly all in one direction, as when "
        f"samples are not normalized. If so, {advice}."
    )
    return said([warning] * bool(len(lopsided)))


def _shift(columns: Columns, question: Question, at: int) -> float:
    """The usual change in the highest quarter of the genes, or 0 unless most go its way."""
    means = [own[at] for name, own in columns.items() if name.startswith("mean")]
    level = question.side_sizes[: len(means), at] @ means
    changes = columns["log2_fold_change"][at, level >= np.nanquantile(level, 0.75)]
    usual = float(np.nanmedian(changes))
    return usual if np.mean(changes * usual > 0) > MOST else 0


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
