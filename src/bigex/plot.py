"""Plots. Each draws on the matplotlib axes ``ax``, or else on a new figure, and returns them."""

from bigex.report.plots.components import pca, scree
from bigex.report.plots.distributions import density
from bigex.report.plots.genes import volcano
from bigex.report.plots.predictions import class_accuracy, confusion, regression
from bigex.report.plots.probabilities import calibration, roc
from bigex.report.plots.searches import search

__all__ = [
    "calibration",
    "class_accuracy",
    "confusion",
    "density",
    "pca",
    "regression",
    "roc",
    "scree",
    "search",
    "volcano",
]
