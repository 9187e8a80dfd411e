"""The folder that ``bigex classify`` fills."""

import json
from contextlib import AbstractContextManager

import pandas as pd

from bigex.analysis.evaluation import Evaluation
from bigex.analysis.saved.foreign import Unsavable
from bigex.analysis.saved.models import MODEL, save_model
from bigex.formats.spreadsheet import write_table
from bigex.progress import say
from bigex.store.atomic import replacing_folder
from bigex.store.location import Location, Where

METRICS, REPORT = "metrics.json", "report.html"
PREDICTIONS, CONFUSION, SEARCH = "predictions.tsv", "confusion.tsv", "search.tsv"


def results_folder(dest: Where, *, overwrite: bool) -> AbstractContextManager[Location]:
    """A folder to fill, which becomes ``dest`` when it is complete. Enter it before the work."""
    return replacing_folder(
        dest, overwrite=overwrite, what="results folder", marker=METRICS, recognise=_only_results
    )


def write_results(result: Evaluation, folder: Location, command: str) -> None:
    """Write the scores, the tables and the model."""
    write_table(result.predictions, folder / PREDICTIONS, overwrite=False)
    write_table(result.confusion, folder / CONFUSION, overwrite=False)
    if (table := result.search) is not None:
        if result.fold_searches is not None:
            table = pd.concat([result.fold_searches, table.assign(fold="all")])
        write_table(table, folder / SEARCH, overwrite=False, index=False)
    about = {"label": result.label, "refuse_logged": result.recipe.refuse_logged}
    try:
        save_model(result.model, folder / MODEL, about=about)
    except Unsavable as error:
        say(f"The results have no model. {error}")
    metrics = result.metrics() | {"command": command}
    (folder / METRICS).write_bytes(json.dumps(metrics, indent=2).encode() + b"\n")


def _only_results(folder: Location) -> bool:
    names = set(folder.names()) - {".DS_Store"}
    return (
        {METRICS, PREDICTIONS} <= names <= {METRICS, PREDICTIONS, CONFUSION, SEARCH, MODEL, REPORT}
    )
