"""Plain tables, whose separator and header have to be found from the first rows."""

from collections import Counter
from collections.abc import Sequence
from itertools import compress, takewhile

from bigex.errors import BigexError, name_some
from bigex.formats.request import Request, option
from bigex.formats.text.body import Grammar
from bigex.formats.text.columns import are_serial_numbers, classify, is_whole
from bigex.formats.text.layout import Head, Layout
from bigex.formats.text.numbers import find_notation, is_missing, is_number
from bigex.formats.text.rows import ENDS, SEPARATORS, Row, examples
from bigex.kernels.cells import NUMBER
from bigex.vocabulary import axis_of_heading, names_ids, shape_of

_FORMATS = {"\t": "TSV", ",": "CSV", ";": "semicolon CSV", " ": "space-separated text"}
_CERTAIN = 3
_STAR = ["gene_id", "unstranded", "stranded_first", "stranded_second"]


def delimited_layout(head: Head, request: Request) -> Layout:
    agreement = {"\t": _agreement(head, "\t")}
    if agreement["\t"] < _CERTAIN:
        agreement = {separator: _agreement(head, separator) for separator in SEPARATORS}
    separator = max(agreement, key=agreement.__getitem__)
    if not agreement[separator]:
        raise BigexError(
            f"{head.name} has no rows of numbers with tabs, commas, semicolons or spaces between "
            "them. Check that it is the expression matrix, and that it is complete."
        )
    header, body, notes = _find_header(head, separator, request)
    if not body:
        raise BigexError(f"{head.name} has a header but no rows. Check that it is complete.")
    cells = [row.outline() for row in body]
    headings = _headings(header, body)
    if header is None and cells[0][0] == "N_unmapped" and len(headings) == len(_STAR):
        headings = list(_STAR)
    elif header is None:
        notes.append(
            f"Found no header. If line {head.line(body[0].start):,} is one, pass --header."
        )

    if header and any(map(is_number, header.ends())) and not names_ids(headings[0]):
        notes.append(
            f"Took line {head.line(header.start):,} as the header. If not, pass --no-header."
        )
    top = header or body[0]
    above = takewhile(lambda row: row.start < top.start, head.rows(separator))
    if titles := [row.ends()[0] for row in above if not row.is_comment]:
        notes.append(f"Passed over {name_some(titles)} above the table.")

    whole = [row for row in cells if len(row) >= len(headings)]
    kinds, id_column = classify(head.name, headings, whole, request, notes)
    numbers = (cell for row in whole for cell in filter(None, compress(row, kinds == NUMBER)))
    notation = find_notation(head.name, numbers, separator, request.decimal)
    padded = len(body) > 2 and 2 * sum(row.width > len(headings) for row in body) > len(body)
    return Layout(
        _FORMATS[separator],
        Grammar(separator, notation, kinds, id_column, padded),
        body[0].start,
        head.line(body[0].start),
        headings,
        first_ids=[] if id_column is None else [row[id_column] for row in whole],
        notes=notes,
    )


def _agreement(head: Head, separator: str) -> float:
    """The share of rows that this separator cuts to a common width, if it leaves numbers."""
    rows = examples(row for row in head.rows(separator) if not row.is_comment)
    split = [row for row in rows if row.width > 1]
    if not any(is_number(cell) for row in reversed(split) for cell in row.ends()):
        return 0
    if separator == "\t" and 2 * len(split) >= len(rows):
        return _CERTAIN
    n_alike = Counter(row.width for row in split).most_common(1)[0][1]
    # Decimal commas cut rows evenly too, but leave the true separator inside cells.
    last = split[-1].ends()
    clean = sum(is_number(cell) or is_missing(cell) for cell in last) / len(last)
    return (n_alike + len(split)) / len(rows) / 2 + clean


def _find_header(
    head: Head, separator: str, request: Request
) -> tuple[Row | None, list[Row], list[str]]:
    """The header, the first rows of numbers, and notes on anything that was passed over."""
    comments = list(takewhile(lambda row: row.is_comment, head.rows(separator)))
    start = comments[-1].stop if comments else None
    rows = examples(row for row in head.rows(separator, start) if not row.is_remark())
    width = Counter(row.width for row in reversed(rows) if row.width > 1).most_common(1)[0][0]
    late = [row.ends() for row in rows if row.width == width][-20:]
    shares = [sum(map(is_number, column)) / len(late) for column in zip(*late, strict=True)]
    numeric = [column for column, share in enumerate(shares) if share > (0 if column else 0.7)]

    def holds_numbers(row: Row) -> bool:
        cells = row.ends()
        found = [cells[i] for i in numeric if i < len(cells) and not is_missing(cells[i])]
        if not found:
            return row.width >= width and any(cells[i] for i in numeric)
        return row.width > 1 and 2 * sum(map(is_number, found)) > len(found)

    # A title may hold a number, such as a year.
    widest = max(row.filled for row in rows)
    full = next(i for i, row in enumerate(rows) if row.filled == widest)
    is_header = not holds_numbers(rows[full]) and axis_of_heading(rows[full].ends()[0])
    if is_header and not any(axis_of_heading(row.ends()[0]) for row in rows[:full]):
        rows = rows[full:]
    n_above = next((i for i, row in enumerate(rows) if holds_numbers(row)), len(rows) - 1)
    above, body = rows[:n_above], rows[n_above:]
    if request.header is False:
        return None, [row for row in above if row.width >= width] + body, []
    if header := _among(above, width, numeric):
        below = [row for row in above if row.start > header.start]
        if len(below) == 1 and _is_units(below[0], numeric):
            return (
                header,
                body,
                [f"Passed over line {head.line(below[0].start):,}, a second header."],
            )
        return header, below + body, []
    if comments and not request.header and (header := _uncommented(comments[-1], body)):
        return header, body, []
    if request.header or _heads_numbers(head, body[0], body[1:]):
        return body[0], body[1:], []
    return None, body, []


