"""What one look at each sample gives: its totals, and its profile over a panel of genes."""

from dataclasses import dataclass

import numpy as np

from bigex.kernels import Array
from bigex.kernels.jit import kernel, summing_kernel
from bigex.kernels.values import log2, refuse_infinite, take_columns

#: The largest values of a sample that make its ``top`` total.
TOP_GENES = 50
FACTS = (
    *("row", "total", "detected", "missing", "top", "mitochondrial"),
    *("xist", "y_most", "y_total", "level", "norm"),
)


@dataclass(frozen=True)
class Panel:
    """The genes to look at, by position, and how to bring their values to one footing.

    Attributes
    ----------
    expressed
        The genes that samples are correlated on. ``means`` has their mean logs.
    abundant
        The genes with the least counting noise, the least first, on which a repeated library shows.
    y_levels
        The mean amount of each gene of ``y``. A sample that lacks most of that gets no score.
    lowest
        For log values, the one that stands for no expression. Else None.
    total, prior
        Other values are scaled to add up to ``total``, and ``prior`` is added before the log.
    """

    expressed: Array
    means: Array
    abundant: Array
    mitochondrial: Array
    xist: Array
    y: Array
    y_levels: Array
    lowest: float | None
    total: float
    prior: float

    def amounts(self, values: Array) -> Array:
        """Values on a linear scale that starts at 0."""
        if self.lowest is not None:
            values = np.exp2(np.minimum(values, 100)) - 2.0**self.lowest
        return np.asarray(np.maximum(values, 0))

    def logs(self, values: Array, totals: Array) -> Array:
        """Depth-normalized log values."""
        if self.lowest is not None:
            return values.astype(np.float32)
        factors = self.total / np.where(totals > 0, totals, np.inf)
        return log2(np.ascontiguousarray(self.amounts(values) * factors[:, None], "f4"), self.prior)


def profile(band: Array, rows: Array, panel: Panel) -> tuple[Array, list[Array]]:
    """Each sample's unit vector beside its abundant genes, and in a list its ``FACTS``.

    A missing value counts as its gene's mean. A sample that has no spread gets a vector of zeros.
    """
    totals, detected, missing = _totals(band).T
    if np.isinf(totals).any():
        refuse_infinite(band)
    logs = panel.logs(take_columns(band, panel.expressed), totals)
    centre = float(panel.means.mean()) if len(panel.means) else 0.0
    level, norm = _to_unit_vectors(logs, panel.means, centre).T
    top = _largest(band, TOP_GENES).sum(1, dtype=float) if panel.lowest is None else totals
    mitochondrial, xist, y = (
        panel.amounts(band[:, genes].astype(float))
        for genes in (panel.mitochondrial, panel.xist, panel.y)
    )
    y[np.isnan(y) @ panel.y_levels > panel.y_levels.sum() / 2] = np.nan
    xist, y_most = (np.fmax.reduce(own, axis=1, initial=np.nan) for own in (xist, y))
    markers = np.nansum(mitochondrial, 1), xist, y_most, np.nansum(y, 1) + 0 * y_most
    facts = np.column_stack([rows, totals, detected, missing, top, *markers, level, norm])
    return np.hstack([logs, take_columns(band, panel.abundant)], dtype=np.float32), [facts]


def place(
    band: Array, codes: Array, norms: Array, centres: Array, axes: Array, n_genes: int
) -> Array:
    """Each unit vector's product with its class's centre, and then its log values on ``axes``."""
    units = band[:, :n_genes]
    own = np.einsum("ij,ij->i", units, centres[codes], dtype=float)
    # Correlations lie close to 1, so float32 keeps more of what they lack.
    return np.column_stack([1 - own, (units @ axes) * norms[:, None]]).astype(np.float32)


@summing_kernel
def _totals(band: Array) -> Array:
    """The sum of each row's positive values, their number, and the number that are missing."""
    result = np.empty((len(band), 3))
    for row in range(len(band)):
        total, detected, missing = 0.0, 0, 0
        for column in range(band.shape[1]):
            value = band[row, column]
            total += value if value > 0 or value == -np.inf else 0.0
            detected += value > 0
            missing += np.isnan(value)
        result[row, 0] = np.inf if np.isnan(total) else total
        result[row, 1], result[row, 2] = detected, missing
    return result


@kernel
def _largest(band: Array, n: int) -> Array:
    """Few values beat the least of those kept, so this costs little more than reading them."""
    largest = np.empty((len(band), n), band.dtype)
    for row in range(len(band)):
        kept = largest[row]
        kept[:] = least = 0
        for value in band[row]:
            if value > least:
                at = 1
                while at < n and kept[at] < value:
                    kept[at - 1] = kept[at]
                    at += 1
                kept[at - 1] = value
                least = kept[0]
    return largest


@summing_kernel
def _to_unit_vectors(logs: Array, means: Array, centre: float) -> Array:
    """Works in place. Gives how far each row lay above ``means``, and its length once centred."""
    result = np.empty((len(logs), 2))
    for row in range(len(logs)):
        values, level, n, low, high = logs[row], 0.0, 0, np.inf, -np.inf
        for gene in range(len(values)):
            if not np.isnan(values[gene]):
                level, n = level + values[gene] - means[gene], n + 1
                low, high = min(low, values[gene]), max(high, values[gene])
        if not low < high:
            values[:] = result[row, 0] = result[row, 1] = 0
            continue
        level, squares = level / n, 0.0
        for gene in range(len(values)):
            value = means[gene] if np.isnan(values[gene]) else values[gene] - level
            values[gene] = value - centre
            squares += (value - centre) ** 2
        factor = np.float32(1 / np.sqrt(squares) if squares else 0)
        for gene in range(len(values)):
            values[gene] *= factor
        result[row, 0], result[row, 1] = level, np.sqrt(squares)
    return result
