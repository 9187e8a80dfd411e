"""Inputs and results from R, as ``scripts/reference.R`` wrote them."""

from pathlib import Path

import numpy as np


def from_r(name):
    """A table from ``tests/reference``, turned so that samples are in rows."""
    return np.loadtxt(Path(__file__).with_name("reference") / f"{name}.tsv").T
