"""Differential expression: one test for each gene, and the false discovery rates."""

from dataclasses import replace
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
import pandas as pd

from bigex.engine import budget
from bigex.engine.bands import take_rows
from bigex.errors import BigexError, name_some, suggest
from bigex.kernels import Array
from bigex.kernels.contrasts import welch_test, wilcoxon_test
from bigex.kernels.moments import MOMENTS
from bigex.kernels.reductions import Reduction
from bigex.kernels.scales import LARGEST_LOGGED
from bigex.progress import doing, say
from bigex.stats.fdr import benjamini_hochberg, estimate_pi0
from bigex.stats.groups import Groups, find_groups
from bigex.steps.classes import check_sizes
from bigex.steps.labelled import Labelled, unwrap

METHODS = ("welch", "wilcoxon")
COLUMNS = (
    *("mean_case", "mean_control", "log2_fold_change"),
    *("statistic", "p_value", "p_adjusted", "q_value"),
)
#: What a test gives: both means, the statistic and p.
FIELDS = 4


def differential_expression(
    X: Any, by: Any, *, case: Any = None, control: Any = None, method: str = "welch"
) -> pd.DataFrame:
    """Test every gene for a difference between classes of samples. One pass.

    Parameters
    ----------
    X
        Log2 values, of shape (samples, genes). Missing values are skipped.
    by
        A sample coordinate's name, or one label for each sample. Samples with no label are left
        out and counted.
    case, control
        The classes to compare, as case minus control. Without ``control``, that is all the other
        samples. Without either, each class is the case in turn.
    method
        ``"welch"`` for Welch's t-test, or ``"wilcoxon"`` for the rank-sum test. Both are two-sided.

    Returns
    -------
    DataFrame
        Indexed by gene, in the order of ``X``, or by class and gene. The columns are ``mean_case``,
        ``mean_control``, ``log2_fold_change``, ``statistic`` (t, or the case's U), ``p_value``,
        ``p_adjusted`` (Benjamini-Hochberg) and ``q_value`` (Storey).

        ``attrs`` has ``n_unlabelled``, and ``n_case``, ``n_control``, ``pi0`` and
        ``pi0_estimated``, which are dictionaries by class if each class is tested. Where π₀ cannot
        be estimated it is 1, and q equals the adjusted p.

    Examples
    --------
    >>> import bigex as bx
    >>> X = bx.Log2().transform(bx.simulate(200, 1000, random_state=0))
    >>> differential_expression(X, "family", case="Brain", control="Artery").shape
    (1000, 7)
    >>> differential_expression(X, "family").loc["Brain"].shape
    (1000, 7)
    """
    if method not in METHODS:
        raise BigexError(f"There is no method {method!r}. {suggest(method, METHODS)}")
    data = unwrap(X)
    return compare_groups(data, find_groups(data.original, by, case, control), method)


def compare_groups(data: Labelled, groups: Groups, method: str) -> pd.DataFrame:
    """``differential_expression``, once the groups are known."""
    tested, n_genes = groups.tested, data.values.shape[1]
    if method == "welch":
        check_sizes(groups.names, groups.sizes, tested)
    budget.require(FIELDS + len(COLUMNS), tested, n_genes)
    with doing("Testing genes"):
        case, control, statistic, p = _test(data, groups, method)

    table = np.empty((len(COLUMNS), tested, n_genes))
    table[0], table[1], table[3], table[4] = case, control, statistic, p
    np.subtract(case, control, out=table[2])
    shares = [estimate_pi0(row) for row in p]
    for row, share in enumerate(shares):
        table[5, row] = benjamini_hochberg(p[row])
        table[6, row] = table[5, row] * (share or 1)
    _remark(groups, case, p, shares)

    values = table.reshape(len(COLUMNS), -1).T
    result = pd.DataFrame(values, _index(data, groups), list(COLUMNS), copy=False)
    result.attrs = _facts(groups, shares)
    return result


def _test(data: Labelled, groups: Groups, method: str) -> Array:
    codes, rows = groups.codes, groups.rows
    # In memory, skipping samples is free and selecting them is a copy. On disk, it saves reading.
    if isinstance(data.values, da.Array) and len(rows) < len(codes):
        ids = pd.Series(index=np.asarray(data.samples)[rows], dtype=float)
        data, codes = replace(data, values=take_rows(data.values, rows), original=ids), codes[rows]
    n_groups, size = len(groups.names), 8 * FIELDS * groups.tested
    by_class = MOMENTS.by_group(n_groups)
    if method == "welch":
        test = by_class.then(partial(welch_test, tested=groups.tested), size)
    else:
        ranked = partial(wilcoxon_test, n_classes=n_groups, tested=groups.tested)
        test = Reduction(ranked, None, by_class.bytes_per_gene, finished_bytes=size)
    return np.asarray(data.reduce(test, codes))


def _index(data: Labelled, groups: Groups) -> pd.Index:
    like = data.original
    genes = pd.Index(like.columns if isinstance(like, pd.DataFrame) else data.gene_names)
    if not groups.each:
        return genes.to_flat_index().rename("gene")
    return pd.MultiIndex.from_product(
        [groups.names, genes.to_flat_index()], names=["class", "gene"]
    )


def _facts(groups: Groups, shares: list[float | None]) -> dict[str, Any]:
    sizes = groups.sizes.tolist()
    facts: dict[str, list[Any]] = {
        "n_case": sizes,
        "n_control": [sum(sizes) - size for size in sizes],
        "pi0": [share or 1.0 for share in shares],
        "pi0_estimated": [share is not None for share in shares],
    }
    names = groups.names.tolist()
    return {"n_unlabelled": groups.n_unlabelled} | {
        key: dict(zip(names, values, strict=True)) if groups.each else values[0]
        for key, values in facts.items()
    }


def _remark(groups: Groups, means: Array, p: Array, shares: list[float | None]) -> None:
    if (highest := np.fmax.reduce(means, axis=None)) > LARGEST_LOGGED:
        say(
            f"A gene's mean is {highest:,.0f}, so these are not log2 values: the fold changes are "
            "plain differences, and the tests may find sequencing depth. Normalize and log first."
        )
    if untested := np.count_nonzero(np.isnan(p).all(axis=0)):
        say(f"{untested:,} genes have no p-value, as they are constant or have too few values.")
    if unknown := [groups.names[row] for row, share in enumerate(shares) if share is None]:
        say(
            f"The share of unchanged genes cannot be estimated for {name_some(unknown)}. It is "
            "taken as 1, so the q-values equal the Benjamini-Hochberg values."
        )
