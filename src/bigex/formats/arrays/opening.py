"""Opening an HDF5 file or a Zarr folder anywhere. h5py and zarr give the same kind of tree."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from bigex.errors import BigexError
from bigex.formats.extras import extra
from bigex.store.location import Location

_DAMAGE = (OSError, EOFError, LookupError, RuntimeError, TypeError, ValueError, zlib.error)


@contextmanager
def opened(location: Location, *, is_zarr: bool = False) -> Iterator[Any]:
    """Open a file. Whatever goes wrong while reading it is reported as its fault."""
    try:
        if is_zarr:
            yield _zarr_group(location)
            return
        h5py = extra("h5py", "h5")
        # A Python file works for URLs too, and is no rival for HDF5's lock if the user has it open.
        with location.open() as stream, h5py.File(stream) as file:
            yield file
    except BigexError:
        raise
    except _DAMAGE as error:
        raise location.unreadable(error) from None


def is_array(node: Any) -> bool:
    return hasattr(node, "dtype") and getattr(node, "shape", None) is not None


def is_group(node: Any) -> bool:
    return hasattr(node, "keys")


def is_in_zarr(node: Any) -> bool:
    return hasattr(node, "store")


def _zarr_group(folder: Location) -> Any:
    import zarr
    from zarr.storage import FsspecStore, LocalStore

    if folder.is_local:
        return zarr.open_group(LocalStore(folder.path, read_only=True), mode="r")
    store = FsspecStore.from_mapper(folder.fs.get_mapper(folder.path), read_only=True)
    return zarr.open_group(store, mode="r")
