"""Unpack tar and zip archives, under names of our own so that no file can land elsewhere."""

import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import IO, Any, cast

from bigex.engine.scratch_space import writing_to_scratch
from bigex.errors import BigexError
from bigex.formats import limits
from bigex.formats.streams import open_stream
from bigex.store.location import Location

_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError)


def unpack(
    archive: Location, is_zip: bool, folder: Path, wanted: Callable[[str], bool]
) -> list[Location]:
    """Every file of the archive. Only the wanted ones are written, and can be opened."""
    files: list[Location] = []
    total = 0
    try:
        for name, size, open_member in _zip(archive) if is_zip else _tar(archive):
            path = folder / str(len(files))
            files.append(Location(str(path), f"{archive}/{name.removeprefix('./')}"))
            limits.check(archive, len(files), limits.FILES, "files")
            if wanted(files[-1].shown):
                total += size
                limits.check(archive, total, limits.UNPACKED_BYTES, "bytes to unpack")
                with writing_to_scratch(), open_member() as member, path.open("wb") as copy:
                    shutil.copyfileobj(member, copy)
    except _DAMAGE as error:
        raise BigexError(f"Cannot unpack {archive} ({error}). Download it again.") from error
    return sorted(files, key=str)


Member = tuple[str, int, Callable[[], IO[bytes]]]


def _tar(archive: Location) -> Iterator[Member]:
    with (
        open_stream(archive) as stream,
        tarfile.open(fileobj=cast("Any", stream), mode="r|") as tar,
    ):
        for member in tar:
            if member.isfile():
                yield member.name, member.size, cast("Any", partial(tar.extractfile, member))
        while stream.read(2**20):  # the checksum of a compressed archive comes last
            pass


def _zip(archive: Location) -> Iterator[Member]:
    with archive.open() as raw, zipfile.ZipFile(raw) as zipped:
        for member in zipped.infolist():
            if not member.is_dir():
                yield member.filename, member.file_size, partial(zipped.open, member)
