"""What a test asks of the classes, or of a measurement."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from bigex.errors import BigexError
from bigex.kernels import Array
from bigex.matching import as_text
from bigex.stats.contrasts import position_of, spelled, weights_of
from bigex.steps.design import Term

REST = "the rest"


@dataclass(frozen=True)
class Question:
    """``weights`` has a row for each comparison, and a column for each class of ``by``.

    ``cases`` and ``controls`` name each comparison's two sides. Joint comparisons make one F test.
    """

    by: Term
    kind: Literal["case", "each", "contrast", "joint", "slope"]
    weights: Array
    cases: list[str]
    controls: list[str]

    @property
    def sizes(self) -> Array:
        """The number of samples in each class. A measurement makes one class."""
        return np.bincount(self.codes)

    @property
    def codes(self) -> Array:
        return np.zeros(len(self.by.values), np.intp) if self.kind == "slope" else self.by.codes

    @property
    def side_sizes(self) -> Array:
        """The numbers of cases and of controls in each comparison."""
        return np.stack([self.weights > 0, self.weights < 0]) @ self.sizes

    @property
    def titles(self) -> list[str]:
        """A line for each test."""
        if self.kind == "slope":
            return [f"the slope on {self.by.name}"]
        pairs = zip(self.cases, self.controls, strict=True)
        titles = [f"{case} against {control}" for case, control in pairs]
        return [f"any of: {'; '.join(titles)}"] if self.kind == "joint" else titles

    def effects(self, values: Array) -> Array:
        """Each comparison of one value for each sample, with no covariates."""
        if self.kind == "slope":
            return np.polyfit(self.by.values, values, 1)[:1]
        return np.asarray(self.weights @ (np.bincount(self.codes, values) / self.sizes))


def check_arguments(case: Any, control: Any, contrast: Any) -> None:
    if contrast is not None and (case is not None or control is not None):
        raise BigexError("Give either a contrast, or a case and a control, but not both.")
    if case is None and control is not None:
        raise BigexError(f"Name the case to compare with the control {str(control)!r}.")


def named_classes(by: Term, case: Any, control: Any, contrast: Any) -> list[int]:
    """The positions of the classes that the arguments name."""
    if contrast is not None:
        return np.flatnonzero(_contrasts(contrast, by).any(axis=0)).tolist()
    sides = {"case": case, "control": control}
    named = [position_of(name, by, role) for role, name in sides.items() if name is not None]
    if len(set(named)) < len(named):
        raise BigexError(f"The case and the control are both {str(case)!r}. Name two classes.")
    return named


def ask(by: Term, case: Any, control: Any, contrast: Any) -> Question:
    """The question, for the samples that are fitted. The rest weigh as their classes' sizes do."""
    if not len(by.levels):
        return Question(by, "slope", np.ones((1, 1)), [], [])
    if contrast is not None:
        weights = _contrasts(contrast, by)
        cases, controls = ([spelled(row, by) for row in side] for side in (weights, -weights))
        return Question(by, "contrast" if len(weights) == 1 else "joint", weights, cases, controls)
    sizes = np.bincount(by.codes)
    tested = np.arange(len(sizes)) if case is None else np.array([position_of(case, by, "case")])
    weights = -sizes / (sizes.sum() - sizes[tested, None])
    weights[np.arange(len(tested)), tested] = 1
    cases = [as_text(level) for level in by.levels[tested]]
    other = REST if control is None else as_text(by.levels[position_of(control, by, "control")])
    return Question(by, "each" if case is None else "case", weights, cases, [other] * len(cases))


def _contrasts(contrast: Any, by: Term) -> Array:
    listed = contrast if isinstance(contrast, list | tuple) and contrast else [contrast]
    return np.array([weights_of(one, by) for one in listed])
