"""Write a store from any source."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any
from uuid import uuid4

from bigex import __version__
from bigex.errors import BigexError
from bigex.store import checksums
from bigex.store.atomic import check_folder, replacing_folder
from bigex.store.chunks import recorded_scale
from bigex.store.labels import write_labels
from bigex.store.location import Location, Where, locate, redact
from bigex.store.schema import CHECKSUMS, CHUNKS, METADATA, STORE, Header, calls_counts
from bigex.store.slabs import Written
from bigex.store.source import Source
from bigex.store.streaming import check_length, write_stream


def write_source(source: Source, dest: Where, *, overwrite: bool) -> Header:
    """Write a store, which appears at ``dest`` only when it is complete.

    ``dest`` is checked before the first block is read. After any error it is as it was.
    """
    with replacing_folder(dest, STORE, overwrite=overwrite) as folder:
        check_length(source.n_columns, "sample" if source.rows_are == "gene" else "gene")
        (folder / CHECKSUMS).write_bytes(b"")  # shows workers that they see this folder
        (folder / CHUNKS).make_folder()
        if isinstance(source.blocks, Iterator):
            written = write_stream(source, source.blocks, folder)
        else:
            from bigex.store.parallel import write_array

            written = write_array(source.blocks, source.rows_are, folder)
        return _describe(source, written, folder)


def check_destination(dest: Where, *, overwrite: bool) -> None:
    """Raise now if ``write_source`` would refuse ``dest`` later."""
    check_folder(locate(dest), STORE, overwrite=overwrite)


def _describe(source: Source, written: Written, folder: Location) -> Header:
    tables = dict(zip(source.dims, source.labels(), strict=True))
    for (axis, table), length in zip(tables.items(), written.shape, strict=True):
        if len(table) != length:
            raise BigexError(f"The matrix has {length:,} {axis}s but {len(table):,} {axis} ids.")
    listed = memoryview(bytearray(written.grid.expected.astype("<u4")) + bytes(checksums.SIZE))
    stated = "counts" if calls_counts(source.origin) else recorded_scale(source.blocks)
    header = Header(
        id=uuid4().hex,
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        created_by=f"bigex {__version__}",
        origin=_redacted(source.origin) | {"scale": stated or written.grid.scale},
        dims=source.dims,
        shape=written.shape,
        chunks=written.grid.chunks,
        dtype=written.grid.dtype,
        checksum=checksums.seal(listed),
        columns=write_labels(folder, tables, written.grid.encoding != "raw"),
        encoding=written.grid.encoding,
        size=None if written.grid.encoding == "raw" else written.size,
    )
    (folder / CHECKSUMS).write_bytes(listed)
    for array, document in header.documents().items():
        (folder / array / METADATA).write_bytes(json.dumps(document, indent=1).encode())
    (folder / METADATA).write_bytes(json.dumps(header.root_document(), indent=1).encode())
    return header


def _redacted(facts: Any) -> Any:
    if isinstance(facts, dict):
        return {name: _redacted(fact) for name, fact in facts.items()}
    if isinstance(facts, list | tuple):
        return [_redacted(fact) for fact in facts]
    return facts if isinstance(facts, int | float | None) else redact(facts)
