"""Whether a place can be written to at all."""

import os
from dataclasses import replace
from pathlib import Path

from bigex.errors import BigexError
from bigex.store.location import Location, Where, locate
from bigex.store.remote import literal


def writable(dest: Where) -> Location:
    """Locate a destination, or say why nothing can be written there."""
    if not (dest := locate(dest)).is_local:
        return _remote(dest)
    path = Path(dest.path)
    above = next((folder for folder in path.parents if folder.exists()), path)
    if not above.is_dir() or not os.access(above, os.W_OK):
        raise BigexError(f"Cannot write {dest}: {above} is not a folder that you can write to.")
    if path.exists() and not os.access(path, os.W_OK):
        raise BigexError(f"{dest} is read-only. Make it writable, or choose another name.")
    return dest


def _remote(dest: Location) -> Location:
    from bigex.store.remote.connecting import uncached

    fs = uncached(dest.fs)  # a cache would show a lock, a pointer or a result that has since gone
    if dest.is_web:
        raise BigexError(f"{dest} is a web address, which is only for reading. Choose a path.")
    if "/" not in dest.path:
        raise BigexError(f"{dest} is a whole bucket. Name something inside it.")
    if not literal.can_delete(fs, dest.path):
        raise BigexError(
            f"The file system of {dest} takes [, * and ? as a pattern. Use a name without them."
        )
    return replace(dest, fs=fs)
