"""The folder that ``bigex classify`` fills."""

import json
from contextlib import AbstractContextManager

import pandas as pd

from bigex.formats.spreadsheet import write_table
from bigex.learning.evaluation import Classification, Evaluation
from bigex.learning.saved.foreign import Unsavable
from bigex.learning.saved.models import MODEL, model_files, save_model
from bigex.progress import say
from bigex.store.atomic import replacing_folder
from bigex.store.location import Location, Where
from bigex.store.ownership import FolderKind
from bigex.store.schema import read_json

METRICS, REPORT = "metrics.json", "report.html"
PREDICTIONS, CONFUSION, SEARCH = "predictions.tsv", "confusion.tsv", "search.tsv"
GENES = "genes.tsv"


def results_folder(dest: Where, *, overwrite: bool) -> AbstractContextManager[Location]:
    """A folder to fill, which becomes ``dest`` when it is complete. Enter it before the work."""
    kind = FolderKind("results folder", METRICS, _files)
    return replacing_folder(dest, kind, overwrite=overwrite)


def write_results(result: Evaluation, folder: Location, command: str) -> None:
    """Write the scores, the tables and the model."""
    write_table(result.predictions, folder / PREDICTIONS, overwrite=False)
    write_table(result.genes, folder / GENES, overwrite=False, index=False)
    if isinstance(result, Classification):
        write_table(result.confusion, folder / CONFUSION, overwrite=False)
    if (table := result.search) is not None:
        if result.fold_searches is not None:
            table = pd.concat([result.fold_searches, table.assign(fold="all")])
        write_table(table, folder / SEARCH, overwrite=False, index=False)
    try:
        save_model(result.model, folder / MODEL)
    except Unsavable as error:
        say(f"The results have no model. {error}")
    metrics = result.metrics() | {"command": command}
    (folder / METRICS).write_bytes(json.dumps(metrics, indent=2).encode() + b"\n")


def _files(folder: Location) -> list[str]:
    match read_json(folder / METRICS):
        # Other programs write a metrics.json and a predictions.tsv too.
        case {"command": str(), "steps": list()}:
            model = (f"{MODEL}/{name}" for name in model_files(folder / MODEL))
            return [METRICS, PREDICTIONS, CONFUSION, GENES, SEARCH, REPORT, *model]
    return []
