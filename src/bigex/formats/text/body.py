"""A piece of a table's body, which is some whole lines, to numbers and labels."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bigex.formats import limits
from bigex.formats.columns.traits import is_like_an_id, names_trait
from bigex.formats.streams import Stream
from bigex.formats.text.numbers import WORDS, Notation, is_missing, is_number
from bigex.formats.text.rows import Row, count_lines, first_unreadable, rows
from bigex.kernels.cells import LABEL, NUMBER, parse_rows
from bigex.kernels.decimals import PADDING
from bigex.vocabulary import SUMMARIES, axis_of_heading, is_aside, names_ids

PIECE_BYTES = 2 * 2**20
GEO_END = b"!series_matrix_table_end"

_MOST_LINES_IN_A_CELL = 20
_WORDS = np.array([word.encode() for word in WORDS], "S20").view(np.uint8).reshape(len(WORDS), -1)
_MEANINGS = np.array(list(WORDS.values()))


@dataclass(frozen=True)
class Grammar:
    """All that parsing a row needs. ``kernels.cells.parse_rows`` explains most of it.

    ``aside`` are the ids of rows that hold no values, such as totals. A row of words is set
    aside too, if there are ``some_ids`` and its own is unlike them, unless it repeats the header,
    in which the ids are headed ``corner``.
    """

    separator: str
    notation: Notation
    kinds: NDArray[np.uint8]
    id_column: int | None
    padded: bool = False
    aside: frozenset[str] = SUMMARIES
    dtype: str = "float32"
    n_optional: int = 0
    some_ids: tuple[str, ...] = ()
    corner: str = ""

    @property
    def n_required(self) -> int:
        return len(self.kinds) - self.n_optional

    def columns(self, kind: int) -> NDArray[np.intp]:
        return np.flatnonzero(self.kinds == kind)

    @property
    def n_values(self) -> int:
        return int(np.count_nonzero(self.kinds == NUMBER))


@dataclass
class Fault:
    """A row that cannot be read, ``line`` lines into its piece.

    Without a ``row``, the text is not UTF-8. ``column`` is a cell that holds no number, or None if
    the row has the wrong width.
    """

    line: int
    row: Row | None = None
    column: int | None = None


@dataclass
class Parsed:
    """``labels`` has each row's text cells, each ending in NUL. ``summaries`` are not genes."""

    values: NDArray[Any]
    labels: bytes = b""
    lines: int = 0
    n_set_aside: int = 0
    infinite: int = 0
    ended: bool = False
    summaries: list[tuple[str, list[str]]] = field(default_factory=list)
    fault: Fault | None = None


def pieces(stream: Stream, grammar: Grammar, size: int | None = None) -> Iterator[list[bytes]]:
    """Cut a stream, or its next ``size`` bytes, into pieces. Each is for its parser to join."""
    while parts := [stream.read(PIECE_BYTES if size is None else min(size, PIECE_BYTES))]:
        if not parts[0]:
            return
        parts += finish_row(stream, grammar, size if size is None else size - len(parts[0]))
        yield parts
        if size is not None:
            size -= sum(map(len, parts))


def finish_row(stream: Stream, grammar: Grammar, size: int | None = None) -> list[bytes]:
    """Read on, for at most ``size`` bytes, to the end of a line that surely ends a row."""
    lines: list[bytes] = []
    while len(lines) < _MOST_LINES_IN_A_CELL and sum(map(len, lines)) <= limits.LINE_BYTES:
        left = limits.LINE_BYTES + 1 if size is None else size - sum(map(len, lines))
        lines.append(line := stream.readline(min(left, limits.LINE_BYTES + 1)))
        limits.check(stream.file, len(line), limits.LINE_BYTES, "bytes in one line")
        if not line or (len(lines) > 1 and _ends_row(line, grammar)):
            break
    return lines


def _ends_row(line: bytes, grammar: Grammar) -> bool:
    """Whether a whole line cannot stop inside a quoted cell."""
    separator = grammar.separator.encode()
    if b'"' not in line:
        return line.count(separator) >= grammar.n_required - 1
    before, quote, _ = line.replace(b'""', b"").rpartition(b'"')
    return not (quote and (separator + before).endswith((separator, separator + b" ")))


