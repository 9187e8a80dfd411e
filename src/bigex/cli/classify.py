"""``bigex classify``."""

from typing import TYPE_CHECKING, Any

import click

from bigex.cli.selection import SOURCE, Selection, name_of, selects, sources_argument
from bigex.cli.shared import command_line, computes, recipe_option, scale_option
from bigex.errors import BigexError

if TYPE_CHECKING:
    from bigex.learning.evaluation import Classification, Regression

report_option = click.option(
    "--no-report", "report", flag_value=False, default=True, help="Write no report.html."
)


@click.command(epilog=SOURCE)
@sources_argument
@click.option("--label", metavar="COLUMN", required=True, help="The annotation to predict.")
@click.option("--out", metavar="DIR", required=True, help="The folder for the results.")
@recipe_option(default="auto")
@click.option(
    "--test-size",
    metavar="SHARE",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    help="The share of samples to hold out.  [default: 0.3, or 5 folds of a small cohort]",
)
@click.option("--cv", metavar="K", type=click.IntRange(min=2), help="Cross-validate in K folds.")
@click.option(
    "--groups",
    metavar="COLUMN",
    default="auto",
    help="Keep each group on one side, or none.  [default: subjects that share their label]",
)
@click.option(
    "--kind",
    type=click.Choice(["classes", "measurement"], case_sensitive=False),
    help="What the label is.  [default: found from its values]",
)
@click.option("--batch", metavar="COLUMN", help="Correct for this with ComBat, within each fold.")
@scale_option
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
@selects
@computes
def classify(sources: tuple[str, ...], out: str, overwrite: bool, **how: Any) -> None:
    """Fit a recipe to predict a label, and score it on samples that it has not seen.

    With no other option, it picks its steps by the matrix's scale and ends in a linear model. A
    measurement, such as age, is a regression. Writes report.html, metrics.json, predictions.tsv,
    genes.tsv, confusion.tsv and model/, and search.tsv if the recipe lists values to try.

    \b
    Examples:
      bigex classify counts.tsv --samples sheet.csv --label subtype --out results
      bigex classify gtex.zarr --label SMTSD --recipe gtex --cv 5 --groups donor --out results
    """
    if how["test_size"] is not None and how["cv"] is not None:
        raise BigexError("--cv tests every sample once, so it takes no --test-size. Keep one.")
    run_classify(sources, out, command_line(), overwrite=overwrite, **how)


def run_classify(
    sources: tuple[str, ...],
    out: str,
    command: str,
    *,
    overwrite: bool,
    selection: Selection,
    recipe: str | None = None,
    scale: str | None = None,
    batch: str | None = None,
    seed: int = 0,
    report: bool = True,
    **how: Any,
) -> None:
    """Classify a store, write the results and print the scores."""
    from bigex.engine.budget import check_budget
    from bigex.learning import classification
    from bigex.learning.defaults import settled_recipe
    from bigex.learning.recipes import load_recipe
    from bigex.learning.results import REPORT, results_folder, write_results

    named = None if recipe is None else load_recipe(recipe, seed=seed)
    with results_folder(out, overwrite=overwrite) as folder:
        check_budget()
        X = selection.open(*sources)
        steps, scale = settled_recipe(named, X, scale, batch)
        result = classification.classify(X, recipe=steps, scale=scale, seed=seed, **how)
        write_results(result, folder, command)
        if report:
            from bigex.report.page import render

            (folder / REPORT).write_bytes(render(result, name_of(sources), command))
    click.echo(_summary(result))


def _summary(result: Any) -> str:
    rows = [("input", result.X.shape[1])]
    rows += [(stage.description, stage.n_genes) for stage in result.stages[:-1]]
    width = max(len(name) for name, _ in rows)
    lines = [f"{name:{width}}  {n_genes:>7,} genes" for name, n_genes in rows]
    for row, score in enumerate(result.stage_scores or []):
        lines[row] += f"  {result.measure} {score:.4f}"
    scores = _of_regression(result) if result.measure == "r2" else _of_classes(result)
    lines += [result.stages[-1].description, ""]
    return "\n".join([*lines, *(f"{name:19}  {text}" for name, text in scores)])


def _of_classes(result: "Classification") -> list[tuple[str, str]]:
    optional = ("AUC", result.auc), ("log loss", result.log_loss)
    return [
        ("accuracy", f"{result.accuracy:.4f}  ({result.right.sum():,} of {result.tested})"),
        _interval(result.interval, result.subjects),
        ("balanced accuracy", f"{result.balanced_accuracy:.4f}"),
        ("majority baseline", f"{result.baseline:.4f}"),
        *((name, f"{score:.4f}") for name, score in optional if score is not None),
    ]


def _of_regression(result: "Regression") -> list[tuple[str, str]]:
    return [
        ("r2", f"{result.r2:.4f}  ({result.tested})"),
        _interval(result.interval, result.subjects),
        ("mean absolute error", f"{result.mean_absolute_error:.4g}"),
        ("that of the mean", f"{result.baseline:.4g}"),
    ]


def _interval(ends: list[float], subjects: str | None) -> tuple[str, str]:
    return "95% interval", "{:.4f} to {:.4f}".format(*ends) + (
        f"  (by {subjects})" * bool(subjects)
    )
