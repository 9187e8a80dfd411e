"""Named folders in scratch. One that a killed job left is cleared by a later job."""

import socket
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from bigex.engine.scratch_space import writing_to_scratch
from bigex.errors import BigexError
from bigex.store.location import Location
from bigex.store.locking import LOCK, sole_writer

_PREFIX = "bigex-scratch-"
#: A shared disk may keep each machine's locks apart, so another machine's job gets this long.
_SECONDS_ELSEWHERE = 7 * 24 * 3600


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A new private folder, which is deleted at the end of the block."""
    clear_abandoned()
    with writing_to_scratch() as scratch:
        folder = scratch / f"{_on_this_machine()}{uuid4().hex}"
        folder.mkdir(mode=0o700)
    with sole_writer(_at(folder)):
        try:
            yield folder
        finally:
            _at(folder).remove()  # under the lock, by which an abandoned folder is found


def clear_abandoned() -> None:
    """Delete the scratch folders whose lock nobody holds."""
    with suppress(BigexError), writing_to_scratch() as scratch:
        for lock in scratch.glob(f".{_PREFIX}*.{LOCK}"):
            folder = _at(scratch / lock.stem.removeprefix("."))
            with suppress(BigexError, OSError):  # in use, or another user's
                is_old = time.time() - lock.stat().st_mtime > _SECONDS_ELSEWHERE
                if is_old or folder.name.startswith(_on_this_machine()):
                    with sole_writer(folder):
                        folder.remove()


def _on_this_machine() -> str:
    return f"{_PREFIX}{zlib.crc32(socket.gethostname().encode()):08x}-"


def _at(path: Path) -> Location:
    """Unlike ``locate``, this follows no link, which anyone could leave in a shared folder."""
    return Location(str(path), str(path))
