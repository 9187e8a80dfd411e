"""What a search for neighbours keeps of its training samples, and which search suits them."""

import math
from functools import partial
from typing import Any

import numpy as np

from bigex.engine import budget
from bigex.engine.bands import collect, most_rows, row_loader, spans_in_memory, take_rows
from bigex.engine.graphs import Matrix, from_bands
from bigex.engine.indexes import indexed
from bigex.engine.pairwise import in_tiles, pairwise, tiled
from bigex.engine.staging import stage
from bigex.engine.threads import threaded
from bigex.errors import BigexError, naming
from bigex.kernels.clustered_search import PARTY, ClusteredSearch
from bigex.kernels.clusters import index_of, survey_clusters
from bigex.kernels.distances import CHUNK
from bigex.kernels.fingerprints import fingerprint
from bigex.kernels.neighbours import Search
from bigex.kernels.sketches import SKETCH, profile, survey
from bigex.steps.labelled import Labelled

#: The samples that the sketch's directions are estimated from. If too few fit, there is no sketch.
SURVEYED, LEAST_SURVEYED = 320, 64
#: The values of each sample's sketch, within these limits, are as many as let all fit in a band.
SHORT_SKETCH, LONG_SKETCH = 32, 640
#: With fewer samples or genes than this, a sketch costs more than it saves.
LEAST_SKETCHED = 512
#: Fewer samples than this take less time to search in full than the clustered search to compile.
LEAST_CLUSTERED = 10_000
#: The least rows of a band for each cluster, on average, and the rows that place each centre.
CLUSTER_ROWS, ROWS_PER_CENTRE = 384, 24
#: The bytes that the clustered search takes for each row, however few its columns.
LEAST_ROW_BYTES = 128
#: Very wide queries in memory are taken this many at a time, to read the training set less often.
WIDE_QUERIES = 1536
#: A larger ndarray is borrowed, since a copy would double the memory and much of the time.
LARGEST_COPIED = 256 * budget.MiB


class TrainingSet:
    """The ``staged`` samples, and the bounds that are made from them."""

    def __init__(self, data: Labelled, metric: str) -> None:
        values, self.metric, self.checksums = data.values, metric, None
        n, d = values.shape
        self.is_clustered = n >= LEAST_CLUSTERED and d < LEAST_SKETCHED
        rows = (
            budget.band_rows(max(d * values.itemsize, LEAST_ROW_BYTES), budget.LARGEST_BAND)
            if self.is_clustered
            else 0
        )
        if not isinstance(values, np.ndarray):
            values = in_tiles(values, rows) if self.is_clustered else tiled(values)
        elif values.flags.c_contiguous and values.nbytes > LARGEST_COPIED:
            self.checksums = _checksums(values)
        else:
            values = values.copy()
        self.staged = self.searched = stage(values)
        training = Labelled(self.staged.matrix, data.genes, data.original)
        self.passes, self.bounds = (
            self._cluster(training, rows) if self.is_clustered else self._sketch(training)
        )

    def nearest(self, queries: Labelled, k: int, own: bool) -> Matrix:
        """Each query's k distances and then its k positions, less its ``own`` if so asked."""
        x = queries.values
        return pairwise(
            partial(naming, ClusteredSearch if self.is_clustered else Search),
            x,
            queries.samples,
            np.arange(len(x)) if own else np.full(len(x), -1),
            over=self.searched,
            passes=self.passes,
            height=self._queries_at_once(x, k),
            width=2 * k,
            genes=queries.gene_names,
            k=k,
            **self.bounds,
        )

    def check_unchanged(self) -> None:
        """Bounds made from other values would rule out true neighbours."""
        if self.checksums is not None and self.checksums != _checksums(self.staged.whole):
            raise BigexError(
                "The training matrix has been changed since fit, which copies none that is larger "
                f"than {budget.format_size(LARGEST_COPIED)}. Fit again, and pass X.copy() if X is "
                "to change afterwards."
            )

    def detached(self) -> "TrainingSet":
        """The same samples, safe from what happens to a borrowed array from now on."""
        if (values := self.staged.whole) is None or self.checksums is None:
            return self
        bands = spans_in_memory(values)
        loaders = [row_loader(values, rows, np.copy) for rows in bands]
        heights = [rows.stop - rows.start for rows in bands]
        copy = from_bands(loaders, heights, values.shape[1], values.dtype)
        return TrainingSet(Labelled(copy, None, None), self.metric)

    def _sketch(self, training: Labelled) -> tuple[int, dict[str, Any]]:
        n, d = training.values.shape
        surveyed = min(n, SURVEYED, most_rows(training.values))
        spread = np.linspace(0, n - 1, surveyed).astype(np.intp)
        size = min(max(budget.USUAL_BAND // (8 * n), SHORT_SKETCH), LONG_SKETCH)
        is_sketched = min(n, d) >= LEAST_SKETCHED and surveyed >= LEAST_SURVEYED
        space = survey(collect(take_rows(training.values, spread)), self.metric, size * is_sketched)
        width = SKETCH.start + space["directions"][:, 0].size
        profiles = collect(training.map(profile, width=width, dtype=float, **space))
        return 2 if width > SKETCH.start else 1, space | {"profiles": profiles}

    def _cluster(self, training: Labelled, rows: int) -> tuple[int, dict[str, Any]]:
        n = len(training.values)
        count = max(1, min(math.isqrt(n), min(n, rows) // CLUSTER_ROWS))
        drawn = np.random.default_rng(0).choice(n, min(n, count * ROWS_PER_CENTRE), replace=False)
        some = collect(take_rows(training.values, np.sort(drawn)))
        space, centres = survey_clusters(some, self.metric, count)
        bounds: dict[str, Any] = {"space": space, "centres": centres}
        self.searched = indexed(
            partial(naming, index_of),
            self.staged,
            training.samples,
            rows=rows,
            genes=training.gene_names,
            **bounds,
        )
        return 2, bounds

    def _queries_at_once(self, x: Matrix, k: int) -> int | None:
        """The more there are, the more alike are those that are worked on together."""
        if self.is_clustered:
            rows = budget.band_rows(x.shape[1] * x.itemsize + 32 * k + LEAST_ROW_BYTES)
            return max(PARTY, min(rows, -(-len(x) // (budget.cores() * budget.machines()))))
        return WIDE_QUERIES if isinstance(x, np.ndarray) and x.shape[1] > 8 * CHUNK else None


def _checksums(values: Any) -> list[int]:
    return list(threaded(lambda rows: fingerprint(values[rows]), spans_in_memory(values)))
