"""The text of a Matrix Market file: its header, and its entries a piece at a time."""

import codecs
import re
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from bigex.engine.streams import streamed
from bigex.errors import BigexError
from bigex.formats import limits
from bigex.formats.request import Request, option
from bigex.formats.sparse import Entries, joined
from bigex.formats.streams import Stream, open_stream
from bigex.formats.text.numbers import Notation
from bigex.formats.text.rows import count_lines
from bigex.kernels.decimals import PADDING
from bigex.kernels.entries import parse_entries
from bigex.progress import track
from bigex.store.location import Location
from bigex.store.streaming import LONGEST_AXIS

PIECE_BYTES = 2**21
#: A piece's text, twice, and room for an entry for every two bytes of it.
_PIECE_ROOM = 6 * PIECE_BYTES
_BANNER = re.compile(rb"\s*%%?\s*MatrixMarket", re.IGNORECASE)
_KIND = re.compile(
    r"matrix (coordinate|array) (integer|unsigned-integer|real|double|pattern)"
    r"(?: (general|symmetric|skew-symmetric))?"
)
_LINE = re.compile(rb"([^\r\n]*)(\r\n?|\n|\Z)")
_LONGEST_SHOWN = 60


@dataclass(frozen=True)
class Header:
    """``mirror`` is what an entry is multiplied by across the diagonal, or 0 if it has no image.

    ``start`` and ``line`` are where the entries begin.
    """

    shape: tuple[int, int]
    n_entries: int
    has_positions: bool
    has_values: bool
    mirror: int
    start: int
    line: int


class _Parsed(NamedTuple):
    """``fault`` is about the line after the ``lines`` that were read."""

    entries: Entries
    lines: int
    fault: str = ""


def is_matrix_market(file: Location) -> bool:
    with open_stream(file) as stream:
        return bool(_BANNER.match(stream.read(100).removeprefix(codecs.BOM_UTF8)))


def read_header(file: Location) -> Header:
    with open_stream(file) as stream:
        lines = _lines(stream)
        *_, banner = next(line for line in lines if line[2].strip())
        said = " ".join(_BANNER.sub(b"", banner, 1).decode(errors="replace").lower().split())
        if not (kind := _KIND.fullmatch(said)) or kind.group(1, 2) == ("array", "pattern"):
            raise BigexError(
                f"{file} holds a Matrix Market {said[:_LONGEST_SHOWN]!r}, where expression is a "
                "'matrix coordinate' or 'matrix array' of integer or real numbers."
            )
        sizes = (line for line in lines if line[2].strip()[:1] not in b"%")
        number, start, text = next(sizes, (0, 0, b""))
    has_positions = kind[1] == "coordinate"
    numbers = [_whole(word) for word in text.split()]
    if len(numbers) != 2 + has_positions or min(numbers) < 0:
        expected = "rows, columns and entries" if has_positions else "rows and columns"
        found = f"line {number:,} has {_shown(text)}" if text else "the file ends"
        raise BigexError(f"{file} should give its numbers of {expected}, but {found}.")
    height, width, *declared = numbers
    limits.check(file, max(height, width), LONGEST_AXIS, "rows or columns")
    mirror = {"symmetric": 1, "skew-symmetric": -1}.get(kind[3], 0)
    if mirror and height != width:
        raise BigexError(f"{file} is {kind[3]}, but not square: {height:,} × {width:,}.")
    cells = height * (height + mirror) // 2 if mirror else height * width
    count, has_values = declared[0] if declared else cells, kind[2] != "pattern"
    return Header((height, width), count, has_positions, has_values, mirror, start, number + 1)


def read_entries(
    file: Location, header: Header, request: Request
) -> Generator[Entries, None, None]:
    """Every entry, with its image if it has one. At the end, their number is checked."""
    line, count = header.line, 0
    with open_stream(file, header.start) as stream, track() as report:
        work = partial(_parse, header=header, dtype=request.dtype)
        with closing(streamed(work, _pieces(stream), _PIECE_ROOM, 0)) as pieces:
            for entries, lines, fault in pieces:
                line, first, count = line + lines, count, count + len(entries.values)
                if fault:
                    raise BigexError(f"{file}, line {line:,}: {fault}")
                if not header.has_positions:
                    if count > header.n_entries:
                        continue
                    entries = _placed(entries, first, header)
                yield _mirrored(entries, header.mirror) if header.mirror else entries
                report(stream.fraction_read)
    if count != header.n_entries and not (request.ignore_declared_size and header.has_positions):
        fault = "cut short" if count < header.n_entries else "damaged"
        raise BigexError(
            f"{file} declares {header.n_entries:,} entries but has {count:,}. It may be {fault}; "
            "download it again."
            + f" If it was edited, pass {option('ignore_declared_size')}."
            * header.has_positions
        )


