"""Differential expression: one test for each gene, and the false discovery rates."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bigex.engine.budget import check_budget
from bigex.errors import BigexError, name_some, suggest
from bigex.kernels import Array
from bigex.progress import say
from bigex.stats.cautions import (
    check_shift,
    remark_on_batches,
    remark_on_logs,
    remark_on_panel,
    remark_on_samples,
    said,
)
from bigex.stats.groups import Cohort, find_cohort, listed_covariates
from bigex.stats.limma import Trend, checked_design, limma_trend, voom
from bigex.stats.preparation import as_data_array, expressed, logarithm_of, pool_samples, unlogged
from bigex.stats.questions import Question, ask, check_arguments
from bigex.stats.scale import Scale, decide_scale, require_scale
from bigex.stats.selection import listed_among
from bigex.stats.tables import Columns, as_table, require_room
from bigex.stats.two_samples import check_two_sided, two_sample_test
from bigex.steps.counts import TMM
from bigex.steps.design import Design
from bigex.steps.expression import ExpressionFilter
from bigex.steps.gene_names import listed_genes
from bigex.steps.labelled import unwrap
from bigex.steps.tables import table_of

METHODS = {
    "voom": "voom",
    "limma": "limma with a trend",
    "welch": "Welch's test",
    "wilcoxon": "Wilcoxon's rank-sum test",
}


@dataclass(frozen=True)
class Analysis:
    """A table of results, and what a summary or a report says of how it came about."""

    table: pd.DataFrame
    shape: tuple[int, int]
    cohort: Cohort
    question: Question
    design: Design | None
    trend: Trend | None
    warnings: list[str]


def differential_expression(
    X: Any,
    by: Any,
    *,
    case: Any = None,
    control: Any = None,
    contrast: Any = None,
    covariates: Any = (),
    groups: Any = "auto",
    method: str = "auto",
    scale: str | None = None,
    min_count: float = 10,
    genes: Any = None,
) -> pd.DataFrame:
    """Test every gene for a difference between classes of samples, or for a slope.

    Counts and linear values are filtered and normalized by TMM first, which takes five or six
    passes. voom then takes two, and every other test one.

    Parameters
    ----------
    X
        Counts, linear values such as TPM, or log2 values, of shape (samples, genes). Missing
        values are skipped.
    by
        A sample annotation's name, or one label for each sample: classes, or a measurement.
        Samples with no label are left out and counted.
    case, control
        The classes to compare, as case minus control. Without ``control``, that is all the other
        samples. Without either, each class is the case in turn.
    contrast
        Weights by class, such as ``{"A": 1, "B": -1}`` or ``"(A + B)/2 - C"``. A list of several
        gives one F test.
    covariates
        What to adjust for, such as a batch, age, or the donor of paired samples: annotations'
        names, or a DataFrame, dictionary or matrix of values. Samples that lack one are left out.
    groups
        The annotation that names each sample's subject, ``"auto"`` to look for it, or ``"none"``.
        If the label is mostly the same within a subject, its samples count as one in each class.
    method
        ``"auto"`` is ``"voom"`` for counts, and else ``"limma"`` with a trend. ``"welch"`` and
        ``"wilcoxon"`` take no covariates or contrasts.
    scale
        ``"counts"``, ``"linear"`` or ``"log"``. By default it is found from the values, and
        logarithms of raw counts are tested as those counts.
    min_count
        As for ``ExpressionFilter``. 0 keeps every gene.
    genes
        The ids or symbols of the only genes to list, and to adjust p-values among. All the genes
        of ``X`` still set the library sizes and moderate the variances.

    Returns
    -------
    DataFrame
        The tested genes in the order of ``X``, indexed by gene, or by class and gene. The columns
        are the genes' annotations, ``mean_case``, ``mean_control``, ``log2_fold_change``,
        ``statistic``, ``p_value``, ``p_adjusted`` (Benjamini-Hochberg), ``q_value`` (Storey),
        ``standard_error``, and the 95% interval from ``ci_low`` to ``ci_high``. A slope has one
        ``mean``. So has an F test, with a fold change for each contrast and no interval.
        ``attrs`` records the method, the samples and π₀.

    Examples
    --------
    >>> import bigex as bx
    >>> X = bx.simulate(200, 1000, random_state=0, counts=True)
    >>> table = differential_expression(X, "family", case="Brain", covariates=["donor"])
    >>> table.attrs["method"], table.shape[1]
    ('voom', 11)
    >>> differential_expression(X, "family").index.names
    FrozenList(['class', 'gene'])
    """
    named = case, control, contrast
    return analyse(X, by, named, covariates, groups, method, scale, min_count, genes).table


def analyse(
    X: Any,
    by: Any,
    named: tuple[Any, Any, Any],
    covariates: Any,
    groups: Any,
    method: str,
    scale: str | None,
    min_count: float,
    genes: Any,
    to_logs: Callable[[xr.DataArray, Scale], Any] | None = None,
) -> Analysis:
    """``differential_expression``. ``to_logs`` replaces the filter and TMM, as a recipe does.

    It is given the scale that the values have, and must refuse to leave sequencing depth in them.
    """
    if method not in (choices := ["auto", *METHODS]):
        raise BigexError(f"There is no method {method!r}. {suggest(method, choices)}")
    check_arguments(*named)
    ExpressionFilter(min_count=min_count).check()
    given = [by, groups, *(own for _, own in listed_covariates(covariates))]
    data = unwrap(X, [name for name in given if isinstance(name, str)])
    if not isinstance(data.values, np.ndarray):
        check_budget()
    cohort = find_cohort(data, by, named, covariates, groups)
    question, design, trend = ask(cohort.by, *named), None, None
    if method in ("welch", "wilcoxon"):
        check_two_sided(cohort, question, method)
    else:
        design = checked_design(cohort, question)

    X = as_data_array(data, cohort.rows)
    wanted = None if genes is None else _ids_named(X, genes)
    stored, warnings = decide_scale(X, scale), list(cohort.warnings)
    if stored == "log" and scale is None and not to_logs and (logarithm := logarithm_of(X)):
        X, stored = unlogged(X, logarithm), "counts"
        warnings += remark_on_logs(logarithm)
    held: Scale = "log" if to_logs else stored
    if method == "auto":
        method = "voom" if held == "counts" else "limma"
    if method == "voom":
        require_scale(held, ["counts"], "voom", "Leave out the method, or the recipe.")
    warnings += remark_on_batches(X, cohort, question)
    X = to_logs(X, stored) if to_logs else X
    warnings += remark_on_samples(cohort, question, design is not None)
    warnings += [] if stored == "log" else remark_on_panel(data.values.shape[1])
    X = X if cohort.units is None else pool_samples(X, cohort.units, held)
    if held != "log":
        X = expressed(X, question.codes, held, min_count, is_guess=scale is None)
    require_room(X, question)
    terms = " + ".join(map(str, [cohort.by, *cohort.covariates]))
    say(f"Testing {X.shape[1]:,} of {data.values.shape[1]:,} genes by {METHODS[method]}: {terms}.")

    if method != "voom" and held != "log":
        X = TMM(log=True).fit_transform(X)
    if design is None:
        columns, more = two_sample_test(unwrap(X), question, method)
        warnings += said(more)
    elif method == "voom":
        tmm = TMM().fit(X)
        columns, trend = voom(unwrap(X), tmm.library_sizes_ * tmm.norm_factors_, design, question)
    else:
        columns, trend = limma_trend(unwrap(X), design, question)
    if held == "log":
        warnings += check_shift(X, columns, question, may_refuse=stored == "log" and not scale)
    if wanted is not None:
        columns, X = _only(wanted, columns, X)
    table = as_table(columns, X, question)
    table.attrs |= {
        "by": cohort.by.name,
        "covariates": [term.name for term in cohort.covariates],
        "method": method,
        "scale": stored,
        "n_unlabelled": cohort.n_unlabelled,
        "n_incomplete": cohort.n_incomplete,
        "averaged_by": cohort.subjects.name
        if cohort.subjects and cohort.units is not None
        else None,
    }
    shape = len(data.values), data.values.shape[1]
    return Analysis(table, shape, cohort, question, design, trend, warnings)


def _ids_named(X: xr.DataArray, genes: Any) -> Array:
    named = listed_among(table_of(unwrap(X), "gene"), [listed_genes(genes).tolist()])
    return np.asarray(X[X.dims[1]])[named]


def _only(ids: Array, columns: Columns, X: xr.DataArray) -> tuple[Columns, xr.DataArray]:
    """The results of these genes, of which the filter may have left some out."""
    tested = pd.Index(X[X.dims[1]].to_numpy())
    if not (chosen := tested.isin(ids)).any():
        raise BigexError(
            f"The filter left out every chosen gene: {name_some(ids)}. Lower --min-count "
            "(min_count= in Python) to test genes that are hardly expressed."
        )
    if len(lost := ids[~pd.Index(ids).isin(tested)]):
        say(f"The filter left out {len(lost):,} of the chosen genes: {name_some(lost)}.")
    say(f"The p-values are adjusted among the {chosen.sum():,} chosen genes that are listed.")
    return {name: values[:, chosen] for name, values in columns.items()}, X[:, chosen]
