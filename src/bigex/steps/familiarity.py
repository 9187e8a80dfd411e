"""Telling samples that are like a model's training set from those that are not."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from bigex.engine.bands import collect, map_bands, take_rows
from bigex.engine.whole import on_whole
from bigex.errors import BigexError
from bigex.kernels.familiarity import Map, draw_map, novelty
from bigex.progress import doing
from bigex.steps.base import Step
from bigex.steps.labelled import Labelled
from bigex.steps.targets import class_codes, draw_subjects, subject_codes

#: The map is drawn from at most this many genes, and this many samples and values.
MOST_GENES, MOST_SAMPLES, MOST_VALUES = 1024, 8192, 2**22
#: The genes lie in this many runs, evenly spread, as scattered ones would touch all the memory.
RUNS = 8


class Familiarity(Step):
    """Flag samples that lie further from the training set than its own held-out samples do.

    The linear models fit one by themselves, as ``familiarity_``. It keeps means of similar samples,
    and not the training set. ``fit`` makes one pass over a few thousand samples at most.

    >>> X = np.random.default_rng(0).normal(size=(100, 20))
    >>> Familiarity().fit(X).predict([X.mean(0) + X[0] / 2, X[0] + 10])
    array([False,  True])
    """

    fitted_dims = {
        "columns_": ("used",),
        "centre_": ("used",),
        "damped_": ("damped", "used"),
        "damping_": ("damped",),
        "prototypes_": ("prototype", "used"),
        "radii_": ("radius", "prototype"),
        "span_": ("spanning", "used"),
        "usual_": ("distance",),
        "excess_": ("distance",),
    }

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """``y`` has the classes, if any. ``groups`` has the subjects, which are held out whole."""
        with self._fitting(X) as data:
            n, p = data.values.shape
            if n < 2:
                raise BigexError("Familiarity cannot hold out any of 1 sample. Give it more.")
            classes = np.zeros(n, np.intp) if y is None else class_codes(data.original, y)[1]
            subjects = subject_codes(data, groups)
            runs = np.array_split(np.arange(p), RUNS)
            self.columns_ = np.concatenate([run[: MOST_GENES // RUNS] for run in runs])
            most = min(MOST_SAMPLES, MOST_VALUES // len(self.columns_))
            rows = np.sort(draw_subjects(subjects, most))
            few = take_rows(self._used(data).values, rows)
            drawn, self.usual_, self.excess_ = on_whole(
                draw_map, few, classes=classes[rows], subjects=subjects[rows]
            )
            for name, values in drawn._asdict().items():
                setattr(self, f"{name}_", values)
        return self

    def novelty(self, X: Any) -> NDArray[np.float64]:
        """How far out each sample lies: 0 is usual, and above 1 is unfamiliar. One pass."""
        fields = {
            name: getattr(self, f"{name}_", None) for name in ("usual", "excess", *Map._fields)
        }
        data = self._used(self._match(X))
        with doing("Finding unfamiliar samples"):
            return collect(map_bands(novelty, data.values, width=1, dtype=float, **fields))[:, 0]

    def predict(self, X: Any) -> NDArray[np.bool_]:
        """Whether each sample is unfamiliar, as about 1 in 40 of those like the training set is."""
        return self.novelty(X) > 1

    def _used(self, data: Labelled) -> Labelled:
        return data.select(np.arange(data.values.shape[1])[self.columns_])  # checks their bounds
