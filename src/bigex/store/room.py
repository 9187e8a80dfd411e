"""Whether the disk has room for a store, as far as that can be seen before it is written."""

import math
import shutil

from rich.filesize import decimal

from bigex.errors import BigexError
from bigex.store.location import Location
from bigex.store.slabs import Records, common_encoding


def free_bytes(folder: Location) -> float:
    """Object storage has no limit, and a file system that states no size shows none."""
    usage = shutil.disk_usage(folder.path) if folder.is_local else None
    return usage.free if usage and usage.total else math.inf


def check_room(folder: Location, trial: Records, times: float, doubt: float) -> None:
    """Refuse a store that is so many ``times`` as large as a trial of some of its chunks.

    If those shrank, the others may shrink further by the factor ``doubt``.
    """
    needed, free = float(trial["size"].sum()) * times, free_bytes(folder)
    if needed > free * (1 if common_encoding(trial) == "raw" else doubt):
        raise BigexError(
            f"The store needs about {decimal(int(needed))}, but the disk of its destination has "
            f"{decimal(int(free))} free. Nothing was changed. Free some space, or write to another "
            "disk."
        )
