"""The table's columns, its folder, and how it lives beside a store's own annotations."""

from contextlib import AbstractContextManager

import pandas as pd

from bigex.stats.quality.sex import CALLS
from bigex.store.atomic import replacing_folder
from bigex.store.location import Location, Where
from bigex.store.ownership import FolderKind

SAMPLES, REPORT = "samples.tsv", "report.html"
COLUMNS = {
    "library_size": "Int64",
    "detected_genes": "Int64",
    "missing_share": "float64",
    "top_genes_share": "float64",
    "mitochondrial_share": "float64",
    "correlation": "float64",
    "outlier": "bool",
    "sex": "object",
    "sex_mismatch": "boolean",
    "duplicate_of": "object",
    "looks_like": "object",
}
#: In the file, this goes before the name of a column that would replace a user's annotation.
PREFIX = "qc_"


def flagged(table: pd.DataFrame) -> pd.Series:
    """The samples that any check speaks against."""
    mismatch = table["sex_mismatch"].astype("boolean").fillna(False).astype(bool)
    return table["outlier"] | mismatch | table["duplicate_of"].notna()


def own_columns(annotations: pd.DataFrame, calls: pd.Series) -> list[str]:
    """The annotations that came from an earlier table, and so are no evidence.

    A user may have put their own ``sex`` in its place since, so that one must look like ours.
    """
    present = set(annotations.columns)
    found = [next((own for own in (PREFIX + name, name) if own in present), "") for name in COLUMNS]
    if sum(map(bool, found)) < 5 or not present & {"missing_share", f"{PREFIX}missing_share"}:
        return []
    if "sex" in found:
        earlier = annotations["sex"].dropna()
        is_same = (earlier == calls[annotations["sex"].notna()]).all()
        if not (is_same or (earlier.isin(CALLS).all() and earlier.isin(CALLS[2:]).any())):
            found.remove("sex")
    return list(filter(None, found))


def quality_folder(dest: Where, *, overwrite: bool) -> AbstractContextManager[Location]:
    """A folder to fill, which becomes ``dest`` when it is complete. Enter it before the work."""
    return replacing_folder(dest, FolderKind("qc result", SAMPLES, _files), overwrite=overwrite)


def _files(folder: Location) -> list[str]:
    """Many folders have a samples.tsv, so ours is known by its header."""
    if (folder / SAMPLES).kind() != "file":
        return []
    with (folder / SAMPLES).open() as file:
        header = file.readline(1000).decode(errors="replace").split()
    is_ours = [name.removeprefix(PREFIX) for name in header[1:]] == list(COLUMNS)
    return [SAMPLES, REPORT] if is_ours else []
