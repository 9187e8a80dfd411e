"""The options that say how a file is read."""

from typing import Any

import click

from bigex.cli.shared import Command, column_names
from bigex.formats.request import CHOICES

samples_option = click.option(
    "--samples",
    metavar="TABLE",
    multiple=True,
    help="A sample table, CLS file or list of labels. May be repeated.",
)
genes_option = click.option(
    "--genes", metavar="TABLE", multiple=True, help="A table of gene annotations. May be repeated."
)

_NAME: dict[str, Any] = {"metavar": "NAME"}
_LAYOUT: list[tuple[str, dict[str, Any], str]] = [
    (
        "--samples-in",
        {"type": click.Choice(CHOICES["samples_in"])},
        "Which way round the table is, where its ids do not show it.",
    ),
    ("--header/--no-header", {"default": None}, "Whether the first row is a header."),
    ("--id-column", _NAME, "The column of ids, by heading or number."),
    ("--no-id-column", {"is_flag": True}, "The table has no column of ids."),
    (
        "--annotation-columns",
        {"metavar": "A,B", "multiple": True},
        "Columns of numbers that are not expression.",
    ),
    (
        "--value-column",
        _NAME,
        "The quantity that is the expression; or a list or pattern of columns, or * for all.",
    ),
    ("--decimal", {"type": click.Choice(CHOICES["decimal"])}, "The decimal mark."),
    ("--member", _NAME, "The file of an archive, or sheet of a workbook."),
    ("--layer", _NAME, "A layer or raw; a 10x feature type or genome; a path in HDF5."),
    ("--encoding", _NAME, "That of text that is not UTF-8, such as cp1252."),
    (
        "--duplicates",
        {"type": click.Choice(CHOICES["duplicates"]), "default": "keep", "show_default": True},
        "What becomes of repeated ids.",
    ),
    ("--ignore-declared-size", {"is_flag": True}, "Accept an excerpt of a GCT file."),
]


def layout_options(command: Command, hidden: bool) -> Command:
    for flag, how, text in reversed(_LAYOUT):
        command = click.option(flag, help=text, hidden=hidden, **how)(command)
    return command


def take_layout(arguments: dict[str, Any]) -> dict[str, Any]:
    """Take those options out of a command's arguments, as the fields of a ``Request``."""
    names = (flag.split("/")[0].removeprefix("--").replace("-", "_") for flag, *_ in _LAYOUT)
    fields = {name: arguments.pop(name) for name in names}
    fields["annotation_columns"] = tuple(column_names(fields["annotation_columns"]))
    if fields.pop("no_id_column"):
        fields["id_column"] = False
    return fields
