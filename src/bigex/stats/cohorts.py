"""Merging cohorts into one matrix."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bigex.errors import BigexError, name_some, suggest
from bigex.matching import as_text
from bigex.progress import say
from bigex.stats.scale import HOLDS, find_scale
from bigex.steps.gene_names import match_genes
from bigex.steps.ids import Ids, Rows, are_numbered
from bigex.steps.labelled import Labelled, unwrap
from bigex.steps.tables import matrix_of, table_of
from bigex.store.stacking import stacked

COHORT = "cohort"
JOINS = ("inner", "outer")


def concat(
    cohorts: Iterable[Any] | Mapping[Any, Any], *, join: str = "inner", scale: str | None = None
) -> xr.DataArray:
    """Put the samples of several cohorts in one matrix, matching genes by id as ``align`` does.

    A gene takes its id and its place from the first cohort that has it. Every annotation is kept,
    and the new one ``cohort`` tells the samples apart. The overlap is reported, and kept in
    ``attrs["overlap"]``. If any cohort is lazy so is the result, and a selection from it reads only
    what it needs. Finding a cohort's scale may take a pass, unless its store knows it.

    Parameters
    ----------
    cohorts
        DataArrays, or DataFrames with samples in rows: a dictionary by name, or a list, whose names
        are ``cohort_1``, ``cohort_2`` and so on.
    join
        ``"inner"`` keeps the genes that all have. ``"outer"`` keeps every gene, with NaN where a
        cohort lacks it.
    scale
        The scale that all are on. By default each one's is found, and they must agree.

    Examples
    --------
    >>> a = pd.DataFrame({"ENSG01.4": [3], "ENSG02.1": [5]}, index=["s1"])
    >>> b = pd.DataFrame({"ENSG03.2": [9], "ENSG01.7": [4]}, index=["s2"])
    >>> concat({"a": a, "b": b}, join="outer").to_pandas()
    gene    ENSG01.4  ENSG02.1  ENSG03.2
    sample
    s1           3.0       5.0       NaN
    s2           4.0       NaN       9.0
    """
    if join not in JOINS:
        raise BigexError(f"There is no join called {join!r}. {suggest(join, JOINS)}")
    parts = _named(cohorts)
    genes = {name: table_of(part, "gene") for name, part in parts.items()}
    ids, positions = _matched({name: table.index.to_numpy() for name, table in genes.items()})
    shared = (positions >= 0).all(axis=0)
    _refuse_strangers(genes, positions >= 0, join)
    samples = _samples({name: table_of(part, "sample") for name, part in parts.items()})
    scale = _shared_scale(parts, scale)

    overlap = {
        "shared": int(shared.sum()),
        "union": len(ids),
        "genes": {name: len(table) for name, table in genes.items()},
        "other_version": int(_is_respelt(ids, positions, genes.values()).sum()),
    }
    say(_summary(overlap, join, are_numbered(ids).all()))
    if join == "inner":
        ids, positions = ids[shared], positions[:, shared]
    values = stacked([part.values for part in parts.values()], list(positions), scale)
    merged = matrix_of(values, {"sample": samples, "gene": _genes(genes, ids, positions)})
    return merged.assign_attrs(overlap=overlap)


def _named(cohorts: Any) -> dict[str, Labelled]:
    if isinstance(cohorts, Mapping):
        named = {str(name): X for name, X in cohorts.items()}
    elif isinstance(cohorts, Iterable) and not hasattr(cohorts, "shape"):
        named = {f"{COHORT}_{number}": X for number, X in enumerate(cohorts, start=1)}
    else:
        named = {}
    if not named:
        raise BigexError("concat takes a list of matrices, or a dictionary of them by name.")
    parts = {name: unwrap(X) for name, X in named.items()}
    for name, part in parts.items():
        if part.genes is None:
            raise BigexError(f"{name} has no gene ids to match. Pass a DataArray or a DataFrame.")
        if "component" in getattr(part.original, "dims", ()):
            raise BigexError(
                f"{name} holds PCA scores, which mean nothing in another cohort. Merge the genes "
                "first, and fit PCA on the result."
            )
    return parts


def _matched(genes: dict[str, Ids]) -> tuple[Ids, Rows]:
    """The id of every gene, and its position in each cohort, or -1."""
    (first, ids), *others = genes.items()
    positions = np.arange(len(ids))[None]
    for name, own in others:
        owner = first if len(positions) == 1 else f"A cohort before {name}"
        found = match_genes(ids, own, (owner, name))
        new = np.setdiff1d(np.arange(len(own)), found)
        earlier = np.pad(positions, [(0, 0), (0, len(new))], constant_values=-1)
        ids, positions = np.concatenate([ids, own[new]]), np.vstack([earlier, [*found, *new]])
    return ids, positions


def _refuse_strangers(genes: dict[str, pd.DataFrame], has: Any, join: str) -> None:
    in_company = (has & (has.sum(axis=0) > 1)).any(axis=1)
    if len(genes) > 1 and not in_company.all():
        lone = list(genes)[in_company.argmin()]
        other = next(name for name in genes if name != lone)
        raise BigexError(
            f"{lone} has no gene in common with the rest: it has {name_some(genes[lone].index)}, "
            f"and {other} has {name_some(genes[other].index)}. Give them the same kind of id. "
            "`bigex aggregate --by COLUMN` makes ids of an annotation, such as the symbol."
        )
    if join == "inner" and not has.all(axis=0).any():
        raise BigexError(
            f"No gene is in all of {name_some(genes)}. Leave a cohort out, or keep every gene with "
            "--join outer (in Python, join='outer')."
        )


def _shared_scale(parts: dict[str, Labelled], given: str | None) -> str:
    scales = {name: find_scale(part.original, given) for name, part in parts.items()}
    if len(one_of_each := {scale: name for name, scale in scales.items()}) > 1:
        found = ", and ".join(f"{name} holds {HOLDS[s]}" for s, name in one_of_each.items())
        raise BigexError(
            f"The cohorts are on different scales: {found}. Bring them to one first, with `bigex "
            "transform`. If they are on one already, name it with --scale (scale= in Python)."
        )
    return next(iter(one_of_each))


def _samples(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    cohort = np.repeat(np.array(list(tables), object), [len(table) for table in tables.values()])
    ids = pd.Index(np.concatenate([table.index for table in tables.values()]), dtype=object)
    if ids.has_duplicates:
        repeated = ids[ids.duplicated()].unique()
        raise BigexError(
            f"{len(repeated):,} sample ids occur more than once, in "
            f"{name_some(pd.unique(cohort[ids.isin(repeated)]))}: {name_some(repeated)}. Leave the "
            "repeats out of one cohort, or give them other ids, as in "
            "X.assign_coords(sample='b_' + X['sample'])."
        )
    alike = _in_one_case(tables)
    columns = {}
    for name in dict.fromkeys(name for table in alike.values() for name in table):
        parts = [table[name] for table in alike.values() if name in table]
        columns[name] = pd.concat(_of_one_kind(parts)).reindex(ids)
    if COHORT in columns:
        apart = f"earlier_{COHORT}"
        while apart in columns:
            apart = f"earlier_{apart}"
        columns[apart] = columns.pop(COHORT)
        say(f"The samples' own annotation {COHORT!r} is kept as {apart!r}.")
    return pd.DataFrame({COHORT: cohort, **columns}, ids)


def _genes(tables: dict[str, pd.DataFrame], ids: Ids, positions: Rows) -> pd.DataFrame:
    """A cohort fills the gaps in an annotation. If it disagrees, its own is kept apart."""
    columns: dict[str, pd.Series] = {}
    for (cohort, table), own in zip(_in_one_case(tables).items(), positions, strict=True):
        placed = table.iloc[own[own >= 0]].set_axis(np.flatnonzero(own >= 0))
        for name, column in placed.items():
            if name not in columns:
                columns[name] = column.dropna()
                continue
            earlier, later = _of_one_kind([columns[name], column.dropna()])
            both = earlier.index.intersection(later.index)
            columns[name] = pd.concat([earlier, later.drop(both)])
            if differing := int((earlier[both] != later[both]).sum()):
                columns[apart := f"{name}_{cohort}"] = column
                say(
                    f"{cohort} has another {name!r} for {differing:,} genes, so its own is kept "
                    f"as {apart!r}."
                )
    rows = pd.RangeIndex(len(ids))
    whole = {name: column.reindex(rows) for name, column in columns.items()}
    return pd.DataFrame(whole, rows).set_axis(pd.Index(ids, dtype=object))


def _in_one_case(tables: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """One cohort's ``Sex`` is another's ``sex``, unless some cohort has both."""
    folded = [pd.Index([str(name).casefold() for name in table]) for table in tables.values()]
    unclear = {name for names in folded for name in names[names.duplicated()]}
    spellings: dict[str, str] = {}

    def spelt(heading: object) -> str:
        key = str(heading).casefold()
        return str(heading) if key in unclear else spellings.setdefault(key, str(heading))

    return {name: table.rename(columns=spelt) for name, table in tables.items()}


def _of_one_kind(columns: list[pd.Series]) -> list[pd.Series]:
    """As text, unless all are numbers, all truth values or all times."""
    filled = [column for column in columns if column.notna().any()] or columns
    kinds = {"f" if column.dtype.kind in "iu" else column.dtype.kind for column in filled}
    if len(kinds) > 1:
        return [column.astype(object).map(as_text, na_action="ignore") for column in columns]
    return [c if c.notna().any() else filled[0].iloc[:0] for c in columns]


def _is_respelt(ids: Ids, positions: Rows, tables: Iterable[pd.DataFrame]) -> Any:
    pairs = zip(positions, tables, strict=True)
    return np.any([(own >= 0) & (table.index[own] != ids) for own, table in pairs], axis=0)


def _summary(overlap: dict[str, Any], join: str, by_position: Any) -> str:
    if by_position:
        return (
            f"The genes have no ids, so all {overlap['shared']:,} are matched by position. That is "
            "right only if every cohort lists the same genes in the same order."
        )
    sizes = ", ".join(f"{count:,} in {name}" for name, count in overlap["genes"].items())
    text = f"The cohorts share {overlap['shared']:,} genes, of {sizes}."
    if overlap["other_version"]:
        text += f" {overlap['other_version']:,} are matched under another Ensembl version."
    if rest := overlap["union"] - overlap["shared"]:
        fate = "are left out" if join == "inner" else "are missing (NaN) where a cohort lacks them"
        text += f" The other {rest:,} {fate}."
    return text
