"""Linear models with moderated variances: limma for log values, and voom for counts."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import qr
from scipy.special import chdtrc, fdtrc, stdtr

from bigex.errors import BigexError, name_some
from bigex.kernels import Array
from bigex.kernels.least_squares import indicators_of
from bigex.kernels.linear_models import Fit, Model, fit_counts, fit_values, fitting, voom_scatter
from bigex.kernels.lowess import lowess
from bigex.progress import doing
from bigex.stats.groups import Cohort
from bigex.stats.moderation import Moderated, moderate
from bigex.stats.questions import Question
from bigex.stats.tables import Columns, interval
from bigex.steps.design import Design
from bigex.steps.labelled import Labelled

#: A trend that reached 0 would give some values all the weight.
LOWEST_TREND = 1e-3


@dataclass(frozen=True)
class Trend:
    """How spread depends on level. ``genes`` and ``curve`` each have a row of levels, and one of
    square roots of the residual standard deviation.
    """

    level: str
    genes: Array
    curve: Array
    prior_freedom: float


def checked_design(cohort: Cohort, question: Question) -> Design:
    """Refuses a design that cannot answer the question."""
    by, names = cohort.by, [term.name for term in cohort.covariates]
    design, subjects = Design([by, *cohort.covariates]), cohort.subjects
    design.refuse_confounded(
        by,
        question.weights,
        f"Leave that out of the covariates, or compare samples that share it. If it is the "
        f"subject, and each has one {by.name!r}, name it with --groups (groups= in Python).",
    )
    if design.freedom < 1:
        n, fixes = len(by.values), ["Add replicates"]
        fixes += [f"leave out a covariate ({name_some(names, 8)})"] * bool(names)
        if pooled := subjects and cohort.units is not None:
            fixes.append(f"pass --groups none if the samples of one {subjects.name!r} may count so")
        raise BigexError(
            f"No residual degrees of freedom are left to measure the noise: "
            f"{', '.join(map(str, design.terms))} take{'s' * (not names)} {n:,} coefficients, "
            f"for {n:,} {'subjects' if pooled else 'samples'}. {', or '.join(fixes)}."
        )
    design.remark_on_repeats()
    return design


def limma_trend(data: Labelled, design: Design, question: Question) -> tuple[Columns, Trend]:
    model = _model(design, question)
    with doing("Fitting genes"):
        fit: Fit = data.reduce(fitting(fit_values, model), model=model)
    _require_freedom(fit.variance)
    moderated, order = moderate(fit.variance, fit.freedom, fit.mean), np.argsort(fit.mean)
    genes = np.stack([fit.mean, fit.variance**0.25])
    curve = np.stack([fit.mean, moderated.prior_variance**0.25])[:, order]
    trend = Trend("mean log2 value", genes, curve, moderated.prior_freedom)
    return _tests(fit, moderated, model, question), trend


def voom(data: Labelled, sizes: Array, design: Design, question: Question) -> tuple[Columns, Trend]:
    """``sizes`` are the effective library sizes. Two passes."""
    model = _model(design, question)
    with doing("Finding voom's trend"):
        genes = data.reduce(fitting(voom_scatter, model), sizes, model=model)
    _require_freedom(genes[1])
    span = min(1, 0.3 + 0.7 * (50 / genes.shape[1]) ** (1 / 3))
    x, z = genes[:, ~np.isnan(genes[1])]
    curve = np.stack(lowess(x, z, span))
    curve[1] = np.maximum(curve[1], LOWEST_TREND)
    with doing("Fitting genes"):
        fit: Fit = data.reduce(fitting(fit_counts, model), sizes, model=model, trend=curve)
    moderated = moderate(fit.variance, fit.freedom)
    trend = Trend("mean log2 count", genes, curve, moderated.prior_freedom)
    return _tests(fit, moderated, model, question), trend


def _model(design: Design, question: Question) -> Model:
    weights, joint = question.weights, np.empty(0, np.intp)
    if question.kind == "joint":
        joint = qr(weights.T, mode="r", pivoting=True)[1][: np.linalg.matrix_rank(weights)]
    sides = np.maximum(np.stack([weights, -weights]), 0) / question.sizes
    classes = indicators_of(question.codes, len(question.sizes))
    return Model(design.layout, design.contrasts(question.by, weights), joint, classes, sides)


def _require_freedom(variances: Array) -> None:
    if np.isnan(variances).all():
        raise BigexError(
            "So many values are missing that no gene has residual degrees of freedom. Leave out "
            "the samples with most gaps, or a covariate."
        )


def _tests(fit: Fit, moderated: Moderated, model: Model, question: Question) -> Columns:
    freedom = fit.freedom + moderated.prior_freedom
    if rank := len(model.joint):
        with np.errstate(invalid="ignore", divide="ignore"):
            f = fit.explained[None] / moderated.variance
        p = chdtrc(rank, rank * f) if np.isinf(freedom).any() else fdtrc(rank, freedom, f)
        changes = {f"log2_fold_change_{at + 1}": row[None] for at, row in enumerate(fit.estimates)}
        return {"mean": fit.mean[None], **changes, "statistic": f, "p_value": p}

    freedom = np.minimum(freedom, fit.freedom.sum())
    errors = np.multiply(fit.errors, np.sqrt(moderated.variance), out=fit.errors)
    with np.errstate(invalid="ignore", divide="ignore"):
        t = fit.estimates / errors
    means = {"mean_case": fit.sides[0], "mean_control": fit.sides[1]}
    return {
        **({"mean": fit.mean[None]} if question.kind == "slope" else means),
        "log2_fold_change": fit.estimates,
        "statistic": t,
        "p_value": 2 * stdtr(freedom, -np.abs(t)),
        **interval(fit.estimates, errors, freedom),
    }
