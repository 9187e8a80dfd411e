"""``--where`` and ``--keep-genes``, which every command that reads a store's values takes."""

import functools
import shutil
import sys
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import click

from bigex.cli.shared import Command
from bigex.errors import BigexError

if TYPE_CHECKING:
    import xarray as xr

    from bigex.store.source import Axis


@dataclass(frozen=True)
class Selection:
    """The part of a matrix that the user asked for. By default that is all of it."""

    where: tuple[str, ...] = ()
    keep_genes: str | None = None

    def __bool__(self) -> bool:
        return bool(self.where) or self.keep_genes is not None

    def open(self, store: str) -> "xr.DataArray":
        from bigex.store.reading import open_store

        return self.apply(open_store(store))

    def open_with_every_gene(self, store: str) -> tuple["xr.DataArray", Any]:
        """The chosen samples with every gene, as library sizes need, and the ids of any chosen."""
        part = self.apply(X := EVERYTHING.open(store))
        samples, genes = X.dims
        if part.shape[1] == X.shape[1]:
            return part, None
        return X.sel({samples: part[samples].to_numpy()}), part[genes]

    def apply(self, X: "xr.DataArray") -> "xr.DataArray":
        if not self:
            return X
        from bigex.stats.selection import select

        return select(X, self.where, () if self.keep_genes is None else _lists(self.keep_genes))


EVERYTHING = Selection()


def selects(command: Command) -> Command:
    """Add the options. The command receives them as ``selection``."""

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
        command(selection=Selection(where, keep_genes), **arguments)

    return run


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
