"""Merge or drop the genes and samples whose ids are repeated.

The ids of the rows are known only at the end, so the values wait in scratch until then.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bigex.engine.scratch import Spilled, rows_of
from bigex.formats.indexed import Indexed, narrowed
from bigex.store.source import Source, dense_blocks

_BLOCK_BYTES = 2**22
_DONE = {"sum": "Summed", "mean": "Averaged", "first": "Kept the first of", "drop": "Dropped all"}


class _Groups:
    """The positions that make each merged row, in the order of their first."""

    def __init__(self, table: pd.DataFrame, how: str) -> None:
        ids = table.index.to_numpy(object)
        codes = pd.factorize(np.where(ids == "", np.arange(len(ids)), ids))[0]
        sizes = np.bincount(codes)
        self.n_repeated = int(np.count_nonzero(sizes > 1))
        members = np.argsort(codes, kind="stable")
        firsts = members[np.cumsum(sizes) - sizes]
        if how in ("first", "drop"):
            members = firsts = firsts[(sizes == 1) | (how == "first")]
            sizes = np.ones(len(firsts), int)
        self.members, self.sizes, self.starts = members, sizes, np.cumsum(sizes) - sizes
        self.table = table.iloc[firsts]
        if len(members) > len(firsts):  # an annotation survives where a group agrees on it
            agreed = table.groupby(codes).nunique(dropna=False).to_numpy() == 1
            self.table = self.table.where(agreed)


def merged(source: Source, how: str, dtype: str, notes: list[str]) -> Source:
    """Missing values are skipped in a sum or a mean, unless they are all that there is."""
    blocks = source.blocks
    if isinstance(source, Indexed):
        everything = (np.arange(len(table)) for table in source.labels())
        _, blocks = source.matrix(*everything, as_stream=True)
    elif not isinstance(blocks, Iterator):
        from bigex.engine.bands import iter_bands

        blocks = iter_bands(blocks)
    spilled = [Spilled(block) for block in dense_blocks(blocks) if len(block)]
    tables = list(source.labels())
    by_sample, by_gene = (_Groups(table, how) for table in tables)
    rows, columns = (by_gene, by_sample) if source.rows_are == "gene" else (by_sample, by_gene)
    for axis, groups in (("sample", by_sample), ("gene", by_gene)):
        if groups.n_repeated:
            notes.append(f"{_DONE[how]} the repeats of {groups.n_repeated:,} {axis} ids.")
    starts = np.cumsum([0, *(len(block()) for block in spilled)])

    def stream() -> Iterator[NDArray[Any]]:
        step = max(_BLOCK_BYTES // (8 * source.n_columns), 1)
        owners = np.repeat(np.arange(len(rows.sizes)), rows.sizes)
        carried: NDArray[np.float64] | float = 0.0
        for start in range(0, len(owners), step):
            own = owners[start : start + step + 1]
            values = rows_of(rows.members[start : start + step], starts, spilled.__getitem__)
            values = values[:, columns.members].astype(float)
            present = ~np.isnan(values)
            totals = np.stack([np.where(present, values, 0), present])
            totals = np.add.reduceat(totals, columns.starts, axis=2)
            firsts = np.flatnonzero(np.diff(own[:step], prepend=-1))
            totals = np.add.reduceat(totals, firsts, axis=1)
            totals[:, 0] += carried
            goes_on = len(own) > step and own[-1] == own[-2]
            carried = totals[:, -1] if goes_on else 0.0
            sums, counts = totals[:, : len(firsts) - goes_on]
            divisors = np.where(counts == 0, np.nan, counts if how == "mean" else 1)
            yield narrowed(sums / divisors, dtype)

    return Source(
        source.rows_are,
        len(columns.sizes),
        stream(),
        lambda: (by_sample.table, by_gene.table),
        len(rows.sizes),
        source.origin,
        source.dims,
        notes,
        by_sample.table,
    )
