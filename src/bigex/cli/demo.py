"""``bigex demo``."""

from pathlib import Path

import click

from bigex.cli.classify import report_option, run_classify
from bigex.cli.selection import Selection
from bigex.cli.shared import command_line, computes
from bigex.progress import say

SAMPLES, GENES = 2_000, 4_000


@click.command()
@click.option(
    "--out",
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    default="bigex-demo",
    show_default=True,
    help="The folder for the demo's files, which each run writes again.",
)
@report_option
@computes
def demo(out: Path, overwrite: bool, report: bool) -> None:
    """Write a small simulated cohort as .gct.gz, convert it and classify its tissues.

    \b
    Example:
      bigex demo
    """
    from bigex.conversion.convert import convert
    from bigex.conversion.export import write
    from bigex.formats.spreadsheet import write_table
    from bigex.stats.simulation import simulate

    endings = (".gct.gz", "-samples.tsv", ".zarr", "-results")
    matrix, table, store, results = (str(out / f"simulated{ending}") for ending in endings)

    say(f"Simulating {SAMPLES:,} samples of {GENES:,} genes. The first run also compiles kernels.")
    X = simulate(SAMPLES, GENES, random_state=0)
    write(X.reset_coords(drop=True), matrix, overwrite=True, digits=6)
    write_table(X.coords.to_dataset().drop_dims("gene").to_dataframe(), table, overwrite=True)

    _show("convert", matrix, store, "--samples", table)
    convert(matrix, store, samples=table, overwrite=True)

    command = _show("classify", store, "--label", "tissue", "--out", results)
    run_classify(
        (store,),
        results,
        command,
        overwrite=True,
        selection=Selection(),
        label="tissue",
        report=report,
    )
    say(f"\nThe results are in {results}." + report * " Open report.html there in a browser.")


def _show(*arguments: str) -> str:
    command = command_line(*arguments)
    say(f"\n$ {command}")
    return command
