"""Which samples a comparison takes, and on which side."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from bigex.errors import BigexError, name_some, suggest
from bigex.kernels import Array
from bigex.progress import say
from bigex.steps.annotations import in_sample_order
from bigex.steps.factors import Factor
from bigex.steps.labelled import coordinate

REST = "the rest"


@dataclass(frozen=True)
class Groups:
    """``codes`` gives each sample's position in ``names``, or -1 for one that is left out.

    With ``each``, every group is tested against the others. Otherwise there are a case and then
    a control.
    """

    names: Array
    codes: NDArray[np.intp]
    each: bool
    n_unlabelled: int

    @property
    def rows(self) -> NDArray[np.intp]:
        return np.flatnonzero(self.codes >= 0)

    @property
    def sizes(self) -> NDArray[np.intp]:
        return np.bincount(self.codes[self.rows], minlength=len(self.names))

    @property
    def tested(self) -> int:
        return len(self.names) if self.each else 1


def find_groups(X: Any, by: Any, case: Any, control: Any) -> Groups:
    """Sort the samples into groups, and say how many have no label."""
    classes, codes = _classes(X, by)
    if unlabelled := int(np.count_nonzero(codes < 0)):
        say(f"Left out {unlabelled:,} of {len(codes):,} samples, which have no label.")
    if len(classes) < 2:
        found = f"the only label is {name_some(classes)}" if len(classes) else "none has a label"
        raise BigexError(f"The samples must be of at least two classes, but {found}.")
    remark_on_spellings(classes)
    if case is None:
        if control is not None:
            raise BigexError(f"Name the case to compare with the control {str(control)!r}.")
        if classes.dtype.kind == "f" and (classes % 1).any():
            raise BigexError(
                f"The labels are measurements, such as {classes[classes % 1 != 0][0]:g}, and not "
                "classes. Cut them into groups first, or name a case."
            )
        return Groups(classes, codes, True, unlabelled)

    first = _position(case, classes, "case")
    second = None if control is None else _position(control, classes, "control")
    if first == second:
        raise BigexError(f"The case and the control are both {str(case)!r}. Name two classes.")
    sides = np.select(
        [codes == first, codes >= 0 if second is None else codes == second], [0, 1], -1
    )
    names = np.array([classes[first], REST if second is None else classes[second]], dtype=object)
    return Groups(names, sides, False, unlabelled)


def remark_on_spellings(classes: Array) -> None:
    """Point out classes such as Tumor and tumor. They stay apart, as Aa and aa must."""
    names = pd.Series(classes).astype(str)
    if len(alike := names[names.str.casefold().duplicated(keep=False)]):
        say(
            f"{name_some(sorted(alike, key=str.casefold))} differ only in letter case, and count "
            "as different classes. If they are not, correct the sample table and convert again."
        )


def _classes(X: Any, by: Any) -> tuple[Array, NDArray[np.intp]]:
    """The sorted classes, and each sample's position among them, or -1 if it has no label."""
    labels = coordinate(X, by) if isinstance(by, str) else by
    if np.ndim(labels) != 1:
        raise BigexError("by must name a sample annotation, or give one label for each sample.")
    labels = in_sample_order(X, labels)
    labels = labels.to_series() if isinstance(labels, xr.DataArray) else pd.Series(labels)
    factor = Factor.fit(labels[labels != ""])
    return factor.levels, factor.codes(labels)


def _position(name: Any, classes: Array, role: str) -> int:
    """The shell gives only text, so "1" also finds the class 1.0."""
    spellings = [str(label) for label in classes]
    if str(name) in spellings:
        return spellings.index(str(name))
    if np.ndim(name) == 0 and classes.dtype.kind in "biuf":
        for position in np.flatnonzero(classes == pd.to_numeric(name, errors="coerce")):
            return int(position)
    raise BigexError(f"No sample has the {role}'s label {str(name)!r}. {suggest(name, spellings)}")
