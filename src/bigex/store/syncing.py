"""Force files to disk, so that they outlast a power cut."""

import errno
import os
import sys
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

#: A file system commits the files that wait at the same time in one go.
_AT_ONCE = 16
#: Some file systems cannot sync, or not a folder. Nor can one that may not be read be opened.
_CANNOT = (errno.EINVAL, errno.ENOTSUP, errno.ENOSYS, errno.EACCES)


def sync(paths: Iterable[Path]) -> None:
    """Wait until these files, and the names in these folders, are on the disk."""
    with ThreadPoolExecutor(_AT_ONCE, thread_name_prefix="bigex-sync") as pool:
        list(pool.map(_sync, paths))


def _sync(path: Path) -> None:
    try:
        descriptor = os.open(path, os.O_RDWR if sys.platform == "win32" else os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
    except OSError as error:
        if error.errno not in _CANNOT:
            raise
