"""The passes over the values, which leave a few numbers for each sample."""

import operator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from bigex.engine.bands import collect, map_bands, take_rows
from bigex.engine.graphs import Matrix
from bigex.engine.reductions import reduce, stage_and_reduce
from bigex.errors import naming
from bigex.kernels import Array
from bigex.kernels.leaves import random_axes
from bigex.kernels.moments import MEANS
from bigex.kernels.quality import FACTS, Panel, place, profile
from bigex.kernels.reductions import Reduction
from bigex.kernels.values import take_columns
from bigex.progress import doing
from bigex.stats.quality.markers import find_markers
from bigex.stats.scale import Scale
from bigex.steps.labelled import Labelled
from bigex.steps.pca import PCA
from bigex.steps.tables import table_of

#: Genes are chosen on a pilot of this many values, drawn at random from the samples.
PILOT_VALUES, LEAST_PILOT = 2**22, 16
#: A gene is expressed if this share of the pilot has ``READS`` of it. Other values must reach
#: ``OF_THE_MEAN`` of the mean gene's, which is 1 per million among 20,000 genes.
PREVALENCE, READS, OF_THE_MEAN = 0.2, 10, 1 / 50
#: The panel has as many expressed genes as make this many values, and at least so many.
PANEL_VALUES, LEAST_PANEL = 2**23, 2000
ABUNDANT_VALUES, LEAST_ABUNDANT, MOST_ABUNDANT = 2**24, 64, 1000
#: The components are fitted on a random set of at most this many samples.
COMPONENTS, MOST_FITTED = 6, 1000
#: The sketch has this many leading components, and this many random axes for all the rest.
LEADING, SKETCH = 48, 96
#: The median sample is that of at most this many.
MOST_IN_MEDIAN = 51


@dataclass(frozen=True)
class Profiles:
    """``facts`` has a row for each sample. ``staged`` has its unit vector and abundant genes."""

    panel: Panel
    facts: pd.DataFrame
    staged: Matrix

    @property
    def n_genes(self) -> int:
        return len(self.panel.expressed)

    @cached_property
    def norms(self) -> Array:
        """0 for a sample that has no two different values, and so no profile."""
        return np.asarray(self.facts["norm"])

    def abundant(self) -> Array:
        return collect(self._columns(np.arange(self.n_genes, self.staged.shape[1])))

    def centred(self, rows: Array) -> Array:
        """The log values of some samples, in ascending order, each with a mean of 0."""
        units = collect(take_rows(self._columns(np.arange(self.n_genes)), rows))
        return np.asarray(units * self.norms[rows, None].astype(np.float32))

    def _columns(self, columns: Array) -> Matrix:
        chosen = columns.astype(np.uint32)
        return map_bands(take_columns, self.staged, width=len(chosen), columns=chosen)


@dataclass(frozen=True)
class Places:
    """Where each sample lies.

    Attributes
    ----------
    correlation
        Its mean correlation with the others of its class.
    typical
        Its correlation with the cohort's median sample.
    scores, shares
        Its scores on the leading components, and their shares of the variance.
    sketch
        Its log values on a few axes that keep distances: components first, and then random ones.
    products, centres
        Its unit vector's product with the mean one of each class asked for, and those means.
    """

    correlation: Array
    typical: Array
    scores: Array
    shares: Array
    sketch: Array
    products: Array
    centres: Array


def read_profiles(data: Labelled, scale: Scale, allowed: Array) -> Profiles:
    """One pass, after a pilot. Totals are of every gene, and the panel is of those ``allowed``."""
    n_samples = len(data.values)
    with doing("Measuring the samples"):
        panel = _choose_panel(data, scale, allowed)
        width = len(panel.expressed) + len(panel.abundant)
        staged, parts = stage_and_reduce(
            Reduction(partial(naming, profile), operator.add, 0, whole_samples=True),
            data.values,
            data.samples,
            np.arange(n_samples),
            dtype=np.float32,
            width=width,
            genes=data.gene_names,
            panel=panel,
        )
    facts = pd.DataFrame(np.concatenate(parts), columns=FACTS)
    return Profiles(panel, facts.sort_values("row", ignore_index=True), staged)


