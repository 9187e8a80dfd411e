"""``bigex transform``."""

import click

from bigex.cli.selection import SOURCE, Selection, selects
from bigex.cli.shared import computes, recipe_option, scale_option


@click.command(epilog=SOURCE)
@click.argument("store", metavar="SOURCE")
@click.argument("dest")
@recipe_option(required=True)
@click.option("--label", metavar="COLUMN", help="The classes, for steps that learn from them.")
@click.option("--batch", metavar="COLUMN", help="Correct for this annotation with ComBat.")
@click.option(
    "--keep",
    metavar="COLUMN",
    multiple=True,
    help="With --batch, an annotation whose effect must stay. May be repeated.",
)
@scale_option
@selects
@computes
def transform(
    store: str,
    dest: str,
    recipe: str | None,
    label: str | None,
    batch: str | None,
    keep: tuple[str, ...],
    scale: str | None,
    selection: Selection,
    overwrite: bool,
) -> None:
    """Fit a recipe on all the samples, and write the matrix or the PCA scores that it gives.

    The recipe's classifier is left out. DEST is a store, unless its name ends in .gct, .tsv, .csv
    or .h5ad.

    \b
    Example:
      bigex transform gtex.zarr normalized.zarr --recipe rnaseq
    """
    from bigex.conversion.export import check_destination, write
    from bigex.learning.defaults import settled_recipe
    from bigex.learning.recipes import load_recipe
    from bigex.steps.annotations import per_sample

    if keep and batch is None:
        raise click.UsageError("--keep needs --batch. To keep some genes, pass --keep-genes.")
    named = None if recipe is None else load_recipe(recipe)
    check_destination(dest, overwrite=overwrite)
    X, genes = selection.open_with_every_gene(store)
    labels = None if label is None else per_sample(X, label)
    steps, scale = settled_recipe(named, X, scale, batch, keep)
    write(steps.transform(X, labels, scale=scale, genes=genes), dest, overwrite=overwrite)
