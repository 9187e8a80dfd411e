"""``annotate``: join tables to a store that exists."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from bigex.conversion.files import Finder, expand
from bigex.errors import BigexError, name_some
from bigex.formats.samples.join import differing, join
from bigex.formats.samples.reading import read_table
from bigex.formats.samples.tables import SampleTable, from_memory
from bigex.progress import say
from bigex.store.annotating import Tables, change_annotations
from bigex.store.location import Location, Where, locate
from bigex.store.source import Axis

AXES: tuple[Axis, Axis] = "sample", "gene"
_NAMES_SHOWN = 12


def annotate(
    store: Where,
    *,
    samples: Any = None,
    genes: Any = None,
    drop: str | Iterable[str] = (),
    encoding: str | None = None,
    storage_options: Mapping[str, Any] | None = None,
) -> None:
    """Add, replace or drop annotations of a store, without rewriting its values.

    Tables are joined as ``convert`` joins them. A column replaces the annotation of its name for
    the samples or genes that the table lists, and the others keep their value. Whenever the work is
    cut short, the store has all the old annotations or all the new.

    Parameters
    ----------
    samples, genes
        A table, as a path or a pandas object, or a list of them.
    drop
        Annotations to remove, before any are added.
    encoding
        Python's name for the encoding of tables that are not UTF-8.

    Examples
    --------
    >>> import bigex as bx
    >>> path = getfixture("tmp_path") / "counts.zarr"
    >>> bx.write(pd.DataFrame({"TP53": [3, 5]}, index=["a", "b"]), path)
    >>> annotate(path, samples=pd.Series({"b": "skin", "a": "lung"}, name="tissue"))
    >>> bx.open(path)["tissue"].values
    array(['lung', 'skin'], dtype=object)
    """
    dropped, notes = [drop] if isinstance(drop, str) else list(drop), list[str]()
    given = [
        read_tables(tables, axis, encoding, notes, storage_options)
        for tables, axis in zip((samples, genes), AXES, strict=True)
    ]
    if not (any(given) or dropped):
        raise BigexError("There is nothing to change. Give --samples, --genes or --drop.")
    location = locate(store, storage_options)
    change_annotations(location, partial(changes, given, notes), dropped)
    for note in notes + [f"Dropped {name_some(dropped, _NAMES_SHOWN)}."] * bool(dropped):
        say(note)


def read_tables(
    given: Any,
    axis: Axis,
    encoding: str | None,
    notes: list[str],
    storage_options: Mapping[str, Any] | None = None,
) -> list[SampleTable]:
    """The tables at some paths, or in some pandas objects."""
    tables: list[SampleTable] = []
    with Finder() as finder:
        for entry in given if isinstance(given, list | tuple) else [given]:
            if isinstance(entry, str | os.PathLike | Location):
                for place in expand([entry], storage_options):
                    tables += (
                        read_table(file, encoding, notes) for file in finder.tables(place, [])
                    )
            elif entry is not None:
                tables.append(from_memory(entry, axis))
    return tables


def changes(given: Sequence[list[SampleTable]], notes: list[str], present: Tables) -> Tables:
    """For each axis, the columns that its tables add to those ``present``, or give other values."""
    pairs = zip(present.items(), given, AXES, strict=True)
    return {dim: _changed(known, tables, axis, notes) for (dim, known), tables, axis in pairs}


def _changed(
    known: pd.DataFrame, tables: list[SampleTable], axis: Axis, notes: list[str]
) -> pd.DataFrame:
    updated = known
    for table in tables:
        updated = join(updated, replace(table, replaces=True), axis, notes)
    new = [name for name in updated if name not in known]
    changed = {
        name: column
        for name, column in updated.items()
        if name in new or differing(known[name], column).any()
    }
    if new:
        notes.append(f"Added {name_some(new, _NAMES_SHOWN)} to the {axis}s.")
    elif tables and not changed:
        notes.append(f"The {axis}s have those annotations already.")
    return pd.DataFrame(changed, known.index)
