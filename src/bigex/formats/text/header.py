"""The lines above a plain table's numbers: titles, one or two rows of headings, and labels."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise, takewhile

from bigex.errors import BigexError
from bigex.formats.columns.labels import are_serial_numbers, is_whole
from bigex.formats.columns.traits import is_like_an_id, names_trait
from bigex.formats.request import Request, option
from bigex.formats.text.layout import Head
from bigex.formats.text.numbers import is_missing, is_number
from bigex.formats.text.rows import ENDS, Row, examples
from bigex.vocabulary import axis_described, axis_of_heading, names_ids, shape_of


@dataclass
class Header:
    """
    Attributes
    ----------
    body
        The first rows of numbers.
    row, upper
        The headings, and the row above them if it takes both to tell the columns apart.
    labels
        Further rows that say something of each column, such as its group.
    """

    body: list[Row]
    row: Row | None = None
    upper: Row | None = None
    labels: list[Row] = field(default_factory=list)

    def headings(self) -> tuple[list[str], list[str] | None]:
        """Each column's heading, and what stands above it. A merged cell covers those after it."""
        lower = _headings(self.row, self.body)
        if self.upper is None:
            return lower, None
        upper = self.upper.cells()[: max(len(lower), self.upper.filled)]
        lower += [""] * (len(upper) - len(lower))
        upper += [""] * (len(lower) - len(upper))
        uses = Counter(lower)
        return [low or up for low, up in zip(lower, upper, strict=True)], [
            covering if low and (up or uses[low] > 1) else ""
            for low, up, covering in zip(lower, upper, _spread(upper), strict=True)
        ]


def find_header(head: Head, separator: str, request: Request) -> Header:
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

    # Above a sure header, a title may hold a year, and a row of labels the samples' ages.
    widest, ids = max(row.filled for row in rows), [row.name for row in rows[-3:]]
    sure = next((i for i, row in enumerate(rows[:-1]) if axis_of_heading(row.name)), 0)
    full = [row for row in rows[:sure] if row.filled == widest]
    is_header = rows[sure].filled == widest and not holds_numbers(rows[sure])
    are_labels = all(holds_numbers(row) and not is_like_an_id(row.name, ids) for row in full)
    if is_header and are_labels:
        rows[:sure] = kept = [row for row in rows[:sure] if row in full or not holds_numbers(row)]
        sure = len(kept)
    else:
        sure = 0
    # Rows that are named like RIN may stand above any header.
    genes = (i for i in range(sure, len(rows)) if holds_numbers(rows[i]) and not _is_trait(rows[i]))
    words = (i for i in range(sure, next(genes, 0)) if not holds_numbers(rows[i]))
    sure = max((i for i in words if rows[i].filled >= widest - 1), default=sure)
    n_above = next((i for i in range(sure, len(rows)) if holds_numbers(rows[i])), len(rows) - 1)
    above, body = rows[:n_above], rows[n_above:]
    if request.header is False:
        return Header([row for row in above if row.width >= width] + body)
    if plausible := [row for row in above if row.filled > 1 or (row.width == 1 and width == 2)]:
        # The lower of two header rows may be numbers, as those of replicates are.
        if not body[0].name and _cross(plausible[-1], body[0]):
            plausible.append(body[0])
        header = _among(plausible, width, numeric)
        assert header.row
        below = [row for row in rows if row.start > header.row.start]
        n_labels = _count_labels(below, numeric)
        header.labels += below[:n_labels]
        header.body = below[n_labels:]
        return header
    if comments and not request.header and (commented := _uncommented(comments[-1], body)):
        return Header(body, commented)
    if request.header or _heads_numbers(head, body[0], body[1:]):
        n_labels = _count_labels(body[1:], numeric)
        return Header(body[1 + n_labels :], body[0], labels=body[1 : 1 + n_labels])
    return Header(body)


def _is_trait(row: Row) -> bool:
    return names_trait(row.name) or axis_described(row.name) == "sample"


def _over(cells: list[str], numeric: list[int]) -> list[str]:
    return [cells[at] if at < len(cells) else "" for at in numeric]


