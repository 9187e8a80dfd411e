"""Saving a fitted model as a folder, and loading it without running any code from it."""

import json
import re
from collections.abc import Mapping
from typing import Any

from sklearn.exceptions import NotFittedError
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from bigex import __version__
from bigex.errors import BigexError
from bigex.learning.saved.parts import PARTS, PartWriter, damaged
from bigex.learning.saved.values import decode, encode
from bigex.progress import doing
from bigex.store.atomic import current, replacing_folder
from bigex.store.checksums import checksum
from bigex.store.location import Location, Where, locate
from bigex.store.ownership import FolderKind

MANIFEST, FORMAT, FORMAT_VERSION = "model.json", "bigex model", 2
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
        Plain JSON facts to keep in the manifest, which a loaded model has as ``about_``. With
        ``{"scale": "counts"}``, or ``"log"`` or ``"linear"``, ``predict`` checks a cohort's scale.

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
    kind = FolderKind(FORMAT, MANIFEST, model_files)
    with replacing_folder(path, kind, overwrite=overwrite) as folder, doing("Saving the model"):
        manifest = {
            "format": FORMAT,
            "format_version": FORMAT_VERSION,
            "created_by": f"bigex {__version__}",
            "about": getattr(model, "about_", {}) | dict(about or {}),
            "model": encode(model, PartWriter(folder)),
        }
        manifest["crc32c"] = _checksum(manifest)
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
    if manifest["about"]:
        model.about_ = manifest["about"]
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
        case {"format": "bigex model", "format_version": int(later)} if later > FORMAT_VERSION:
            raise BigexError(
                f"{folder} has the model format {later}, and this bigex reads the formats up to "
                f"{FORMAT_VERSION}. Upgrade bigex."
            )
        case {"format": "bigex model", "format_version": version, "about": dict()}:
            # Only version 1 has no checksum, so no single edit makes a later model pass for one.
            stated = manifest.pop("crc32c", None)
            if stated != (None if version == 1 else _checksum(manifest)):
                raise damaged(folder, f"{MANIFEST} is not the file that was written")
            return folder, manifest
    raise BigexError(f"{folder} is not a model that bigex saved. Name the folder of one.")


def model_files(folder: Location) -> list[str]:
    """The files of the model in a folder, if there is one. It may be too damaged to load."""
    if (folder / MANIFEST).kind() != "file":
        return []
    text = (folder / MANIFEST).read_bytes().decode(errors="replace")
    parts = (f"{PARTS}/{number}" for number in re.findall(r'"part":\s*(\d+)', text))
    return [MANIFEST, *parts] if re.search(rf'"format":\s*"{FORMAT}"', text) else []


def _checksum(manifest: dict[str, Any]) -> int:
    """Of the content and not the spacing, which Git on Windows changes at each line's end."""
    return checksum(json.dumps(manifest, separators=(",", ":")).encode())


def steps_of(model: Any) -> list[Any]:
    """The estimators of a pipeline in order, however it nests."""
    if isinstance(model, Pipeline):
        steps = [step for _, step in model.steps if step not in (None, "passthrough")]
        return [inner for step in steps for inner in steps_of(step)]
    return steps_of(model.best_estimator_) if hasattr(model, "best_estimator_") else [model]
