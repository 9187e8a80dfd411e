"""A file of one sample, as HTSeq, STAR, the GDC, salmon, RSEM and kallisto write."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bigex.errors import BigexError, name_some
from bigex.formats.columns.model import require_column
from bigex.formats.columns.rules import FILE_OF_ONE_SAMPLE
from bigex.formats.request import Request, option
from bigex.formats.streams import open_stream
from bigex.formats.text.body import parse, pieces
from bigex.formats.text.dialects import find_layout
from bigex.formats.text.layout import Head, Layout
from bigex.formats.text.state import ParseState
from bigex.kernels.cells import IGNORED, NUMBER
from bigex.store.location import Location

#: These differ from sample to sample, so they describe no gene.
_OF_THE_SAMPLE = re.compile(r"eff(ective)?_?length", re.IGNORECASE)


@dataclass
class Reading:
    """``summaries`` has the cell of each row that is no gene, such as ``__no_feature``."""

    values: NDArray[Any]
    column: str
    summaries: dict[str, str]


@dataclass
class Sample(Reading):
    layout: Layout
    state: ParseState


def is_whole(values: NDArray[Any]) -> bool:
    return not (np.floor(values) < values).any()


def holds_one_sample(layout: Layout, request: Request) -> bool:
    if layout.columns is None:
        return bool(request.value_column)
    has_genes = layout.grammar.id_column is not None and request.samples_in != "rows"
    return layout.columns.is_one_sample and has_genes


def read_sample(file: Location, request: Request) -> Sample:
    layout = sample_layout(file, request)
    state, grammar = ParseState(file, layout), layout.grammar
    with open_stream(file, layout.start) as stream:
        parsed = (parse(parts, grammar) for parts in pieces(stream, grammar))
        values = np.concatenate(list(state.count(parsed, request)))
    summaries = {name: cells[0] for name, cells in state.summaries}
    return Sample(values[:, 0], value_heading(layout), summaries, layout, state)


def value_heading(layout: Layout) -> str:
    return str(layout.headings[layout.grammar.columns(NUMBER)[0]])


def sample_layout(file: Location, request: Request) -> Layout:
    """A layout whose one column of numbers is the sample's."""
    layout = find_layout(Head(file, plenty=30), request, rules=FILE_OF_ONE_SAMPLE)
    if layout.grammar.id_column is request.id_column is None and len(layout.grammar.kinds) == 2:
        # Entrez ids are numbers, but unlike counts they do not repeat, and have no other heading.
        keyed = sample_layout(file, replace(request, id_column="1"))
        ids = keyed.columns.row_ids if keyed.columns else []
        if len(set(ids)) == len(ids) > 1 and all(map(str.isdigit, ids)) and not keyed.headings[0]:
            return keyed
    if layout.grammar.id_column is None:
        raise BigexError(f"{file} has no gene ids to merge by. Pass {option('id_column', 'NAME')}.")
    column = _value_column(file, layout, request)
    kinds = np.where(layout.grammar.kinds == NUMBER, IGNORED, layout.grammar.kinds).astype(np.uint8)
    kinds[[bool(_OF_THE_SAMPLE.fullmatch(heading)) for heading in layout.headings]] = IGNORED
    kinds[list(layout.columns.statistics) if layout.columns else []] = IGNORED
    kinds[column] = NUMBER
    layout.grammar = replace(layout.grammar, kinds=kinds, dtype=request.dtype)
    return layout


def _value_column(file: Location, layout: Layout, request: Request) -> int:
    if request.value_column and layout.columns is None:
        column = require_column(file, layout.headings, request.value_column)
        if column == layout.grammar.id_column:
            raise BigexError(f"{file}: the column {request.value_column!r} holds the gene ids.")
        return column
    columns: list[int] = layout.grammar.columns(NUMBER).tolist()
    if len(columns) == 1:
        return columns[0]
    names = [layout.headings[column] or str(column + 1) for column in columns]
    raise BigexError(
        f"{file} has several columns of numbers, {name_some(names, 6)}, where each of many files "
        f"should give one sample. Choose one, as with {option('value_column', names[0])}."
    )
