"""Telling values that are logged already from counts, TPM and RPKM."""

from typing import Any

import numpy as np

from bigex.engine.bands import collect, take_rows
from bigex.engine.reductions import reduce
from bigex.errors import BigexError
from bigex.kernels.reductions import Reduction
from bigex.steps.labelled import unwrap

#: No logarithm of an expression value is larger.
LARGEST_LOGGED = 50


def refuse_logged(X: Any, who: str, advice: str) -> None:
    """Refuse a matrix with no value above 50. One sample of counts settles that."""
    values = unwrap(X).values
    if _largest(collect(take_rows(values, np.arange(1)))) > LARGEST_LOGGED:
        return
    if (
        largest := reduce(Reduction(_largest, np.fmax, 0, whole_samples=True), values)
    ) <= LARGEST_LOGGED:
        raise BigexError(
            f"{who} is for counts, TPM or RPKM, but this matrix looks logged already: its largest "
            f"value is {largest:g}. {advice}"
        )


def _largest(band: Any) -> float:
    return float(np.fmax.reduce(band, axis=None))
