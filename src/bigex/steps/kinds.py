"""Whether a label or a covariate is classes or numbers."""

from typing import Any

import numpy as np
import pandas as pd

#: Whole numbers may be the codes of up to this many classes.
MOST_CODES = 12


def is_measurement(values: Any) -> bool:
    """Whether these are amounts, such as ages, and not classes. Missing values do not count.

    Text, truth values and pandas categories are classes. So are whole numbers with at most 12
    distinct values and at least twice as many samples. The caller knows what is always classes:
    a batch, a subject, and a label with a case.

    >>> is_measurement([1, 2, 1, 2]), is_measurement([31, 58, 44]), is_measurement(["31", "58"])
    (False, True, False)
    """
    present = pd.Series(values).dropna().infer_objects()
    if present.dtype.kind not in "iuf" or present.empty:
        return False
    distinct = np.unique(present.to_numpy(float))
    are_whole = (np.floor(distinct) == distinct).all()
    return not (are_whole and len(distinct) <= min(MOST_CODES, len(present) / 2))
