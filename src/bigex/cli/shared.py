"""What commands share: plain errors, and the options that say how to compute."""

import functools
import logging
from collections.abc import Callable
from typing import Any

import click

from bigex.errors import BigexError
from bigex.options import set_options

Command = Callable[..., None]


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
    @click.option("--overwrite", is_flag=True, help="Replace an earlier result.")
    @click.option("--quiet", is_flag=True, help="Print no progress and no messages.")
    @plain_errors
    @functools.wraps(command)
    def run(
        memory: str | None, threads: int | None, scratch: str | None, quiet: bool, **arguments: Any
    ) -> None:
        logging.getLogger("bigex").setLevel(logging.ERROR if quiet else logging.NOTSET)
        with set_options(memory=memory, threads=threads, scratch=scratch, progress=not quiet):
            command(**arguments)

    return run
