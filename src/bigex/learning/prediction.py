"""Applying a saved classifier to a new cohort."""

import pandas as pd
import xarray as xr

from bigex.engine.budget import check_budget
from bigex.errors import BigexError
from bigex.learning.alignment import align
from bigex.learning.saved.models import load_model, read_manifest
from bigex.stats.scale import refuse_logged
from bigex.store.location import Where


def predict_saved(
    path: Where, X: xr.DataArray, *, fill: float | None = None, min_overlap: float | None = None
) -> pd.DataFrame:
    """The column ``predicted``, indexed by sample. ``fill`` and ``min_overlap`` are ``align``'s."""
    check_budget()
    folder, manifest = read_manifest(path)
    if manifest["about"].get("refuse_logged"):
        refuse_logged(
            X, f"The model {folder}", "Give it values on the scale that it was fitted on."
        )
    model = load_model(folder)
    if not hasattr(model, "predict"):
        raise BigexError(
            f"The model {folder} transforms and does not predict. Apply it in Python, with "
            "bigex.load_model(path).transform(X)."
        )
    predicted = model.predict(align(X, model, fill=fill, min_overlap=min_overlap))
    return pd.DataFrame({"predicted": predicted}, X["sample"].to_index())
