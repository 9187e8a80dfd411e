"""Saving a fitted model as a folder, and loading it without running any code from it."""

import json
from collections.abc import Mapping
from typing import Any

from sklearn.exceptions import NotFittedError
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from bigex import __version__
from bigex.analysis.saved.parts import PARTS, PartWriter, damaged
from bigex.analysis.saved.values import decode, encode
from bigex.errors import BigexError
from bigex.progress import doing
from bigex.store.atomic import current, replacing_folder
from bigex.store.location import Location, Where, locate

MANIFEST, FORMAT, FORMAT_VERSION = "model.json", "bigex model", 1
#: The name of the model's folder among the results of ``bigex classify``.
MODEL = "model"


def save_model(
    model: Any, path: Where, *, overwrite: bool = False, about: Mapping[str, Any] | None = None
) -> None:
    """Save a fitted pipeline or step, as a folder that appears only when it is complete.

    The folder holds no pickle, and does not depend on the training store. A neighbour search
    keeps its training set there, as the steps before it left it.

    Parameters
    ----------
    model
        Made of bigex's steps and scikit-learn's estimators. Of a search such as ``GridSearchCV``,
        the best estimator is saved.
    path
        A path or URL.
    overwrite
        Whether to replace an earlier model. No other folder is ever replaced.
    about
        Plain JSON facts to keep in the manifest.

    Examples
    --------
    >>> import bigex as bx
    >>> path = getfixture("tmp_path") / "model"
    >>> save_model(bx.StandardScaler().fit([[1], [3]]), path)
    >>> load_model(path).transform([[5]])
    array([[3.]])
    """
    model = getattr(model, "best_estimator_", model)
    for step in steps_of(model):
        try:
            check_is_fitted(step)
        except (NotFittedError, TypeError) as error:
            raise BigexError(
                f"{type(step).__name__} is not a fitted estimator. Fit the model, then save it."
            ) from error
    replacing = replacing_folder(
        path, overwrite=overwrite, what=FORMAT, marker=MANIFEST, recognise=holds_only_a_model
    )
    with replacing as folder, doing("Saving the model"):
        manifest = {
            "format": FORMAT,
            "format_version": FORMAT_VERSION,
            "created_by": f"bigex {__version__}",
            "about": dict(about or {}),
            "model": encode(model, PartWriter(folder)),
        }
        (folder / MANIFEST).write_bytes(json.dumps(manifest, indent=1).encode() + b"\n")


def load_model(path: Where) -> Any:
    """Load what ``save_model`` or ``bigex classify`` saved, checking every file.

    No code in the folder is run. The model keeps no tie to the folder: a training set that does
    not fit the budget is copied to scratch.
    """
    folder, manifest = read_manifest(path)
    try:
        with doing("Loading the model"):
            model = decode(manifest["model"], folder)
    except (BigexError, OSError, MemoryError):
        raise
    except Exception as error:  # a manifest can be wrong in any way, and so can an archive
        fault = str(error) if type(error) is ValueError else repr(error)
        raise damaged(folder, fault.rstrip(".")) from error
    if not hasattr(model, "fit"):
        raise damaged(folder, "it holds no estimator")
    return model


def read_manifest(path: Where) -> tuple[Location, dict[str, Any]]:
    """Find a model's folder, which may lie in the results folder ``path``, and read about it."""
    given = locate(path)
    folder = current(given)
    if folder.kind() == "directory" and MANIFEST not in folder.names():
        folder = folder / MODEL
    if (folder / MANIFEST).kind() != "file":
        raise BigexError(
            f"There is no saved model at {given}. Name the folder that `bigex classify` or "
            "save_model wrote."
        )
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
    except (ValueError, RecursionError) as error:
        raise damaged(folder, f"{MANIFEST} is not JSON") from error
    match manifest:
        case {"format": "bigex model", "format_version": version, "about": dict()}:
            if version == FORMAT_VERSION:
                return folder, manifest
            raise BigexError(
                f"{folder} has the model format {version!r}, and this bigex reads the format "
                f"{FORMAT_VERSION}. Upgrade bigex."
            )
    raise BigexError(f"{folder} is not a model that bigex saved. Name the folder of one.")


def holds_only_a_model(folder: Location) -> bool:
    """Whether deleting the folder would lose a saved model and nothing else."""
    if not {MANIFEST} <= set(folder.names()) <= {MANIFEST, PARTS, ".DS_Store"}:
        return False
    return FORMAT.encode() in (folder / MANIFEST).read_bytes()


def steps_of(model: Any) -> list[Any]:
    """The estimators of a pipeline in order, however it nests."""
    if isinstance(model, Pipeline):
        steps = [step for _, step in model.steps if step not in (None, "passthrough")]
        return [inner for step in steps for inner in steps_of(step)]
    return steps_of(model.best_estimator_) if hasattr(model, "best_estimator_") else [model]
