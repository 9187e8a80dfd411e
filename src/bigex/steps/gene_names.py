"""Finding genes: by another matrix's ids, or by the ids and symbols that a user types."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bigex.errors import BigexError, name_some, suggest
from bigex.steps.ids import Ids, Rows, as_ids, unmatchable
from bigex.vocabulary import axis_of_heading

#: An Ensembl id, its version (GENCODE's lift-overs add a second number), and the mark of a
#: gene's copy on the Y chromosome, which is a gene of its own.
_VERSIONED = r"^(ENS[A-Z]*\d+)\.\d+(?:_\d+)?(_PAR_Y)?$"
#: Firehose's ``TP53|7157``, DepMap's ``TP53 (7157)`` and RSEM's ``ENSG00000141510_TP53``.
_BETWEEN_NAMES = r"\|| \(|\)$|(?<=\d{6})_(?!PAR_Y)"
#: Where GCT keeps symbols.
_DESCRIPTION = "description"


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
            ours, theirs = map(_without_versions, (ours, theirs))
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


def find_genes(genes: pd.DataFrame, names: Sequence[str] | Ids) -> list[list[int]]:
    """The positions of the genes that each name stands for, in a table of their annotations.

    A name is an id, an id under another Ensembl version, or a symbol, tried in that order and
    then in any letter case. Several genes may share a symbol.

    >>> genes = pd.DataFrame({"Symbol": ["TP53", "U6", "U6"]}, ["ENSG01.4", "ENSG02.1", "ENSG03.1"])
    >>> find_genes(genes, ["tp53", "ENSG02", "U6", "MYC"])
    [[0], [1], [1, 2], []]
    """
    found: list[list[int]] = [[] for _ in names]
    left = pd.Series(names, dtype=object).str.strip()
    for respell in (pd.Series.copy, _without_versions, _loosely):
        for known in _namings(genes):
            if left.empty:
                return found
            keys, known = respell(left), respell(known)
            known = known[known.isin(keys)]
            positions: dict[str, list[int]] = {}
            for position, key in known.items():
                positions.setdefault(key, []).append(position)
            for number, key in keys.items():
                found[number] = sorted(set(positions.get(key, [])))
            left = left[~keys.isin(positions)]
    return found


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


def no_such_genes(genes: pd.DataFrame, names: Sequence[str] | Ids) -> BigexError:
    """What to raise for names that stand for no gene."""
    known = pd.concat(list(_namings(genes))).unique()
    if not (advice := suggest(names[0], known)).startswith("Did"):
        advice = f"Its ids are {name_some(genes.index)}."
        if not _symbol_columns(genes):
            advice += " To use symbols, add a table of them with `bigex annotate --genes`."
    return BigexError(f"The matrix has no gene called {name_some(names)}. {advice}")


def _namings(genes: pd.DataFrame) -> Iterator[pd.Series]:
    """Each set of names that the genes go by, indexed by position, the surest first."""
    yield (ids := pd.Series(as_ids(genes.index), dtype=object))
    for column in _symbol_columns(genes):
        names = genes[column].reset_index(drop=True).dropna()
        yield pd.Series(as_ids(pd.Index(names)), names.index, dtype=object)
    parts = ids[ids.str.contains(_BETWEEN_NAMES)].str.split(_BETWEEN_NAMES, regex=True).explode()
    yield parts[parts != ""].astype(object)


def _symbol_columns(genes: pd.DataFrame) -> list[Any]:
    def names_genes(heading: str) -> bool:
        return axis_of_heading(heading) == "gene" or "symbol" in heading or heading == _DESCRIPTION

    return [name for name in genes.columns if names_genes(str(name).casefold())]


def _without_versions(ids: pd.Series) -> pd.Series:
    return ids.str.replace(_VERSIONED, r"\1\2", regex=True)


def _loosely(ids: pd.Series) -> pd.Series:
    return _without_versions(ids.str.upper())
