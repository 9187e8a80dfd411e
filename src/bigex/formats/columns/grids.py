"""Headings that cross two things, such as samples and quantities, found without knowing either."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from operator import itemgetter

#: For each quantity, the name of the sample in each of its columns.
Grid = dict[str, dict[int, str]]

_BREAK = re.compile(r"[\s._:|/()\[\]-]+|(?<=[A-Za-z])(?=\d+$)")
_BRACKET = re.compile(r"[][()]")
_NUMBERED_REPEAT = re.compile(r"(\.+|_)\d+$")  # as R and pandas rename a repeated heading
_MOST_HEADINGS = 50_000
_MOST_TRIED = 12
_LONGEST_CYCLE = 12


def grids(headings: Mapping[int, str]) -> list[Grid]:
    """Every way to read the headings as a grid. Those with more columns and samples come first."""
    some = dict(list(headings.items())[:_MOST_HEADINGS])
    halves = [(column, *pair) for column, heading in some.items() for pair in _halves(heading)]
    turned = [(column, last, first) for column, first, last in halves]
    found = [*_repeats(headings), *_affixes(some, halves), *_affixes(some, turned)]
    if len(some) < len(headings):
        found = [
            {part: with_affix(headings, part, grid) or cells for part, cells in grid.items()}
            for grid in found
        ]
    return sorted(
        found,
        key=lambda grid: (-len(grid) * min(map(len, grid.values())), len(grid), "" not in grid),
    )


def two_rows(upper: Mapping[int, str], lower: Mapping[int, str]) -> list[Grid]:
    """A header of two rows as a grid, with the quantities in either row."""
    found = []
    for quantities, samples in ((lower, upper), (upper, lower)):
        grid: Grid = defaultdict(dict)
        for column, quantity in quantities.items():
            grid[quantity][column] = samples[column]
        found.append({quantity: cells for quantity, cells in grid.items() if len(cells) > 1})
    return [grid for grid in found if grid]


def with_affix(headings: Mapping[int, str], affix: str, grid: Grid | None = None) -> dict[int, str]:
    """The rest of each heading that starts or ends so, unless another part of the grid has it.

    >>> with_affix({1: "LFQ intensity a", 2: "Intensity a", 3: "b.lfq_intensity"}, "LFQ intensity")
    {1: 'a', 3: 'b'}
    """
    words = r"[\W_]*".join(re.findall(r"[^\W_]+", affix))
    pattern = re.compile(rf"{words}(?:[\W_]+|(?=\d))(.+)|(.+?)[\W_]+{words}\W*", re.IGNORECASE)
    taken = {at for part, cells in (grid or {}).items() if part != affix for at in cells}
    matches = ((at, pattern.fullmatch(name)) for at, name in headings.items() if at not in taken)
    return {at: _balanced(match[1] or match[2]) for at, match in matches if match and words}


def _balanced(part: str) -> str:
    """Part of a heading, without the half of a pair of brackets that was cut from the other.

    >>> [_balanced(part) for part in ("[s1", "raw)", "liver (left", "[s1 (a")]
    ['s1', 'raw', 'liver (left)', 's1 (a)']
    """
    for left, right in ("[]", "()"):
        if part.count(left) > part.count(right):
            part = part[1:] if part[0] == left else part + right
        elif part.count(left) < part.count(right):
            part = part[:-1] if part[-1] == right else left + part
    return part


def _halves(heading: str) -> list[tuple[str, str]]:
    """Each way to cut a heading in two, but none parts ``s1`` from ``CEL`` in ``[s1.CEL](raw)``."""
    closing = heading.find("]") if heading.startswith("[") else -1
    cuts = (cut.span() for cut in _BREAK.finditer(heading) if cut.end() > closing)
    pairs = [(heading[:start], heading[stop:]) for start, stop in cuts]
    if _BRACKET.search(heading):
        pairs = [(_balanced(first), _balanced(last)) for first, last in pairs]
    return [pair for pair in pairs if all(pair)]


def _repeats(headings: Mapping[int, str]) -> Iterator[Grid]:
    """A heading that comes back at a fixed step, as in ``s1, call, s2, call``."""
    bare = headings
    if len(set(headings.values())) == len(headings):
        bare = {at: _NUMBERED_REPEAT.sub("", name) for at, name in headings.items()}
    places: dict[str, list[int]] = defaultdict(list)
    for column, name in bare.items():
        places[name].append(column)
    for columns in sorted(places.values(), key=len, reverse=True)[:_MOST_TRIED]:
        step = columns[1] - columns[0] if len(columns) > 1 else 0
        if 1 < step <= _LONGEST_CYCLE and columns == list(range(columns[0], columns[-1] + 1, step)):
            for start in range(columns[0] - step + 1, columns[0] + 1):
                if grid := _cycle(headings, bare, range(start, start + step * len(columns)), step):
                    yield grid
                    return


def _cycle(headings: Mapping[int, str], bare: Mapping[int, str], span: range, step: int) -> Grid:
    if not all(column in headings for column in span):
        return {}
    lanes = [span[lane::step] for lane in range(step)]
    named = [lane for lane in lanes if len({bare[column] for column in lane}) > 1]
    if not named:  # s_1, s_2 are numbered samples, where call.1, call.2 follow a plain call
        named = [lane for lane in lanes if all(headings[at] != bare[at] for at in lane)]
    if len(named) > 1:
        return {}
    samples = [headings[column] for column in named[0]] if named else [""] * len(lanes[0])
    parts = ("" if lane in named else bare[lane[0]] or f"column {lane[0] + 1}" for lane in lanes)
    grid = {
        part: dict(zip(lane, samples, strict=True)) for part, lane in zip(parts, lanes, strict=True)
    }
    return grid if len(grid) == step else {}


def _affixes(headings: Mapping[int, str], splits: list[tuple[int, str, str]]) -> Iterator[Grid]:
    """Prefixes or suffixes that go with the same names, as in ``A.signal, A.p, B.signal, B.p``.

    Each of ``splits`` is a column, a stem and an affix.
    """
    every = sorted([*((at, name, "") for at, name in headings.items()), *splits], key=itemgetter(0))
    if len({stem for _, stem, _ in every}) == len(every):
        return
    by_affix: dict[str, dict[str, int]] = defaultdict(dict)
    affixes_of: dict[str, list[str]] = defaultdict(list)
    for column, stem, affix in every:
        by_affix[affix][stem] = column
        affixes_of[stem].append(affix)
    shared = (
        frozenset(stem for stem in stems if len(affixes_of[stem]) > 1)
        for affix, stems in by_affix.items()
        if affix and len(stems) > 1
    )
    for stems in sorted(dict.fromkeys(shared), key=len, reverse=True)[:_MOST_TRIED]:
        uses = Counter(affix for stem in stems for affix in affixes_of[stem])
        parts = [affix for affix, count in uses.items() if count >= max(2, 2 * len(stems) / 3)]
        # The longest affix has first claim on a column: norm_count before count.
        grid: Grid = {}
        taken: set[int] = set()
        for part in sorted(parts, key=lambda part: (-len(part), part)):
            cells = {at: s for s, at in by_affix[part].items() if part or s in stems}
            if cells := {at: stem for at, stem in cells.items() if at not in taken}:
                grid[part] = cells
                taken |= cells.keys()
        if len(grid) > 1:
            yield dict(sorted(grid.items(), key=lambda entry: min(entry[1])))
