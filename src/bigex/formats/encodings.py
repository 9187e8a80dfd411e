"""Text in other encodings, as the UTF-8 that the readers take."""

import codecs
from pathlib import Path

from bigex.errors import BigexError
from bigex.formats import limits
from bigex.formats.request import option
from bigex.formats.streams import open_stream
from bigex.store.location import Location

PIECE_BYTES = 2**20


def recoded(file: Location, encoding: str, path: Path) -> Location:
    """Write a file again as UTF-8, a piece at a time. The copy goes by the same name."""
    decoder = codecs.getincrementaldecoder(encoding)()
    with open_stream(file) as stream, path.open("wb") as copy:
        try:
            while piece := stream.read(PIECE_BYTES):
                copy.write(decoder.decode(piece).encode())
                limits.check(file, copy.tell(), limits.UNPACKED_BYTES, "bytes to recode")
            copy.write(decoder.decode(b"", final=True).encode())
        except UnicodeError as error:
            raise BigexError(
                f"{file} is not {encoding} text ({getattr(error, 'reason', error)}). Name its "
                f"encoding with {option('encoding', 'NAME')}, or leave that out if it is UTF-8."
            ) from None
    return Location(str(path), file.shown)


def table_as_utf8(file: Location, content: bytes, encoding: str | None) -> tuple[bytes, str]:
    """A table of annotations as UTF-8, and the encoding that it had.

    It need not share the matrix's ``encoding``, which is only one more candidate.
    """
    from charset_normalizer import from_bytes
    from charset_normalizer.utils import iana_name

    given = [iana_name(codecs.lookup(encoding).name, strict=False)] if encoding else []
    candidates = ["utf_8", "utf_16", *given, "cp1252"]
    # Tables are no prose, so how odd the text looks must neither bar a candidate nor rank it.
    matches = from_bytes(
        content, cp_isolation=candidates, threshold=float("inf"), preemptive_behaviour=False
    )
    match = min(matches, key=lambda match: candidates.index(match.encoding), default=None)
    if match is None or "\0" in str(match):
        raise BigexError(
            f"{file} is not text in UTF-8, UTF-16 or Windows-1252. If it is a table, save it as "
            "'CSV UTF-8' or as a workbook."
        )
    return str(match).encode(), match.encoding
