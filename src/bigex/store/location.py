"""A file or folder, on this machine or behind an fsspec URL, that never shows a credential."""

import os
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, Any, Self, cast
from urllib.parse import unquote

from bigex.errors import BigexError
from bigex.store.readahead import read_ahead
from bigex.store.remote import literal
from bigex.store.remote.files import RemoteFile

SECONDS_TO_ANSWER = 6

_URL = re.compile(r"[a-z][a-z0-9+.-]+(://|::.+://)", re.IGNORECASE)
_USER = re.compile(r"(?<=://)([^/\s]*@|[^/:@\s]+:(?!\d+/)[^@\s]*@)")
_WEB = re.compile(r"https?://", re.IGNORECASE)
_WEB_QUERY = re.compile(r"\?[^\s'\"]*")
#: Away from the web, a question mark may be part of a name.
_QUERY = re.compile(r"\?\w[\w-]*=[^\s'\"]*")


def redact(url: object) -> str:
    """Drop the user, the password and the query of a URL.

    >>> redact("https://ada:secret@example.org/x.gct?signature=abc")
    'https://example.org/x.gct'
    """
    text = str(url)
    return _query(text).sub("", _USER.sub("", text)) if "://" in text else text


def _query(url: str) -> re.Pattern[str]:
    return _WEB_QUERY if _WEB.search(url) else _QUERY


