"""``bigex annotate``."""

import logging

import click

from bigex.cli.shared import plain_errors

samples_option = click.option(
    "--samples",
    metavar="TABLE",
    multiple=True,
    help="A sample table, CLS file or list of labels. May be repeated.",
)
genes_option = click.option(
    "--genes", metavar="TABLE", multiple=True, help="A table of gene annotations. May be repeated."
)
encoding_option = click.option(
    "--encoding", metavar="NAME", help="That of text that is not UTF-8, such as cp1252."
)


@click.command()
@click.argument("store")
@samples_option
@genes_option
@click.option(
    "--drop", metavar="COLUMN", multiple=True, help="An annotation to remove. May be repeated."
)
@encoding_option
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
