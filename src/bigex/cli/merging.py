"""``bigex convert``, where it merges cohorts or takes a part of one."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import xarray as xr

import bigex as bx
from bigex.cli.selection import Selection
from bigex.conversion.annotating import AXES, read_tables
from bigex.conversion.export import check_destination
from bigex.errors import BigexError
from bigex.formats.samples.join import join
from bigex.progress import say
from bigex.steps.labelled import unwrap
from bigex.steps.tables import matrix_of, table_of
from bigex.store.location import Location
from bigex.store.schema import is_store
from bigex.store.temporary import scratch_folder

_SUFFIXES = re.compile(
    r"(?<=.)(\.(zarr|gctx?|[tc]sv|txt|tab|h5ad|h5|loom|parquet|xlsx|tar|tgz|zip|gz|bz2|xz|zst))+$",
    re.I,
)


def named_cohorts(places: Sequence[Location]) -> dict[str, Sequence[Location]]:
    """Each under its name without suffixes or, if two would share that, under its path."""
    paths = [place.path for place in places]
    if twice := [place for place in places if paths.count(place.path) > 1]:
        raise BigexError(f"{twice[0]} is given twice. Give each cohort once.")
    names = [_SUFFIXES.sub("", place.name) for place in places]
    names = names if len(set(names)) == len(names) else list(map(str, places))
    if not any(map(is_store, places)):
        say("Merging the files as cohorts. If each is one sample, pass --value-column.")
    return {name: [place] for name, place in zip(names, places, strict=True)}


def merge(
    sources: Mapping[str, Sequence[Location]],
    dest: str,
    tables: Sequence[Any],
    reading: dict[str, Any],
    selection: Selection,
    overwrite: bool,
    **joining: Any,
) -> None:
    """Open or convert each cohort, merge them, join the ``tables`` of each axis, select, write."""
    check_destination(dest, overwrite=overwrite)
    if len(sources) == 1 and not is_store(next(iter(sources.values()))[0]):
        # One file is converted with its tables, which may show which way round it is.
        reading, tables = reading | {"samples": tables[0], "genes": tables[1]}, (None, None)
    notes: list[str] = []
    pairs = zip(tables, AXES, strict=True)
    given = [read_tables(own, axis, reading["encoding"], notes) for own, axis in pairs]
    # Where files are read, --samples-in says which way round they are.
    way = reading["samples_in"]
    with scratch_folder() as scratch:
        cohorts = {}
        for name, files in sources.items():
            if is_store(files[0]):
                cohorts[name] = bx.open(files[0])
            else:
                copy = Location(str(scratch / str(len(cohorts))), f"{name!r} to scratch")
                cohorts[name], way = bx.convert(files, copy, **reading), None
        X = bx.concat(cohorts, **joining) if len(cohorts) > 1 else cohorts[name]
        X = _joined(X, given, notes) if any(given) else X
        for note in notes:
            say(note)
        bx.write(X := selection.apply(X), dest, overwrite=overwrite, samples_in=way)
    say(f"Wrote {' × '.join(f'{length:,} {dim}s' for dim, length in X.sizes.items())}.")


def _joined(X: xr.DataArray, given: Sequence[Any], notes: list[str]) -> xr.DataArray:
    data, joined = unwrap(X), {}
    for dim, axis, tables in zip(map(str, X.dims), AXES, given, strict=True):
        joined[dim] = table_of(data, axis)
        for table in tables:
            joined[dim] = join(joined[dim], table, axis, notes)
    return matrix_of(X.data, joined)
