"""Process-wide settings."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, Self, TypedDict, Unpack

from bigex.errors import BigexError


@dataclass(frozen=True)
class Options:
    """The arguments of ``set_options``. In a worker of joblib, ``jobs`` processes share the
    threads, and the memory beyond the ``taken`` bytes of the process that started them.
    """

    memory: int | None = None
    threads: int | None = None
    scratch: Path | None = None
    progress: bool = True
    jobs: int = 1
    taken: int = 0


class Changes(TypedDict, total=False):
    memory: int | str | None
    threads: int | None
    scratch: str | PathLike[str] | None
    progress: bool


_current = Options()


def get_options() -> Options:
    return _current


class set_options:
    """Change settings for good, or for the length of a ``with`` block.

    Parameters
    ----------
    memory
        The most that the whole process may hold, imports included: bytes, or text such as
        ``"1GiB"``. ``None`` takes a share of what the machine, container or batch job has left.
    threads
        The most threads to compute on. ``None`` takes every core that the budget can feed.
    scratch
        The folder for intermediate results that do not fit the budget. ``None`` takes the
        system's temporary folder.
    progress
        Whether long work shows its progress on stderr.

    Examples
    --------
    >>> with set_options(memory="1GiB"):
    ...     get_options().memory
    1073741824
    """

    def __init__(self, **changes: Unpack[Changes]) -> None:
        global _current
        checked: dict[str, Any] = dict(changes)
        if (memory := changes.get("memory")) is not None:
            checked |= {"memory": _parse_size(memory), "jobs": 1, "taken": 0}
        if (threads := changes.get("threads")) is not None and threads < 1:
            raise BigexError(f"threads must be at least 1, not {threads}.")
        if (scratch := changes.get("scratch")) is not None:
            checked["scratch"] = Path(scratch).expanduser().resolve()
            if not checked["scratch"].is_dir():
                raise BigexError(f"The scratch folder {scratch} does not exist. Create it first.")
        self._before, _current = _current, replace(_current, **checked)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        global _current
        _current = self._before


@contextmanager
def options_replaced(options: Options) -> Iterator[None]:
    """Take on another process's settings for the length of a block."""
    global _current
    before, _current = _current, options
    try:
        yield
    finally:
        _current = before


def _parse_size(size: int | str) -> int:
    from dask.utils import parse_bytes

    try:
        parsed = parse_bytes(size)
    except (ValueError, OverflowError):
        parsed = 0
    if parsed <= 1:
        raise BigexError(f"Cannot read {size!r} as an amount of memory. Write it like '2GiB'.")
    return parsed
