"""Finding genes: by another matrix's ids, or one for each name that a user types."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bigex.errors import BigexError, name_some
from bigex.matching import as_ids
from bigex.steps.ids import Ids, Rows, unmatchable
from bigex.symbols import find_genes, without_versions


def match_genes(wanted: Ids, genes: Ids, owners: tuple[str, str]) -> Rows:
    """Each wanted gene's position, or -1. Ids left over on both sides meet without versions.

    ``owners`` says whose each list is, for messages.

    >>> ids = [np.array(names, object) for names in (["ENSG01.2", "MYC"], ["TP53", "ENSG01.7"])]
    >>> match_genes(*ids, ("The model", "The matrix"))
    array([ 1, -1])
    """
    positions = np.full(len(wanted), -1)
    for without_version in (False, True):
        lacking = np.flatnonzero(positions < 0)
        if not len(lacking):
            break
        spare = np.setdiff1d(np.arange(len(genes)), positions)
        ours, theirs = pd.Series(wanted[lacking], lacking), pd.Series(genes[spare], spare)
        if without_version:
            ours, theirs = map(without_versions, (ours, theirs))
        ours, theirs = ours[ours.isin(theirs)], theirs[theirs.isin(ours)]
        for owner, ids, keys in ((owners[1], genes, theirs), (owners[0], wanted, ours)):
            if len(unclear := ids[keys.index[keys.duplicated(keep=False)]]):
                raise BigexError(
                    f"{owner} has the same gene more than once, so the match is unclear: "
                    f"{name_some(unclear)}. Keep one of each."
                )
        positions[ours.index] = theirs.index[pd.Index(theirs).get_indexer(ours)]
    return np.where(unmatchable(wanted, genes), -1, positions)


def listed_genes(names: Any) -> Ids:
    """One name or several, as text, each once."""
    many = isinstance(names, Iterable) and not isinstance(names, str)
    given = list(names.to_numpy() if hasattr(names, "to_numpy") else names) if many else [names]
    if not given:
        raise BigexError("The list of genes is empty. Name at least one.")
    return np.asarray(pd.unique(as_ids(pd.Index(given, dtype=object))))


def find_each(genes: pd.DataFrame, names: Sequence[str] | Ids) -> Rows:
    """The one gene that each name stands for, or -1."""
    found = find_genes(genes, names)
    for name, positions in zip(names, found, strict=True):
        if len(positions) > 1:
            raise BigexError(
                f"{name!r} stands for {len(positions):,} genes: "
                f"{name_some(genes.index[positions])}. Name one by its id, or combine them with "
                "bigex.aggregate."
            )
    return np.array([positions[0] if positions else -1 for positions in found], np.intp)
