"""Check every file of a store."""

from collections.abc import Iterator
from functools import partial

from bigex.engine.threads import threaded
from bigex.store.checksums import read_sealed
from bigex.store.chunks import Grid, open_grid
from bigex.store.location import Location
from bigex.store.schema import METADATA, VARIABLE, DamagedStore, Header, journalled, read_json


def find_faults(folder: Location, header: Header) -> Iterator[str]:
    """Name each file that is missing, damaged or not the one that was written. One pass."""
    for array, document in header.documents().items():
        found = read_json(folder / array / METADATA)
        if array == VARIABLE and isinstance(found, dict) and journalled(folder):
            found["attributes"] = document["attributes"]  # it lists the annotations, a moment late
        if found != document:
            yield f"{array}/{METADATA} is missing or damaged"
    for column in header.columns:
        try:
            read_sealed(folder, column.key, column.checksum)
        except DamagedStore as error:
            yield error.fault
    try:
        grid = open_grid(folder, header)
    except DamagedStore as error:
        yield error.fault
        return
    for faults in threaded(partial(_row_faults, grid), range(len(grid.expected))):
        yield from faults


def _row_faults(grid: Grid, row: int) -> list[str]:
    files = grid.files([(row, column) for column in range(grid.expected.shape[1])])
    return [f"chunk {key} {fault}" for key, _, fault in files if fault]
