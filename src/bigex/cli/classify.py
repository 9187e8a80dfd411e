"""``bigex classify``."""

import shlex
import sys
from typing import TYPE_CHECKING, Any

import click

from bigex.cli.shared import computes, recipe_option
from bigex.errors import BigexError

if TYPE_CHECKING:
    from bigex.learning.evaluation import Evaluation

report_option = click.option(
    "--no-report", "report", flag_value=False, default=True, help="Write no report.html."
)


@click.command()
@click.argument("store")
@click.option("--label", metavar="COLUMN", required=True, help="The annotation to predict.")
@click.option("--out", metavar="DIR", required=True, help="The folder for the results.")
@recipe_option(default="rnaseq")
@click.option(
    "--test-size",
    metavar="SHARE",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    help="The share of samples to hold out.  [default: 0.3]",
)
@click.option("--cv", metavar="K", type=click.IntRange(min=2), help="Cross-validate in K folds.")
@click.option("--groups", metavar="COLUMN", help="Keep each group, such as a donor, on one side.")
@click.option(
    "--seed",
    metavar="N",
    type=click.IntRange(0, 2**32 - 1),
    default=0,
    show_default=True,
    help="Seeds the splits and the estimators.",
)
@click.option("--stages", "by_stage", is_flag=True, help="Also score after each step.")
@report_option
@computes
def classify(store: str, out: str, overwrite: bool, test_size: float | None, **how: Any) -> None:
    """Fit a recipe to predict a label, and score it on samples that it has not seen.

    Writes report.html, metrics.json, predictions.tsv, confusion.tsv and model/, and search.tsv if
    the recipe lists values to try. A recipe with no classifier ends in 3 nearest neighbours.

    \b
    Examples:
      bigex classify gtex.zarr --label SMTSD --recipe gtex --out results
      bigex classify gtex.zarr --label SMTSD --cv 5 --groups donor --out results
    """
    from bigex.store.location import redact

    if test_size is not None:
        if how["cv"] is not None:
            raise BigexError("--cv tests every sample once, so it takes no --test-size. Keep one.")
        how["test_size"] = test_size
    command = shlex.join(["bigex", *map(redact, sys.argv[1:])])
    run_classify(store, out, command, overwrite=overwrite, **how)


def run_classify(
    store: str,
    out: str,
    command: str,
    *,
    overwrite: bool,
    recipe: str,
    seed: int = 0,
    report: bool = True,
    **how: Any,
) -> None:
    """Classify a store, write the results and print the scores."""
    from bigex.learning import classification
    from bigex.learning.recipes import load_recipe
    from bigex.learning.results import REPORT, results_folder, write_results
    from bigex.store.location import redact
    from bigex.store.reading import open_store

    X, steps = open_store(store), load_recipe(recipe, seed=seed)
    with results_folder(out, overwrite=overwrite) as folder:
        result = classification.classify(X, recipe=steps, seed=seed, **how)
        write_results(result, folder, command)
        if report:
            from bigex.report.page import render

            (folder / REPORT).write_bytes(render(result, redact(store), command))
    click.echo(_summary(result))


def _summary(result: "Evaluation") -> str:
    folds = result.fold_accuracies
    tested = "held-out samples" if folds is None else f"samples in {len(folds)} folds"
    rows = [("input", result.X.shape[1])]
    rows += [(stage.description, stage.n_genes) for stage in result.stages[:-1]]
    width = max(len(name) for name, _ in rows)
    lines = [f"{name:{width}}  {n_genes:>7,} genes" for name, n_genes in rows]
    for row, accuracy in enumerate(result.stage_accuracies or []):
        lines[row] += f"  accuracy {accuracy:.4f}"
    return "\n".join(
        [
            *lines,
            result.stages[-1].description,
            "",
            f"accuracy           {result.accuracy:.4f}  "
            f"({result.right.sum():,} of {len(result.right):,} {tested})",
            f"balanced accuracy  {result.balanced_accuracy:.4f}",
            f"majority baseline  {result.baseline:.4f}",
        ]
    )
