"""The ``--recipe`` option of the commands that run one."""

from collections.abc import Callable
from typing import Any

import click

from bigex.cli.shared import Command


def recipe_option(default: str | None = None) -> Callable[[Command], Command]:
    """The option is required unless it has a default."""
    fallback: dict[str, Any] = {"default": default} if default else {"required": True}
    return click.option(
        "--recipe",
        metavar="NAME|FILE",
        show_default=True,
        help="gtex, rnaseq, logged, tmm, log2, none, or a TOML file of steps.",
        **fallback,
    )
