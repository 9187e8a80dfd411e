"""Plots. Each draws on the matplotlib axes ``ax``, or else on a new figure, and returns them."""

from bigex.report.plots.components import pca, scree
from bigex.report.plots.distributions import density
from bigex.report.plots.expression import gene
from bigex.report.plots.genes import volcano
from bigex.report.plots.heatmaps import heatmap
from bigex.report.plots.predictions import class_accuracy, confusion, regression
from bigex.report.plots.probabilities import calibration, roc
from bigex.report.plots.quality import qc
from bigex.report.plots.searches import search

__all__ = [
    "calibration",
    "class_accuracy",
    "confusion",
    "density",
    "gene",
    "heatmap",
    "pca",
    "qc",
    "regression",
    "roc",
    "scree",
    "search",
    "volcano",
]
