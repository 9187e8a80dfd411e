"""``bigex compare``."""

from typing import TYPE_CHECKING

import click

from bigex.cli.shared import computes, recipe_option, table_option

if TYPE_CHECKING:
    import pandas as pd

    from bigex.stats.groups import Groups

#: The false discovery rate at which the summary counts genes.
LEVEL = 0.05


@click.command()
@click.argument("store")
@click.option("--by", metavar="COLUMN", required=True, help="The annotation with the classes.")
@recipe_option()
@table_option
@click.option("--case", metavar="CLASS", help="The class to test.  [default: each in turn]")
@click.option("--control", metavar="CLASS", help="What to test it against.  [default: the rest]")
@click.option(
    "--method",
    type=click.Choice(["welch", "wilcoxon"], case_sensitive=False),
    default="welch",
    show_default=True,
    help="The t-test, or the rank-sum test.",
)
@computes
def compare(
    store: str,
    by: str,
    recipe: str,
    out: str,
    case: str | None,
    control: str | None,
    method: str,
    overwrite: bool,
) -> None:
    """Test every gene for a difference between classes of samples.

    The recipe must give log2 values: take tmm for counts, log2 for TPM or RPKM, and none for data
    that is logged already. It is fitted on the samples that are compared.

    \b
    Examples:
      bigex compare counts.zarr --by status --case tumour --control normal --recipe tmm --out de.tsv
      bigex compare gtex.zarr --by SMTSD --recipe log2 --out markers.tsv
    """
    from bigex.formats.spreadsheet import write_table
    from bigex.learning.comparison import compare_after
    from bigex.learning.recipes import load_recipe
    from bigex.stats.groups import find_groups
    from bigex.store.atomic import replacing_file
    from bigex.store.reading import open_store

    X, steps = open_store(store), load_recipe(recipe)
    groups = find_groups(X, by, case, control)
    with replacing_file(out, overwrite=overwrite) as path:
        table = compare_after(steps, X, groups, method)
        write_table(table, path, overwrite=False)
    click.echo(_summary(table, groups))


def _summary(table: "pd.DataFrame", groups: "Groups") -> str:
    import pandas as pd

    from bigex.stats.groups import REST

    adjusted, change = (
        table[column].to_numpy().reshape(groups.tested, -1)
        for column in ("p_adjusted", "log2_fold_change")
    )
    names = groups.names[: groups.tested]
    facts = pd.DataFrame(table.attrs, index=names)
    summary = {
        "case": names,
        "cases": facts["n_case"],
        "control": REST if groups.each else groups.names[1],
        "controls": facts["n_control"],
        "genes": (adjusted >= 0).sum(axis=1),
        "up": ((adjusted < LEVEL) & (change > 0)).sum(axis=1),
        "down": ((adjusted < LEVEL) & (change < 0)).sum(axis=1),
        "pi0": facts["pi0"].map("{:.3f}".format).where(facts["pi0_estimated"], "1 (not estimated)"),
    }
    legend = f"Up and down count the genes with p_adjusted below {LEVEL}."
    return f"{pd.DataFrame(summary).to_string(index=False)}\n\n{legend}"
