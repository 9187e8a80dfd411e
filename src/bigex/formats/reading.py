"""A source, with what there is to tell the user about it."""

from dataclasses import dataclass, field

import pandas as pd

from bigex.store.source import Source


@dataclass
class Reading:
    """``notes`` grows until the labels have been asked for.

    ``samples`` is given where they are known before the values, so that a sample table that does
    not fit is refused at once.
    """

    source: Source
    notes: list[str] = field(default_factory=list)
    samples: pd.DataFrame | None = None
