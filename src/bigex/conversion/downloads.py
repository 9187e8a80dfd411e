"""A copy in scratch, for a format that cannot be read in order from a server without ranges."""

from collections.abc import Callable
from pathlib import Path

from bigex.engine.scratch_space import writing_to_scratch
from bigex.formats import limits
from bigex.formats.table import is_read_in_order
from bigex.store.location import Location

_PIECE_BYTES = 2**20


def within_reach(file: Location, new_folder: Callable[[], Path]) -> Location:
    """The file itself if it can be read where it is, or else a copy that shows the same name."""
    if file.is_seekable() or is_read_in_order(file):
        return file
    path = new_folder() / "download"
    with writing_to_scratch(), file.open() as source, path.open("wb") as copy:
        while piece := source.read(_PIECE_BYTES):
            copy.write(piece)
            limits.check(file, copy.tell(), limits.UNPACKED_BYTES, "bytes to download")
    return Location(str(path), file.shown)
