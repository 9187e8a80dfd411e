"""Which files of a folder bigex wrote. No other file is ever deleted."""

import posixpath
from collections.abc import Callable, Collection
from dataclasses import dataclass

from bigex.store.location import Location

#: What a file browser leaves in any folder that it shows.
_LITTER = (".DS_Store", "Thumbs.db")


@dataclass(frozen=True)
class FolderKind:
    """A result that is a folder.

    Attributes
    ----------
    name
        For messages: ``"bigex store"``.
    marker
        The file that every reader opens first. On object storage it is placed last.
    files
        The relative path of each file that bigex wrote in a folder, or none if the folder is
        not such a result.
    """

    name: str
    marker: str
    files: Callable[[Location], Collection[str]]


def foreign(found: Collection[str], own: Collection[str]) -> list[str]:
    """The entries of ``Location.tree`` that are neither bigex's own nor an operating system's.

    >>> foreign(["a/0", "a/._0", "._a", "a/.DS_Store", "a/notes", "b/"], own=["a/0"])
    ['a/notes', 'b/']
    """
    known = set(own)
    folders = known
    while folders := {posixpath.dirname(path) for path in folders} - {""}:
        known |= {f"{folder}/" for folder in folders}
    return sorted(path for path in found if path not in known and not _is_litter(path, known))


def _is_litter(path: str, known: Collection[str]) -> bool:
    # On a disk that is not its own, macOS keeps the attributes of NAME in a file ._NAME.
    folder, name = posixpath.split(path)
    described = posixpath.join(folder, name := name.removeprefix("._"))
    is_attributes = described != path and (described in known or f"{described}/" in known)
    return is_attributes or name in _LITTER