def _among(above: list[Row], width: int, numeric: list[int]) -> Row | None:
    """The line of text that is the header. Titles and group names have few or repeated cells."""

    def names_each_column(row: Row) -> bool:
        names = [cell for i, cell in enumerate(row.ends()) if i in wanted]
        return row.width >= width and all(names) and len(set(names)) == len(names)

    wanted = set(numeric)
    plausible = [row for row in above if row.filled > 1 or (row.width == 1 and width == 2)]
    if full := [row for row in plausible if names_each_column(row) and not _is_units(row, numeric)]:
        return full[0]
    return plausible[-1] if plausible else None


def _is_units(row: Row, numeric: list[int]) -> bool:
    """Whether a row says the same, such as ``normalized_count``, of every column."""
    cells = row.ends()
    said = {cells[i] for i in numeric if i < len(cells)}
    return len(numeric) > 1 and len(said) == 1 and names_ids(cells[0])


def _uncommented(comment: Row, body: list[Row]) -> Row | None:
    """The last comment, if it is a header such as BED's or the one that NumPy writes."""
    content = comment.content.lstrip(b"# ")
    bare = comment._replace(content=content)
    if content.startswith(b"\0") and comment.width > body[0].width:
        bare = comment._replace(content=content[1:], width=comment.width - 1)
    fits = bare.filled > 1 and bare.filled in (body[0].width, max(row.filled for row in body))
    return bare if fits and not names_ids(body[0].ends()[0] or "0") else None


def _heads_numbers(head: Head, first: Row, rest: list[Row]) -> bool:
    """Whether a first row of numbers is a header all the same, as Entrez ids or 1, 2, 3 are."""
    corner, *names = cells = first.ends()[: first.filled]
    if names_ids(corner) and not any(corner == row.ends()[0] != "" for row in rest):
        return True
    words = [name for name in names if not is_number(name) and not is_missing(name)]
    numbers = [name for name in names if name not in words]
    if not rest or not all(map(is_whole, numbers)) or len(set(names)) < len(names):
        return False
    if len(rest) > 1 and all(row.filled == first.width + 1 for row in rest):
        return True
    if any(len(name) > 1 and name[0] == "0" for name in numbers):
        return True
    others = [row.ends() for row in rest]
    is_like_ids = not is_number(corner) and shape_of(corner) in {shape_of(row[0]) for row in others}
    if is_like_ids and not corner.isalpha():
        return False
    values = [cell for row in others for cell in row if is_number(cell)]
    fractions = sum(not is_whole(cell) for cell in values) / max(len(values), 1)
    counts_up = are_serial_numbers(names[: ENDS - 1]) and not are_serial_numbers(others[0][1:ENDS])
    if is_number(corner):
        counts_up = counts_up and corner in ("0", "1") and are_serial_numbers(cells[:2])
        if counts_up and len(names) > (1 if fractions else 3):
            return True
        return len(names) > 2 and fractions > 0.5 and is_whole(corner)
    if (len(names) > 2 and fractions > 0.5) or (len(names) > 3 and counts_up):
        return True
    is_spoiled = any(
        len(row) > i and is_number(row[i]) for row in others[:1] for i in map(cells.index, words)
    )
    if not is_spoiled and (len(numbers) <= 1 or "0" in names or (is_like_ids and corner.isupper())):
        return False
    raise BigexError(
        f"{head.where(first.start)}: this row, {corner!r} and whole numbers, may be a header or "
        f"the first row of values. Pass {option('header')} or --no-header."
    )


def _headings(header: Row | None, body: Sequence[Row]) -> list[str]:
    if header is None:
        width = Counter(row.width for row in body).most_common(1)[0][0]
        return [""] * max(row.filled for row in body if row.width == width)
    headings = header.cells()[: header.filled]
    longer = sum(row.filled == len(headings) + 1 for row in body)
    if 2 * longer <= len(body) or any(row.width <= len(headings) for row in body[:1]):
        return headings
    # R leaves out the heading of the row names. Otherwise it is the last column that has none.
    second = [row.content.split(b"\0", 2)[1].decode() for row in body if row.width > 1]
    heads_ids = not headings[0] or axis_of_heading(headings[0])
    if header.width >= body[0].width or (
        heads_ids and not _are_row_numbers(body) and all(map(is_number, second))
    ):
        return headings
    return ["", *headings]


def _are_row_numbers(body: Sequence[Row]) -> bool:
    return all(is_whole(row.content.split(b"\0", 1)[0].decode()) for row in body)
