"""The bytes of a file, decompressed according to its content."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, BinaryIO, cast

from xopen import xopen

from bigex.errors import BigexError
from bigex.store.location import Location

_BUFFER_BYTES = 2**16
_INFLATED_AT_ONCE = 2**17
_LONGEST_BGZF_BLOCK = 2**16
#: The start of a block of BGZF, with the block's length less one.
_BGZF_HEADER = re.compile(rb"\x1f\x8b\x08\x04.{6}\x06\x00BC\x02\x00(..)", re.DOTALL)


class _Raw(io.RawIOBase):
    """A file without its name, which xopen would trust above the content."""

    def __init__(self, raw: Any) -> None:
        self._raw, self._tail = raw, b""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        length = int(self._raw.readinto(buffer))
        if not length and _is_unfinished_bgzf(self._tail):
            raise EOFError
        last = memoryview(buffer)[:length][-_LONGEST_BGZF_BLOCK:]
        self._tail = self._tail[max(len(self._tail) + length - _LONGEST_BGZF_BLOCK, 0) :] + last
        return length

    def seekable(self) -> bool:
        return bool(self._raw.seekable())

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return int(self._raw.seek(offset, whence))

    def tell(self) -> int:
        return int(self._raw.tell())


def _is_unfinished_bgzf(tail: bytes) -> bool:
    """Cut after any block, BGZF is still sound gzip. Only an empty last block shows it whole."""
    ends = (
        header.start() + int.from_bytes(header[1], "little") + 1
        for header in _BGZF_HEADER.finditer(tail)
    )
    return len(tail) in ends and any(tail[-4:])  # a block ends with the length of its content


class Stream:
    """A decompressed file. Whatever goes wrong in reading it is a ``BigexError`` that names it.

    ``size`` is that of the file as it is stored, or 0 if its server does not tell.
    """

    def __init__(self, file: Location, raw: IO[bytes]) -> None:
        self.file, self._raw = file, raw
        with self._explained():
            self.size: int = getattr(raw, "size", None) or 0
            if raw.seekable():
                self.size = raw.seek(0, io.SEEK_END)
                raw.seek(0)
            self._buffered = io.BufferedReader(_Raw(raw), _BUFFER_BYTES)
            self._content: BinaryIO = xopen(self._buffered, "rb", threads=0)

    @property
    def is_compressed(self) -> bool:
        return self._content is not self._buffered

    @property
    def fraction_read(self) -> float:
        return self._raw.tell() / self.size if self.size else 0

    def start_at(self, position: int) -> None:
        if self._raw.seekable():
            with self._explained():
                self._content.seek(position)
            return
        while position and (skipped := self.read(min(position, _BUFFER_BYTES))):
            position -= len(skipped)

    def read(self, size: int) -> bytes:
        with self._explained():
            return self._content.read(size)

    def readinto(self, buffer: memoryview) -> int:
        """A decompressor makes a copy of what is asked for, which should stay in the cache."""
        step, filled = _INFLATED_AT_ONCE if self.is_compressed else len(buffer), 0
        with self._explained():
            while size := cast("Any", self._content).readinto(buffer[filled : filled + step]):
                filled += size
        return filled

    def readline(self, size: int) -> bytes:
        with self._explained():
            return self._content.readline(size)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (BigexError, MemoryError):
            raise
        except Exception as error:  # each decompressor has error classes of its own
            fault = "is cut short" if isinstance(error, EOFError) else f"is damaged ({error})"
            raise BigexError(f"{self.file} {fault}. Download or copy it again.") from error


@contextmanager
def open_stream(file: Location, start: int = 0) -> Iterator[Stream]:
    """Open a file at a position in its decompressed bytes."""
    with file.open() as raw:
        stream = Stream(file, raw)
        stream.start_at(start)
        yield stream
