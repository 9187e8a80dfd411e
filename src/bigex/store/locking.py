"""One writer at a time for each destination. A writer that was killed holds nothing."""

import json
import os
import socket
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

from bigex.errors import BigexError
from bigex.store.location import Location

LOCK = "bigex-lock"
#: A lease that has not been renewed for this long belongs to a dead writer.
LEASE_SECONDS = 60


def sole_writer(dest: Location) -> AbstractContextManager[Callable[[], None]]:
    """Hold the right to write ``dest``. Yields a function that raises if it has been lost."""
    lock = dest.companion(LOCK)
    return _file_lock(lock, dest) if dest.is_local and _can_lock(dest) else _lease(lock, dest)


def _can_lock(dest: Location) -> bool:
    """Lustre, NFS and FUSE may each be mounted without ``flock``.

    filelock's own substitute would hold for ever after a job on another machine was killed.
    """
    folder = Path(dest.path).parent
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if sys.platform != "win32":
            import fcntl

            with tempfile.TemporaryFile(dir=folder) as probe:
                fcntl.flock(probe, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        return False  # if the folder itself is at fault, taking the lease says so
    return True


def _busy(dest: Location) -> BigexError:
    return BigexError(f"Another job is writing {dest}. Wait for it, or choose another name.")


def _unwritable(dest: Location, reason: str | None) -> BigexError:
    return BigexError(f"Cannot write {dest}: {reason}. Choose a place that you can write to.")


@contextmanager
def _file_lock(lock: Location, dest: Location) -> Iterator[Callable[[], None]]:
    from filelock import FileLock, Timeout

    try:
        held = FileLock(lock.path).acquire(blocking=False)
    except Timeout:
        raise _busy(dest) from None
    except OSError as error:
        raise _unwritable(dest, error.strerror) from error
    with held:
        try:
            yield lambda: None
        finally:
            with suppress(PermissionError):  # Windows deletes it on release
                Path(lock.path).unlink(missing_ok=True)


@contextmanager
def _lease(lock: Location, dest: Location) -> Iterator[Callable[[], None]]:
    me = {"token": uuid4().hex, "host": socket.gethostname(), "pid": os.getpid()}
    done = threading.Event()

    def claim() -> bytes:
        return json.dumps(me | {"renewed": time.time()}).encode()

    def confirm() -> None:
        with suppress(FileNotFoundError):
            if _holder(lock).get("token") == me["token"]:
                return
        raise _busy(dest)

    def renew() -> None:
        while not done.wait(LEASE_SECONDS / 6):
            with suppress(BigexError, OSError):
                confirm()
                if lock.is_local:
                    os.utime(lock.path)  # a file that is rewritten is empty for a moment
                else:
                    lock.write_bytes(claim())

    dest.kind()  # fails quickly if the server does not answer
    with suppress(FileNotFoundError):
        if _is_alive(**_holder(lock)):
            raise _busy(dest)
        lock.remove()
    _create(lock, claim(), dest)
    renewer = threading.Thread(target=renew, daemon=True)
    renewer.start()
    try:
        yield confirm
    finally:
        done.set()
        renewer.join()
        with suppress(BigexError):
            confirm()
            lock.remove()


def _create(lock: Location, claim: bytes, dest: Location) -> None:
    with dest.explained():
        try:
            if lock.is_local:
                with Path(lock.path).open("xb") as file:
                    file.write(claim)
            else:
                lock.fs.pipe_file(lock.path, claim, mode="create")
        except FileExistsError:
            raise _busy(dest) from None
        except FileNotFoundError:
            raise _unwritable(dest, "its bucket or folder does not exist") from None
        except OSError as error:
            if not lock.is_local:
                raise
            raise _unwritable(dest, error.strerror) from error


def _holder(lock: Location) -> dict[str, Any]:
    """What a lease says. On a disk it may be empty, and its time is that of the file."""
    stated = {}
    with suppress(json.JSONDecodeError):
        stated = json.loads(lock.read_bytes())
    return stated | ({"renewed": Path(lock.path).stat().st_mtime} if lock.is_local else {})


def _is_alive(*, host: str = "", pid: int = 0, renewed: float = 0, **_: object) -> bool:
    import psutil

    gone = host == socket.gethostname() and not psutil.pid_exists(pid)
    return not gone and time.time() - renewed < LEASE_SECONDS