def _spread(cells: list[str]) -> list[str]:
    last = ""
    return [last := cell or last for cell in cells]


def _among(above: list[Row], width: int, numeric: list[int]) -> Header:
    """The row with the most different names is the header. Titles and groups have fewer."""

    def n_names(row: Row) -> int:
        return len(set(_over(row.ends(), numeric)) - {""})

    wide = [row for row in above if row.width >= width - 1 and n_names(row)]
    best = max(
        wide or above, key=lambda row: (n_names(row), not _is_trait(row), names_ids(row.name))
    )
    pairs = (Header([], lower, upper) for upper, lower in pairwise(above) if _cross(upper, lower))
    header = next(pairs, Header([], best))
    top = header.upper or best
    named = (row for row in wide if row.start < top.start and row.name)
    header.labels = [row for row in named if all(_over(row.ends(), numeric))]
    return header


def _cross(upper: Row, lower: Row) -> bool:
    """Whether two rows both repeat, and yet tell their columns apart together."""
    above, below = upper.cells(), lower.cells()
    above = _spread(above + [""] * (len(below) - len(above)))
    uses_above, uses_below = Counter(above), Counter(below)
    pairs = [
        (up, low)
        for up, low in zip(above, below, strict=False)
        if up and low and uses_above[up] > 1 and uses_below[low] > 1
    ]
    n_different = [len(set(cells)) for cells in zip(*pairs, strict=True)]
    return len(set(pairs)) == len(pairs) > 3 and min(n_different) > 1


def _count_labels(rows: list[Row], numeric: list[int]) -> int:
    """How many of the rows below the header are labels. Words beside a gene's id are an error."""
    count, ids = 0, [row.name for row in rows[-3:]]
    for at, row in enumerate(rows[:-1] if numeric else ()):
        name, cells = row.name, _over(row.ends(), numeric)
        present = [cell for cell in cells if not is_missing(cell)]
        is_words = 2 * sum(map(is_number, present)) < len(present)
        # pandas gives the ids' heading a row, and GenePattern the number of genes.
        is_lone = not any(cells) and (names_ids(name) or (row.width == 1 and name.isdigit()))
        if is_lone or (is_words and not is_like_an_id(name, ids)):
            count = at + 1
        elif not (axis_described(name) or names_trait(name)):
            break
    return count


def _uncommented(comment: Row, body: list[Row]) -> Row | None:
    """The last comment, if it is a header such as BED's or the one that NumPy writes."""
    content = comment.content.lstrip(b"# ")
    bare = comment._replace(content=content)
    if content.startswith(b"\0") and comment.width > body[0].width:
        bare = comment._replace(content=content[1:], width=comment.width - 1)
    fits = bare.filled > 1 and bare.filled in (body[0].width, max(row.filled for row in body))
    return bare if fits and not names_ids(body[0].name or "0") else None


def _heads_numbers(head: Head, first: Row, rest: list[Row]) -> bool:
    """Whether a first row of numbers is a header all the same, as Entrez ids or 1, 2, 3 are."""
    corner, *names = cells = first.ends()[: first.filled]
    if names_ids(corner) and not any(corner == row.name != "" for row in rest):
        return True
    below = {cell for row in rest for cell in row.ends()}
    unmet = [cell for cell in names if not (cell in below or is_number(cell) or is_missing(cell))]
    if rest and (any(map(names_ids, unmet)) or len(set(unmet)) < len(unmet) - 1):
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
    if "" in headings[1:] and header.width > len(headings):  # each sample's call has no heading
        return [*headings, ""]
    # R leaves out the heading of the row names. Otherwise it is the last column that has none.
    second = [row.content.split(b"\0", 2)[1].decode() for row in body if row.width > 1]
    heads_ids = not headings[0] or axis_of_heading(headings[0])
    if header.width >= body[0].width or (
        heads_ids and not _are_row_numbers(body) and all(map(is_number, second))
    ):
        return headings
    return ["", *headings]


def _are_row_numbers(body: Sequence[Row]) -> bool:
    return all(is_whole(row.name) for row in body)
