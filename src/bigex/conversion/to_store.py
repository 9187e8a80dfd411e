"""One conversion to a store: read, settle the ids, join the tables of annotations, write."""

import os
from collections.abc import Generator, Mapping, Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd

from bigex.conversion import ids
from bigex.conversion.files import Finder
from bigex.conversion.folders import Files
from bigex.conversion.repeats import merged
from bigex.engine import budget
from bigex.engine.cluster import active_client
from bigex.errors import BigexError
from bigex.formats import table as formats
from bigex.formats.orientation import oriented_already
from bigex.formats.request import Request, StartOver
from bigex.formats.samples.join import join, note_missing
from bigex.formats.samples.reading import read_table
from bigex.formats.samples.tables import SampleTable, from_memory
from bigex.options import set_options
from bigex.store.location import Location
from bigex.store.schema import Header, is_store
from bigex.store.source import Axis, Source
from bigex.store.writing import check_destination, write_source

if TYPE_CHECKING:
    from distributed import Client

_KEPT_APART = ("keep", "error")
_READ_WHOLE = ("compressed text", "xlsx", "zip", "tar")
_IDS_SHOWN, _LONGEST_SHOWN = 3, 60

Tables = Mapping[Axis, list[SampleTable]]


@dataclass(frozen=True)
class Conversion:
    """The input is ``places`` or, if there are none, the object ``matrix``."""

    places: Sequence[Location]
    matrix: Any
    tables: Mapping[Axis, Sequence[Any]]
    request: Request
    dest: Location
    overwrite: bool

    def run(self) -> tuple[Header, list[str]]:
        """Write the store. Gives its header, and what to tell the user."""
        check_destination(self.dest, overwrite=self.overwrite)
        client = active_client()
        if client and self.places and not self._can_be_split():
            return self._run_on_one_worker(client)
        return self.run_here(on_cluster=client is not None)

    def run_here(self, on_cluster: bool) -> tuple[Header, list[str]]:
        with Finder() as finder:
            given = [at for axis in self.tables.values() for at in axis if isinstance(at, Location)]
            files = finder.matrix(self.places, self.request, given) if self.places else Files([])
            tables = self._read_tables(finder, files)
            request = replace(self.request, on_cluster=on_cluster)
            while True:
                try:
                    source = self._read(files.matrix, request, tables["sample"])
                    return self._write(source, request, tables), files.notes + source.notes
                except StartOver as late:
                    if (revised := replace(request, **late.findings)) == request:
                        raise BigexError("The input changed while it was read.") from None
                    request = revised

    def _read_tables(self, finder: Finder, files: Files) -> Tables:
        read = partial(read_table, encoding=self.request.encoding, notes=files.notes)
        tables: dict[Axis, list[SampleTable]] = {"sample": [], "gene": []}
        taken = list(files.matrix)
        for axis, entries in self.tables.items():
            for entry in entries:
                if isinstance(entry, Location):
                    found = finder.tables(entry, taken)
                    corrects = self.request.is_for_a_command
                    tables[axis] += (replace(read(file), replaces=corrects) for file in found)
                    taken += found
                else:
                    tables[axis].append(from_memory(entry, axis))
        names = {table.name for table in tables["sample"]}
        bundled = (read(file) for file in files.tables if str(file) not in names)
        tables["sample"] += (replace(table, is_optional=True) for table in bundled)
        return tables

    def _read(self, files: list[Location], request: Request, tables: list[SampleTable]) -> Source:
        if files:
            return formats.read(files, request, tables)

        from bigex.formats import frames, memory

        if isinstance(self.matrix, pd.DataFrame):
            return frames.read(self.matrix, request, tables)
        return oriented_already(memory.read_memory(self.matrix), request)

    def _write(self, source: Source, request: Request, tables: Tables) -> Header:
        notes = source.notes
        if source.samples is not None:
            _joined(source.samples, tables, "sample", [])
        with closing(source.blocks) if isinstance(source.blocks, Generator) else nullcontext():
            if request.duplicates not in _KEPT_APART:
                source = merged(source, request.duplicates, request.dtype, notes)
            source = replace(source, labels=partial(_settled, source, request, tables, notes))
            if request.where:
                from bigex.conversion.selecting import selected

                source = selected(source, request, partial(_named, tables, source.dims[0], []))
            labels = partial(_shown, source, notes)
            return write_source(replace(source, labels=labels), self.dest, overwrite=self.overwrite)

    def _can_be_split(self) -> bool:
        if self.request.duplicates not in _KEPT_APART or self.request.encoding:
            return False
        if len(self.places) > 1 or self.places[0].kind() != "file":
            return True
        file = self.places[0]
        return file.is_seekable() and formats.kind_of(file) not in _READ_WHOLE

    def _run_on_one_worker(self, client: "Client") -> tuple[Header, list[str]]:
        from bigex.engine.running import wait_for

        wait_for([task := client.submit(_run_as_task, self, os.getpid(), pure=False)])
        outcome: tuple[Header, list[str]] | Exception = task.result()
        if isinstance(outcome, Exception):
            raise outcome
        if not is_store(self.dest):
            raise BigexError(f"A worker wrote {self.dest} on its own disk. Use a shared folder.")
        return outcome


