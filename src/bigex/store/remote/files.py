"""An open remote file whose failures are explained, whichever library is reading it."""

import io
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any


class RemoteFile(io.RawIOBase):
    def __init__(self, file: Any, explained: Callable[[], AbstractContextManager[None]]) -> None:
        self._file, self._explained = file, explained
        self.size: int | None = getattr(file, "size", None)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with self._explained():
            return int(self._file.readinto(buffer))

    def seekable(self) -> bool:
        return bool(self._file.seekable())

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return int(self._file.seek(offset, whence))

    def tell(self) -> int:
        return int(self._file.tell())

    def close(self) -> None:
        self._file.close()
        super().close()
