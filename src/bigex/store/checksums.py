"""Zarr's ``crc32c`` codec: the content, then its CRC-32C in four little-endian bytes."""

import google_crc32c
import numpy as np

from bigex.store.location import Location
from bigex.store.schema import DamagedStore

SIZE = 4


def checksum(content: bytes | memoryview) -> int:
    return int(google_crc32c.value(np.frombuffer(content, np.uint8)))


def seal(file: memoryview) -> int:
    """Fill the last bytes of a buffer with the checksum of the rest, and return it."""
    value = checksum(file[:-SIZE])
    file[-SIZE:] = value.to_bytes(SIZE, "little")
    return value


def fault(file: memoryview | None, expected: int) -> str | None:
    """What is wrong with a file that should have this checksum, if anything."""
    if file is None:
        return "is missing"
    stated = int.from_bytes(file[-SIZE:], "little")
    if len(file) <= SIZE or stated != checksum(file[:-SIZE]):
        return "is damaged"
    return None if stated == expected else "is not the one that was written"


def read_sealed(folder: Location, key: str, expected: int) -> memoryview:
    """The content of a file, once it is known to be intact."""
    try:
        file = memoryview((folder / key).read_bytes())
    except FileNotFoundError:
        raise DamagedStore(folder, f"{key} is missing") from None
    if found := fault(file, expected):
        raise DamagedStore(folder, f"{key} {found}")
    return file[:-SIZE]
