"""``bigex convert``."""

from functools import partial

import click

from bigex.cli.selection import Selection, selects, sources_argument
from bigex.cli.shared import computes, scale_option
from bigex.progress import say


@click.command()
@sources_argument
@click.argument("dest")
@click.option(
    "--join",
    type=click.Choice(["inner", "outer"]),
    help="Of merged cohorts, keep the genes that all have, or every gene.  [default: inner]",
)
@scale_option
@partial(selects, shows_layout=True)
@computes
def convert(
    sources: tuple[str, ...],
    dest: str,
    join: str | None,
    scale: str | None,
    selection: Selection,
    overwrite: bool,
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
    from bigex.conversion.cohorts import are_cohorts, without_tables
    from bigex.conversion.convert import run_conversion
    from bigex.conversion.export import check_destination, file_format, write
    from bigex.conversion.files import expand
    from bigex.store.schema import is_store

    request, places = selection.request, without_tables(expand(sources, None), selection.tables)
    merges, reads_files = are_cohorts(places, request), not all(map(is_store, places))
    if (join or scale) and not merges:
        raise click.UsageError("--join and --scale are for merging several stores or matrices.")
    chooses_as_it_reads = reads_files and selection.keep_genes is None and not file_format(dest)
    if not merges and (chooses_as_it_reads or not selection):
        samples, genes = (expand(paths, None) or None for paths in selection.tables)
        run_conversion(sources, dest, samples, request, overwrite, genes=genes)
        return
    check_destination(dest, overwrite=overwrite)
    X = selection.open(*sources, join=join or "inner", scale=scale)
    # Where files are read, --samples-in has said which way round they are.
    write(X, dest, overwrite=overwrite, samples_in=None if reads_files else request.samples_in)
    say(f"Wrote {' × '.join(f'{length:,} {dim}s' for dim, length in X.sizes.items())}.")
