"""Deleting and copying by name. fsspec's ``rm`` and ``copy`` take ``[``, ``*`` and ``?`` as a
pattern, and only the calls for one file do not."""

from collections.abc import Callable, Sequence
from glob import has_magic
from typing import Any

REQUESTS_AT_ONCE = 16


def can_delete(fs: Any, path: str) -> bool:
    """An asynchronous file system with no call for one file falls back on ``rm``."""
    from fsspec.asyn import AsyncFileSystem

    falls_back = getattr(type(fs), "_rm_file", None) is AsyncFileSystem._rm_file
    return not (falls_back and has_magic(path))


def delete(fs: Any, paths: Sequence[str]) -> None:
    # rm takes a thousand names in one request, but also drops the slash of a folder's marker.
    singly = {path for path in paths if has_magic(path) or path.endswith("/")}
    if together := [path for path in paths if path not in singly]:
        fs.rm(together)
    _each(fs, fs.rm_file, sorted(singly))


def copy(fs: Any, sources: Sequence[str], targets: Sequence[str]) -> None:
    _each(fs, fs.cp_file, sources, targets)


def _each(fs: Any, call: Callable[..., object], *arguments: Sequence[str]) -> None:
    from concurrent.futures import ThreadPoolExecutor  # `bigex info` does without it

    with ThreadPoolExecutor(REQUESTS_AT_ONCE if fs.async_impl else 1) as pool:
        list(pool.map(call, *arguments))
