"""The formats, and which of them a file is in, by its first bytes."""

import re
import zipfile
from collections.abc import Sequence
from importlib import import_module
from typing import Any, NamedTuple

from bigex.errors import BigexError
from bigex.formats.request import Request, option
from bigex.formats.streams import open_stream
from bigex.store.location import Location
from bigex.store.source import Source


class Format(NamedTuple):
    """Modules of ``bigex.formats``, imported only when needed.

    The ``reader`` has ``read``, and ``recognises`` if the next format has the same ``magic``. The
    ``writer`` has ``write``, for names that end in the pattern ``suffix``. Several files are
    stacked if each ``is_library`` of cells, which its reader gives as an ``Indexed`` source.
    """

    kind: str
    magic: bytes
    reader: str
    writer: str = ""
    suffix: str = ""
    is_library: bool = False

    def read(self, file: Location, request: Request, tables: Sequence[Any]) -> Any:
        return self._reader().read(file, request, tables)

    def recognises(self, file: Location) -> bool:
        return bool(getattr(self._reader(), "recognises", bool)(file))

    def write(self, *arguments: Any, **how: Any) -> None:
        import_module(f"bigex.formats.{self.writer}").write(*arguments, **how)

    def _reader(self) -> Any:
        return import_module(f"bigex.formats.{self.reader}")


#: The first that fits a file reads it.
FORMATS = (
    Format("hdf5", b"\x89HDF", "arrays.gctx"),
    Format("hdf5", b"\x89HDF", "arrays.h5ad", "arrays.h5ad", "h5ad"),
    Format("hdf5", b"\x89HDF", "arrays.tenx", is_library=True),
    Format("hdf5", b"\x89HDF", "arrays.loom"),
    Format("hdf5", b"\x89HDF", "arrays.archs4"),
    Format("hdf5", b"\x89HDF", "arrays.unknown"),
    Format("zarr", b"", "arrays.annotated"),
    Format("parquet", b"PAR1\x15", "parquet"),
    Format("text", b"", "market.matrix", is_library=True),
    Format("text", b"", "text.matrix", "text.writing", r"(gct|[tc]sv|txt|tab)(\.(gz|bz2|xz|zst))?"),
)
_UNREAD = {
    (b"\xd0\xcf\x11\xe0",): "an old or encrypted workbook. Save it as .xlsx, with no password",
    (b"RDX", b"X\n\0\0\0"): "an R data file. In R, save the matrix with write.csv",
}
ZARR_MARKS = ("zarr.json", ".zgroup")
_TAR_MARK = slice(257, 262)


def read(files: Sequence[Location], request: Request, tables: Sequence[Any]) -> Source:
    """One matrix, or libraries of cells, or files of one sample each."""
    first = _format_of(files[0])
    if len(files) == 1:
        source: Source = first.read(files[0], request, tables)
        return source
    if first.reader == "text.matrix":
        from bigex.formats.text.merging import read_samples

        return read_samples(files, request)

    from bigex.formats.libraries import stacked

    formats = [_format_of(file) for file in files]
    if others := [file for file, own in zip(files, formats, strict=True) if not own.is_library]:
        raise BigexError(
            f"{others[0]} is one of {len(files):,} files, but is neither one sample nor a matrix "
            f"of 10x Genomics. Choose a file with {option('member', 'NAME')}. To merge cohorts, "
            "name each file to `bigex convert`, or pass their stores to bigex.concat."
        )
    pairs = zip(files, formats, strict=True)
    return stacked(files, [own.read(file, request, ()) for file, own in pairs])


def _format_of(file: Location) -> Format:
    kind = kind_of(file)
    fitting = (each for each in FORMATS if kind.endswith(each.kind) and each.recognises(file))
    return next(fitting, FORMATS[-1])


def written_as(name: str) -> Format | None:
    """The format that the name of a destination asks for, if any."""
    asked = (each for each in FORMATS if each.suffix and re.search(rf"(?i)\.{each.suffix}$", name))
    return next(asked, None)


def kind_of(file: Location) -> str:
    """A binary format's kind, ``plain text``, ``compressed text``, ``xlsx``, ``zip`` or ``tar``."""
    if is_zarr(file):
        return "zarr"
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


def is_zarr(place: Location) -> bool:
    """A web server may show a folder as a page, or not at all."""
    if place.kind() == "file" and not (place.is_web and place.name.endswith(".zarr")):
        return False
    return any((place / name).kind() == "file" for name in ZARR_MARKS)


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
