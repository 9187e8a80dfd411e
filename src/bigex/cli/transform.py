"""``bigex transform``."""

import click

from bigex.cli.shared import computes, recipe_option
from bigex.cli.statistics import scale_option


@click.command()
@click.argument("store")
@click.argument("dest")
@recipe_option()
@click.option("--label", metavar="COLUMN", help="The classes, for steps that learn from them.")
@scale_option
@computes
def transform(
    store: str, dest: str, recipe: str, label: str | None, scale: str | None, overwrite: bool
) -> None:
    """Fit a recipe on all the samples, and write the matrix or the PCA scores that it gives.

    The recipe's classifier is left out. DEST is a store, unless its name ends in .gct, .tsv, .csv
    or .h5ad.

    \b
    Example:
      bigex transform gtex.zarr normalized.zarr --recipe rnaseq
    """
    from bigex.conversion.export import check_destination, write
    from bigex.learning.recipes import load_recipe
    from bigex.stats.scale import decide_scale
    from bigex.steps.annotations import per_sample
    from bigex.store.reading import open_store

    X, steps = open_store(store), load_recipe(recipe)
    check_destination(dest, overwrite=overwrite)
    labels = None if label is None else per_sample(X, label)
    write(steps.transform(X, labels, scale=decide_scale(X, scale)), dest, overwrite=overwrite)
