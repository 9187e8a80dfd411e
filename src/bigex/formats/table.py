"""The formats, and which of them a file is in, by its first bytes."""

import re
import zipfile
from collections.abc import Sequence
from importlib import import_module
from typing import Any, NamedTuple

from bigex.errors import BigexError
from bigex.formats.request import Request
from bigex.formats.streams import open_stream
from bigex.store.location import Location
from bigex.store.source import Source


class Format(NamedTuple):
    """Modules of ``bigex.formats``, imported only when needed.

    The ``reader`` has ``read``, and ``recognises`` if the next format has the same ``magic``. The
    ``writer`` has ``write``, for names that end in the pattern ``suffix``.
    """

    kind: str
    magic: bytes
    reader: str
    writer: str = ""
    suffix: str = ""

    def write(self, *arguments: Any, **how: Any) -> None:
        import_module(f"bigex.formats.{self.writer}").write(*arguments, **how)


#: The first that fits a file reads it.
FORMATS = (
    Format("hdf5", b"\x89HDF", "gctx"),
    Format("hdf5", b"\x89HDF", "h5ad", "h5ad", "h5ad"),
    Format("parquet", b"PAR1\x15", "parquet"),
    Format("text", b"", "text.matrix", "text.writing", r"(gct|[tc]sv|txt|tab)(\.(gz|bz2|xz|zst))?"),
)
_UNREAD = {
    (b"\xd0\xcf\x11\xe0",): "an old or encrypted workbook. Save it as .xlsx, with no password",
    (b"RDX", b"X\n\0\0\0"): "an R data file. In R, save the matrix with write.csv",
}
_TAR_MARK = slice(257, 262)


def read(file: Location, request: Request, tables: Sequence[Any]) -> Source:
    kind = kind_of(file)
    modules = (import_module(f"bigex.formats.{f.reader}") for f in FORMATS if kind.endswith(f.kind))
    reader = next(each for each in modules if getattr(each, "recognises", bool)(file))
    source: Source = reader.read(file, request, tables)
    return source


def written_as(name: str) -> Format | None:
    """The format that the name of a destination asks for, if any."""
    asked = (each for each in FORMATS if each.suffix and re.search(rf"(?i)\.{each.suffix}$", name))
    return next(asked, None)


def kind_of(file: Location) -> str:
    """A binary format's kind, ``plain text``, ``compressed text``, ``xlsx``, ``zip`` or ``tar``."""
    with open_stream(file) as stream:
        start, is_compressed = stream.read(_TAR_MARK.stop), stream.is_compressed
    for beginnings, what in _UNREAD.items():
        if start.startswith(beginnings):
            raise BigexError(f"{file} is {what}.")
    if start[_TAR_MARK] == b"ustar" and b"\0" in start:
        return "tar"
    kind = next((kind for magic, kind in _binary().items() if start.startswith(magic)), None)
    if kind is None:
        return "compressed text" if is_compressed else "plain text"
    if is_compressed:
        raise BigexError(f"{file} is a compressed {kind} file. Decompress it first.")
    return "xlsx" if kind == "zip" and _is_workbook(file) else kind


def is_read_in_order(file: Location) -> bool:
    """Text and tar are. The other formats have an index, which points anywhere in the file."""
    with open_stream(file) as stream:
        return stream.is_compressed or not stream.read(_TAR_MARK.stop).startswith(tuple(_binary()))


def _binary() -> dict[bytes, str]:
    return {each.magic: each.kind for each in FORMATS if each.magic} | {b"PK\x03\x04": "zip"}


def _is_workbook(file: Location) -> bool:
    try:
        with file.open() as raw, zipfile.ZipFile(raw) as archive:
            return any(name.startswith("xl/workbook") for name in archive.namelist())
    except BigexError:
        raise
    except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise BigexError(f"{file} is damaged ({error}). Download or copy it again.") from error
