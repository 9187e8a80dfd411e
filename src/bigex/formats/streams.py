"""The bytes of a file, decompressed according to its content."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, BinaryIO

from xopen import xopen

from bigex.errors import BigexError
from bigex.store.location import Location

_BUFFER_BYTES = 2**16


class _Nameless(io.RawIOBase):
    """A file without its name, which xopen would trust above the content."""

    def __init__(self, file: Location, raw: Any) -> None:
        self._file, self._raw = file, raw

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with self._file.explained():
            return int(self._raw.readinto(buffer))

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return int(self._raw.seek(offset, whence))


class Stream:
    """A decompressed file. Whatever goes wrong in reading it is a ``BigexError`` that names it."""

    def __init__(self, file: Location, raw: IO[bytes]) -> None:
        self.file, self._raw = file, raw
        with file.explained():
            self.size = raw.seek(0, io.SEEK_END)
            raw.seek(0)
        with self._explained():
            self._buffered = io.BufferedReader(_Nameless(file, raw), _BUFFER_BYTES)
            self._content: BinaryIO = xopen(self._buffered, "rb", threads=0)

    @property
    def is_compressed(self) -> bool:
        return self._content is not self._buffered

    @property
    def fraction_read(self) -> float:
        return self._raw.tell() / max(self.size, 1)

    def seek(self, position: int) -> None:
        with self._explained():
            self._content.seek(position)

    def read(self, size: int) -> bytes:
        with self._explained():
            return self._content.read(size)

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
        stream.seek(start)
        yield stream
