"""What commands share: plain errors, and the options that several of them take."""

import functools
import logging
import re
import shlex
import sys
from collections.abc import Callable, Container, Iterable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import click

from bigex.errors import BigexError
from bigex.options import set_options

Command = Callable[..., None]

_NOT_A_TABLE = re.compile(r"^-$|\.(xlsx?|ods|parquet|feather|json|html|rds|h5ad|zarr|zip)$", re.I)


def _table_name(_context: click.Context, _option: click.Parameter, name: str) -> str:
    if _NOT_A_TABLE.search(name):
        raise click.BadParameter(f"cannot write {name!r}. Name a file that ends in .tsv or .csv.")
    return name


table_option = click.option(
    "--out",
    metavar="FILE",
    required=True,
    callback=_table_name,
    help="The table to write, .tsv or .csv.",
)
scale_option = click.option(
    "--scale",
    type=click.Choice(["counts", "log", "linear"], case_sensitive=False),
    help="What the matrix holds.  [default: found from its values]",
)


def recipe_option(**how: Any) -> Callable[[Command], Command]:
    """The command gets None for ``auto``."""
    text = "auto, gtex, rnaseq, logged, tmm, eqtl, log2, none, or a TOML file of steps."
    how = {"metavar": "NAME|FILE", "help": text, "show_default": True, **how}
    return click.option("--recipe", callback=_unless_auto, **how)


def _unless_auto(
    _context: click.Context, _option: click.Parameter, recipe: str | None
) -> str | None:
    return None if recipe == "auto" else recipe


def command_line(*words: str) -> str:
    """A command as it would be typed, with no password. By default it is the one that runs."""
    from bigex.store.location import redact

    return shlex.join(["bigex", *map(redact, words or sys.argv[1:])])


def column_names(typed: Iterable[str], known: Container[Any] = ()) -> list[str]:
    """Names with commas between them. A ``known`` name may have a comma of its own."""
    lists = ([text] if text in known else text.split(",") for text in typed)
    return [name.strip() for names in lists for name in names if name.strip()]


def plain_errors(command: Command) -> Command:
    """Turn bad input, or a failing disk, into one message and exit code 1."""

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        try:
            command(**arguments)
        except BrokenPipeError:
            raise  # click leaves quietly when the reader of a pipe does
        except (BigexError, OSError) as error:
            raise click.ClickException(str(error)) from error

    return run


def computes(command: Command) -> Command:
    """Add and apply the shared options. Of these, the command receives only ``overwrite``."""

    @click.option("--memory", metavar="SIZE", help="The most memory to use, such as 1GiB.")
    @click.option("--threads", type=click.IntRange(min=1), help="The most threads to use.")
    @click.option("--scratch", metavar="DIR", help="Where to keep what does not fit in memory.")
    @click.option("--scheduler", metavar="ADDRESS", help="Compute on this Dask cluster.")
    @click.option(
        "--workers",
        metavar="N",
        type=click.IntRange(1, 1024),
        help="Compute on N local Dask workers. --memory and --threads then hold for each.",
    )
    @click.option("--overwrite", is_flag=True, help="Replace an earlier result.")
    @click.option("--quiet", is_flag=True, help="Print no progress and no messages.")
    @plain_errors
    @functools.wraps(command)
    def run(
        memory: str | None,
        threads: int | None,
        scratch: str | None,
        scheduler: str | None,
        workers: int | None,
        quiet: bool,
        **arguments: Any,
    ) -> None:
        logging.getLogger("bigex").setLevel(logging.ERROR if quiet else logging.NOTSET)
        if scheduler and workers:
            raise click.UsageError("Pass either --scheduler or --workers, not both.")
        with (
            set_options(memory=memory, threads=threads, scratch=scratch, progress=not quiet),
            _cluster(scheduler, workers),
        ):
            command(**arguments)

    return run


def _cluster(scheduler: str | None, workers: int | None) -> AbstractContextManager[Any]:
    if not (scheduler or workers):
        return nullcontext()
    from bigex.engine.clients import connect, start_local

    return connect(scheduler) if scheduler else start_local(workers or 1)
