"""What dense and sparse matrices in a file share: finding them again, in any process."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import dask.array as da

from bigex.errors import BigexError
from bigex.formats.arrays.opening import is_in_zarr, opened
from bigex.formats.indexed import Indices
from bigex.formats.request import Request
from bigex.store.chunks import as_indices, compact
from bigex.store.location import Location
from bigex.store.parallel import load_lazily
from bigex.store.source import Axis


class Stored(ABC):
    """An ``indexed.Matrix`` of ``shape`` samples × genes, whose numbers are in ``values``."""

    def __init__(
        self, file: Location, node: Any, values: Any, shape: tuple[int, ...], request: Request
    ) -> None:
        if len(shape) != 2 or values.dtype.kind not in "biuf":
            raise BigexError(f"{file}: {node.name} is not a matrix of numbers.")
        self.file, self.name, self.shape = file, node.name, (shape[0], shape[1])
        self._is_zarr, self._stored = is_in_zarr(node), values.dtype.newbyteorder("=")
        self._on_cluster, self._dtype = request.on_cluster, request.dtype

    @abstractmethod
    def __call__(
        self, samples: Indices, genes: Indices, *, as_stream: bool
    ) -> tuple[Axis, Any]: ...

    @abstractmethod
    def _band(self, node: Any, rows_are: Axis, rows: Indices, columns: Indices) -> Any: ...

    def check_labels(self, *lengths: int) -> None:
        for axis, length, n_ids in zip(("sample", "gene"), self.shape, lengths, strict=True):
            if length != n_ids:
                raise BigexError(
                    f"{self.file} has {n_ids:,} {axis} ids, but its matrix has {length:,} {axis}s. "
                    "The file is damaged; download or save it again."
                )

    @contextmanager
    def _node(self) -> Iterator[Any]:
        with opened(self.file, is_zarr=self._is_zarr) as file:
            yield file[self.name.lstrip("/")]

    def _lazily(self, rows_are: Axis, rows: Indices, columns: Indices) -> da.Array:
        """Bands that threads or workers read, each opening the file for itself."""
        across = _brief(columns)

        def loader(band: slice) -> Any:
            return partial(self._load, rows_are, _brief(rows[band]), across)

        return load_lazily(loader, (len(rows), len(columns)), self._stored, rows_are)

    def _load(self, rows_are: Axis, *positions: Any) -> Any:
        with self._node() as node:
            return self._band(node, rows_are, *map(as_indices, positions))


def _brief(positions: Indices) -> range | Indices:
    """A range, where that says the same, keeps the graph small."""
    return range(run.start, run.stop) if isinstance(run := compact(positions), slice) else run
