"""The table of a test's results."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import stdtrit

from bigex.engine import budget
from bigex.errors import name_some
from bigex.kernels import Array
from bigex.progress import say
from bigex.stats.fdr import benjamini_hochberg, estimate_pi0
from bigex.stats.questions import Question
from bigex.steps.ids import annotations_along

#: Each of shape (tests, genes).
Columns = dict[str, Array]

#: The false discovery rate at which summaries count genes, and what intervals leave out.
LEVEL = 0.05
#: The numbers that are held for each test and gene while a table is built.
FIELDS = 13
#: For more tests than this, the t quantiles of their intervals are interpolated.
INTERPOLATED = 2**16


def require_room(X: xr.DataArray, question: Question) -> None:
    budget.require(FIELDS + len(annotations_along(X, 1)), len(question.weights), X.shape[1])


def interval(estimates: Array, errors: Array, freedom: Array) -> Columns:
    reach = errors * _critical_t(freedom)
    return {"standard_error": errors, "ci_low": estimates - reach, "ci_high": estimates + reach}


def _critical_t(freedom: Array) -> Array:
    """Welch's test gives each of millions its own freedom. Interpolating is right to 1e-12."""
    if freedom.size > INTERPOLATED and not (freedom < 1).any():
        from scipy.interpolate import CubicSpline

        grid = np.linspace(1e-14, 1, 2**12)
        return np.asarray(CubicSpline(grid, stdtrit(1 / grid, 1 - LEVEL / 2))(1 / freedom))
    distinct, places = np.unique(freedom, return_inverse=True)
    return np.asarray(stdtrit(distinct, 1 - LEVEL / 2)[places])


def as_table(columns: Columns, X: xr.DataArray, question: Question) -> pd.DataFrame:
    """The genes' annotations, and the tests with their false discovery rates."""
    p = columns["p_value"]
    shares = [estimate_pi0(row) for row in p]
    adjusted = np.stack([benjamini_hochberg(row) for row in p])
    rates = {"p_adjusted": adjusted, "q_value": adjusted * np.c_[[one or 1 for one in shares]]}
    ordered = list(columns.items())
    after = list(columns).index("p_value") + 1
    results = dict([*ordered[:after], *rates.items(), *ordered[after:]])

    index = pd.Index(X[X.dims[1]].to_numpy(), name="gene", tupleize_cols=False)
    if question.kind == "each":
        index = pd.MultiIndex.from_product([question.by.levels, index], names=["class", "gene"])
    taken = {*results, *index.names}
    annotations = {
        f"gene_{name}" if name in taken else name: np.tile(values, len(p))
        for name, values in annotations_along(X, 1).items()
    }
    flat = {name: values.ravel() for name, values in results.items()}
    table = pd.DataFrame(annotations | flat, index, copy=False)
    table.attrs = _facts(question, shares)
    _remark(question, p, shares)
    return table


def summarize(table: pd.DataFrame, question: Question) -> pd.DataFrame:
    """For each test, how many genes have a p-value, and how many are significant."""
    n_tests = len(question.titles)
    adjusted = table["p_adjusted"].to_numpy().reshape(n_tests, -1)
    found, counts = adjusted < LEVEL, {"genes": (adjusted >= 0).sum(axis=1)}
    if question.kind == "joint":
        counts["significant"] = found.sum(axis=1)
    else:
        change = table["log2_fold_change"].to_numpy().reshape(n_tests, -1)
        counts |= {"up": (found & (change > 0)).sum(1), "down": (found & (change < 0)).sum(1)}
    shares, known = (np.ravel(_each(table.attrs[key])) for key in ("pi0", "pi0_estimated"))
    pi0 = np.where(known, [f"{share:.3f}" for share in shares], "1 (not estimated)")
    if question.kind in ("slope", "joint"):
        sides = {"test": question.titles, "samples": [len(question.codes)]}
    else:
        cases, controls = question.side_sizes
        sides = {"case": question.cases, "cases": cases}
        sides |= {"control": question.controls, "controls": controls}
    return pd.DataFrame({**sides, **counts, "pi0": pi0})


def _each(fact: Any) -> Any:
    return list(fact.values()) if isinstance(fact, dict) else fact


def _facts(question: Question, shares: list[float | None]) -> dict[str, Any]:
    facts: dict[str, list[Any]] = {
        "pi0": [share or 1.0 for share in shares],
        "pi0_estimated": [share is not None for share in shares],
    }
    if question.kind not in ("slope", "joint"):
        facts["n_case"], facts["n_control"] = question.side_sizes.tolist()
    if question.kind == "each":
        names = question.by.levels.tolist()
        by_class = {key: dict(zip(names, values, strict=True)) for key, values in facts.items()}
        return {**by_class, "control": question.controls[0]}
    if question.kind in ("case", "contrast"):
        facts |= {"case": question.cases, "control": question.controls}
    return {key: values[0] for key, values in facts.items()}


def _remark(question: Question, p: Array, shares: list[float | None]) -> None:
    if untested := np.count_nonzero(np.isnan(p).all(axis=0)):
        say(f"{untested:,} genes have no p-value, as they are constant or have too few values.")
    if unknown := [at for at, share in enumerate(shares) if share is None]:
        which = name_some([question.cases[at] for at in unknown]) if len(p) > 1 else "this test"
        say(
            f"The share of unchanged genes cannot be estimated for {which}. It is taken as 1, so "
            "the q-values equal the Benjamini-Hochberg values."
        )
