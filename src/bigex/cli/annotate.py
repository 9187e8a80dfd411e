"""``bigex annotate``."""

import logging

import click

from bigex.cli.reading import genes_option, samples_option
from bigex.cli.shared import plain_errors


@click.command()
@click.argument("store")
@samples_option
@genes_option
@click.option(
    "--drop", metavar="COLUMN", multiple=True, help="An annotation to remove. May be repeated."
)
@click.option("--encoding", metavar="NAME", help="That of tables that are not UTF-8.")
@click.option("--quiet", is_flag=True, help="Print no messages.")
@plain_errors
def annotate(
    store: str,
    samples: tuple[str, ...],
    genes: tuple[str, ...],
    drop: tuple[str, ...],
    encoding: str | None,
    quiet: bool,
) -> None:
    """Add or replace annotations of a store, without rewriting its values.

    A column replaces the annotation of its name for the samples or genes that the table lists. The
    others keep their value. If the command is killed, the store has the old annotations or the new.

    \b
    Examples:
      bigex annotate gtex.zarr --samples phenotypes.txt
      bigex annotate gtex.zarr --genes symbols.tsv --drop Description
    """
    from bigex.conversion.annotating import annotate as change

    logging.getLogger("bigex").setLevel(logging.ERROR if quiet else logging.NOTSET)
    change(store, samples=samples, genes=genes, drop=drop, encoding=encoding)
