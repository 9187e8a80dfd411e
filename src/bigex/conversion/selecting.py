"""``where``: keep only some samples and genes while converting, and read no more than needed."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bigex.conditions import UnknownColumn, kept_notes, meeting
from bigex.formats.indexed import Indexed
from bigex.formats.request import Kept, Request, StartOver
from bigex.store.labels import coordinates
from bigex.store.source import Source


def selected(
    source: Source, request: Request, named: Callable[[pd.DataFrame], pd.DataFrame]
) -> Source:
    """The part of a source that meets the conditions. Its labels must be settled ones.

    ``named`` settles the samples that are known before the values. Where those do not answer the
    conditions, a stream is read to its end for the labels, and then once more.
    """
    is_stream = isinstance(source.blocks, Iterator) and not isinstance(source, Indexed)
    if is_stream and request.kept:
        return _part(source, request.kept, _sifted(source, request.kept))
    if is_stream:
        with suppress(UnknownColumn):
            if source.samples is not None:
                samples = {source.dims[0]: named(source.samples)}
                raise StartOver({"kept": Kept(*_masks(samples, request.where))})
        for _ in source.blocks:
            pass
    tables = source.labels()
    unread = source.unread if isinstance(source, Indexed) else ()
    of_samples, of_genes = _masks(
        dict(zip(source.dims, tables, strict=True)), request.where, unread
    )
    of_genes = of_genes | request.is_for_a_command
    kept, source = Kept(of_samples, of_genes), replace(source, labels=lambda: tables)
    if is_stream:
        raise StartOver({"kept": kept})
    samples_at, genes_at = np.flatnonzero(of_samples), np.flatnonzero(of_genes)
    if isinstance(source, Indexed):
        source.notes += kept_notes(dict(zip(source.dims, (of_samples, of_genes), strict=True)))
        return source.part(samples_at, genes_at)

    from bigex.engine.bands import take_rows
    from bigex.store.stacking import arranged

    rows, columns = (samples_at, genes_at)[:: 1 if source.rows_are == "sample" else -1]
    whole: Any = source.blocks
    return _part(source, kept, arranged(take_rows(whole, rows), columns))


def _masks(
    tables: dict[str, pd.DataFrame], where: Sequence[str], unread: Sequence[str] = ()
) -> Any:
    """The conditions see the columns that they name as a store would give them back."""
    shown: dict[str, pd.DataFrame] = {}
    names = [*tables]
    for dim, table in tables.items():
        own = [f"{dim}_{name}" if name in names else str(name) for name in table.columns]
        names += own
        is_named = [any(name in condition for condition in where) for name in own]
        named = table.set_axis(own, axis="columns").loc[:, is_named]
        columns = {name: values for name, _, values in coordinates({dim: named})}
        plain = pd.DataFrame(columns, pd.Index(columns.pop(dim), dtype=object))
        shown[dim] = plain.mask(plain == "")
    return meeting(shown, where, others=[*names, *unread]).values()


def _sifted(source: Source, kept: Kept) -> Iterator[Any]:
    rows, columns = _by_row(source, kept)
    blocks: Any = source.blocks
    start = 0
    with closing(blocks):
        for block in blocks:
            stop = start + block.shape[0]
            block = block if rows is None else block[np.flatnonzero(rows[start:stop])]
            if block.shape[0]:
                yield block if columns is None else block[:, np.flatnonzero(columns)]
            start = stop


def _part(source: Source, kept: Kept, blocks: Any) -> Source:
    masks = dict(zip(source.dims, (kept.samples, kept.genes), strict=True))

    def labels() -> tuple[pd.DataFrame, pd.DataFrame]:
        samples, genes = source.labels()
        source.notes += kept_notes({dim: mask for dim, mask in masks.items() if mask is not None})
        return samples[kept.samples], genes if kept.genes is None else genes[kept.genes]

    rows, columns = _by_row(source, kept)
    height = source.n_rows if rows is None else int(rows.sum())
    width = source.n_columns if columns is None else int(columns.sum())
    return replace(source, n_columns=width, blocks=blocks, labels=labels, n_rows=height)


def _by_row(source: Source, kept: Kept) -> tuple[Any, Any]:
    """The masks of the source's rows and of its columns."""
    return (kept.samples, kept.genes) if source.rows_are == "sample" else (kept.genes, kept.samples)
