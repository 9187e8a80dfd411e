"""``bigex qc``."""

import shlex

import click

from bigex.cli.selection import SOURCE, Selection, name_of, selects, sources_argument
from bigex.cli.shared import command_line, computes, scale_option


@click.command(epilog=SOURCE)
@sources_argument
@click.option("--by", metavar="COLUMN", help="The classes within which samples should be alike.")
@click.option("--out", metavar="DIR", required=True, help="Gets samples.tsv and report.html.")
@scale_option
@selects
@computes
def qc(
    sources: tuple[str, ...],
    by: str | None,
    out: str,
    scale: str | None,
    selection: Selection,
    overwrite: bool,
) -> None:
    """Find shallow, degraded, repeated and mislabelled samples, and batch effects.

    \b
    Example:
      bigex qc gtex.zarr --by SMTSD --out qc
      bigex classify gtex.zarr --samples qc/samples.tsv --where outlier=False \\
          --label SMTSD --out results
    """
    from bigex.formats.spreadsheet import write_table
    from bigex.progress import say
    from bigex.report.quality import render
    from bigex.stats.quality.checks import check
    from bigex.stats.quality.columns import PREFIX, REPORT, SAMPLES, flagged, quality_folder
    from bigex.stats.quality.findings import findings
    from bigex.store.location import redact

    with quality_folder(out, overwrite=overwrite) as folder:
        X, genes = selection.open_with_every_gene(*sources)
        result = check(X, by, scale, genes)
        names = {name: PREFIX + name for name in result.shadowed}
        for old, new in names.items():
            say(f"The samples have an annotation {old!r} of their own, so the column is {new!r}.")
        write_table(result.table.rename(columns=names), folder / SAMPLES, overwrite=False)
        outlier = names.get("outlier", "outlier")
        tables = (*selection.tables[0], f"{out}/{SAMPLES}")
        words = [word for table in tables for word in ("--samples", redact(table))]
        options = shlex.join([*words, "--where", f"{outlier}=False"])
        (folder / REPORT).write_bytes(render(result, name_of(sources), command_line(), options))
    click.echo(f"{flagged(result.table).sum():,} of {len(result.table):,} samples are flagged.")
    if result.places is None:
        click.echo(f"- The samples were not compared. {result.skipped['correlation']}")
    for finding in findings(result):
        click.echo(f"- {finding}")