def _run_as_task(conversion: Conversion, client_pid: int) -> tuple[Header, list[str]] | Exception:
    from distributed import get_worker

    limit = get_worker().memory_manager.memory_limit if os.getpid() != client_pid else None
    try:
        for place in conversion.places:
            if place.kind() is None:
                raise BigexError(f"The workers cannot see {place}. Use a shared folder.")
        with set_options(
            memory=int(limit * budget.WORKER_SHARE) if limit else None, progress=False
        ):
            return conversion.run_here(on_cluster=False)
    except BigexError as error:  # no failure of the worker, so not for its log
        return error


def first_and_last(axis: str, ids: Sequence[object]) -> str:
    """The ids at both ends, where a heading or a total that passed for one would be.

    >>> first_and_last("gene", "abcdefgh")
    "Genes: 'a', 'b', 'c' … 'f', 'g', 'h'."
    """
    ends = [ids] if len(ids) <= 2 * _IDS_SHOWN else [ids[:_IDS_SHOWN], ids[-_IDS_SHOWN:]]
    shown = " … ".join(", ".join(repr(_cut(str(name))) for name in end) for end in ends)
    return f"{axis.capitalize()}s: {shown}."


def _cut(name: str) -> str:
    half = _LONGEST_SHOWN // 2
    return name if len(name) <= _LONGEST_SHOWN else f"{name[:half]}…{name[-half:]}"


def _joined(known: pd.DataFrame, tables: Tables, axis: Axis, notes: list[str]) -> pd.DataFrame:
    for table in tables[axis]:
        known = join(known, table, axis, notes)
    return known


def _settled(
    source: Source, request: Request, tables: Tables, notes: list[str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    samples, genes = source.labels()
    if request.duplicates == "error":
        for axis, table in zip(source.dims, (samples, genes), strict=True):
            ids.refuse_repeats(source.origin.get("source", "The matrix"), table, axis)
    ids.note_dates(genes, notes)
    note_missing(samples, notes)
    samples = _named(tables, source.dims[0], notes, samples)
    genes = ids.made_unique(_joined(genes, tables, "gene", notes), source.dims[1], notes)
    return samples, genes


def _named(tables: Tables, dim: str, notes: list[str], samples: pd.DataFrame) -> pd.DataFrame:
    return ids.made_unique(_joined(samples, tables, "sample", notes), dim, notes)


def _shown(source: Source, notes: list[str]) -> tuple[pd.DataFrame, pd.DataFrame]:
    samples, genes = source.labels()
    notes += map(first_and_last, source.dims, (list(samples.index), list(genes.index)))
    return samples, genes
