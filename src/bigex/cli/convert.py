"""``bigex convert``."""

from dataclasses import replace
from typing import Any

import click

from bigex.cli.annotate import encoding_option, genes_option, samples_option
from bigex.cli.selection import Selection, selects
from bigex.cli.shared import computes
from bigex.cli.statistics import scale_option
from bigex.formats.request import CHOICES, Request


@click.command()
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@click.argument("dest")
@samples_option
@genes_option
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
@click.option(
    "--layer", metavar="NAME", help="A layer or raw; a 10x feature type or genome; a path in HDF5."
)
@encoding_option
@click.option(
    "--duplicates",
    type=click.Choice(CHOICES["duplicates"]),
    default="keep",
    show_default=True,
    help="What becomes of repeated ids.",
)
@click.option("--ignore-declared-size", is_flag=True, help="Accept an excerpt of a GCT file.")
@click.option(
    "--join",
    type=click.Choice(["inner", "outer"]),
    help="Of merged cohorts, keep the genes that all have, or every gene.  [default: inner]",
)
@scale_option
@selects
@computes
def convert(
    sources: tuple[str, ...],
    dest: str,
    samples: tuple[str, ...],
    genes: tuple[str, ...],
    annotation_columns: tuple[str, ...],
    no_id_column: bool,
    join: str | None,
    scale: str | None,
    selection: Selection,
    overwrite: bool,
    **reading: Any,
) -> None:
    """Convert a matrix to a store, or a store to text or h5ad.

    SOURCE is GCT, GCTX, delimited text, a GEO series matrix, xlsx, Parquet, a cBioPortal study,
    h5ad, AnnData's Zarr, loom, ARCHS4, Matrix Market, 10x Genomics, or many files of one sample
    each. Its content decides, and text may be compressed. Several stores or matrices are
    merged as cohorts.

    \b
    Examples:
      bigex convert gtex.gct.gz gtex.zarr --samples attributes.txt
      bigex convert salmon/*/quant.sf tpm.zarr --value-column TPM
      bigex convert human_gene_v2.5.h5 liver.zarr --where source_name_ch1~liver
      bigex convert a.zarr b.zarr both.zarr
      bigex convert gtex.zarr gtex.csv --samples-in rows
    """
    from bigex.conversion.cohorts import are_cohorts
    from bigex.conversion.convert import run_conversion
    from bigex.conversion.export import file_format
    from bigex.conversion.files import expand
    from bigex.store.location import locate
    from bigex.store.schema import is_store

    names = (name.strip() for listed in annotation_columns for name in listed.split(","))
    if no_id_column:
        reading["id_column"] = False
    reading["annotation_columns"] = tuple(filter(None, names))
    places = expand(sources, None)
    of_samples, of_genes = (expand(paths, None) or None for paths in (samples, genes))
    merges = are_cohorts(places, Request(**reading))
    if (join or scale) and not merges:
        raise click.UsageError("--join and --scale are for merging several stores or matrices.")
    if not merges and not is_store(places[0]):  # so the rest of the input need not be read
        reading["where"], selection = selection.where, replace(selection, where=())
    if merges or selection or (reading.get("where") and file_format(locate(dest))):
        from bigex.cli.merging import merge, named_cohorts

        cohorts = named_cohorts(places) if merges else {places[0].name: places}
        how = {"join": join or "inner", "scale": scale}
        merge(cohorts, dest, (of_samples, of_genes), reading, selection, overwrite, **how)
        return
    run_conversion(sources, dest, of_samples, Request(**reading), overwrite, genes=of_genes)
