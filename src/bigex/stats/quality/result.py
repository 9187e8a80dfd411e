"""What the checks of a cohort found."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from bigex.kernels import Array
from bigex.stats.quality.associations import Term
from bigex.stats.quality.columns import COLUMNS
from bigex.stats.quality.profiles import Places, Profiles
from bigex.stats.scale import Scale


@dataclass
class Quality:
    """The table, and what stands behind it.

    Attributes
    ----------
    skipped
        Why a column is empty, in whole or in part.
    empty, incomplete, shallow, distant
        Which samples are outliers for each reason.
    annotations
        The samples' own, without those that an earlier check added.
    explained, effects, confounded
        What the functions of ``associations`` give.
    """

    table: pd.DataFrame
    scale: Scale
    shape: tuple[int, ...]
    profiles: Profiles
    labels: pd.Series | None
    skipped: dict[str, str] = field(default_factory=dict)
    empty: Array = field(init=False)
    incomplete: Array = field(init=False)
    shallow: Array = field(init=False)
    distant: Array = field(init=False)
    places: Places | None = None
    sex_scores: pd.DataFrame | None = None
    recorded_sex: pd.Series | None = None
    annotations: dict[str, pd.Series] = field(default_factory=dict)
    explained: pd.DataFrame = field(default_factory=pd.DataFrame)
    effects: dict[str, tuple[int, float]] = field(default_factory=dict)
    confounded: dict[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.empty, self.incomplete, self.shallow, self.distant = np.zeros(
            (4, len(self.table)), bool
        )

    @property
    def by(self) -> str | None:
        return None if self.labels is None else str(self.labels.name)

    @property
    def has_classes(self) -> bool:
        return self.labels is not None and Term.of(self.labels).is_classes

    @property
    def sound(self) -> Array:
        """The samples that have a profile."""
        return np.asarray(self.profiles.norms > 0)

    @property
    def shadowed(self) -> dict[str, pd.Series]:
        """The annotations that ``annotate`` would replace with the column of each name."""
        folded = {name.casefold(): values for name, values in self.annotations.items()}
        return {name: folded[name] for name in COLUMNS if name in folded}

    def skip(self, why: str, *columns: str) -> None:
        self.skipped |= dict.fromkeys(columns, why)
