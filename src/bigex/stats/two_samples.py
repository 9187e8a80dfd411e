"""Welch's and Wilcoxon's tests, which take each gene alone and adjust for nothing."""

import math
from functools import partial

import numpy as np

from bigex.errors import BigexError, name_some
from bigex.kernels import Array
from bigex.kernels.contrasts import welch_test, wilcoxon_test
from bigex.kernels.moments import MOMENTS
from bigex.kernels.reductions import Reduction
from bigex.progress import doing
from bigex.stats.groups import Cohort
from bigex.stats.questions import Question
from bigex.stats.tables import LEVEL, Columns, interval
from bigex.steps.classes import check_sizes
from bigex.steps.labelled import Labelled

#: With fewer samples on a side, skewed values make Welch's and Wilcoxon's p-values too small.
SMALL_SIDE = 20
_INSTEAD = "The default method shares variances between genes, and suits small classes."


def check_two_sided(cohort: Cohort, question: Question, method: str) -> None:
    """Refuse a question that only a linear model can answer."""
    advice = "Leave the method out, for a linear model."
    if question.kind == "slope":
        raise BigexError(
            f"The labels in {cohort.by.name!r} are measurements, and {method!r} compares classes. "
            f"{advice} If they are classes, name a case or give them as text."
        )
    if cohort.covariates or question.kind in ("contrast", "joint"):
        asked = "covariates" if cohort.covariates else "contrast"
        raise BigexError(f"The method {method!r} takes no {asked}. {advice}")
    if method == "welch":
        names = [*question.cases, *question.controls[: question.kind == "case"]]
        check_sizes(np.array(names), np.bincount(_codes(question)), len(question.cases))


def two_sample_test(data: Labelled, question: Question, method: str) -> tuple[Columns, list[str]]:
    """The columns, and warnings about classes that are too small."""
    codes, tested = _codes(question), len(question.cases)
    by_class = MOMENTS.by_group(n_classes := int(codes.max()) + 1)
    if method == "welch":
        test = by_class.then(partial(welch_test, tested=tested), 8 * 7 * tested)
    else:
        ranked = partial(wilcoxon_test, n_classes=n_classes, tested=tested)
        test = Reduction(ranked, None, by_class.bytes_per_gene, finished_bytes=8 * 4 * tested)
    with doing("Testing genes"):
        case, control, statistic, p, *more = data.reduce(test, codes)
    change = case - control
    columns = {"mean_case": case, "mean_control": control, "log2_fold_change": change}
    columns |= {"statistic": statistic, "p_value": p}
    if method == "welch":
        error, freedom, is_flat = more
        return columns | interval(change, error, freedom), _welch_warnings(question, p, is_flat)
    unknown = np.full(p.shape, np.nan)
    return columns | interval(change, unknown, np.ones(1)), _rank_warnings(question, p.shape[1])


def _codes(question: Question) -> Array:
    """The tested classes come first."""
    if question.kind == "each":
        return question.codes
    return np.asarray(question.weights[0, question.codes] < 0, np.intp)


def _too_small(question: Question, is_small: Array, test: str, why: str) -> list[str]:
    """A warning that names the smaller side of each of these comparisons."""
    sizes, names = question.side_sizes, np.array([question.cases, question.controls])
    small = np.flatnonzero(is_small)
    if not len(small):
        return []
    named = dict.fromkeys(names[sizes.argmin(axis=0)[small], small])
    return [
        f"With as few as {sizes[:, small].min()} samples, {name_some(named)} "
        f"{'is' if len(named) == 1 else 'are'} too small for {test}: {why}. {_INSTEAD}"
    ]


def _welch_warnings(question: Question, p: Array, is_flat: Array) -> list[str]:
    why = "so few values give a poor variance, and p-values can be far too small"
    warnings = _too_small(question, question.side_sizes.min(0) < SMALL_SIDE, "Welch's test", why)
    if flat := np.count_nonzero(((p < LEVEL) & (is_flat > 0)).any(axis=0)):
        warnings.append(
            f"{flat:,} genes with p below {LEVEL} are constant on one side, as rare genes are in "
            "a class that is too small for them. Welch's test takes that side as free of noise, "
            "so do not trust those p-values. The default method pools both sides."
        )
    return warnings


def _rank_warnings(question: Question, n_genes: int) -> list[str]:
    fewer, total = question.side_sizes.min(axis=0), question.side_sizes.sum(axis=0)
    orders = [math.comb(n, min(k, SMALL_SIDE)) for n, k in zip(total, fewer, strict=True)]
    is_weak = np.array([2 * n_genes > LEVEL * float(count) for count in orders])
    weak = f"no order of the samples makes one gene in {n_genes:,} significant by itself"
    tied = "where many values tie, as zeros do, p-values can be far too small"
    is_small = fewer < SMALL_SIDE
    return [
        *_too_small(question, is_weak & is_small, "a rank test", weak),
        *_too_small(question, ~is_weak & is_small, "a rank test", tied),
    ]
