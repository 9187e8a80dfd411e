"""``bigex aggregate``."""

import click

from bigex.cli.selection import SOURCE, Selection, selects
from bigex.cli.shared import column_names, computes
from bigex.progress import say


@click.command(epilog=SOURCE)
@click.argument("store", metavar="SOURCE")
@click.argument("dest")
@click.option(
    "--by",
    metavar="A,B",
    multiple=True,
    required=True,
    help="The annotations that make the groups, of the samples or of the genes.",
)
@click.option(
    "--how",
    type=click.Choice(["mean", "sum", "median", "var", "variance", "count"], case_sensitive=False),
    default="mean",
    show_default=True,
    help="The summary. Each skips missing values, and count counts the others.",
)
@selects
@computes
def aggregate(
    store: str, dest: str, by: tuple[str, ...], how: str, selection: Selection, overwrite: bool
) -> None:
    """Summarize each group of samples, or of genes.

    DEST is a store, unless its name ends in .gct, .tsv, .csv or .h5ad.

    \b
    Examples:
      bigex aggregate gtex.zarr medians.tsv --by SMTSD --how median
      bigex aggregate cells.zarr pseudobulk.zarr --by donor,cell_type --how sum
      bigex aggregate probes.zarr genes.zarr --by symbol
    """
    import bigex as bx
    from bigex.conversion.export import check_destination

    check_destination(dest, overwrite=overwrite)
    X = selection.open(store)
    result = bx.aggregate(X, column_names(by, X.coords), how)
    bx.write(result, dest, overwrite=overwrite)
    sizes = (f"{length:,} {dim}s" for dim, length in result.sizes.items())
    say(f"Wrote the {how} of each group: {' × '.join(sizes)}.")
