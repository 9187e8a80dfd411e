"""A store's values as a Dask array that reads only what is selected from it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import dask.array as da
import numpy as np
from numpy.typing import NDArray

from bigex.engine import budget
from bigex.engine.graphs import from_bands
from bigex.errors import BigexError
from bigex.store.chunks import Grid, Loader, Positions, as_indices
from bigex.store.reordering import Reordered, ScratchCopy
from bigex.store.schema import METADATA, DamagedStore, read_header

#: Chunks are read whole, but no task should read more than this many times what it needs to.
MOST_READ = 4

_dask_getitem: Callable[[da.Array, Any], Any] = da.Array.__getitem__


@dataclass(frozen=True)
class Selection:
    """Some samples × genes of a store. Calling it reads them."""

    grid: Grid
    store_id: str
    samples: Positions
    genes: Positions

    def __call__(self) -> NDArray[Any]:
        try:
            return self.grid.read(self.samples, self.genes)
        except DamagedStore:
            if (self.grid.folder / METADATA).kind() is None:
                raise BigexError(
                    f"{self.grid.folder} is not there. It was moved or deleted after it was "
                    "opened, or it is on a disk that the workers do not share."
                ) from None
            if read_header(self.grid.folder)[1].id == self.store_id:
                raise
        raise BigexError(f"{self.grid.folder} was overwritten after it was opened. Open it again.")

    def lazy(self) -> da.Array:
        cuts = self._cuts()
        loaders: list[Loader] = list(self._bands(cuts))
        rows = as_indices(self.samples) // self.grid.chunks[0]
        reads = sum(len(np.unique(band)) for band in np.split(rows, cuts[1:-1]))
        if reads > MOST_READ * len(np.unique(rows)):
            loaders = self._through_scratch(cuts, loaders)
        token = self.store_id, self.grid.folder.path, self.samples, self.genes
        plain = from_bands(loaders, np.diff(cuts).tolist(), len(self.genes), self.grid.dtype, token)
        return selecting(plain, self)

    def _cuts(self) -> list[int]:
        """Where bands end: between rows of chunks if possible, so that each is read once."""
        height, width = self.grid.chunks
        touched = int(np.count_nonzero(np.bincount(as_indices(self.genes) // width))) * width
        row_bytes = max(len(self.genes), touched // MOST_READ) * np.dtype(self.grid.dtype).itemsize
        most = max(budget.band_rows(row_bytes), height)
        edges = np.flatnonzero(np.diff(as_indices(self.samples) // height, prepend=-1))
        cuts = [0]
        while (limit := cuts[-1] + most) < len(self.samples):
            edge = int(edges[np.searchsorted(edges, limit, side="right") - 1])
            cuts.append(edge if edge > cuts[-1] else limit)
        return [*cuts, len(self.samples)]

    def _bands(self, cuts: list[int]) -> Iterator["Selection"]:
        """Each carries only the checksums that it needs, which keeps the graph small."""
        for start, stop in pairwise(cuts):
            samples = self.samples[start:stop]
            rows = as_indices(samples) // self.grid.chunks[0]
            first, last = int(rows.min()), int(rows.max())
            expected = self.grid.expected[first : last + 1]
            grid = replace(self.grid, expected=expected, first_row=first)
            yield replace(self, grid=grid, samples=samples)

    def _through_scratch(self, cuts: list[int], direct: list[Loader]) -> list[Loader]:
        distinct, places = np.unique(as_indices(self.samples), return_inverse=True)
        in_order = replace(self, samples=distinct)
        own_cuts = in_order._cuts()
        copy = ScratchCopy(list(in_order._bands(own_cuts)), own_cuts)
        bands = zip(np.split(places, cuts[1:-1]), direct, strict=True)
        return [Reordered(copy, rows, load) for rows, load in bands]


class _LikeDaskArray(type):
    """xarray, Dask and anndata look arrays up by their exact type, and would refuse a subclass."""

    def __eq__(cls, other: object) -> bool:
        return other is cls or other is da.Array

    def __hash__(cls) -> int:
        return hash(da.Array)


class StoreArray(da.Array, metaclass=_LikeDaskArray):
    """Indexing gives a new selection from the store, where Dask would read all and then drop."""

    #: By graph name, since assigning to a Dask array changes its graph in place.
    selections: dict[str, Selection]

    def __getitem__(self, index: Any) -> Any:
        keys = list(index) if isinstance(index, tuple) else [index]
        keys = keys[:-1] if keys and keys[-1] is Ellipsis else keys
        keys += [slice(None)] * (2 - len(keys))
        selection = self.selections.get(self.name)
        if selection is None or not _is_outer(keys):
            return _dask_getitem(self, index)
        samples, genes = _pick(selection.samples, keys[0]), _pick(selection.genes, keys[1])
        if not len(samples) or not len(genes):
            return _dask_getitem(self, index)
        picked = replace(selection, samples=samples, genes=genes).lazy()
        dropped = tuple(0 if isinstance(key, int | np.integer) else slice(None) for key in keys)
        return _dask_getitem(picked, dropped) if 0 in dropped else picked


def selecting(plain: da.Array, selection: Any) -> da.Array:
    """The same array, whose indexing goes to ``selection``."""
    array = StoreArray(plain.dask, plain.name, plain.chunks, dtype=plain.dtype)  # type: ignore[no-untyped-call]
    array.selections = {plain.name: selection}
    return array


def _is_outer(keys: list[Any]) -> bool:
    """Whether the keys are one for each axis, of the kinds that Dask and NumPy read alike."""
    lists = [np.asarray(key) for key in keys if isinstance(key, list | np.ndarray)]
    simple = sum(type(key) in (slice, int) or isinstance(key, np.integer) for key in keys)
    flat = all(key.ndim == 1 and key.dtype.kind in "biu" for key in lists)
    return len(keys) == simple + len(lists) == 2 and len(lists) < 2 and flat


def _pick(held: Positions, key: Any) -> Positions:
    return held[key] if isinstance(key, slice) else np.atleast_1d(as_indices(held)[key])
