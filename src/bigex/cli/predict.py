"""``bigex predict``."""

from typing import Any

import click

from bigex.cli.selection import SOURCE, Selection, selects, sources_argument
from bigex.cli.shared import computes, scale_option, table_option


@click.command(epilog=SOURCE)
@click.argument("model")
@sources_argument
@table_option
@click.option(
    "--recenter",
    is_flag=True,
    help="Standardize genes by SOURCE's own means and deviations, for another platform.",
)
@scale_option
@click.option(
    "--fill", metavar="VALUE", type=float, help="The value of the genes that SOURCE lacks."
)
@click.option(
    "--min-overlap",
    metavar="SHARE",
    type=click.FloatRange(0, 1),
    help="With --fill, the least share of the model's genes that SOURCE must have.",
)
@selects
@computes
def predict(
    model: str,
    sources: tuple[str, ...],
    out: str,
    selection: Selection,
    overwrite: bool,
    **how: Any,
) -> None:
    """Apply a saved model to other samples, matching genes by id.

    Writes each sample's predicted class, its probability, the runner-up, and whether the sample is
    unfamiliar: unlike the training data, and so not to be trusted.

    Genes may come in any order, with others among them, and under other Ensembl versions. Missing
    genes are an error, unless --fill and --min-overlap are given.

    \b
    Example:
      bigex predict results/model cohort.zarr --out tissues.tsv
    """
    from bigex.formats.spreadsheet import write_table
    from bigex.learning import prediction
    from bigex.learning.saved.models import load_model
    from bigex.store.atomic import replacing_file

    with replacing_file(out, overwrite=overwrite) as path:
        loaded = load_model(model)
        write_table(
            prediction.predict(loaded, selection.open(*sources), **how), path, overwrite=False
        )
