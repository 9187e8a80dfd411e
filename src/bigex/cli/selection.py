"""The matrix that a command works on: how to read its source, and which part to take."""

import functools
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import click

from bigex.cli.reading import genes_option, layout_options, samples_option, take_layout
from bigex.cli.shared import Command, plain_errors
from bigex.errors import BigexError
from bigex.formats.request import Request

if TYPE_CHECKING:
    import xarray as xr

    from bigex.store.source import Axis


@dataclass(frozen=True)
class Selection:
    """By default, all of the source. ``tables`` are those of the samples and of the genes."""

    request: Request = field(default_factory=Request)
    keep_genes: str | None = None
    tables: tuple[Sequence[str], Sequence[str]] = ((), ())

    def __bool__(self) -> bool:
        return bool(self.request.where) or self.keep_genes is not None

    def open(self, *sources: str, **joining: Any) -> "xr.DataArray":
        part: xr.DataArray = self._whole_and_part(sources, joining)[1]
        return part

    def open_with_every_gene(self, *sources: str) -> tuple["xr.DataArray", Any]:
        """The chosen samples with every gene, as library sizes need, and the ids of any chosen."""
        X, part = self._whole_and_part(sources, {})
        samples, genes = X.dims
        if part.shape[1] == X.shape[1]:
            return part, None
        return X.sel({samples: part[samples].to_numpy()}), part[genes]

    def _whole_and_part(self, sources: Sequence[str], joining: Any) -> tuple[Any, Any]:
        from bigex.cli.opening import open_sources
        from bigex.stats.selection import select

        lists = () if self.keep_genes is None else _lists(self.keep_genes)
        X, where = open_sources(sources, self.tables, self.request, **joining)
        return X, select(X, where, lists) if where or lists else X


def chooses(command: Command) -> Command:
    """Add the options that choose a part of a store. The command receives them as ``selection``."""

    @click.option(
        "--where",
        metavar="CONDITION",
        multiple=True,
        help="Use only the samples or genes with tissue=Lung,Liver or tissue!=Blood or 'RIN>=6', "
        "or that mention a word, as in title~liver. May be repeated.",
    )
    @click.option(
        "--keep-genes",
        metavar="FILE",
        help="Use only the genes that this list, table or store has, by id or symbol.",
    )
    @functools.wraps(command)
    def run(where: tuple[str, ...], keep_genes: str | None, **arguments: Any) -> None:
        command(selection=Selection(Request(where=where), keep_genes), **arguments)

    return run


def selects(command: Command, shows_layout: bool = False) -> Command:
    """Add those, and the options that read a file. Only ``convert`` lists them all in its help."""

    @plain_errors
    @functools.wraps(command)
    def run(selection: Selection, samples: Any, genes: Any, **arguments: Any) -> None:
        request = replace(selection.request, **take_layout(arguments))
        command(selection=Selection(request, selection.keep_genes, (samples, genes)), **arguments)

    return samples_option(genes_option(layout_options(chooses(run), hidden=not shows_layout)))


sources_argument = click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
#: What each command that takes ``selects`` says of its input.
SOURCE = """SOURCE is a store, or anything that `bigex convert` reads, with the same options.
That is converted into scratch for this one command."""


def name_of(sources: Sequence[str]) -> str:
    """For a report, with no password."""
    from bigex.store.location import redact

    return redact(sources[0]) + f" and {len(sources) - 1:,} more" * (len(sources) > 1)


def print_table(X: "xr.DataArray", axis: "Axis") -> None:
    """Write the ids and annotations of an axis to stdout, as TSV."""
    from bigex.formats.spreadsheet import write_table
    from bigex.steps.labelled import unwrap
    from bigex.steps.tables import table_of
    from bigex.store.temporary import scratch_folder

    with scratch_folder() as scratch:
        write_table(table_of(unwrap(X), axis), path := scratch / "table.tsv", overwrite=False)
        with path.open("rb") as table:
            shutil.copyfileobj(table, sys.stdout.buffer)


def _lists(path: str) -> list[list[str]]:
    """Each list of names that a file or a store may be meant as."""
    from bigex.conversion.annotating import read_tables
    from bigex.store.reading import open_store
    from bigex.store.schema import is_store
    from bigex.vocabulary import names_ids

    if is_store(path):
        X = open_store(path)
        return [X[X.dims[1]].to_numpy().tolist()]
    lists = []
    for table in read_tables(path, "gene", None, []):
        if len(table.frame) and ".gmt" in path.lower():
            raise BigexError(f"{path} holds several gene sets. Give a file with only one of them.")
        for top, keys in zip(table.top, table.keys, strict=False):
            lists.append(keys if names_ids(top) else [top, *keys])
        if not len(table.frame) and len(table.top) > 1:  # all on one line
            lists.append(table.top)
    if not (lists := [list(dict.fromkeys(filter(None, names))) for names in lists if any(names)]):
        raise BigexError(f"{path} lists no genes. Give one id or symbol on each line.")
    return lists
