"""Some columns of a text table, from its first row to its last, as a long table is read."""

from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bigex.formats import limits
from bigex.formats.request import Request
from bigex.formats.text.layout import Layout
from bigex.formats.text.state import ParseState, parse_file
from bigex.kernels.cells import IGNORED, LABEL, NUMBER
from bigex.store.location import Location


def scan(
    file: Location, layout: Layout, request: Request, labels: Sequence[int], values: Sequence[int]
) -> Generator[tuple[bytes, NDArray[Any]], None, None]:
    kinds = np.full(len(layout.headings), IGNORED, np.uint8)
    kinds[list(labels)], kinds[list(values)] = LABEL, NUMBER
    # Without values this is only a look at the table, which leaves faults for its reader to report.
    optional = 0 if values else len(kinds) - 1
    grammar = replace(
        layout.grammar, kinds=kinds, aside=frozenset(), dtype=request.dtype, n_optional=optional
    )
    state = ParseState(file, replace(layout, grammar=grammar), most_lines=limits.LONG_LINES)
    with closing(parse_file(file, layout.start, grammar)) as pieces:
        for piece in pieces:
            if piece.fault and not values:
                return
            state.check(piece)
            yield piece.labels, piece.values
