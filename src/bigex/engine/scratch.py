"""Arrays spilled on disk, in files that vanish with their last array or with the process."""

import mmap
import os
import tempfile
import threading
import weakref
from collections import UserDict
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bigex.engine.scratch_space import writing_to_scratch
from bigex.options import get_options

#: Arrays share a file up to this size, which keeps the number of open files small.
FILE_SIZE = 2**28

#: The local folder of the Dask worker in this process, if there is one.
worker_folder: str | None = None

_filling = threading.local()


class Spilled:
    """An array in a scratch file. Calling it maps the values, for as long as they are in use."""

    def __init__(self, values: NDArray[Any]) -> None:
        self._shape, self._dtype, self._size = values.shape, values.dtype, values.nbytes
        self._file = _file_with_room()
        self._offset = self._file.append(values)

    def __call__(self) -> NDArray[Any]:
        mapped = mmap.mmap(
            self._file.handle.fileno(), self._size, access=mmap.ACCESS_COPY, offset=self._offset
        )
        return np.ndarray(self._shape, self._dtype, mapped)

    def __reduce__(self) -> tuple[Any, ...]:
        # Another process cannot see the file, so it gets the values and spills them itself.
        return Spilled, (self(),)


class InMemory:
    """An array in memory, called like a spilled one."""

    def __init__(self, values: NDArray[Any]) -> None:
        self._values = values

    def __call__(self) -> NDArray[Any]:
        return self._values

    def __sizeof__(self) -> int:
        return self._values.nbytes


def rows_of(rows: NDArray[Any], starts: Any, band: Callable[[int], Spilled]) -> NDArray[Any]:
    """Any rows of a matrix, whose spilled bands begin at ``starts`` and are got by their number."""
    owners = np.searchsorted(starts, rows, "right") - 1
    like = band(owners[0])()
    values = np.empty((len(rows), like.shape[1]), like.dtype)
    for owner in np.unique(owners):
        values[owners == owner] = band(owner)()[rows[owners == owner] - starts[owner]]
    return values


class SpillCache(UserDict[Any, Any]):
    """A scheduler's results, with the arrays beyond ``capacity`` bytes spilled.

    A graph of the user's own, such as a shuffle, can need the whole matrix at once.
    """

    def __init__(self, capacity: int) -> None:
        super().__init__()
        self._spare = capacity

    def __setitem__(self, key: Any, value: Any) -> None:
        is_values = isinstance(value, np.ndarray) and value.dtype != object
        # A view keeps all of what it was cut from.
        size = max(value.nbytes, getattr(value.base, "nbytes", 0)) if is_values else 0
        self.data[key] = (Spilled(value), 0) if size > self._spare else (InMemory(value), size)
        self._spare -= self.data[key][1]

    def __getitem__(self, key: Any) -> Any:
        return self.data[key][0]()

    def __delitem__(self, key: Any) -> None:
        self._spare += self.data.pop(key)[1]


class _File:
    def __init__(self) -> None:
        with writing_to_scratch(worker_folder) as self.folder:
            self.handle = tempfile.TemporaryFile(dir=self.folder, prefix="bigex-")  # noqa: SIM115
        self.end = 0
        weakref.finalize(self, self.handle.close)

    def append(self, values: NDArray[Any]) -> int:
        offset = self.end + -self.end % mmap.ALLOCATIONGRANULARITY
        with writing_to_scratch(self.folder):
            self.handle.seek(offset)
            self.handle.write(np.ascontiguousarray(values).data)
            self.handle.flush()
        self.end = offset + values.nbytes
        return offset


def _file_with_room() -> _File:
    """Each thread fills a file of its own, so that writes need no lock.

    A forked process inherits its parent's, and must start another.
    """
    owner = os.getpid(), get_options().scratch
    file: _File | None = getattr(_filling, "file", lambda: None)()
    if file is None or file.end >= FILE_SIZE or _filling.owner != owner:
        file = _File()
        _filling.file, _filling.owner = weakref.ref(file), owner
    return file
