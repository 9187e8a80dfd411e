"""Steps that take sequencing depth out of read counts."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike
from sklearn.utils import Tags

from bigex.engine.bands import collect, map_bands, take_rows
from bigex.engine.graphs import Matrix
from bigex.errors import BigexError, name_some, suggest
from bigex.kernels import Array, counts, depths
from bigex.matching import as_ids
from bigex.steps.base import Role, Transformer
from bigex.steps.labelled import Labelled


class CountNormalizer(Transformer):
    """A step that refuses negative values, and samples with no counts."""

    roles = (Role.NORMALIZES_SAMPLES,)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        return tags


class CPM(CountNormalizer):
    """Counts per million: scale each sample to that sum. No pass.

    >>> CPM().transform([[1, 3], [10, 10]])
    array([[250000., 750000.],
           [500000., 500000.]])
    """

    _stateless = True

    def _transform(self, data: Labelled) -> Any:
        return data.wrap(data.map(counts.per_million))


class TPM(CountNormalizer):
    """Transcripts per million: divide by each gene's length, then scale as CPM does. No pass.

    Parameters
    ----------
    lengths
        The name of a gene coordinate, a Series indexed by gene id, or an array in the genes'
        order, in any unit. ``fit`` keeps them as ``lengths_``.

    Examples
    --------
    >>> TPM([1000, 3000]).fit_transform([[10, 30]])
    array([[500000., 500000.]])
    """

    fitted_dims = {"lengths_": ("gene",)}
    list_arguments = ("lengths",)

    def __init__(self, lengths: str | ArrayLike) -> None:
        self.lengths = lengths

    def _fit(self, data: Labelled, y: Any) -> None:
        given = _per_gene(data, self.lengths)
        if given.shape != data.values.shape[1:]:
            raise BigexError(
                f"Found {given.size:,} lengths for {data.values.shape[1]:,} genes. To follow a "
                "filter, give the name of a gene coordinate or a Series indexed by gene id."
            )
        lengths = pd.to_numeric(pd.Series(given), errors="coerce").to_numpy(float, na_value=np.nan)
        if len(bad := np.asarray(data.gene_names)[~((lengths > 0) & (lengths < np.inf))]):
            raise BigexError(
                f"{len(bad):,} genes have no positive length: {name_some(bad)}. Give their "
                "lengths, or leave them out."
            )
        self.lengths_ = lengths

    def _transform(self, data: Labelled) -> Any:
        return data.wrap(data.map(counts.per_million, weights=1 / self.lengths_))


class SizeNormalizer(CountNormalizer):
    """A step that divides each sample by a size, which it measures against a fitted reference."""

    fitted_dims = {"reference_": ("gene",)}

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Fit and normalize, measuring each sample once."""
        data = self._learn(X, y)
        return data.wrap(self._normalize_training(data.values))

    def _normalize_training(self, values: Matrix) -> Matrix:
        raise NotImplementedError


