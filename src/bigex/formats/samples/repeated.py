"""Several rows for one sample or gene: take what they agree on, or refuse a contradiction."""

import re

import pandas as pd

from bigex.errors import BigexError, name_some
from bigex.formats.samples import barcodes, filenames
from bigex.formats.samples.keys import UNNAMED, Match
from bigex.formats.samples.ways import names_patients
from bigex.store.source import Axis
from bigex.vocabulary import axis_described, names_ids

_TECHNICAL = re.compile(
    r"file|fastq|md5|checksum|flowcell|barcode|accession|^comment ?\[|(scan|assay|extract) name"
    r"|(?<![a-z])(ur[il]|path|run|lane|reads?|mate|bytes|bases|spots|batch|date)(?![a-z])"
    r"|[\W_]id$|spotlen|(load|release)date",
    re.IGNORECASE,
)
_OF_THE_SAMPLE = re.compile(r"(factor ?value|characteristics) ?\[", re.IGNORECASE)


def agreed(rows: pd.DataFrame, match: Match, axis: Axis, notes: list[str]) -> pd.DataFrame:
    """One row for each id in the index. A cell that its rows differ on is missing."""
    if rows.index.is_unique:
        return rows
    several = rows[rows.index.duplicated(keep=False)]
    differs = several.astype(str).where(several.notna()).groupby(level=0).nunique() > 1
    if axis == "gene" or _are_parts_of_patients(several, differs, match):
        # What is known of one part, and not of another, is not known of the whole.
        differs |= several.notna().groupby(level=0).nunique() > 1
    else:
        names = differs.columns[differs.any()].drop(rows.columns[match.column], "ignore")
        labels = [name for name in names if not _tells_rows_apart(name, several, differs)]
        for name in labels:
            # Each run has its own depth and quality.
            is_of_run = len(labels) < len(names) and several[name].dtype.kind in "if"
            if not is_of_run or _describes_sample(name):
                _refuse(several.loc[[differs[name].idxmax()], name], match)

    one = rows.groupby(level=0, sort=False).first()
    differs = differs.reindex(one.index, fill_value=False)
    if len(differing := one.columns[differs.any()]):
        notes.append(
            f"For {differs.any(axis=1).sum():,} of the {axis}s, it has several rows that differ in "
            f"{name_some(differing, 8)}. Those cells are left missing."
        )
    one = one.mask(differs)
    return one.drop(columns=[name for name in differing if one[name].isna().all()])


def _are_parts_of_patients(several: pd.DataFrame, differs: pd.DataFrame, match: Match) -> bool:
    """Whether each row is one of a patient's samples or treatments, which may well differ."""
    keys = several.iloc[:, match.column].astype(str)
    if not names_patients(match.heading) and not all(map(barcodes.lineage, keys)):
        return False
    return any(_tells_rows_apart(name, several, differs) for name in differs.columns[differs.any()])


def _tells_rows_apart(name: str, several: pd.DataFrame, differs: pd.DataFrame) -> bool:
    """Whether a column is about the row, as a file or a lane is, and so no label of the sample."""
    if _TECHNICAL.search(name) or names_ids(name) or name in UNNAMED:
        return True
    if _describes_sample(name):
        return False
    cells = several[name].dropna().astype(str)
    if all(filenames.is_file_name(cell) or filenames.has_accession(cell) for cell in cells):
        return True
    # A slip touches a sample or two. What differs for every one is part of the table's plan.
    return len(differs) > 1 and differs[name].all() and (~differs.any()).sum() > 1


def _describes_sample(heading: str) -> bool:
    return bool(_OF_THE_SAMPLE.match(heading)) or axis_described(heading) == "sample"


def _refuse(cells: pd.Series, match: Match) -> None:
    raise BigexError(
        f"{match.table.name} has {len(cells):,} different rows for {cells.index[0]!r} in its "
        f"column {match.heading!r}: {cells.name!r} is {name_some(cells.dropna().unique())}. Keep "
        "one row for each sample, or remove that column."
    )
