"""Write under a temporary name, then swap, so that a result is complete or absent.

A disk swaps by renaming. Object storage cannot, so there the swap is the writing of one small
pointer to the finished copy. Readers follow it until every file has been moved into place.
"""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from uuid import uuid4

from bigex.engine.scratch_space import NO_ROOM, writing_to_scratch
from bigex.errors import BigexError, name_some
from bigex.store.destinations import writable
from bigex.store.location import Location, Where, locate
from bigex.store.locking import sole_writer
from bigex.store.ownership import FolderKind, foreign
from bigex.store.remote import literal
from bigex.store.syncing import sync
from bigex.store.temporary import scratch_folder

POINTER = ".bigex-pointer"
_OLD = "old"
#: On object storage, the list of the old result's files.
_REPLACED = "replaced.json"


@contextmanager
def replacing_folder(dest: Where, kind: FolderKind, *, overwrite: bool) -> Iterator[Location]:
    """Yield a folder to fill, which becomes ``dest`` if the block ends without an error.

    ``dest`` is checked on entry, so enter before any long work. An empty folder may always be
    replaced, an earlier result with ``overwrite``, and a folder that holds anything else never.
    """
    dest = writable(dest)
    check = partial(check_folder, dest, kind, overwrite=overwrite)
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
            # Where nothing is replaced, a power cut loses nothing, so nobody waits for the disk.
            if dest.is_local and dest.kind() == "directory" and dest.names():
                sync(Path(new.path, name) for name in [*new.tree(), "."])
            replaced = check()
            confirm()
            _swap(new, dest, replaced)
        finally:
            if dest.is_local or current(dest) == new:
                _recover(dest, kind.marker)
            _discard(new)


@contextmanager
def editing_folder(dest: Where, kind: FolderKind) -> Iterator[tuple[Location, Callable[[], None]]]:
    """Yield a result to change in place, and what raises if the right to write it is lost."""
    dest = writable(dest)
    with _disk_errors(dest), sole_writer(dest) as confirm:
        _recover(dest, kind.marker)
        confirm()
        _work(dest).remove()
        yield dest, confirm


@contextmanager
def replacing_file(dest: Where, *, overwrite: bool) -> Iterator[Path]:
    """Yield a local path of the same name, which becomes ``dest`` if the block ends well."""
    dest = writable(dest)
    check = partial(check_file, dest, overwrite=overwrite)
    check()
    if not dest.is_local:
        with scratch_folder() as folder, sole_writer(dest):
            with writing_to_scratch():
                yield (new := folder / dest.name)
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
            if dest.kind():
                sync([new])
            check()
            _keep_permissions(new, Path(dest.path))
            new.replace(dest.path)
        finally:
            work.remove()


def check_folder(dest: Location, kind: FolderKind, *, overwrite: bool) -> list[str]:
    """Raise if ``replacing_folder`` would refuse ``dest``. Gives what it would delete there."""
    dest = writable(dest)
    if dest.is_local and (os.path.ismount(dest.path) or Path.cwd() == Path(dest.path)):
        raise BigexError(f"{dest} is in use as a whole. Name a new folder inside it.")
    if (found := dest.kind()) is None:
        return []
    folder = current(dest)
    held, own = (folder.tree(), kind.files(folder)) if found == "directory" else ([dest.name], ())
    others = foreign(held, own)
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
    return held


def check_file(dest: Location, *, overwrite: bool) -> None:
    """Raise if ``replacing_file`` would refuse ``dest``."""
    dest = writable(dest)
    if (kind := dest.kind()) not in (None, "file"):
        raise BigexError(f"{dest} exists and is not a plain file. Choose another name.")
    if kind and not overwrite:
        raise _exists(dest)


def current(folder: Location) -> Location:
    """Where the complete contents of a folder are: itself, unless a swap was cut short."""
    if folder.is_web:  # its server may refuse to speak of a folder, or of a file that is absent
        return folder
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


def _work(dest: Location) -> Location:
    return dest.companion("bigex-partial")


def _swap(new: Location, dest: Location, replaced: list[str]) -> None:
    if not dest.is_local:
        if replaced:
            (_work(dest) / _REPLACED).write_bytes(json.dumps(replaced).encode())
        (dest / POINTER).write_bytes(new.name.encode())
        return
    old = Path(_work(dest).path, _OLD)
    _keep_permissions(Path(new.path), Path(dest.path))
    with suppress(FileNotFoundError):
        Path(dest.path).rename(old)
    Path(new.path).rename(dest.path)
    if replaced:
        sync([Path(dest.path).parent])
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
    # A file that came after the check, perhaps long after an interruption, is not on the list.
    listing, replaced = _work(dest) / _REPLACED, set()
    with suppress(FileNotFoundError):
        replaced = set(json.loads(listing.read_bytes())) & set(dest.tree()) - {marker}
    (dest / marker).remove()
    with dest.explained():
        literal.delete(dest.fs, [(dest / name).path for name in replaced])
        for batch in (set(complete.tree()) - {marker}, {marker}):
            sources, targets = ([(f / name).path for name in batch] for f in (complete, dest))
            literal.copy(dest.fs, sources, targets)
    listing.remove()
    (dest / POINTER).remove()


def _keep_permissions(new: Path, old: Path) -> None:
    with suppress(FileNotFoundError, PermissionError):
        new.chmod(old.stat().st_mode)


@contextmanager
def _disk_errors(dest: Location) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in NO_ROOM:
            raise BigexError(
                f"Ran out of room while writing {dest} ({error.strerror}). Nothing was changed. "
                "Free some space, or write to another disk."
            ) from error
        raise