class TMM(SizeNormalizer):
    """Counts per million of the effective library size, as edgeR's trimmed mean of M values gives.

    ``fit`` makes three passes. It gives each training sample's ``library_sizes_`` and
    ``norm_factors_``, whose product is the effective size. It keeps the counts of the sample that
    edgeR would take as ``reference_``, and the ``scale_`` that brings the factors' geometric mean
    to 1, so that a new sample can be normalized alone.

    Parameters
    ----------
    log
        Give log2 values, as edgeR's ``cpm(log=TRUE)`` does. Each count first gains 2 in a library
        of the training samples' ``mean_size_``, and in proportion in any other.

    Examples
    --------
    >>> TMM().fit([[10, 10, 10, 10, 10], [10, 10, 10, 10, 160]]).norm_factors_
    array([2. , 0.5])
    """

    def __init__(self, log: bool = False) -> None:
        self.log = log

    def check(self) -> None:
        self._need_flag("log")

    def _fit(self, data: Labelled, y: Any) -> None:
        expressed = data.reduce(counts.EXPRESSED)
        profiles = data.map(counts.library_profiles, width=2, dtype=float, expressed=expressed)
        quartiles, roots = collect(profiles).T
        if np.median(quartiles) < 1e-20:
            chosen = roots.argmax()
        else:
            chosen = np.abs(quartiles - quartiles.mean()).argmin()
        self.reference_ = collect(take_rows(data.values, np.array([chosen])))[0].astype(float)

        means = data.map(counts.trimmed_means, width=2, dtype=float, reference=self.reference_)
        self.library_sizes_, factors = collect(means).T.copy()
        self.scale_ = float(np.exp(np.log(factors).mean()))
        self.norm_factors_ = factors / self.scale_
        self.mean_size_ = float(np.mean(self.library_sizes_ * self.norm_factors_))

    def _normalize_training(self, values: Matrix) -> Matrix:
        sizes = self.library_sizes_ * self.norm_factors_
        if self.log:
            return map_bands(depths.log_with_scaled_prior, values, sizes, mean_size=self.mean_size_)
        return map_bands(counts.divide_rows, values, sizes / counts.MILLION)

    def _transform(self, data: Labelled) -> Any:
        frozen = {"reference": self.reference_, "scale": self.scale_}
        if self.log:
            frozen["mean_size"] = self.mean_size_
        kernel = depths.log_per_effective_million if self.log else counts.per_effective_million
        return data.wrap(data.map(kernel, **frozen))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.roles |= {Role.LOGS} if self.log else set()
        return tags


class MedianOfRatios(SizeNormalizer):
    """Counts divided by each sample's size factor, as DESeq2 estimates it.

    ``fit`` makes two passes. It gives each training sample's ``size_factors_``, and keeps each
    gene's geometric mean as ``reference_``, so that a new sample can be normalized alone.

    >>> MedianOfRatios().fit([[1, 2, 0], [4, 8, 9]]).size_factors_
    array([0.5, 2. ])
    """

    def _fit(self, data: Labelled, y: Any) -> None:
        logs, n = data.reduce(counts.LOG_SUMS)
        reference = np.where(n > 0, np.exp(logs / np.maximum(n, 1)), 0)
        if not reference.any():
            raise BigexError(
                "Every gene is zero in at least one sample, so there is no geometric mean to "
                "take ratios to. Use TMM(), which allows zeros."
            )
        medians = data.map(counts.median_ratios, width=1, dtype=float, reference=reference)
        self.reference_, self.size_factors_ = reference, collect(medians)[:, 0]

    def _normalize_training(self, values: Matrix) -> Matrix:
        return map_bands(counts.divide_rows, values, self.size_factors_)

    def _transform(self, data: Labelled) -> Any:
        return data.wrap(data.map(counts.per_size_factor, reference=self.reference_))


def _per_gene(data: Labelled, lengths: Any) -> Array:
    """The lengths in the genes' order. Where they come with ids, an absent gene's is NaN."""
    if isinstance(lengths, str):
        X = data.original
        if not isinstance(X, xr.DataArray):
            raise BigexError(f"{lengths!r} must be a coordinate of a DataArray. Pass the lengths.")
        known = [name for name, values in X.coords.items() if values.dims == X.dims[1:]]
        if lengths not in known:
            raise BigexError(f"The genes have no column {lengths!r}. {suggest(lengths, known)}")
        return np.asarray(X.coords[lengths])

    if isinstance(lengths, xr.DataArray):
        lengths = lengths.to_series()
    elif isinstance(lengths, dict):
        lengths = pd.Series(lengths)
    by_id = isinstance(lengths, pd.Series) and not isinstance(lengths.index, pd.RangeIndex)
    if not by_id or data.genes is None or np.array_equal(as_ids(lengths.index), data.genes):
        return np.asarray(lengths)
    table = pd.DataFrame({"id": as_ids(lengths.index), "length": lengths.to_numpy()})
    table = table[table["id"].isin(data.genes)].drop_duplicates()
    if len(unclear := table["id"][table["id"].duplicated()].unique()):
        raise BigexError(f"Some genes have several lengths: {name_some(unclear)}. Give each one.")
    return np.asarray(table.set_index("id")["length"].reindex(data.genes))
