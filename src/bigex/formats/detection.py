"""What kind of file something is, by its first bytes."""

import zipfile
from typing import Literal

from bigex.errors import BigexError
from bigex.formats.streams import open_stream
from bigex.store.location import Location

Kind = Literal["plain text", "compressed text", "hdf5", "parquet", "xlsx", "zip", "tar"]

_BINARY: dict[bytes, Kind] = {b"\x89HDF": "hdf5", b"PAR1\x15": "parquet", b"PK\x03\x04": "zip"}
_UNREAD = {
    (
        b"\xd0\xcf\x11\xe0",
    ): "an old or encrypted Excel workbook. Save it as .xlsx, with no password",
    (b"RDX", b"X\n\0\0\0"): "an R data file. In R, save the matrix with write.csv",
}
_TAR_MARK = slice(257, 262)


def kind_of(file: Location) -> Kind:
    with open_stream(file) as stream:
        start, is_compressed = stream.read(_TAR_MARK.stop), stream.is_compressed
    for beginnings, what in _UNREAD.items():
        if start.startswith(beginnings):
            raise BigexError(f"{file} is {what}.")
    if start[_TAR_MARK] == b"ustar" and b"\0" in start:
        return "tar"
    kind = next((kind for magic, kind in _BINARY.items() if start.startswith(magic)), None)
    if kind is None:
        return "compressed text" if is_compressed else "plain text"
    if is_compressed:
        raise BigexError(f"{file} is a compressed {kind} file. Decompress it first.")
    return "xlsx" if kind == "zip" and _is_workbook(file) else kind


def is_read_in_order(file: Location) -> bool:
    """Text and tar are. The other formats have an index, which points anywhere in the file."""
    with open_stream(file) as stream:
        return stream.is_compressed or not stream.read(_TAR_MARK.stop).startswith(tuple(_BINARY))


def _is_workbook(file: Location) -> bool:
    try:
        with file.open() as raw, zipfile.ZipFile(raw) as archive:
            return any(name.startswith("xl/workbook") for name in archive.namelist())
    except BigexError:
        raise
    except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise BigexError(f"{file} is damaged ({error}). Download or copy it again.") from error