def find_places(profiles: Profiles, codes: Array, classes: Array) -> Places:
    """Two passes over the panel. A sample with no profile has the code -1."""
    n_genes, norms, sound = profiles.n_genes, profiles.norms, np.flatnonzero(codes >= 0)
    n_classes = int(codes.max()) + 1
    with doing("Comparing the samples"):
        centres = reduce(MEANS.by_group(n_classes), profiles.staged[:, :n_genes], codes)
        fitted = profiles.centred(sound[at_random(len(sound), MOST_FITTED)])
        model = PCA(min(LEADING, len(fitted) - 1, n_genes)).fit(fitted)
        median = np.median(fitted[at_random(len(fitted), MOST_IN_MEDIAN)], 0)
        median -= median.mean()
        median /= np.linalg.norm(median) or 1
        del fitted
        leading, rest = model.components_.T, random_axes(n_genes, SKETCH)
        rest -= leading @ (leading.T @ rest)
        axes = np.hstack([leading, rest, median[:, None], centres[classes].T], dtype=np.float32)
        shared: dict[str, Any] = {"centres": centres, "axes": axes, "n_genes": n_genes}
        placed = collect(
            map_bands(place, profiles.staged, codes, norms, width=1 + axes.shape[1], **shared)
        )
    lack, sketch, products = np.split(placed, [1, placed.shape[1] - len(classes) - 1], axis=1)
    sizes = np.append(np.bincount(codes[sound]), 0)[codes]
    correlation = 1 - sizes * lack[:, 0].astype(float) / np.where(sizes > 1, sizes - 1, np.nan)
    sketch -= sketch.mean(0, float, where=(codes >= 0)[:, None]).astype(np.float32)
    products /= np.where(norms > 0, norms, 1)[:, None]
    shares = model.explained_variance_ratio_[:COMPONENTS]
    scores = sketch[:, : len(shares)]
    typical, products = products[:, 0], products[:, 1:]
    return Places(
        correlation.clip(-1, 1), typical, scores, shares, sketch, products, centres[classes]
    )


def at_random(n: int, most: int) -> Array:
    """Ascending positions, the same each time. Even steps could keep in step with a design."""
    return np.sort(np.random.default_rng(0).permutation(n)[:most])


def _choose_panel(data: Labelled, scale: Scale, allowed: Array) -> Panel:
    n_samples, n_genes = data.values.shape
    rows = at_random(n_samples, max(PILOT_VALUES // n_genes, LEAST_PILOT))
    pilot = collect(take_rows(data.values, rows))
    pilot = np.where(np.isfinite(pilot), pilot, np.nan)
    lowest = float(np.fmin.reduce(pilot, axis=None, initial=100)) if scale == "log" else None
    none = np.array([], np.uint32)
    mitochondrial, xist, y = find_markers(table_of(data, "gene"))
    panel = Panel(
        none, none, none, mitochondrial, xist, y, np.zeros(len(y)), lowest, total=1, prior=1
    )

    amounts = np.nan_to_num(panel.amounts(pilot), copy=False)
    totals = amounts.sum(1, dtype=float)
    total = float(np.median(totals[totals > 0])) if totals.any() else 1.0
    least = READS if scale == "counts" else OF_THE_MEAN * total / n_genes
    panel = replace(panel, total=total, prior=least / 2)
    amounts *= (total / np.where(totals > 0, totals, np.inf))[:, None]
    measured = np.maximum((~np.isnan(pilot[:, y])).sum(0), 1)
    panel = replace(panel, y_levels=amounts[:, y].sum(0, dtype=float) / measured)
    allowed = allowed & (np.isnan(pilot).mean(0) <= 0.5)
    allowed[xist] = allowed[y] = False  # or the one man among close replicates would stand out
    is_expressed = allowed & ((amounts >= least).mean(0) >= PREVALENCE)
    if is_expressed.sum() < min(LEAST_ABUNDANT, n_genes / 2):  # as in very shallow counts
        is_expressed = allowed & amounts.any(0)
    genes = np.flatnonzero(is_expressed)

    # The lower quartile prefers genes that every kind of sample has much of.
    levels = np.partition(amounts[:, genes].T, len(rows) // 4)[:, len(rows) // 4]
    most = np.clip(ABUNDANT_VALUES // n_samples, LEAST_ABUNDANT, MOST_ABUNDANT)
    abundant = genes[np.argsort(-levels, kind="stable")[:most]]
    genes = genes[at_random(len(genes), max(PANEL_VALUES // n_samples, LEAST_PANEL))]
    means = np.nanmean(panel.logs(pilot[:, genes], totals), 0, float)
    return replace(
        panel, expressed=genes.astype(np.uint32), means=means, abundant=abundant.astype(np.uint32)
    )
