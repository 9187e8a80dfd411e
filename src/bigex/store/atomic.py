"""Write under a temporary name, then swap, so that a result is complete or absent.

A disk swaps by renaming. Object storage cannot, so there the swap is the writing of one small
pointer to the finished copy. Readers follow it until every file has been moved into place.
"""

import errno
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from uuid import uuid4

from bigex.errors import BigexError, name_some
from bigex.options import get_options
from bigex.store.location import Location, Where, locate
from bigex.store.locking import sole_writer
from bigex.store.ownership import FolderKind, foreign

POINTER = ".bigex-pointer"
_OLD = "old"


@contextmanager
def replacing_folder(dest: Where, kind: FolderKind, *, overwrite: bool) -> Iterator[Location]:
    """Yield a folder to fill, which becomes ``dest`` if the block ends without an error.

    ``dest`` is checked on entry, so enter before any long work. An empty folder may always be
    replaced, an earlier result with ``overwrite``, and a folder that holds anything else never.
    """
    dest = locate(dest)
    check = partial(check_folder, dest, kind, overwrite=overwrite)
    _check_writable(dest)
    with _disk_errors(dest), sole_writer(dest) as confirm:
        work = _work(dest)
        _recover(dest, kind.marker)
        leftovers = work.names()
        confirm()
        for name in leftovers:
            (work / name).remove()
        new = work / uuid4().hex
        try:
            check()
            if dest.is_local:
                Path(new.path).mkdir(parents=True)
            yield new
            check()
            confirm()
            _swap(new, dest)
        finally:
            if dest.is_local or current(dest) == new:
                _recover(dest, kind.marker)
            _discard(new)


@contextmanager
def replacing_file(dest: Where, *, overwrite: bool) -> Iterator[Path]:
    """Yield a local path of the same name, which becomes ``dest`` if the block ends well."""
    dest = locate(dest)
    check = partial(check_file, dest, overwrite=overwrite)
    check()
    if not dest.is_local:
        scratch = tempfile.TemporaryDirectory(dir=get_options().scratch)
        with _disk_errors(dest), scratch as folder, sole_writer(dest):
            yield (new := Path(folder, dest.name))
            check()
            with dest.explained():
                dest.fs.put_file(str(new), dest.path)
        return
    with _disk_errors(dest), sole_writer(dest):
        work = _work(dest)
        new = Path(work.path, uuid4().hex, dest.name)
        try:
            work.remove()
            new.parent.mkdir(parents=True)
            yield new
            check()
            _keep_permissions(new, Path(dest.path))
            new.replace(dest.path)
        finally:
            work.remove()


def check_folder(dest: Location, kind: FolderKind, *, overwrite: bool) -> None:
    """Raise if ``replacing_folder`` would refuse ``dest``."""
    _check_writable(dest)
    if dest.is_local and (Path(dest.path).is_mount() or Path.cwd() == Path(dest.path)):
        raise BigexError(f"{dest} is in use as a whole. Name a new folder inside it.")
    if (found := dest.kind()) is None:
        return
    folder = current(dest)
    own = kind.files(folder) if found == "directory" else ()
    others = foreign(folder.tree(), own) if found == "directory" else [dest.name]
    if others and not own:
        raise BigexError(
            f"{dest} exists and is not a {kind.name}, so it will not be replaced. Choose another "
            "name."
        )
    if others:
        raise BigexError(
            f"{dest} holds other files beside its {kind.name}, so it will not be replaced: "
            f"{name_some(others)}. Move them out, or choose another name."
        )
    if own and not overwrite:
        raise _exists(dest)


def check_file(dest: Location, *, overwrite: bool) -> None:
    """Raise if ``replacing_file`` would refuse ``dest``."""
    _check_writable(dest)
    if (kind := dest.kind()) not in (None, "file"):
        raise BigexError(f"{dest} exists and is not a plain file. Choose another name.")
    if kind and not overwrite:
        raise _exists(dest)


def current(folder: Location) -> Location:
    """Where the complete contents of a folder are: itself, unless a swap was cut short."""
    is_absent = folder.kind() is None
    if folder.is_local:
        old = _work(folder) / _OLD
        return old if is_absent and old.kind() else folder
    if not is_absent:
        with suppress(FileNotFoundError):
            return _work(folder) / (folder / POINTER).read_bytes().decode()
    return folder


def _exists(dest: Location) -> BigexError:
    return BigexError(
        f"{dest} already exists. Pass --overwrite (in Python, overwrite=True) to replace it, or "
        "choose another name."
    )


def _check_writable(dest: Location) -> None:
    if not dest.is_local:
        if "/" not in dest.path:
            raise BigexError(f"{dest} is a whole bucket. Name something inside it.")
        return
    path = Path(dest.path)
    above = next((folder for folder in path.parents if folder.exists()), path)
    if not above.is_dir() or not os.access(above, os.W_OK):
        raise BigexError(f"Cannot write {dest}: {above} is not a folder that you can write to.")
    if path.exists() and not os.access(path, os.W_OK):
        raise BigexError(f"{dest} is read-only. Make it writable, or choose another name.")


def _work(dest: Location) -> Location:
    return dest.companion("bigex-partial")


def _swap(new: Location, dest: Location) -> None:
    if not dest.is_local:
        (dest / POINTER).write_bytes(new.name.encode())
        return
    old = Path(_work(dest).path, _OLD)
    _keep_permissions(Path(new.path), Path(dest.path))
    with suppress(FileNotFoundError):
        Path(dest.path).rename(old)
    Path(new.path).rename(dest.path)
    # Deleting takes time, and what is half deleted must never be taken for the old result.
    with suppress(FileNotFoundError):
        old.rename(old.with_name("discarded"))


def _discard(new: Location) -> None:
    if not new.is_local:
        new.remove()
        return
    # Workers may still be writing. Under another name, nothing is added while it is deleted.
    folder = Path(new.path)
    with suppress(FileNotFoundError):
        folder.rename(folder.with_name("failed"))
    locate(folder.parent).remove()


def _recover(dest: Location, marker: str) -> None:
    """Bring the complete contents to ``dest`` itself. Safe to repeat after any interruption."""
    complete = current(dest)
    if complete == dest:
        return
    if dest.is_local:
        Path(complete.path).rename(dest.path)
        return
    (dest / marker).remove()
    for name in set(dest.names()) - {POINTER}:
        (dest / name).remove()
    with dest.explained():
        names = {path.removeprefix(f"{complete.path}/") for path in dest.fs.find(complete.path)}
        for batch in (list(names - {marker}), [marker]):
            sources = [(complete / name).path for name in batch]
            dest.fs.copy(sources, [(dest / name).path for name in batch], on_error="raise")
    (dest / POINTER).remove()


def _keep_permissions(new: Path, old: Path) -> None:
    with suppress(FileNotFoundError, PermissionError):
        new.chmod(old.stat().st_mode)


@contextmanager
def _disk_errors(dest: Location) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise BigexError(
                f"Ran out of room while writing {dest} ({error.strerror}). Nothing was changed. "
                "Free some space, or write to another disk."
            ) from error
        raise