def _pieces(stream: Stream) -> Iterator[bytes]:
    """Whole lines. A carriage return that is read last may have its line feed to come."""
    rest = b""
    while fresh := stream.read(PIECE_BYTES):
        end = (fresh.rfind(b"\n") + 1) or (fresh.rfind(b"\r", 0, -1) + 1)
        if end:
            yield b"".join([rest, memoryview(fresh)[:end], PADDING])
        rest = fresh[end:] if end else rest + fresh
        limits.check(stream.file, len(rest), limits.LINE_BYTES, "bytes in one line")
    yield rest + PADDING


def _lines(stream: Stream) -> Iterator[tuple[int, int, bytes]]:
    """Each line's number, the byte at which the next starts, and its text."""
    number = offset = 0
    for piece in _pieces(stream):
        for line in _LINE.finditer(piece, 0, len(piece) - len(PADDING)):
            if line[0]:
                number, offset = number + 1, offset + len(line[0])
                limits.check(stream.file, number, limits.PREAMBLE_LINES, "lines above its numbers")
                yield number, offset, line[1].removeprefix(codecs.BOM_UTF8)


def _parse(text: bytes, header: Header, dtype: str) -> _Parsed:
    most, end = len(text) // (4 if header.has_positions else 2), len(text) - len(PADDING)
    entries = Entries(np.empty(most, np.int32), np.empty(most, np.int32), np.empty(most, dtype))
    content, at, count = np.frombuffer(text, np.uint8), 0, 0
    form = header.shape, header.has_positions, header.has_values
    while at < end:
        stop, n_read = parse_entries(content[at:], *form, *entries.where(slice(count, None)))
        at, count = at + stop, count + n_read
        if at < end:
            line = _LINE.match(text, at)
            assert line
            if not line[1].lstrip().startswith(b"%"):
                if isinstance(entry := _entry(line[1], header, dtype), str):
                    return _Parsed(entries.where(slice(0)), count_lines(text, at), entry)
                entries.rows[count], entries.columns[count], entries.values[count] = entry
                count += 1
            at = line.end()
    is_plain = b"\r" not in text
    lines = (
        int(np.count_nonzero(content[:end] == ord("\n"))) if is_plain else count_lines(text, end)
    )
    return _Parsed(entries.where(slice(count)), lines)


def _entry(line: bytes, header: Header, dtype: str) -> tuple[int, int, float] | str:
    """The entry of a line that the kernel left, or what is wrong with it."""
    words, places, value = line.split(), [1, 1], 1.0
    expected = ["a row", "a column"] * header.has_positions + ["a value"] * header.has_values
    if len(words) != len(expected):
        return (
            f"expected {', '.join(expected)}, but found {_shown(line)}. If the file was cut short, "
            "download it again."
        )
    if header.has_positions:
        places = [_whole(word) for word in words[:2]]
    for word, place, length, axis in zip(
        words, places, header.shape, ("row", "column"), strict=False
    ):
        if not 1 <= place <= length:
            advice = "Matrix Market counts from 1." if place == 0 else "Check the line of sizes."
            return f"the {axis} {_shown(word)} is not one of the file's {length:,}. {advice}"
    if header.has_values:
        if (number := Notation().value(words[-1].decode(errors="replace"), dtype)) is None:
            return f"cannot read {_shown(words[-1])} as a number. Correct it, or write NaN."
        value = number
    return places[0] - 1, places[1] - 1, value


def _whole(word: bytes) -> int:
    """A whole number, which R may write as 1e+05. Or else -1."""
    with suppress(ValueError):
        if (number := float(word)).is_integer():
            return int(number)
    return -1


def _placed(entries: Entries, first: int, header: Header) -> Entries:
    """An array lists its columns in turn, each from the diagonal down if it has an image."""
    (height, width), numbers = header.shape, first + np.arange(len(entries.values))
    if header.mirror:
        tops = np.arange(width) + (header.mirror < 0)
        starts = np.cumsum(height - tops) - (height - tops)
        columns = starts.searchsorted(numbers, "right") - 1
        rows = numbers - starts[columns] + tops[columns]
    else:
        columns, rows = np.divmod(numbers, height)
    placed = Entries(rows.astype(np.int32), columns.astype(np.int32), entries.values)
    return placed.where(entries.values != 0)


def _mirrored(entries: Entries, sign: int) -> Entries:
    rows, columns, values = entries.where(entries.rows != entries.columns)
    return joined([entries, Entries(columns, rows, sign * values)])


def _shown(text: bytes) -> str:
    return repr(text.strip()[:_LONGEST_SHOWN].decode(errors="replace"))
