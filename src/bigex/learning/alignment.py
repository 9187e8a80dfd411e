"""Matching a cohort's genes to those of a model, of another matrix or of a list."""

from numbers import Real
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from bigex.errors import BigexError, name_some
from bigex.learning.saved.models import steps_of
from bigex.progress import say
from bigex.steps.gene_names import find_each, listed_genes, match_genes
from bigex.steps.ids import Ids, annotations_along, are_numbered, refuse_numbered
from bigex.steps.labelled import unwrap
from bigex.steps.tables import table_of
from bigex.store.stacking import arranged


def align(
    X: Any, model: Any, *, fill: float | None = None, min_overlap: float | None = None
) -> Any:
    """Give ``X`` with exactly the genes of ``model``, in its order and under its ids.

    Genes may come in any order, with others among them. An Ensembl id with no exact match takes
    another version of itself. The overlap is reported, and kept in ``attrs["overlap"]``. Nothing
    is read.

    Parameters
    ----------
    X
        A DataArray or DataFrame with samples in rows.
    model
        A fitted step or pipeline, another matrix, or a list of gene ids. In a list, a symbol from
        the annotations of ``X`` will do.
    fill, min_overlap
        Missing genes are an error, unless both are given: the value that such genes take, in the
        units of ``X``, and the least share of the model's genes that must be found. A model with
        a ``MeanImputer`` can take NaN.

    Examples
    --------
    >>> import bigex as bx
    >>> model = bx.Log2().fit(pd.DataFrame({"ENSG01.4": [1], "ENSG02.1": [2]}))
    >>> align(pd.DataFrame({"ENSG03.2": [5], "ENSG01.7": [7]}), model, fill=0, min_overlap=0.5)
       ENSG01.4  ENSG02.1
    0       7.0       0.0
    """
    _check_choice(fill, min_overlap)
    data, (wanted, owner) = unwrap(X), _genes_of(model)
    if data.genes is None:
        raise BigexError("X has no gene ids to match. Pass a DataArray or a DataFrame with ids.")
    refuse_numbered(wanted, data.genes)
    positions = match_genes(wanted, data.genes, (f"The {owner}", "The matrix"))
    other_version = int(((positions >= 0) & (data.genes[positions] != wanted)).sum())
    if owner == "list":
        positions[positions < 0] = find_each(table_of(data, "gene"), wanted[positions < 0])
    found = positions >= 0
    overlap = {
        "model_genes": len(wanted),
        "found": int(found.sum()),
        "other_version": other_version,
        "missing": int((~found).sum()),
        "extra": len(data.genes) - len(np.unique(positions[found])),
    }
    summary = _summary(overlap, wanted[~found], owner)
    if not found.any():
        if pd.Index(wanted).isin(data.samples).any():
            raise BigexError(
                f"The {owner}'s genes are this matrix's samples, so it is the wrong way round. "
                "Convert it again with --samples-in, or pass a DataFrame as its transpose, X.T."
            )
        raise BigexError(
            f"No gene id is shared: the {owner} has {name_some(wanted)}, and the matrix has "
            f"{name_some(data.genes)}. Give both the same kind of id."
        )
    if found.mean() < (1 if min_overlap is None else min_overlap):
        advice = (
            "To go on without them, choose their value and the least overlap that you accept: "
            "--fill 0 --min-overlap 0.9 (in Python, align(X, model, fill=0, min_overlap=0.9))."
            if min_overlap is None
            else f"That is below the least overlap, {min_overlap:g}. Fit a model on shared genes."
        )
        raise BigexError(f"{summary} {advice}")
    if found.all() and are_numbered(wanted).all():
        summary = (
            f"The genes have no ids, so all {len(wanted):,} are matched by position. That is right "
            "only if both files list the same genes in the same order."
        )
    say(summary if found.all() else f"{summary} They take the value {fill:g}.")

    result = data.wrap_features(arranged(data.values, positions, fill), None, wanted)
    for name, values in annotations_along(like := data.original, 1).items():
        result.coords[name] = like.dims[1], pd.Series(values).reindex(positions).to_numpy()
    result.attrs = {**like.attrs, "overlap": overlap}
    return result


def _check_choice(fill: Any, min_overlap: Any) -> None:
    if (fill is None) != (min_overlap is None):
        raise BigexError(
            "To fill in missing genes, give both --fill and --min-overlap (in Python, fill= and "
            "min_overlap=), such as 0 and 0.9."
        )
    if fill is not None and (not isinstance(fill, Real) or np.isinf(float(fill))):
        raise BigexError(f"The fill must be a finite number or NaN, not {fill!r}.")
    if fill is not None and not (isinstance(min_overlap, Real) and 0 <= float(min_overlap) <= 1):
        raise BigexError(f"The least overlap is a share from 0 to 1, not {min_overlap!r}.")


def _genes_of(model: Any) -> tuple[Ids, str]:
    """The ids, and what to call their owner."""
    if getattr(model, "ndim", None) == 2:
        if (genes := unwrap(model).genes) is None:
            raise BigexError("The other matrix has no gene ids. Pass a DataArray or a DataFrame.")
        return genes, "other matrix"
    if isinstance(model, str | PathLike):
        raise BigexError(
            f"Expected a model, a matrix or a list of ids but found {str(model)!r}. Open it with "
            "bigex.load_model or bigex.open, or put a single id in a list."
        )
    if not hasattr(model, "fit"):
        return listed_genes(model), "list"
    for step in steps_of(model):
        if hasattr(step, "feature_names_in_"):
            return np.asarray(step.feature_names_in_, dtype=object), "model"
    raise BigexError(
        "The model knows no gene ids. Fit it on a DataArray or a DataFrame that has them."
    )


def _summary(overlap: dict[str, int], missing: Ids, owner: str) -> str:
    text = f"Found {overlap['found']:,} of the {owner}'s {overlap['model_genes']:,} genes"
    if overlap["other_version"]:
        text += f", {overlap['other_version']:,} of them under another Ensembl version"
    if overlap["extra"]:
        text += f", and left out {overlap['extra']:,} others"
    return (
        f"{text}. {len(missing):,} are missing: {name_some(missing)}."
        if len(missing)
        else f"{text}."
    )
