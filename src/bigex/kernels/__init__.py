"""Arithmetic on one block: NumPy and Numba, no Dask, no labels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Text = NDArray[np.uint8]
