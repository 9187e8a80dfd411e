"""Which samples come from one person, and so are not independent."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bigex.formats.samples.barcodes import lineage
from bigex.steps.annotations import as_series, in_sample_order
from bigex.steps.ids import Rows, annotations_along, index_along
from bigex.steps.kinds import is_measurement
from bigex.steps.labelled import samples_first
from bigex.vocabulary import names_subject

#: The label is mostly the same within a subject if two of its samples agree more often than this.
#: Two balanced classes that vary within subjects come close to a half.
MOSTLY = 0.6
#: What the donor part of the ids is called, where no annotation has that name.
DONOR = "donor"


@dataclass(frozen=True)
class Subjects:
    """The subject of each sample.

    Attributes
    ----------
    name
        The annotation that names them, or ``"donor"`` for a part of the samples' ids.
    codes
        Each sample's subject, from 0. A sample whose subject is missing is one of its own.
    share_label
        Whether the label is mostly the same within a subject, as a diagnosis is and tissue is not.
    """

    name: str
    codes: Rows
    share_label: bool


def find_subjects(X: Any, labels: Any, groups: Any = "auto") -> Subjects | None:
    """The subjects, or None if no two labelled samples are known to share one. Reads no value.

    ``labels`` is a coordinate's name or one label for each sample. ``groups`` is ``"auto"``,
    ``"none"`` or None, a coordinate's name, or one subject for each sample. ``"auto"`` looks for
    an annotation with a name like donor, patient, subject or individual, and then for the donor
    in GTEx and TCGA ids. It passes over the label itself.

    >>> ids = ["GTEX-AAAA-0126", "GTEX-AAAA-0226", "GTEX-BBBB-0126"]
    >>> find_subjects(pd.DataFrame(np.ones((3, 2)), ids), ["ill", "ill", "well"])
    Subjects(name='donor', codes=array([0, 0, 1]), share_label=True)
    """
    word = groups.casefold() if isinstance(groups, str) else None
    if groups is None or word == "none":
        return None
    X = samples_first(X)
    label_name = labels if isinstance(labels, str) else getattr(labels, "name", None)
    labels = as_series(in_sample_order(X, labels))
    if word == "auto":
        candidates = [found for found in _candidates(X) if found[0] != label_name]
    else:
        candidates = [(groups if word else getattr(groups, "name", None) or "subject", groups)]
        if word == DONOR and DONOR not in getattr(X, "coords", ()):
            candidates = [(DONOR, donors_in_ids(X) or groups)]
    known = labels.notna().to_numpy()
    for name, values in candidates:
        codes = pd.factorize(as_series(in_sample_order(X, values, "subject")))[0]
        codes[codes < 0] = codes.max() + 1 + np.arange(np.count_nonzero(codes < 0))
        if len(np.unique(codes[known])) < np.count_nonzero(known):
            return Subjects(str(name), codes, _agreement(codes[known], labels[known]) > MOSTLY)
    return None


def donors_in_ids(X: Any) -> list[str | None] | None:
    """The donor part of each sample's id, if any is a GTEx or TCGA id."""
    ids = index_along(X, 0)
    donors = [] if ids is None else [next(iter(lineage(str(name))), None) for name in ids]
    return donors if any(donors) else None


def _candidates(X: Any) -> Iterator[tuple[str, Any]]:
    named: dict[Any, Any] = annotations_along(X, 0)
    if isinstance(X, pd.DataFrame):
        named = {name: X.index.get_level_values(name) for name in filter(None, X.index.names)}
    for name, values in named.items():
        if values.dtype != bool and names_subject(str(name)):
            yield name, values
    if donors := donors_in_ids(X):
        yield DONOR, donors


def _agreement(codes: Rows, labels: pd.Series) -> float:
    """How often a sample has the label of another of its subject's.

    For a measurement, it is the share of the variance that lies between subjects.
    """
    sizes = np.bincount(codes)[codes]
    if is_measurement(labels):
        numbers = pd.Series(labels.to_numpy(float))
        residuals = numbers - numbers.groupby(codes).transform("mean")
        within = (residuals**2).sum() / (len(codes) - len(np.unique(codes)))
        return float(1 - within / numbers.var()) if within else 1.0
    classes = pd.factorize(labels)[0]
    alike = pd.Series(codes).groupby([codes, classes]).transform("size").to_numpy()
    return float(np.mean((alike[sizes > 1] - 1) / (sizes[sizes > 1] - 1)))
