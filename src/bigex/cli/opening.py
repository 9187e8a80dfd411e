"""What a command is given, as a matrix: a store, files to convert, or cohorts of both."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import click
import xarray as xr

from bigex.conditions import on_genes
from bigex.conversion.annotating import AXES, changes, read_tables
from bigex.conversion.cohorts import are_cohorts, without_tables
from bigex.conversion.convert import run_conversion
from bigex.conversion.files import expand
from bigex.errors import BigexError
from bigex.formats.request import Request
from bigex.progress import say
from bigex.stats.cohorts import concat
from bigex.steps.labelled import unwrap
from bigex.steps.tables import annotations_of, matrix_of, table_of
from bigex.store.location import Location, locate
from bigex.store.reading import open_store
from bigex.store.schema import CHECKSUMS, is_store, read_header
from bigex.store.temporary import scratch_folder

_SUFFIXES = re.compile(
    r"(?<=.)(\.(zarr|gctx?|[tc]sv|txt|tab|h5ad|h5|loom|parquet|xlsx|tar|tgz|zip|gz|bz2|xz|zst))+$",
    re.I,
)


def open_sources(
    sources: Sequence[str], tables: Sequence[Sequence[str]], request: Request, **joining: Any
) -> tuple[xr.DataArray, Sequence[str]]:
    """The matrix with the ``tables`` of each axis, and the conditions that are still to apply."""
    places = without_tables([place for source in sources for place in _located(source)], tables)
    where, request = request.where, replace(request, where=())
    merges = are_cohorts(places, request)
    if not merges and not is_store(places[0]):
        # Its tables may show which way round it is, and the other samples need not be read.
        X = _converted(places, replace(request, where=where, is_for_a_command=True), *tables)
        return X, on_genes(where, *([axis, *annotations_of(unwrap(X), axis)] for axis in AXES))

    if all(map(is_store, places)) and request != Request(
        request.samples_in, encoding=request.encoding
    ):
        raise BigexError(
            f"{places[0]} is a store. Leave out the options that are for reading files."
        )
    notes: list[str] = []
    pairs = zip(tables, AXES, strict=True)
    given = [read_tables(own, axis, request.encoding, notes) for own, axis in pairs]
    cohorts = {
        name: open_store(place) if is_store(place) else _converted([place], request)
        for name, place in _named(places).items()
    }
    X = concat(cohorts, **joining) if merges else cohorts.popitem()[1]
    X = _annotated(X, given, notes) if any(given) else X
    for note in notes:
        say(note)
    return X, where


def _located(source: str) -> list[Location]:
    """A store that is damaged, or being replaced, must not pass for files to convert."""
    place = locate(source)
    if is_store(place) or (place.kind() == "directory" and (place / CHECKSUMS).kind()):
        read_header(place)
        return [place]
    return expand([place], None)


def _named(places: Sequence[Location]) -> dict[str, Location]:
    """Each under its name without suffixes or, if two would share that, under its path."""
    paths = [place.path for place in places]
    if twice := [place for place in places if paths.count(place.path) > 1]:
        raise BigexError(f"{twice[0]} is given twice. Give each cohort once.")
    names = [_SUFFIXES.sub("", place.name) for place in places]
    names = names if len(set(names)) == len(names) else list(map(str, places))
    if not any(map(is_store, places)):
        say("Merging the files as cohorts. If each is one sample, pass --value-column.")
    return dict(zip(names, places, strict=True))


def _converted(
    files: Sequence[Location],
    request: Request,
    samples: Sequence[str] = (),
    genes: Sequence[str] = (),
) -> xr.DataArray:
    """A store in scratch, which lasts as long as the command."""
    folder = click.get_current_context().with_resource(scratch_folder())
    what = files[0].name if len(files) == 1 else f"{len(files):,} files"
    store = Location(str(folder / "store"), f"{what} to scratch")
    of_samples, of_genes = (expand(paths, None) or None for paths in (samples, genes))
    return open_store(run_conversion(files, store, of_samples, request, False, genes=of_genes))


def _annotated(X: xr.DataArray, given: Sequence[Any], notes: list[str]) -> xr.DataArray:
    """As ``bigex annotate`` would leave it."""
    known = {str(dim): table_of(unwrap(X), axis) for dim, axis in zip(X.dims, AXES, strict=True)}
    changed = changes(given, notes, known)
    return matrix_of(X.data, {dim: known[dim].assign(**changed[dim]) for dim in known})
