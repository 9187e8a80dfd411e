"""``bigex convert``."""

from typing import Any

import click

from bigex.cli.shared import computes
from bigex.formats.request import CHOICES, Request


@click.command()
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@click.argument("dest")
@click.option(
    "--samples",
    metavar="TABLE",
    multiple=True,
    help="A sample table, CLS file or list of labels. May be repeated.",
)
@click.option(
    "--genes", metavar="TABLE", multiple=True, help="A table of gene annotations. May be repeated."
)
@click.option(
    "--samples-in",
    type=click.Choice(CHOICES["samples_in"]),
    help="Which way round the table is, where its ids do not show it.",
)
@click.option("--header/--no-header", default=None, help="Whether the first row is a header.")
@click.option("--id-column", metavar="NAME", help="The column of ids, by heading or number.")
@click.option("--no-id-column", is_flag=True, help="The table has no column of ids.")
@click.option(
    "--annotation-columns",
    metavar="A,B",
    multiple=True,
    help="Columns of numbers that are not expression.",
)
@click.option(
    "--value-column",
    metavar="NAME",
    help="The quantity that is the expression; or a list or pattern of columns, or * for all.",
)
@click.option("--decimal", type=click.Choice(CHOICES["decimal"]), help="The decimal mark.")
@click.option("--member", metavar="NAME", help="The file of an archive, or sheet of a workbook.")
@click.option("--layer", metavar="NAME", help="The layer of an h5ad file, or raw.")
@click.option("--encoding", metavar="NAME", help="That of text that is not UTF-8, such as cp1252.")
@click.option(
    "--duplicates",
    type=click.Choice(CHOICES["duplicates"]),
    default="keep",
    show_default=True,
    help="What becomes of repeated ids.",
)
@click.option("--ignore-declared-size", is_flag=True, help="Accept an excerpt of a GCT file.")
@computes
def convert(
    sources: tuple[str, ...],
    dest: str,
    samples: tuple[str, ...],
    genes: tuple[str, ...],
    annotation_columns: tuple[str, ...],
    no_id_column: bool,
    overwrite: bool,
    **reading: Any,
) -> None:
    """Convert a matrix to a store, or a store to text or h5ad.

    SOURCE is GCT, GCTX, delimited text, a GEO series matrix, xlsx, h5ad, Parquet, a cBioPortal
    study, or many files of one sample each. Its content decides, and text may be compressed.

    \b
    Examples:
      bigex convert gtex.gct.gz gtex.zarr --samples attributes.txt
      bigex convert salmon/*/quant.sf tpm.zarr --value-column TPM
      bigex convert gtex.zarr gtex.csv --samples-in rows
    """
    from bigex.conversion.convert import run_conversion
    from bigex.conversion.files import expand

    names = (name.strip() for listed in annotation_columns for name in listed.split(","))
    if no_id_column:
        reading["id_column"] = False
    request = Request(annotation_columns=tuple(filter(None, names)), **reading)
    of_samples, of_genes = (expand(paths, None) or None for paths in (samples, genes))
    run_conversion(sources, dest, of_samples, request, overwrite, genes=of_genes)
