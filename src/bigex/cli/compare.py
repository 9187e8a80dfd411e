"""``bigex compare``."""

import re
from contextlib import nullcontext
from functools import partial
from typing import Any

import click

from bigex.cli.selection import SOURCE, Selection, name_of, selects, sources_argument
from bigex.cli.shared import (
    column_names,
    command_line,
    computes,
    recipe_option,
    scale_option,
    table_option,
)


def _page_name(_context: click.Context, _option: click.Parameter, name: str | None) -> str | None:
    if name and not name.lower().endswith((".html", ".htm")):
        raise click.BadParameter(f"cannot write {name!r}. Name a file that ends in .html.")
    return name


@click.command(epilog=SOURCE)
@sources_argument
@click.option("--by", metavar="COLUMN", required=True, help="The classes, or a measurement.")
@table_option
@click.option("--case", metavar="CLASS", help="The class to test.  [default: each in turn]")
@click.option("--control", metavar="CLASS", help="What to test it against.  [default: the rest]")
@click.option(
    "--contrast",
    metavar="TEXT",
    multiple=True,
    help="Such as '(A + B)/2 - C' or 'A=1,B=-1'. Several give one F test.",
)
@click.option(
    "--covariates",
    metavar="COLUMN,...",
    multiple=True,
    help="What to adjust for, such as a batch, age, or the donor of paired samples.",
)
@click.option(
    "--groups",
    metavar="COLUMN",
    default="auto",
    help="The subject of each sample, or none.  [default: a donor or patient, if there is one]",
)
@click.option(
    "--method",
    type=click.Choice(["auto", "voom", "limma", "welch", "wilcoxon"], case_sensitive=False),
    default="auto",
    help="[default: voom for counts, and else limma]",
)
@scale_option
@click.option(
    "--min-count",
    type=click.FloatRange(min=0),
    metavar="N",
    default=10,
    show_default=True,
    help="The reads that a gene needs in enough samples. 0 keeps every gene.",
)
@recipe_option(help="Your own steps to normalized log2 values.")
@click.option(
    "--report",
    metavar="[FILE]",
    is_flag=False,
    flag_value="",
    callback=_page_name,
    help="Also write a page of plots, by default beside the table.",
)
@selects
@computes
def compare(
    sources: tuple[str, ...],
    out: str,
    case: str | None,
    control: str | None,
    contrast: tuple[str, ...],
    covariates: tuple[str, ...],
    recipe: str | None,
    report: str | None,
    selection: Selection,
    overwrite: bool,
    **how: Any,
) -> None:
    """Test every gene for a difference between classes of samples, or for a slope.

    Counts, TPM and log values are each filtered, normalized and tested as they need.

    \b
    Examples:
      bigex compare a.zarr --by dex --case trt --control untrt --covariates cell --out de.tsv
      bigex compare gtex.zarr --by SMTSD --covariates donor --out markers.tsv --report
    """
    from bigex.formats.spreadsheet import write_table
    from bigex.stats.differential import analyse
    from bigex.stats.tables import LEVEL, summarize
    from bigex.store.atomic import replacing_file

    if recipe is not None:
        from bigex.learning.comparison import for_testing, logs_by
        from bigex.learning.recipes import load_recipe

        how["to_logs"] = partial(logs_by, for_testing(load_recipe(recipe), how["by"]))
    if report == "":
        report = re.sub(r"(\.(tsv|csv|txt))?(\.(gz|bz2|xz|zst))?$", "", out, flags=re.I) + ".html"
    with (
        replacing_file(out, overwrite=overwrite) as path,
        replacing_file(report, overwrite=overwrite) if report else nullcontext() as page,
    ):
        X, genes = selection.open_with_every_gene(*sources)
        named, names = (case, control, contrast or None), column_names(covariates, X.coords)
        result = analyse(X, named=named, covariates=names, genes=genes, **how)
        write_table(result.table, path, overwrite=False)
        if page:
            from bigex.report.comparison import render

            page.write_bytes(render(result, name_of(sources), recipe, command_line()))
    click.echo(summarize(result.table, result.question).to_string(index=False))
    click.echo(f"\nThe counts are of genes with p_adjusted below {LEVEL}.")
