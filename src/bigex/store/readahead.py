"""Reading ahead from file to file, which a system does by itself only within one."""

import os
import sys
from collections.abc import Sequence
from contextlib import suppress


def read_ahead(paths: Sequence[str]) -> None:
    """Have the disk fetch all the files at once, unless the first is in the page cache.

    It only saves time, so a file that is missing or a file system that cannot tell is no fault.
    """
    if sys.platform != "linux" or len(paths) < 2:
        return
    with suppress(OSError, AttributeError):
        try:
            with open(paths[0], "rb", 0) as file:  # noqa: PTH123
                os.preadv(file.fileno(), [bytearray(1)], 0, os.RWF_NOWAIT)
        except BlockingIOError:
            for path in paths:
                with open(path, "rb", 0) as file:  # noqa: PTH123
                    os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_WILLNEED)
