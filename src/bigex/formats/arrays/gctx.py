"""GCTX, the Connectivity Map's GCT in HDF5."""

from typing import Any

import numpy as np
import pandas as pd

from bigex.formats.arrays.dense import Dense
from bigex.formats.arrays.opening import opened
from bigex.formats.indexed import Indexed
from bigex.formats.orientation import oriented_already
from bigex.formats.request import Request
from bigex.store.location import Location
from bigex.store.source import Source

MATRIX = "0/DATA/0/matrix"
#: How the format spells a missing annotation. cmapPy also writes ``na``.
MISSING = -666


def recognises(location: Location) -> bool:
    with opened(location) as file:
        return MATRIX in file


def read(location: Location, request: Request, _tables: object) -> Source:
    with opened(location) as file:
        matrix = Dense(location, file[MATRIX], "sample", request)
        samples, genes = _table(file["0/META/COL"]), _table(file["0/META/ROW"])
    matrix.check_labels(len(samples), len(genes))
    origin = {"source": location, "format": "GCTX"}
    return oriented_already(Indexed.of(matrix, samples, genes, origin), request)


def _table(group: Any) -> pd.DataFrame:
    columns = {name: _column(node) for name, node in group.items()}
    ids = columns.pop("id").astype(str)
    missing = [MISSING, str(MISSING), str(float(MISSING)), "na"]
    table = pd.DataFrame(columns, index=pd.Index(ids, dtype=object))
    return table.mask(table.isin(missing))


def _column(node: Any) -> Any:
    if node.dtype.kind in "SO":  # R pads text with spaces
        return np.array([text.rstrip() for text in node.asstr("utf-8")[:].ravel()], object)
    return node[:].ravel()
