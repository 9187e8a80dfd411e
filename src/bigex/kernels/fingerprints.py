"""Noticing that an array has changed, at the speed of memory. CRC-32C would hold the GIL."""

import numpy as np

from bigex.kernels import Array
from bigex.kernels.jit import kernel


def fingerprint(band: Array) -> int:
    """Differs for any one changed value, and but for chance for any other change or order."""
    return int(_weighted_sum(band.reshape(-1).view(np.uint32)))


@kernel
def _weighted_sum(words: Array) -> np.uint64:
    total = np.uint64(0)
    for i in range(len(words)):
        total += np.uint64(words[i]) * np.uint64(np.uint32(i * 0x9E3779B2 + 1))
    return total
