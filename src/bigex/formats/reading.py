"""A source, with what there is to tell the user about it."""

from dataclasses import dataclass, field, replace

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


def with_text_ids(source: Source, notes: list[str]) -> Reading:
    samples, genes = (
        table.set_axis(pd.Index([_text(name) for name in table.index], dtype=object))
        for table in source.labels()
    )
    return Reading(replace(source, labels=lambda: (samples, genes)), notes, samples)


def _text(name: object) -> str:
    return name.decode() if isinstance(name, bytes) else "" if pd.isna(name) is True else str(name)