def parse(parts: list[bytes], grammar: Grammar) -> Parsed:
    text = b"".join([*parts, PADDING])
    end, width = len(text) - len(PADDING), grammar.n_values
    most = len(text) // grammar.n_required + 2
    values, starts = np.empty((most, width), grammar.dtype), np.empty(most, np.int64)
    doubtful = np.empty(most, np.bool_)
    n_left_out = grammar.n_optional and grammar.n_optional * count_lines(text, len(text))
    labels = np.empty(len(text) + n_left_out, np.uint8)
    marks = ord(grammar.separator), ord(grammar.notation.decimal)
    settings = marks, grammar.kinds, grammar.n_required, grammar.padded, _WORDS, _MEANINGS

    parsed = Parsed(values)
    at = height = used = 0
    while at < end and not parsed.fault and parsed.n_set_aside <= limits.ROWS_SET_ASIDE:
        outputs = values[height:], labels[used:], starts[height:], doubtful[height:]
        stop, n_rows, n_blank, n_bytes = parse_rows(
            np.frombuffer(text, np.uint8, offset=at), *settings, *outputs
        )
        starts[height : height + n_rows] += at
        at, height, used = at + stop, height + n_rows, used + n_bytes
        parsed.lines += n_rows + n_blank
        if at < end:
            row = next(rows(text, grammar.separator, at, width))
            if not row.is_comment:
                parsed.fault = Fault(count_lines(text, at), row)
            parsed.ended |= row.content.startswith(GEO_END)
            at, parsed.lines = row.stop, parsed.lines + 1
            parsed.n_set_aside += 1

    parsed.values, parsed.labels = values[:height], labels[:used].tobytes()
    parsed.lines += parsed.labels.count(b"\n")
    n_labels = height * len(grammar.columns(LABEL))
    if parsed.fault or parsed.labels.count(b"\0") != n_labels or not _is_utf8(parsed.labels):
        unreadable = first_unreadable(text[: at + 1])
        if unreadable is not None:
            parsed.fault = Fault(count_lines(text, unreadable))
            return parsed
    aside = _set_aside(parsed, text, starts, grammar)
    doubtful[aside] = False
    for index in np.flatnonzero(doubtful[:height]):
        fault = _settle(values[index], text, starts[index], grammar)
        if fault and fault.row and (labels_row := _as_labels(fault.row, grammar)):
            parsed.summaries.append(labels_row)
            parsed.n_set_aside += 1
            aside.append(int(index))
        elif fault:
            parsed.fault = fault
            break
    if aside:
        _drop(parsed, sorted(aside))
    parsed.infinite = int(np.count_nonzero(np.isinf(parsed.values)))
    return parsed


def _is_utf8(text: bytes) -> bool:
    return text.isascii() or first_unreadable(text.replace(b"\0", b" ")) is None


def _settle(values: NDArray[Any], text: bytes, start: int, grammar: Grammar) -> Fault | None:
    """Fill in the cells of one row that the kernel left in doubt."""
    row = next(rows(text, grammar.separator, int(start), len(values)))
    if first_unreadable(text[row.start : row.stop]) is not None:
        return Fault(count_lines(text, row.start))
    cells, columns = row.cells(), grammar.columns(NUMBER)
    for slot in np.flatnonzero(np.isnan(values)):
        value = grammar.notation.value(cells[columns[slot]], grammar.dtype)
        if value is None:
            return Fault(count_lines(text, row.start), row, int(columns[slot]))
        values[slot] = value
    return None


def _as_labels(row: Row, grammar: Grammar) -> tuple[str, list[str]] | None:
    """The name and cells of a row of different words. One word throughout marks failed values."""
    if not grammar.some_ids or grammar.id_column is None or grammar.id_column >= row.width:
        return None
    cells = row.cells()
    name, labels = cells[grammar.id_column], [cells[at] for at in grammar.columns(NUMBER)]
    words = {label for label in labels if not is_missing(label)}
    is_named = name != grammar.corner and (names_trait(name) or axis_of_heading(name) == "sample")
    if is_named and 2 * sum(map(is_number, words)) < len(words):
        return name, labels
    if len(words) < 2 or any(word[0].isdigit() or is_number(word) for word in words):
        return None
    return None if names_ids(name) or is_like_an_id(name, grammar.some_ids) else (name, labels)


@cache
def _telltale(aside: frozenset[str]) -> NDArray[np.bool_]:
    """By its first two bytes, whether a label may be a comment or one of these names."""
    table = np.zeros((256, 256), np.bool_)
    table[list(b"#!")] = True
    for name in aside:
        table[tuple(name.encode()[:2])] = True
    return table


def _set_aside(parsed: Parsed, text: bytes, starts: NDArray[Any], grammar: Grammar) -> list[int]:
    """Find the rows that are summaries, or comments that a spreadsheet padded to full width."""
    aside: dict[int, None] = {}
    columns = grammar.columns(LABEL)
    labels = np.frombuffer(b"\0" + parsed.labels + b"\0", np.uint8)
    begins = np.flatnonzero(labels == 0)[:-2] + 1
    for cell in np.flatnonzero(
        _telltale(grammar.aside)[labels[begins], labels[begins + 1]]
    ).tolist():
        index, column = cell // len(columns), columns[cell % len(columns)]
        name = parsed.labels[begins[cell] - 1 : parsed.labels.index(0, begins[cell] - 1)].decode()
        is_summary = column == grammar.id_column and is_aside(name, grammar.aside)
        if is_summary or (column == 0 and name[0] in "#!"):
            row = next(rows(text, grammar.separator, int(starts[index]), grammar.n_values))
            if is_summary:
                cells = row.content.decode(errors="replace").split("\0")
                parsed.summaries.append((name, [cells[at] for at in grammar.columns(NUMBER)]))
            if is_summary or row.is_remark():
                parsed.ended |= row.content.startswith(GEO_END)
                aside[index] = None
        if len(aside) > limits.ROWS_SET_ASIDE:
            break
    parsed.n_set_aside += len(aside)
    return list(aside)


def _drop(parsed: Parsed, aside: list[int]) -> None:
    ends = np.flatnonzero(np.frombuffer(parsed.labels, np.uint8) == 0) + 1
    per_row = len(ends) // len(parsed.values)
    edges = np.append(0, ends[per_row - 1 :: per_row])
    kept = zip(edges[[0, *np.add(aside, 1)]], edges[[*aside, -1]], strict=True)
    parsed.labels = b"".join(parsed.labels[start:stop] for start, stop in kept)
    parsed.values = np.delete(parsed.values, aside, axis=0)