@dataclass(frozen=True, repr=False)
class Location:
    """Where something is. ``str`` gives the name to show, and pickling keeps the access.

    A missing file raises ``FileNotFoundError``. Any other remote failure is a ``BigexError``.
    """

    path: str
    shown: str
    fs: Any = None
    secrets: tuple[str, ...] = field(default=(), compare=False)

    def __repr__(self) -> str:
        return self.shown

    def __truediv__(self, name: str) -> Self:
        return replace(self, path=f"{self.path}/{name}", shown=f"{self.shown}/{name}")

    @property
    def is_local(self) -> bool:
        return self.fs is None

    @property
    def is_web(self) -> bool:
        return not self.is_local and bool(_WEB.search(self.shown))

    @property
    def name(self) -> str:
        return re.split(r"[/\\]", self.shown)[-1]

    def companion(self, suffix: str) -> Self:
        """A hidden name in the same folder: ``.name.suffix``."""
        path, shown = (re.sub(r"([^/\\]+)$", rf".\1.{suffix}", s) for s in (self.path, self.shown))
        return replace(self, path=path, shown=shown)

    def kind(self) -> str | None:
        """``"file"``, ``"directory"``, ``"other"``, or None if nothing is there."""
        if self.is_local:
            path = Path(self.path)
            if not path.exists():
                return None
            return "directory" if path.is_dir() else "file" if path.is_file() else "other"
        # File systems retry for minutes, so this, the first request of any job, has a deadline.
        # A web server is given longer, since it may make the file on request.
        deadline = {"timeout": SECONDS_TO_ANSWER} if self.fs.async_impl and not self.is_web else {}
        with suppress(FileNotFoundError), self.explained():
            return str(self.fs.info(self.path, **deadline)["type"])
        return None

    def is_seekable(self) -> bool:
        """Whether a file can be read from any position, which not every web server allows."""
        with self.explained():
            return not self.is_web or bool(self.fs.info(self.path).get("partial", True))

    def names(self) -> list[str]:
        """What a folder holds, or nothing if it is absent."""
        with suppress(FileNotFoundError), self.explained():
            if self.is_local:
                return [path.name for path in Path(self.path).iterdir()]
            paths = (path.rstrip("/") for path in self.fs.ls(self.path, detail=False))
            return [path.rpartition("/")[2] for path in paths if path != self.path]
        return []

    def tree(self) -> list[str]:
        """The relative path of each file and link at any depth, and ``name/`` for each folder."""
        with suppress(FileNotFoundError), self.explained():
            if self.is_local:
                return list(_walk(self.path))
            below = f"{self.path}/"
            paths = (path for path in self.fs.find(self.path) if path.startswith(below))
            return [path.removeprefix(below) for path in paths if path != below]
        return []

    def open(self) -> IO[bytes]:
        if self.is_local:
            return Path(self.path).open("rb")
        with self.explained():
            return cast("IO[bytes]", RemoteFile(self.fs.open(self.path), self.explained))

    def read_bytes(self) -> bytes:
        with self.explained():
            return Path(self.path).read_bytes() if self.is_local else self.fs.cat_file(self.path)

    def read_each(self, names: Sequence[str], size: int) -> Iterator[memoryview | None]:
        """Read files of about ``size`` bytes. Each is valid until the next; None is missing."""
        if not self.is_local:
            for start in range(0, len(names), literal.REQUESTS_AT_ONCE):
                yield from self._fetch(names[start : start + literal.REQUESTS_AT_ONCE])
            return
        # One buffer stays in the processor's cache. Its spare byte shows a file that is too long.
        buffer = memoryview(bytearray(size + 1))
        read_ahead(paths := [f"{self.path}/{name}" for name in names])
        for path in paths:
            try:
                with open(path, "rb") as file:  # noqa: PTH123
                    length = file.readinto(buffer)
            except FileNotFoundError:
                yield None
            else:
                yield buffer[:length]

    def make_folder(self) -> None:
        if self.is_local:
            Path(self.path).mkdir(exist_ok=True)

    def write_bytes(self, content: bytes | memoryview, *, make_folders: bool = True) -> None:
        with self.explained():
            if not self.is_local:
                self.fs.pipe_file(self.path, bytes(content))
                return
            path = Path(self.path)
            if make_folders:
                path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)

    def remove(self) -> None:
        """Delete a file or a whole folder, if it is there."""
        with suppress(FileNotFoundError), self.explained():
            if not self.is_local:
                literal.delete(self.fs, self.fs.find(self.path))
            elif Path(self.path).is_dir() and not Path(self.path).is_symlink():
                shutil.rmtree(self.path)
            else:
                Path(self.path).unlink()

    def unreadable(self, error: Exception) -> BigexError:
        """What to raise when a library cannot make sense of this file."""
        return BigexError(
            f"Cannot read {self}: {_scrub(error, self.secrets)}. The file may be cut short or "
            "damaged; download or save it again."
        )

    def _fetch(self, names: Sequence[str]) -> list[memoryview | None]:
        paths, whole = [f"{self.path}/{name}" for name in names], [None] * len(names)
        with self.explained():
            found = self.fs.cat_ranges(paths, whole, whole, on_error="return")
            for content in found:
                if isinstance(content, Exception) and not isinstance(content, FileNotFoundError):
                    raise content
        return [None if isinstance(each, Exception) else memoryview(each) for each in found]

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turn whatever a remote file system raises into a message without credentials."""
        try:
            yield
        except Exception as error:
            if self.is_local or isinstance(error, BigexError):
                raise
            if isinstance(error, FileNotFoundError):
                # Behind a chained URL, a web server that fails is also reported as a missing file.
                cause: Any = error.__cause__
                if not isinstance(cause, OSError) and getattr(cause, "status", 404) == 404:
                    raise FileNotFoundError(f"{self} does not exist.") from None
                error = cause
            raise _unreachable(self.shown, error, self.secrets) from None


Where = str | os.PathLike[str] | Location


def locate(where: Where, storage_options: Mapping[str, Any] | None = None) -> Location:
    """Find a path or URL. Paths become absolute, so that they mean the same on any worker."""
    if isinstance(where, Location):
        return where
    text = os.fspath(where)
    if not _URL.match(text) or text.startswith("file://"):
        local = Path(text.removeprefix("file://"))
        return Location(os.path.realpath(local.expanduser()), str(local))

    from bigex.store.remote.connecting import connect

    options = dict(storage_options or {})
    secrets = tuple(sorted(_secrets(text, options), key=len, reverse=True))
    shown = redact(text).rstrip("/")
    try:
        fs, path = connect(text, options)
    except BigexError:
        raise
    except Exception as error:
        raise _unreachable(shown, error, secrets) from None
    if any(":" in user and path.startswith(user) for user in _USER.findall(text)):
        raise BigexError(
            f"The URL of {shown} has a key in it, which its file system does not read. Give the "
            "key through the environment, or as storage_options."
        )
    if lost := [mark for mark in "?#" if mark in shown.partition("::")[0] and mark not in path]:
        raise BigexError(
            f"The file system of {shown} ends a name at {lost[0]!r}. Use a name without it."
        )
    return Location(path.rstrip("/"), shown, fs, secrets)


def _walk(folder: str) -> Iterator[str]:
    for entry in list(os.scandir(folder)):
        if entry.is_dir(follow_symlinks=False):
            yield from (f"{entry.name}/{path}" for path in ("", *_walk(entry.path)))
        else:
            yield entry.name


def _secrets(url: str, options: Mapping[str, Any]) -> Iterator[str]:
    for match in (*_USER.findall(url), *_query(url).findall(url)):
        for part in re.split(r"[:@?&=/]", match):
            yield from (text for text in (part, unquote(part)) if len(text) > 3)
    for name, value in options.items():
        if isinstance(value, Mapping):
            yield from _secrets("", value)
        elif isinstance(value, str) and "://" in value:
            yield from _secrets(value, {})
        elif isinstance(value, str) and len(value) > 3 and "region" not in name:
            yield value


def _scrub(error: Exception, secrets: Sequence[str]) -> str:
    text = redact(error) or type(error).__name__
    for secret in secrets:
        text = text.replace(secret, "***")
    return text.rstrip(".")


def _unreachable(shown: str, error: Exception, secrets: Sequence[str]) -> BigexError:
    timed_out = isinstance(error, TimeoutError) or "Timeout" in type(error).__name__
    reason = "it does not answer" if timed_out else _scrub(error, secrets)
    advice = "" if isinstance(error, ImportError) else " Check the address and your credentials."
    return BigexError(f"Cannot reach {shown}: {reason}.{advice}")
