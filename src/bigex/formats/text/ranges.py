"""Uncompressed text in byte ranges, which workers parse independently."""

from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

import dask.array as da
import numpy as np
from numpy.typing import NDArray

from bigex.engine.streams import rows_per_job
from bigex.formats.on_workers import spread
from bigex.formats.streams import open_stream
from bigex.formats.text.body import Grammar, Parsed, finish_row, parse, pieces
from bigex.store.location import Location


def parse_on_workers(
    file: Location, start: int, size: int, grammar: Grammar, row_bytes: float, kept: slice
) -> tuple[da.Array, list[Parsed]]:
    """The values, and each piece with only the ``kept`` columns of its own."""
    # Text is read a piece at a time, so it counts for half.
    weight = max(grammar.n_values * np.dtype(grammar.dtype).itemsize, row_bytes / 2)
    step = int(rows_per_job(size / row_bytes, weight) * row_bytes) + 1
    cuts = [*range(start, size, step), size]
    jobs = [partial(_parse_range, file, grammar, kept, start, *ends) for ends in pairwise(cuts)]
    values, infos = spread(jobs, grammar.n_values, grammar.dtype)
    return values, [piece for info in infos for piece in info]


def _parse_range(
    file: Location, grammar: Grammar, kept: slice, first: int, start: int, stop: int
) -> tuple[NDArray[Any], list[Parsed]]:
    """Both ends move on to the end of a row, and so to the same place as for the neighbours."""
    start, stop = (at if at == first else _row_end(file, grammar, at) for at in (start, stop))
    with open_stream(file, start) as stream:
        found = [parse(parts, grammar) for parts in pieces(stream, grammar, max(stop - start, 0))]
    empty = np.empty((0, grammar.n_values), grammar.dtype)
    values = np.concatenate([empty, *(piece.values for piece in found)])
    return values, [replace(piece, values=piece.values[:, kept].copy()) for piece in found]


def _row_end(file: Location, grammar: Grammar, at: int) -> int:
    with open_stream(file, at) as stream:
        return at + sum(map(len, finish_row(stream, grammar)))
