"""A fitted pipeline as JSON values, and back. What JSON lacks is a table with a ``type``."""

import math
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from sklearn.pipeline import Pipeline

from bigex.errors import BigexError
from bigex.learning.saved.foreign import from_archive, to_archive
from bigex.learning.saved.parts import Entry, PartWriter, read_array, read_content, read_matrix
from bigex.steps.base import Step
from bigex.steps.registry import find_step
from bigex.store.location import Location


def encode(value: Any, parts: PartWriter) -> Any:
    match value:
        case float() if not math.isfinite(value):
            return {"type": "float", "text": str(value)}
        case None | bool() | int() | float() | str():
            return value
        case np.number() | np.bool_():
            return encode(value.item(), parts)
        case list() | range():
            return [encode(item, parts) for item in value]
        case tuple():
            return {"type": "tuple", "items": encode(list(value), parts)}
        case dict():
            return {"type": "dict", "items": encode(list(map(list, value.items())), parts)}
        case xr.DataArray():
            return encode(value.to_pandas(), parts)
        case pd.Series():
            index, values = encode([value.index, value.to_numpy()], parts)
            return {"type": "series", "index": index, "values": values}
        case np.ndarray() | pd.Index():
            return {"type": "array", **parts.array(np.asarray(value))}
    if type(value) is Pipeline:
        return {"type": "pipeline", "steps": encode(list(map(list, value.steps)), parts)}
    if type(value) is find_step(type(value).__name__):
        return _encode_step(value, parts)
    return {"type": "skops", **parts.content(to_archive(value))}


def decode(entry: Any, folder: Location) -> Any:
    """Raises one of Python's own errors for an entry that ``encode`` did not make."""
    match entry:
        case list():
            return [decode(item, folder) for item in entry]
        case {"type": "float", "text": text}:
            return float(text)
        case {"type": "tuple", "items": items}:
            return tuple(decode(items, folder))
        case {"type": "dict", "items": items}:
            return dict(decode(items, folder))
        case {"type": "series", "index": index, "values": values}:
            return pd.Series(decode(values, folder), decode(index, folder))
        case {"type": "array"}:
            return read_array(folder, entry)
        case {"type": "pipeline", "steps": steps}:
            return Pipeline([(name, step) for name, step in decode(steps, folder)])
        case {"type": "step"}:
            return _decode_step(entry, folder)
        case {"type": "skops"}:
            return from_archive(read_content(folder, entry))
        case dict():
            raise ValueError(f"it has an entry of the unknown type {entry.get('type')!r}")
    return entry


def _encode_step(step: Step, parts: PartWriter) -> Entry:
    arguments, fitted = step.get_state()
    entry: Entry = {"type": "step", "name": type(step).__name__}
    if "training_" in fitted:
        entry["training"] = parts.matrix(fitted.pop("training_").matrix)
    for key, values in (("arguments", arguments), ("fitted", fitted)):
        entry[key] = {name: encode(value, parts) for name, value in values.items()}
    return entry


def _decode_step(entry: Entry, folder: Location) -> Step:
    if (kind := find_step(entry["name"])) is None:
        raise BigexError(
            f"The model {folder} has a step {entry['name']!r}, which is not a step of this bigex. "
            "If it is your own, define or import its class before you load the model."
        )
    arguments, fitted = (
        {name: decode(value, folder) for name, value in entry[key].items()}
        for key in ("arguments", "fitted")
    )
    if "training" in entry:
        fitted["training_"] = read_matrix(folder, entry["training"])
    return kind(**arguments).set_state(fitted)
