"""Finding genes by the ids and symbols that a user types."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bigex.errors import BigexError, name_some, suggest
from bigex.matching import as_ids
from bigex.vocabulary import axis_of_heading

Names = Sequence[str] | NDArray[np.object_]

#: An Ensembl id, its version (GENCODE's lift-overs add a second number), and the mark of a
#: gene's copy on the Y chromosome, which is a gene of its own.
_VERSIONED = r"^(ENS[A-Z]*\d+)\.\d+(?:_\d+)?(_PAR_Y)?$"
#: Firehose's ``TP53|7157``, DepMap's ``TP53 (7157)`` and RSEM's ``ENSG00000141510_TP53``.
_BETWEEN_NAMES = r"\|| \(|\)$|(?<=\d{6})_(?!PAR_Y)"
#: Where GCT keeps symbols.
_DESCRIPTION = "description"


def find_genes(genes: pd.DataFrame, names: Names) -> list[list[int]]:
    """The positions of the genes that each name stands for, in a table of their annotations.

    A name is an id, an id under another Ensembl version, or a symbol, tried in that order and
    then in any letter case. Several genes may share a symbol.

    >>> genes = pd.DataFrame({"Symbol": ["TP53", "U6", "U6"]}, ["ENSG01.4", "ENSG02.1", "ENSG03.1"])
    >>> find_genes(genes, ["tp53", "ENSG02", "U6", "MYC"])
    [[0], [1], [1, 2], []]
    """
    found: list[list[int]] = [[] for _ in names]
    left = pd.Series(names, dtype=object).str.strip()
    for respell in (pd.Series.copy, without_versions, _loosely):
        for known in _namings(genes):
            keys, known = respell(left), respell(known)
            known = known[known.isin(keys)]
            positions: dict[str, list[int]] = {}
            for position, key in known.items():
                positions.setdefault(key, []).append(position)
            for number, key in keys.items():
                found[number] = sorted(set(positions.get(key, [])))
            if (left := left[~keys.isin(positions)]).empty:
                return found
    return found


def no_such_genes(genes: pd.DataFrame, names: Names) -> BigexError:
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


def without_versions(ids: pd.Series) -> pd.Series:
    return ids.str.replace(_VERSIONED, r"\1\2", regex=True)


def _loosely(ids: pd.Series) -> pd.Series:
    return without_versions(ids.str.upper())
