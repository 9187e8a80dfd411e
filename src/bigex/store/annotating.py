"""Change a store's annotations in place, leaving its values where they are.

New arrays are written under names that nothing uses, and replacing the one file with the header
then switches every reader over. A journal lists the arrays that are coming and going, so that
after a kill they still count as the store's own, and the next change clears them.
"""

import json
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pandas as pd

from bigex.errors import BigexError, suggest
from bigex.progress import say
from bigex.store.atomic import editing_folder
from bigex.store.labels import coordinates, read_column, safe_name, sealed_column
from bigex.store.location import Location, Where, locate
from bigex.store.ownership import foreign
from bigex.store.schema import (
    JOURNAL,
    METADATA,
    STORE,
    UNFINISHED,
    VARIABLE,
    Column,
    Header,
    journalled,
    read_header,
)
from bigex.store.syncing import sync

#: For each axis, annotations indexed by its ids.
Tables = Mapping[str, pd.DataFrame]
Contents = Mapping[Column, memoryview]


def change_annotations(
    store: Where, change: Callable[[Tables], Tables], drop: Collection[str] = ()
) -> None:
    """Add or replace the columns that ``change`` gives, from the present ones less ``drop``."""
    read_header(locate(store))
    with editing_folder(store, STORE) as (folder, confirm):
        header = read_header(folder)[1]
        _settle(folder, header)
        kept = _without(header, drop)
        contents = _encoded(change(_tables(folder, header, kept)), kept, header.is_compressed)
        editor = _Editor(folder, header, confirm)
        try:
            editor.switch(kept, contents)
            # Plain xarray shows the name of an array, so a replacement takes the one it has freed.
            freed = {c.array for c in header.columns} - {c.array for c in editor.header.columns}
            moving = {c: own for c, own in contents.items() if safe_name(c.name, set()) in freed}
            editor.switch(editor.header.columns, moving)
        except BaseException:
            with suppress(BigexError, OSError):
                confirm()
                _settle(folder, read_header(folder)[1])
            raise


class _Editor:
    def __init__(self, folder: Location, header: Header, confirm: Callable[[], None]) -> None:
        self.folder, self.header, self.confirm = folder, header, confirm

    def switch(self, kept: list[Column], contents: Contents) -> None:
        """Give the store the columns ``kept``, and ``contents`` in place of any of their names."""
        taken = {name.lower() for name in self.folder.names()}
        placed = {
            replace(column, array=safe_name(column.name, taken)): content
            for column, content in contents.items()
        }
        by_name = {column.name: column for column in [*kept, *placed]}
        in_order = sorted(by_name.values(), key=lambda column: self.header.dims.index(column.axis))
        header = replace(self.header, columns=in_order)
        if header == self.header:
            return
        passing = set(header.columns) ^ set(self.header.columns)
        self.confirm()
        _put(self.folder, JOURNAL, _json(sorted(column.array for column in passing)))
        documents = header.documents()
        for column, content in placed.items():
            _put(self.folder, column.key, content)
            _put(self.folder, f"{column.array}/{METADATA}", _json(documents[column.array]))
        self.confirm()
        _put(self.folder, METADATA, _json(header.root_document()))
        self.header = header
        _settle(self.folder, header)


def _without(header: Header, drop: Collection[str]) -> list[Column]:
    known = [column.name for column in header.columns if not column.is_ids]
    for name in drop:
        if name not in known:
            raise BigexError(f"There is no annotation {name!r} to drop. {suggest(name, known)}")
    return [column for column in header.columns if column.name not in drop]


def _tables(folder: Location, header: Header, columns: list[Column]) -> Tables:
    tables = {}
    for axis in header.dims:
        along = [column for column in columns if column.axis == axis]
        own = {column.name: read_column(folder, column, header.is_compressed) for column in along}
        tables[axis] = pd.DataFrame(own, pd.Index(own.pop(axis), dtype=object))
    return tables


def _encoded(changes: Tables, kept: list[Column], is_compressed: bool) -> Contents:
    axes, contents = {column.name: column.axis for column in kept}, {}
    for heading, axis, values in coordinates(changes):
        name = heading
        if name != axis:
            while axes.setdefault(name, axis) != axis:
                name = f"{axis}_{name}"
            if name != heading:
                say(f"The {axis} annotation {heading!r} is kept as {name!r}: its name is taken.")
            column, content = sealed_column(name, axis, name, values, is_compressed)
            contents[column] = content
    return contents


def _settle(folder: Location, header: Header) -> None:
    """Bring every other file into line with the header. Safe to repeat after any interruption."""
    if arrays := journalled(folder):
        _put(folder, f"{VARIABLE}/{METADATA}", _json(header.documents()[VARIABLE]))
        for array in set(arrays) - {column.array for column in header.columns}:
            (folder / array / METADATA).remove()
            is_ours = not foreign((folder / array).tree(), ["c/0"])
            (folder / (array if is_ours else f"{array}/c/0")).remove()
    (folder / UNFINISHED).remove()
    (folder / JOURNAL).remove()


def _put(folder: Location, key: str, content: bytes | memoryview) -> None:
    """Write a file that is whole or as it was at every moment, even if the power fails."""
    if not folder.is_local:
        (folder / key).write_bytes(content)
        return
    new, target = Path(folder.path, UNFINISHED), Path(folder.path, key)
    (folder / UNFINISHED).write_bytes(content)
    with suppress(FileNotFoundError, PermissionError):
        new.chmod((target if target.exists() else Path(folder.path, METADATA)).stat().st_mode)
    sync([new])
    target.parent.mkdir(parents=True, exist_ok=True)
    new.replace(target)
    sync(target.parents[: key.count("/") + 1])


def _json(document: object) -> bytes:
    return json.dumps(document, indent=1).encode()
